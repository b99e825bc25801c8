#!/usr/bin/env bats
# Reports of macOS's sample, node's log, and what the readers of all text reports share.

load common
load reports

CASES=$FG_CASES/text

@test "sample: a frame weighs its count less its children's, under a thread without its number" {
    fg-fold --strict "$CASES/sample.txt" >out
    assert_stacks out 'com.apple.main-thread;main 1' 'com.apple.main-thread;main;-[Oven fire:] 4' \
        'com.apple.main-thread;main;-[Oven fire:];[libglaze.dylib] 2' \
        'com.apple.main-thread;main;Clay::dip 3' 'kiln;wait 10' 'wet_worker;read 10'
    assert_equal "$(measure out)" wall/samples/500/30
    assert_equal "$(fact out start)" 2026-03-01T12:00:00.000Z
    assert_contains "$(fg-fold --tid "$CASES/sample.txt")" 'kiln-4100/73;wait 10'
}

@test "sample: a cut graph gives only the frames whose children are all known" {
    head -n 10 "$CASES/sample.txt" | fg-fold >out
    assert_equal "$(total out) $(fact out partial)" "6 1"
}

@test "sample: a frame heavier than its caller is a bad line, and the total holds" {
    sed 's/+   6 -/+   60 -/' "$CASES/sample.txt" >in
    fg-fold in >out 2>messages
    assert_contains "$(<messages)" 'in:8: a frame has more samples than its caller'
    assert_equal "$(total out)" 30
    run -2 fg-fold --strict in
}

@test "sample: a real report keeps every sample of its three threads" {
    need_corpus
    fg-fold --strict "$FG_CORPUS/macos-sample/ripgrep.txt" >out
    assert_equal "$(total out)" $((3 * 825))
    refute_contains "$(<out)" .llvm.
    assert_equal "$(share out ';rg::main;rg::try_main;.*;__ulock_wait$')" 33.33
}

@test "text cut within a stack gives the stacks before it, marked partial" {
    for cut in dtrace:15:3 bpftrace:12:3 bcc:9:1 jstack:16:1 jfr:14:1; do
        IFS=: read -r format lines weight <<<"$cut"
        head -n "$lines" "$CASES/$format.txt" | fg-fold >out 2>messages
        assert_equal "$format $(total out) $(fact out partial)" "$format $weight 1"
        assert_contains "$(<messages)" 'stops short'
    done
}

@test "a report is told apart when its lines come one at a time" {
    for file in "$CASES"/*.txt; do
        head -n 8 "$file" | while IFS= read -r line; do
            printf '%s\n' "$line"
            sleep 0.005
        done | cat - <(tail -n +9 "$file") | fg-fold -q >out
        fg-fold -q "$file" | cmp - out
    done
}

# bats test_tags=accuracy,plain
@test "the command offered for node's log converts it" {
    need node
    hide_native_symbols
    node --prof --no-logfile-per-isolate --logfile=FILE \
        -e 'function glaze() { let s = 1; for (let i = 0; i < 2e7; i++) s = (s * 3 + i) % 1009; return s; } glaze()'
    run -2 fg-fold FILE
    sh -c "${output#*convert it: }" >out 2>messages
    assert_stack out glaze 20..100 "$(grep -c ^tick, FILE)"
}
