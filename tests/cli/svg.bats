#!/usr/bin/env bats
# What fg-svg draws.

load common
load svg

@test "a frame is one box, above its caller, with siblings in name order" {
    draw "$FG_CASES/sibling-prefix-split.in"
    assert_equal "$(value 'count(//*[@id="frames"]/g)')" 5
    assert_equal "$(box fire title)" $'fire\ntotal 300, 75.00%\nself 100, 25.00%'
    assert_equal "$(box fire rect/@x) $(box vent rect/@x) $(box fire.cold rect/@x)" "16 16 766"
    assert_between "$(box fire rect/@width)" 749 750
    assert_equal $(($(box fire rect/@y) - $(box vent rect/@y))) 18
}

@test "tooltips are exact for huge and fractional weights" {
    draw "$FG_CASES/huge-counts.in"
    assert_contains "$(box glaze title)" "total 9,007,199,254,740,993,"
    assert_contains "$(box all title)" "total 409,007,199,254,740,994,"
    draw "$FG_CASES/fractional-counts.in"
    assert_contains "$(box all title)" "total 1.6,"
    assert_contains "$(box glaze title)" "total 0.4, 25.00%"
}

@test "control bytes and invalid UTF-8 are replaced" {
    for name in svg-control-chars svg-invalid-utf8; do
        draw "$FG_CASES/$name.in"
        assert_contains "$(box all title)" "total 400,"
        assert_contains "$(cat out.svg)" $'gl\xef\xbf\xbd'
    done
}

@test "markup stays text, and labels are cut between characters" {
    for width in 900 1200 1500 1800; do
        draw --width "$width" "$FG_CASES/svg-markup-and-cut.in"
        refute_contains "$(cat out.svg)" $'\xef\xbf\xbd'
        assert_contains "$(value '(//*[@id="frames"]/g)[4]/title')" "窯<&窯<&窯<&窯<&窯<&窯<&"
    done
    assert_equal "$(value '(//*[@id="frames"]/g)[4]/text')" "窯<&窯…"
    assert_equal "$(box 'Mix<A&B>::"go"]]>' text)" 'Mix<A&B>::"go"]]>'
}

@test "any byte in a name, a fact or a title gives well-formed XML" {
    bytes=$(printf '\\x%02x' {0..9} {11..255})
    printf '# fg unit=%%3C%%01%%FF command=%%26 event=]]> 0\nk;%b 1\n' "$bytes" >in.folded
    draw --title $'</text><script>\xff\x01' --subtitle '<!--' in.folded
    assert_equal "$(value 'count(//script)')" 0
}

@test "the heading says what was measured" {
    echo '# fg v=1 mode=off-cpu event=off-cpu unit=us total=2500000 samples=40 duration=3.004' \
        'command=kiln 0' >in.folded
    echo 'kiln;read 2500000' >>in.folded
    draw in.folded
    assert_equal "$(words title)" "Off-CPU flame graph of kiln"
    assert_equal "$(words subtitle)" "Time off the CPU · 2.50 s · 40 samples · recorded for 3 s"
    assert_contains "$(box read title)" "self 2.50 s (2,500,000 us), 100%"
    assert_equal "$(words caution)" ""
}

@test "a wall-clock picture divides each box by state, and has a key" {
    draw - <<'END'
# fg v=1 mode=wall event=wall-clock unit=us 0
kiln;fire 250
kiln;fire;[runnable] 250
kiln;cool;[blocked] 500
END
    assert_equal "$(words title)" "Wall-clock flame graph"
    assert_contains "$(words legend)" "on a CPU waiting for a CPU blocked"
    assert_contains "$(box kiln title)" $'blocked 500 us, 50.00% of this frame\nrunnable 250 us, 25.00%'
    assert_between "$(box kiln 'rect[2]/@width')" 499 500
    assert_between "$(box kiln 'rect[3]/@width')" 249 250
    assert_equal "$(box cool 'rect[2]/@width')" ""
}

@test "time off the CPU has cool colours, with no flag" {
    draw - <<<$'# fg v=1 mode=off-cpu unit=us 0\nkiln;cool 5'
    fill=$(box cool rect/@fill)
    ((0x${fill:5:2} > 0x${fill:1:2}))
}

@test "an event's count, or an unknown unit, is not called samples or time" {
    draw - <<<$'# fg v=1 mode=cpu event=page-faults unit=page-faults 0\nkiln 7'
    assert_equal "$(words title): $(words subtitle)" "Flame graph: Event page-faults · 7 page-faults"
    draw - <<<'kiln 7'
    assert_equal "$(words subtitle)" "Total 7 (unit not known)"
}

@test "what is lost, cut short, filtered out or too narrow is stated" {
    draw - <<'END'
# fg v=1 unit=samples total=90000 of=180000 lost=10000 partial=1 0
kiln;[truncated];glaze 45000
kiln;main 44999
kiln;rare;rarer 1
END
    assert_contains "$(words subtitle)" "50.00% of the original 180,000 samples"
    assert_contains "$(words caution)" "Partial profile"
    assert_contains "$(words caution)" "10.00% lost while recording · 50.00% in truncated stacks"
    assert_contains "$(words legend)" "2 frames are too narrow to draw"
}

@test "a function has the same colour in every picture" {
    draw - <<<$'kiln;glaze 1\nkiln;trim 1'
    colour=$(box glaze rect/@fill)
    [[ $colour != "$(box trim rect/@fill)" ]]
    draw - <<<'oven;fire;glaze 9'
    assert_equal "$(box glaze rect/@fill)" "$colour"
}

