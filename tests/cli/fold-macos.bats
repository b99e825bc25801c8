#!/usr/bin/env bats
# Damaged reports of macOS's sample, and call graphs that are not its own.

load common

# edited SED-SCRIPT: the report, changed, in the file "in".
edited() {
    sed "$1" "$FG_CASES/text/sample.txt" >in
}

main_thread() {
    sed -n 's/^com.apple.main-thread;*//p' <<<"$output"
}

@test "the callees of a skipped line keep their weight, under [unknown]" {
    local damage
    for damage in '    + 1O main' '    + main' '+ main' '    + |:!'; do
        edited "7s/.*/$damage/"
        run -0 --separate-stderr fg-fold --plain in
        assert_contains "${stderr:?}" "in:7: not a count and a frame"
        assert_equal "$(main_thread)" "$(printf '%s\n' ' 1' '[unknown];-[Oven fire:] 4' \
            '[unknown];-[Oven fire:];[libglaze.dylib] 2' '[unknown];Clay::dip 3')"
    done
}

@test "the callees of a skipped line are not given to the frame above it" {
    edited '10s/3 Clay/Clay/; 10a\    +     2 drip  (in kiln) + 1  [0x10384b800]'
    run -0 fg-fold -q --plain in
    assert_contains "$output" 'com.apple.main-thread;main;[unknown];drip 2'
    assert_contains "$output" 'com.apple.main-thread;main;-[Oven fire:] 4'
}

@test "a stray line within the graph changes no stack" {
    local stray
    for stray in 'kiln: too hot' '3 warnings' '\    (indented)'; do
        edited "7a$stray"
        fg-fold -q in | cmp - <(fg-fold "$FG_CASES/text/sample.txt")
    done
}

@test "the frames of a skipped thread are not given to the thread above it" {
    edited 's/10 Thread_72/Thread_72/'
    run -0 --separate-stderr fg-fold --plain in
    assert_contains "${stderr:?}" "in:12: the thread of this frame was skipped"
    assert_equal "$output" "$(fg-fold --plain "$FG_CASES/text/sample.txt" | grep -v wet_worker)"
}

@test "a graph that has lost a level is refused" {
    edited 7d
    run -2 fg-fold in
    assert_contains "$output" "in:7: this frame is more than one level below"
}

@test "a call graph of allocations is not taken for samples" {
    run -2 fg-fold < <(printf '%s\n' 'Call graph:' '    12 (4.00K) << TOTAL >>' '      12 (4.00K) main  (in kiln)' '')
    assert_contains "$output" "does not start with a thread"
}

@test "a report that is cut before any weight is known says so" {
    edited 3q
    run -2 fg-fold in
    assert_contains "$output" 'the report has no "Call graph:" section'
    edited 8q
    run -2 fg-fold in
    assert_contains "$output" "the call graph is cut short"
}
