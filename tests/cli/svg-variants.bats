#!/usr/bin/env bats
# The kinds of picture: icicle, reversed, flame chart and differential.

load common
load svg

@test "an icicle has its root at the top, under either name" {
    draw --inverted "$FG_CASES/sibling-prefix-split.in"
    assert_equal $(($(box vent rect/@y) - $(box fire rect/@y))) 18
    assert_equal "$(words title)" "Icicle graph"
    assert_contains "$(words legend)" "callers are above"
    fg-svg --no-script --width 1032 --icicle "$FG_CASES/sibling-prefix-split.in" | cmp - out.svg
}

@test "a reversed picture merges from the leaves" {
    draw --reverse - <<<$'kiln;glaze;copy 1\nkiln;trim;copy 2\nkiln 1'
    assert_contains "$(box copy title)" "total 3, 75.00%"
    assert_equal $(($(box copy rect/@y) - $(box trim rect/@y))) 18
    assert_equal "$(words title)" "Reversed flame graph"
    assert_contains "$(words legend)" "callers are above"
}

@test "a flame chart has the earliest on the left" {
    draw --flamechart "$FG_CASES/flamechart-order.in"
    assert_equal "$(box warm rect/@x) $(box fire rect/@x) $(box cool rect/@x) $(box fire rect/@x 2)" \
        "16 266 766 891"
    assert_equal "$(words title): $(words caution)" "Flame chart: "
}

@test "a flame chart of input that is sorted by name warns of it" {
    printf 'kiln;%s 1\n' {a..h} | draw --flamechart -
    assert_contains "$(words caution)" "sorted by name"
}

@test "a parent whose children grew shows it, apart from its self" {
    draw -q "$FG_CASES/diff-parent-delta.in"
    assert_equal "$(box fire title)" $'fire\ntotal 200 → 600, +400 (+200.00%)\nself 0 → 0, no change'
    assert_equal "$(words title)" "Differential flame graph"
    assert_contains "$(words subtitle)" "400 before, 800 after"
    assert_equal "$(hue fire) $(box trim rect/@fill)" "red #ebe7e0"
    draw -q --negate "$FG_CASES/diff-parent-delta.in"
    assert_equal "$(hue fire)" blue
}

@test "code that vanished has a pane of its own, at the same scale" {
    draw -q "$FG_CASES/diff-vanished.in"
    assert_contains "$(box glaze title)" "total 300 → 0, removed"
    assert_equal "$(words pane) $(hue glaze)" "Gone since before: 300 blue"
    assert_between "$(box trim rect/@width)" 245 247
    assert_between "$(box glaze rect/@width)" 738 740
    assert_between "$(box glaze rect/@x)" 270 280
}

@test "a sliver of vanished code is enlarged, and says so" {
    draw -q - <<<$'kiln;glaze 1 0\nkiln;trim 100000 100000'
    assert_between "$(box glaze rect/@width)" 70 72
    assert_contains "$(words pane)" "not to scale"
}

@test "a differential with nothing after is all vanished" {
    draw -q - <<<$'kiln;glaze 3 0\nkiln;trim 1 0'
    assert_between "$(box glaze rect/@width)" 749 750
    assert_contains "$(words legend)" "share of the total before"
}

@test "a differential repeats fg-diff's warning, exactly when fg-diff gives it" {
    printf '# fg v=1 unit=us duration=2 0\nkiln 1000\n' >before
    for after in '2 1499 -' '2 1500 total' '2 500 total' '3 1000 duration' '2.9 1000 -'; do
        read -r duration total what <<<"$after"
        printf '# fg v=1 unit=us duration=%s 0\nkiln %s\n' "$duration" "$total" >after
        fg-diff before after 2>warning | draw -
        assert_equal "$(words caution)" "$(sed 's/^fg-diff: the/The/; s/with -n/with fg-diff -n/' warning)"
        [[ $what == - && ! -s warning ]] || assert_contains "$(words caution)" "The $what after is"
        fg-diff -n before after | draw -
        assert_equal "$(words caution)" ""
    done
}

@test "reversed, self belongs to the first row, and a waker is still the waker" {
    draw --reverse - <<<$'main;glaze;copy 9\nmain;trim 1'
    assert_equal "$(box copy title)" $'copy\ntotal 9, 90.00%\nself 9, 90.00%'
    assert_equal "$(box main title)" $'main\ntotal 9, 90.00%'
    draw --colors=chain - <<<'kiln;read;--;wake 1'
    colours="$(box read rect/@fill) $(box wake rect/@fill)"
    draw --colors=chain --reverse - <<<'kiln;read;--;wake 1'
    assert_equal "$(box read rect/@fill) $(box wake rect/@fill)" "$colours"
}
