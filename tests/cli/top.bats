#!/usr/bin/env bats
load common
load top

@test "functions are merged over their callers, and recursion counts once" {
    assert_equal "$(kiln | rows)" "$(lines '50 50.00% 50 50.00% walk' '40 40.00% 40 40.00% memcpy' \
        '10 10.00% 40 40.00% glaze' '0 0% 100 100% main' '0 0% 10 10.00% trim')"
}

@test "rows can be sorted and limited, and the table says what is left out" {
    assert_equal "$(kiln | rows --sort=total -n 1)" '0 0% 100 100% main'
    assert_equal "$(kiln | rows --sort=name --min 40 | awk '{ print $5 }' | xargs)" \
        'glaze main memcpy walk'
    assert_contains "$(kiln | fg-top -n 2)" '# Showing 2 of 5 functions'
}

@test "shares are of the total before filtering unless they are relative" {
    lines '# fg v=1 unit=samples total=10 of=40 partial=1 0' 'glaze 10' >kept
    assert_equal "$(rows kept)" '10 25.00% 10 25.00% glaze'
    assert_equal "$(rows --relative kept)" '10 100% 10 100% glaze'
    assert_contains "$(fg-top kept)" 'Partial profile'
}

@test "the tree puts the widest first and is pruned by share and depth" {
    assert_equal "$(kiln | rows --tree --min 30 | awk '{ print $1, $3, $5, $6 }')" \
        "$(lines '0 100 1 main' '0 50 2 walk' '0 50 3 walk' '50 50 4 walk' '10 40 2 glaze' \
            '30 30 3 memcpy')"
    assert_equal "$(kiln | rows --tree --depth 2 | awk '{ print $6 }' | xargs)" 'main walk glaze trim'
}

@test "time order does not split the tree" {
    lines '# fg v=1 order=time 0' 'main;a 1' 'main;b 1' 'main;a 2' >chart
    assert_equal "$(rows --tree chart | awk '{ print $3, $6 }' | xargs)" '4 main 3 a 1 b'
}

@test "the deepest stack is no trouble for any view" {
    awk 'BEGIN { for (i = 1; i < 100000; i++) printf "f;"; print "leaf 1" }' >deep
    assert_equal "$(rows --peek leaf deep | sed -n 2p)" 'caller 1 100% 100% f'
    assert_equal "$(rows --tree -n 1000 deep | tail -n 1)" '0 0% 1 100% 1000 f'
}

@test "a peek gives callers and callees, each call once in a stack" {
    assert_equal "$(kiln | rows --peek MEMCPY -i)" "$(lines 'function 40 40.00% 100% memcpy' \
        'caller 30 30.00% 75.00% glaze' 'caller 10 10.00% 25.00% trim' 'self 40 40.00% 100% memcpy')"
    assert_contains "$(kiln | rows --peek walk)" 'callee 50 50.00% 100% walk'
}

@test "a peek leaves out the functions and the calls that are too small, and counts them" {
    kiln >in
    assert_equal "$(rows --peek 'memcpy|trim' --min 30 in)" \
        "$(lines 'function 40 40.00% 100% memcpy' 'caller 30 30.00% 75.00% glaze' \
            'self 40 40.00% 100% memcpy')"
    run -0 fg-top --peek 'memcpy|trim' --min 30 in
    assert_contains "$output" '# Showing 1 of 2 functions that match'
    assert_contains "$output" '# Showing 1 of 2 callers and callees'
    assert_contains "$(fg-top --peek . -n 1 in)" '# Showing 8 of 12 callers and callees'
    run -1 fg-top --peek trim --min 30 in
    assert_contains "$output" "no function matches 'trim' and reaches --min"
}

@test "a peek that matches nothing exits 1, and a bad pattern 2" {
    kiln >in
    run -1 fg-top --peek absent in
    assert_contains "$output" "no function matches 'absent'"
    run -2 fg-top --peek 'a(' in
    assert_contains "$output" 'a('
}

@test "states are columns and not functions, at either end of a stack" {
    waits >in
    assert_contains "$(rows in)" '2.00s 50.00% 2.00s 50.00% 0 500ms spin'
    assert_contains "$(rows --tree in)" '2.00s 50.00% 2.00s 50.00% 0 500ms 2 spin'
    refute_contains "$(fg-top in && fg-top --tree in && fg-top --peek . in)" '[blocked]'
    assert_equal "$(lines '[blocked];read 3' 'read 1' | rows --tree)" '4 100% 4 100% 3 0 1 read'
}