@test "the order of lines and the locale do not change the bytes" {
    LC_ALL=C fg-svg "$FG_CASES/sibling-prefix-split.in" >first.svg
    tac "$FG_CASES/sibling-prefix-split.in" | LC_ALL=C.UTF-8 fg-svg | cmp - first.svg
}

@test "time-ordered input keeps its order and its gaps" {
    draw - <<<$'# fg v=1 order=time 0\nkiln;warm 1\nkiln 1\nkiln;warm 1\nkiln;cool 1'
    assert_equal "$(box warm rect/@x) $(box warm rect/@x 2) $(box cool rect/@x)" "16 516 766"
    assert_contains "$(words legend)" "time runs left to right"
}

@test "--title and --width are obeyed, and a long heading wraps" {
    draw --width 200 --title 'Checkout under heavy load' "$FG_CASES/folded-crlf.in"
    assert_equal "$(value /svg/@width)" 200
    assert_equal "$(words title)" "Checkout under heavy load"
    assert_equal "$(value 'count(//text[@class="title"])')" 2
    run -2 fg-svg --width 10 "$FG_CASES/folded-crlf.in"
    assert_contains "$output" "--width"
}

@test "the title is also the document's, and comes first" {
    draw --notes kept --title 'Kiln <&>' "$FG_CASES/folded-crlf.in"
    assert_equal "$(value 'name(/svg/*[1])'): $(value /svg/title)" "title: Kiln <&>"
}

@test "each wrapped paragraph keeps its whole text" {
    title='A_word_that_is_broken_in_the_middle  and "more"'
    draw --width 200 --title "$title" - <<<$'# fg v=1 unit=us partial=1 0\nkiln 9000\nrare 1'
    assert_equal "$(value '//*[@id="heading"]/g[@class="title"]/@aria-label')" "$title"
    assert_equal "$(value '//g[@class="caution"]/@aria-label')" "$(words caution)"
    assert_contains "$(value '//g[@class="legend"]/@aria-label')" "the total · callers are below ·"
    assert_equal "$(value '//g[@class="legend omitted"]/@aria-label')" "1 frame is too narrow to draw"
    assert_equal "$(value 'count(//*[@id="heading"]/g)')" 3
}

@test "a state counts as its caller's self, as in fg-top's tree" {
    printf '%s\n' 'kiln;read 1' 'kiln;read;[blocked] 5' 'kiln;read;[runnable] 2' 'kiln;read;copy 2' >in.folded
    draw in.folded
    assert_contains "$(box read title)" $'total 10, 100%\nself 8, 80.00%'
    refute_contains "$(box '[blocked]' title)" self
    draw --reverse in.folded
    assert_contains "$(box read title)" $'total 5, 50.00%\nself 5, 50.00%'
    refute_contains "$(box '[blocked]' title)" self
}

@test "a failure leaves the old picture" {
    echo old >out.svg
    run -2 fg-svg -o out.svg "$FG_CASES/count-overflow.in"
    assert_equal "$(cat out.svg)" old
    run -2 fg-svg -o /dev/full "$FG_CASES/folded-crlf.in"
    assert_contains "$output" "No space left"
}

@test "cautions start above 1%, and smaller shares are still given" {
    draw - <<'END'
# fg v=1 mode=cpu unit=samples samples=1000 rate=100 lost=5 stitched=20 0
kiln;[truncated];glaze 10
kiln;main;[kiln@0x4a10] 990
END
    assert_equal "$(words caution)" "2.00% in stacks completed by inference · 49.75% of frames have no name"
    assert_contains "$(words subtitle)" "1,000 samples (about 10.0 s)"
    assert_contains "$(words subtitle)" "0.50% lost while recording · 1.00% in truncated stacks"
    assert_equal "$(box '[truncated]' rect/@fill) $(box '[kiln@0x4a10]' text/@class)" "url(#hatch) doubt"
    assert_equal "$(box main text/@class)" ""
}

@test "few samples earn a caution with their margin, and timed waits do not" {
    draw - <<<$'# fg v=1 mode=cpu unit=ns samples=96 0\nkiln 96000000'
    assert_equal "$(words caution)" "Only 96 samples: a share may be off by 10 points"
    draw - <<<$'# fg v=1 mode=cpu unit=samples samples=96 0\nkiln 384'
    assert_equal "$(words caution)" "Only 96 stacks were taken: a share may be off by 10 points"
    draw - <<<$'# fg v=1 mode=off-cpu unit=us samples=2 0\nkiln 96000000'
    assert_equal "$(words caution)" ""
}

@test "a stack at the limit of depth is drawn, in every direction" {
    seq -s ';' -f 'f%g' 100000 | sed 's/$/ 1/' >deep.folded
    for option in --reverse --colors=chain; do
        assert_equal "$(fg-svg --no-script --maxheight=0 "$option" deep.folded | grep -c '^<g><title>')" 100001
    done
}

@test "unnamed work earns a caution however deep its stack, in either direction" {
    printf 'a;b;c;d;e;f;g;h;i;j;k;l;%s\n' '0x7f12ab34 100' 'm 900' >in.folded
    for option in --icicle --reverse; do
        draw "$option" in.folded
        assert_equal "$(words caution)" "10.00% ends in code that has no name"
    done
}

@test "a wall-clock picture says when its running time rests on few samples" {
    draw - <<<$'# fg v=1 mode=wall unit=us rate=100 0\nkiln 500000\nkiln;[blocked] 500000'
    assert_equal "$(words caution)" "The time on a CPU rests on at most about 50 samples"
}
