#!/usr/bin/env bats
# fg-top --format dot.
# shellcheck disable=SC1003,SC2016
load common
load top

kiln() {
    lines 'main;glaze;memcpy 30' 'main;glaze 10' 'main;wrap;trim;memcpy 9' 'main;wrap;trim 1' \
        'main;walk;walk;walk 50'
}

# The labels of the boxes, with a bar between their lines.
boxes() {
    fg-top --format dot "$@" | sed -nE 's/^  n[0-9]+ \[label="(.*)" tooltip.*/\1/p' | sed 's/\\n/|/g'
}

# "CALLER CALLEE WEIGHT", and "dotted" if it is.
calls() {
    fg-top --format dot "$@" | awk -F '"' '/^  n[0-9]+ \[/ { split($1, id, " "); names[id[1]] = $4 }
        /->/ { split($1, id, " "); print names[id[1]], names[id[3]], $2 + 0 (/dotted/ ? " dotted" : "") }'
}

@test "a box has self and total, and recursion counts once in it and in its calls" {
    assert_equal "$(kiln | boxes | head -n 3)" "$(lines 'walk|self 50 (50.00%)|total 50 (50.00%)' \
        'memcpy|self 39 (39.00%)|total 39 (39.00%)' 'glaze|self 10 (10.00%)|total 40 (40.00%)')"
    assert_equal "$(kiln | calls)" "$(lines 'walk walk 50' 'main walk 50' 'main glaze 40' 'glaze memcpy 30' \
        'main wrap 10' 'wrap trim 10' 'trim memcpy 9')"
}

@test "type grows with self, and colour deepens with total" {
    assert_equal "$(lines 'main;a 75' 'main 25' | fg-top --format dot | grep -oE 'tooltip.*fillcolor="[^"]*"')" \
        "$(lines 'tooltip="a" fontsize=28 fillcolor="#f59c86"' 'tooltip="main" fontsize=20 fillcolor="#f58f76"')"
}

@test "a call through a function that was dropped is dotted, and the legend says what was dropped" {
    assert_equal "$(kiln | calls -n 4 | grep memcpy)" "$(lines 'glaze memcpy 30' 'main memcpy 9 dotted')"
    run -0 fg-top --format dot -n 4 <(kiln)
    assert_contains "$output" 'Showing 4 of 6 functions, whose self adds up to 99.00%'
    assert_contains "$output" 'Dropped by -n 4: 2 of the functions'
    assert_contains "$(kiln | fg-top --format dot --min 20)" 'Dropped by --min 20: 2 of the functions, 1 of the calls'
}

@test "wrappers are dropped before the functions that do the work" {
    { printf 'w%d;' {1..100}; echo 'fork;a 60'; printf 'w%d;' {1..100}; echo 'fork;b 40'; } >in
    assert_equal "$(calls -n 4 in)" "$(lines 'w1 fork 100 dotted' 'fork a 60' 'fork b 40')"
    assert_equal "$(boxes in | wc -l) $(boxes -n 0 in | wc -l)" '50 103'
}

@test "a function keeps its heaviest caller, however small" {
    assert_equal "$(lines 'a;f 3' 'b;f 2' 'a 45' 'b 50' | calls --min 5)" 'a f 3'
}

@test "--peek keeps the stacks through a function, however small it is" {
    { kiln; echo 'main;idle 99900'; } >in
    assert_equal "$(calls --peek trim in)" "$(lines 'main wrap 10' 'wrap trim 10' 'trim memcpy 9')"
    assert_contains "$(fg-top --format dot --peek trim in)" "through 'trim' (double outline), which are 0.01%"
    run -1 fg-top --format dot --peek absent in
    assert_equal "$output" "fg-top: --peek: no function matches 'absent'"
}

@test "lines are merged, and a module has a line of the label" {
    assert_equal "$(lines 'kiln`f:a.c:1 1' 'kiln`f:a.c:2 1' | boxes)" 'kiln|f|self 2 (100%)|total 2 (100%)'
}

@test "states and wakers are not functions, and cautions are in the legend" {
    lines '# fg v=1 mode=wall unit=us partial=1 0' 'main;lock;[blocked];--;unlock;other 3000' 'main 1000' >in
    assert_equal "$(boxes in | head -n 1)" 'lock|self 3.00ms (75.00%)|total 3.00ms (75.00%)|blocked 3.00ms (75.00%)'
    assert_equal "$(calls in)" 'main lock 3'
    run -0 fg-top --format dot in
    assert_contains "$output" 'Caution: Partial profile'
    assert_contains "$output" 'Wakers are left out'
}

@test "Graphviz shows every name as it is" {
    need dot python3
    lines 'a" URL="x' 'ends\' '\N\G\l\n' '&lt &#64' '<b>{a|b}</b>' 'a" + "b' 'naïve→関数' >names
    {
        echo '# fg v=1 event=\G"]&lt 0'
        sed 's/$/ 1/' names
        printf 'bad\377\033 1\n%020000d_ 1\n' 0
    } >in
    fg-top --format dot in >out.dot
    run -0 --separate-stderr dot -Tjson out.dot
    # shellcheck disable=SC2154
    assert_equal "$stderr" ''
    from_json 'd.get("text") for o in [j] + j["objects"] for d in o["_ldraw_"]' <<<"$output" >texts
    assert_equal "$(grep -cFxf names texts)" 7
    grep -qFx 'bad\xff\x1b' texts
    grep -qF 'Event \G"]&lt' texts
    refute_contains "$output" '"URL":'
}

@test "the deepest stack and one with no frames give a graph" {
    need dot
    awk 'BEGIN { for (i = 1; i < 100000; i++) printf "f%d;", i; print "leaf 1" }' >deep
    fg-top --format dot deep | dot -Tsvg | grep -q '>leaf<'
    echo ' 1' | fg-top --format dot | dot -Tsvg | grep -q 'Showing 0 of 0'
}

@test "dot goes with no other view, and not with --live" {
    local option
    for option in --tree --explain --list=a --by=thread --sort=name --live; do
        run -2 fg-top --format dot "$option" <(kiln)
        assert_contains "$output" '--format dot'
    done
}