@test "names cannot inject escapes or formulas" {
    printf '%b\n' 'a\033[2J\xff 4' '-[Kiln fire:] 3' '=1+1 2' 'say "a,b" 1' >in
    local view
    for view in --relative --tree --explain --peek=. --format=json --format=csv; do
        refute_contains "$(fg-top "$view" in 2>&1)" $'\033'
    done
    assert_equal "$(fg-top -q --format=csv in | cut -d, -f9-)" \
        "$(lines name 'a\x1b[2J\xff' "\"'-[Kiln fire:]\"" "\"'=1+1\"" '"say ""a,b"""')"
}

@test "JSON has exact weights, the facts and the notes" {
    need python3
    lines '# fg v=1 unit=us 0' 'main;"b 18446744073709551614' >in
    fg-top --tree --format=json in | python3 -c '
import json, sys
table = json.load(sys.stdin)
row = table["rows"][1]
assert (row["name"], row["self"], row["depth"]) == ("\"b", 2**64 - 2, 2), row
assert table["facts"]["unit"] == "us" and table["notes"]'
}

@test "a differential and options that conflict are refused" {
    lines '# fg v=1 diff=1 0 0' 'main 1 2' >in
    run -2 fg-top in
    assert_contains "$output" 'fg-diff --report'
    run -2 fg-top --tree --explain in
    assert_contains "$output" 'choose one'
}

@test "a wait is the self of the last frame before the kernel" {
    assert_equal "$(waits | rows | awk '$NF == "read" || $NF == "schedule" { print $2, $NF }')" \
        "$(lines '37.50% read' '0% schedule')"
    assert_contains "$(lines 'nap;vfs_read_[k];[blocked] 3' 'nap;copy_[k] 1' | rows -n 1)" '3 75.00% 4'
}

@test "states that a profiler does not record are unknown, not zero" {
    for mode in wall off-cpu; do
        lines "# fg v=1 mode=$mode unit=us 0" 'nap 900' >in
        refute_contains "$(fg-top in)" BLOCKED
        assert_contains "$(fg-top --format=json in)" '"total_blocked":null'
        assert_contains "$(fg-top -q --format=csv in)" ',,,,nap'
    done
    assert_contains "$(lines '# fg v=1 mode=wall unit=us backend=perf 0' 'spin 900' | fg-top)" BLOCKED
}

@test "wall-clock time that was sampled, not timed, is cautioned for few samples" {
    assert_contains "$(lines '# fg v=1 mode=wall unit=us samples=29 0' 'a 900' | fg-top)" 'Only 29 samples'
    refute_contains "$(lines '# fg v=1 mode=wall unit=us samples=29 0' 'a;[blocked] 900' | fg-top)" Only
}

@test "callees that a filter cut off, and reversed stacks, are stated" {
    assert_contains "$(kiln | fg-filter -q --depth 2 | fg-top)" '90.00% at most had its callees'
    assert_contains "$(kiln | fg-filter -q --min 20 | fg-svg)" '10.00% at most had its callees'
    assert_equal "$(kiln | fg-filter -q --prune-from glaze | fact /dev/stdin shortened)" 30
    kiln >upright
    fg-filter --reverse upright >reversed
    assert_contains "$(fg-top reversed)" 'The stacks are reversed'
    run -2 fg-top --explain reversed
    assert_contains "$output" 'the stacks are reversed'
    run -2 fg-top upright reversed
    run -2 fg-diff upright reversed
    assert_equal "$(fg-filter --reverse reversed)" "$(fg-filter upright)"
    assert_equal "$(fg-svg reversed | grep '<title>')" "$(fg-svg --reverse upright | grep '<title>')"
    assert_contains "$(fg-svg reversed)" 'Reversed flame graph'
}

@test "the manual's awk example finds the name whatever the columns" {
    local program
    program=$(sed -n "/| awk '\$/,/}'\$/p" "$FG_ROOT/man/fg-top.1" | sed "1d; s/'\$//")
    assert_contains "$(kiln | fg-top | awk "$program")" '50.00% walk'
    assert_contains "$(waits | fg-top | awk "$program")" '50.00% spin'
}
