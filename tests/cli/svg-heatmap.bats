#!/usr/bin/env bats
# fg-svg --heatmap, and the frames of wakers.

load common
load svg

# windows COUNT LENGTH [FACTS [STATEMENTS]]: each has the lines `stacks`, which the awk statements
# may change for the time t; they may also set `more` facts, or skip the window with continue.
windows() {
    awk -v count="$1" -v length_="$2" -v facts="${3:-mode=cpu unit=samples rate=100}" 'BEGIN {
        for (i = 0; i < count; i++) {
            t = i * length_ + 1e-6; more = ""; stacks = "main;serve " length_ * 100 "\n"
            '"${4-}"'
            printf "# fg %s%s window=%.3f duration=%s 0\n%s", facts, more, i * length_, length_, stacks
        }
    }'
}

# cell TIMES PART: of the cell whose tooltip starts with those times.
cell() {
    value "//*[@id='cells']/*[starts-with(title, '$1 s')]/$2"
}

lines_of() {
    value "//*[@id='$1']" | tr -s '\n' ' '
}

@test "columns are seconds, and time runs up each" {
    windows 50 0.1 | draw --heatmap
    assert_equal "$(words title)" 'CPU heat map'
    assert_equal "$(value "count(//*[@id='cells']/*)")" 50
    local first top
    first=$(cell '0 to 0.1' @d)
    top=${first#M72 }
    top=${top%%H*}
    assert_equal "$first" "M72 ${top}H144V$((top + 30))H72z"
    assert_equal "$(cell '2.3 to 2.4' @d)" "M216 $((top - 90))H288V$((top - 60))H216z"
    assert_contains "$(lines_of heat-axes)" '+0 ms+200 ms+400 ms+600 ms+800 ms0 s1 s2 s3 s4 s'
}

@test "a tooltip gives the time, the amount, the hottest function and a range that selects the cell" {
    windows 50 0.1 '' 'if (i == 23) stacks = "main;a<b> 14\nmain;serve 6\n"' >in.folded
    draw --heatmap in.folded
    assert_equal "$(cell '2.3 to 2.4' title)" $'2.3 to 2.4 s\n20 samples, 2.00 CPUs\nmost in a<b>\n--from 2.3 --to 2.4'
    fg-filter --from 2.3 --to 2.4 in.folded >range
    assert_equal "$(total range)" 20
    assert_equal "$(cell '2.3 to 2.4' @class) $(cell '2.4 to 2.5' @class)" 'h9 h4'
    assert_contains "$(lines_of heat-key)" '20 samples = 2.00 CPUs'
}

@test "idle time, a pause and a loss are told apart" {
    windows 100 0.1 '' 'if (i == 5 || i == 85) stacks = ""; if (t > 3 && t < 5.5) continue
                        if (i == 90) more = " lost=10"' | draw --heatmap
    assert_equal "$(cell '0.5 to 0.6' @class)" idle
    assert_equal "$(cell '3 to 5.5' @class) $(cell '3 to 5.5' title)" $'unknown 3 to 5.5 s\nnot recorded'
    assert_equal "$(cell '8.5 to 8.6' @class)" unknown
    assert_contains "$(lines_of heat-key)" 'not recorded, or perhaps lost'
}

@test "unsampled time colours no cell" {
    windows 50 0.1 '' 'if (i == 20) stacks = stacks "main;[unsampled] 90\n"' | draw --heatmap
    assert_equal "$(cell '2 to 2.1' @class)" "$(cell '1 to 1.1' @class)"
    assert_contains "$(lines_of heat-key)" 'not known: 90 samples'
}

@test "a window that is cut short is neither colder nor hotter for that" {
    {
        windows 10 1
        printf '# fg mode=cpu unit=samples rate=100 window=%s duration=%s 0\nmain;serve %s\n' \
            10 0.3 30 12 1 100 13 0.001 1
    } | draw --heatmap
    assert_equal "$(cell '10 to 10.3' @class) $(cell '13 to 13.001' @class)" \
        "$(cell '9 to 10' @class) $(cell '9 to 10' @class)"
    assert_contains "$(cell '13 to 13.001' title)" $'\n1 sample\n'
}

@test "the window of the first sample has the level of the time that it covers" {
    local first='more = " elapsed=" i - 0.5'
    windows 10 1 '' "$first"'; if (i == 0) stacks = "main;serve 50\n"' | draw --heatmap
    assert_equal "$(cell '0 to 0.5' @class)" "$(cell '0.5 to 1.5' @class)"
    assert_contains "$(cell '0 to 0.5' title)" '50 samples, 1.00 CPUs'
    # Other threads were waiting before the first wait to be reported began.
    windows 10 1 'mode=off-cpu unit=us' "$first"'; stacks = "idle 3000000\n"' | draw --heatmap
    assert_contains "$(cell '0 to 0.5' title)" '3.00 threads'
}

@test "a pause in one of two recordings is no gap, and a stall in it is" {
    local dated='more = sprintf(" start=2026-03-01T04:07:%06.3fZ", t + LAG)'
    windows 1000 0.02 '' "${dated/LAG/0}"'; stacks = "main;serve 20\n"
                          if (t > 5 && t < 6) continue; if (t > 12 && t < 12.4) stacks = ""' >paused
    windows 1000 0.02 '' "${dated/LAG/0.007}" >other
    draw --heatmap paused other
    assert_equal "$(value "count(//*[@class='episode'])")" 1
    assert_contains "$(lines_of findings)" 'Gap · about 400 ms · --from 2026-03-01T04:07:12.000Z'
    assert_equal "$(cell '6.007 to 6.02' @class)" "$(cell '6.02 to 6.04' @class)"
    assert_contains "$(lines_of heat-key)" 'begin or end'
    windows 1000 0.02 '' "${dated/LAG/0}" >in-step
    draw --heatmap paused in-step
    assert_equal "$(value "count(//*[@class='episode'])")" 1
    draw --heatmap paused
    refute_contains "$(lines_of heat-key)" 'begin or end'
}

@test "bursts and gaps are outlined and listed" {
    windows 1000 0.02 '' 'if (i % 250 >= 100 && i % 250 < 115) stacks = "main;compact 2\n"
                          if (i >= 700 && i < 710) stacks = ""' | draw --heatmap
    assert_equal "$(value "count(//*[@class='episode'])")" 5
    assert_contains "$(lines_of findings)" 'Burst, in compact · 4 times, about 300 ms each, every 5.00 s'
    assert_contains "$(lines_of findings)" 'Gap · about 200 ms · --from 14 --to 14.2'
    windows 1000 0.02 | draw --heatmap
    assert_contains "$(lines_of findings)" 'No burst or gap'
}

@test "a window that passes the top of a column goes on in the next" {
    windows 20 0.3 | draw --heatmap
    assert_equal "$(cell '0.9 to 1.2' @d | grep -o 'M[0-9]*' | xargs)" 'M72 M144'
}

@test "long windows are drawn in minutes, and a long recording joins its windows" {
    windows 600 1 | draw --heatmap
    assert_contains "$(lines_of heat-key)" 'in each 1 s · a column is 1 min'
    windows 36000 0.02 | draw --heatmap
    assert_contains "$(lines_of heat-key)" 'in each 100 ms · a column is 5 s'
    assert_equal "$(value "count(//*[@id='cells']/*)")" 7200
    assert_contains "$(cell '0.1 to 0.2' title)" '10 samples'
}

@test "a wall-clock map shows the running time, and names what waited in its place" {
    windows 50 0.1 'mode=wall unit=us' 'stacks = "idle;futex;[blocked] 100000\n" \
        (i == 9 ? "main;fsync;[blocked];--;flush;disk" : "main;serve") " 100000\n"' | draw --heatmap
    assert_equal "$(cell '0.9 to 1' title)" $'0.9 to 1 s\nnothing ran\nmore waiting than usual in fsync\n--from 0.9 --to 1'
    assert_contains "$(cell '1 to 1.1' title)" $'100 ms, 1.00 CPUs\nmost in serve'
}

@test "an off-CPU map's scale starts above the threads that always wait" {
    windows 50 0.1 'mode=off-cpu unit=us' 'stacks = "idle;futex 3000000\n" (i == 9 ? "main;fsync 100000\n" : "")' |
        draw --heatmap
    assert_equal "$(cell '0.9 to 1' @class) $(cell '1 to 1.1' @class)" 'h9 h0'
    assert_contains "$(lines_of heat-key)" '30.00 threads'
}

@test "a dark background gets the dark scale" {
    windows 20 0.1 | draw --heatmap --bgcolors '#101010'
    assert_equal "$(value "//*[@id='heatmap']/@class")" dark
}

@test "any width and any times give a well-formed picture" {
    local width
    for width in 200 5000; do
        printf '# fg window=%s duration=%s %s 0\na 1\n' 0 0 elapsed=-9000000000 1 9000000000 '' \
            9100000000 0.001 elapsed=5 9200000000 1 elapsed=9200000000 | draw --heatmap --width $width
        windows 3000 0.001 | draw --heatmap --width $width
    done
}

@test "input with no windows is refused, with the command that makes them" {
    run -2 fg-svg --heatmap <<<'main;serve 1'
    assert_contains "$output" 'fg-fold --every 20ms RECORDING | fg-svg --heatmap'
    run -2 fg-svg --heatmap <<<"$(windows 1 60)"
    assert_contains "$output" 'this has only one'
    run -2 fg-svg --heatmap <<<'main;serve 1 2'
    assert_contains "$output" 'a differential has no times'
}

@test "options for boxes are refused" {
    local option
    for option in --inverted --reverse --flamechart --factor=2 --total=9 --functions=3 --maxheight=900 \
        --minwidth=1 --fontsize=9 --fontwidth=1 --colors=mem --highlight=a --hash --random --cp \
        --negate --nameattr=file; do
        run -2 fg-svg --heatmap "$option" </dev/null
        assert_contains "$output" "${option%=*} is for a flame graph's boxes"
    done
}

@test "a waker's frames have their own colour, and leave self time to the frame that waited" {
    printf '%s\n' '# fg mode=off-cpu unit=us 0' 'app;lock;[blocked];--;unlock;writer 900' >in.folded
    local option
    for option in --reverse --inverted; do
        draw $option in.folded
        assert_equal "$(hue lock) $(hue unlock) $(hue writer)" 'blue green green'
        assert_contains "$(box lock title)" 'self 900 us'
        assert_equal "$(box writer title)" $'writer\ntotal 900 us, 100%\nwaker'
        assert_equal "$(value "count(//*[@class='function'])") $(value "//*[@class='name']")" '1 lock'
    done
}
