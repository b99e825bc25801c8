#!/usr/bin/env bats
# The marked windows of fg-fold --every, through fg-filter and the other programs.
# shellcheck disable=SC2030,SC2031 # Each test opens a $feed of its own.

load common

# window OFFSET STACK=WEIGHT...
window() {
    local total=0 stack
    for stack in "${@:2}"; do total=$((total + ${stack#*=})); done
    echo "# fg v=1 unit=samples total=$total samples=$total duration=1 window=$1 0"
    for stack in "${@:2}"; do echo "${stack/=/ }"; done
}

stream() {
    window 0 'main;fire=1' 'main;mix=59'
    window 1
    window 2 'main;[truncated]=1' 'main;glaze=3' 'main;mix=1'
    window 3 'main;fire=30' 'main;mix;stir=5'
}

# The same windows as a release with no marks wrote them.
unmarked() {
    stream | sed 's/ window=[0-9]*//'
}

# facts FOLDED KEY: its value in every profile that has it.
facts() {
    sed -n "/^# fg /s/.* $2=\([^ ]*\).*/\1/p" "$1" | paste -sd ' '
}

@test "each window is filtered by itself, and one that is emptied stays as an idle one" {
    stream | fg-filter --focus glaze >out 2>messages
    assert_equal "$(cat out)" '# fg v=1 unit=samples total=0 of=60 samples=0 duration=1 window=0 0
# fg v=1 unit=samples total=0 samples=0 duration=1 window=1 0
# fg v=1 unit=samples total=3 of=5 samples=3 duration=1 window=2 0
main;glaze 3
# fg v=1 unit=samples total=0 of=35 samples=0 duration=1 window=3 0'
    assert_equal "$(grep -c 'matches no frame' messages)" 0
    stream | fg-filter | cmp - <(stream)
}

@test "filtered windows add up to the filtered whole" {
    stream >marked
    local steps
    for steps in '--focus fire' '--hide mix' '--depth 1' --reverse '--reverse --depth 1' \
        '--focus glaze --reverse --depth 1' '--min 4' '--min 100' '--ignore mix --min 10' \
        '--min 3 --reverse --min 20' '--focus stir --min 50 --rename m=n'; do
        # shellcheck disable=SC2086
        fg-filter -q $steps marked >out && unmarked | fg-filter -q $steps >whole
        assert_equal "$steps: $(facts out window)" "$steps: 0 1 2 3"
        assert_equal "$steps: $(fg-fold out 2>&1)" "$steps: $(cat whole)"
    done
}

@test "a window is written as soon as it is complete" {
    mkfifo pipe
    fg-filter --ignore mix pipe 3>&- | fg-top --live >out 3>&- &
    exec {feed}>pipe
    window 0 'main;mix=2' >&"$feed"
    wait_until test -s out
    window 1 'main;fire=2' >&"$feed"
    wait_until grep -q fire out
    exec {feed}>&-
    wait $!
}

@test "a message comes once, for all the windows" {
    stream >marked
    run -0 fg-filter --hide '^\[' --hide kiln --show stir -o out marked marked
    assert_equal "$(grep -c 'the mark \[truncated\] stays' <<<"$output")" 1
    assert_equal "$(grep -c "'kiln': matches no frame" <<<"$output")" 1
    assert_contains "$output" 'dropped 12 stacks (190 samples, 95.00%)'
}

@test "with no stack left the status is 1, and only a pipe gets idle windows" {
    stream >marked
    run -1 fg-filter -q --focus kiln marked
    assert_equal "$output" ''
    run -1 fg-filter -q --focus kiln < <(stream)
    assert_equal "${#lines[@]}" 4
    echo old >out
    run -1 fg-filter --focus kiln -o out < <(stream)
    assert_equal "$(cat out)" old
    window 0 >idle
    run -2 fg-filter idle
    assert_equal "$output" 'fg-filter: idle: the profile has no stacks; record for longer, or filter less'
}

@test "-o may replace its input, and --plain merges" {
    stream | gzip >marked.gz
    fg-filter --focus fire -o marked.gz marked.gz
    assert_equal "$(facts <(zcat marked.gz) total)" '1 0 0 30'
    assert_equal "$(stream | fg-filter --plain --focus fire)" 'main;fire 31'
}

@test "--min says that it waits for the end of a pipe" {
    stream >marked
    run -0 fg-filter --min 0 -o out marked
    assert_equal "$output" ''
    run -0 fg-filter --min 0 -o out < <(stream)
    assert_contains "$output" 'waits for the end of the input'
}

@test "unmarked files are merged into one profile after the windows" {
    window 7 'main;mix=1' >marked
    echo 'main;fire 2' >plain
    fg-filter -q plain marked plain >out
    assert_equal "$(cat out)" "$(cat marked)"$'\n# fg v=1 total=4 0\nmain;fire 4'
    assert_equal "$(fg-fold out 2>&1)" "$(fg-fold -q plain marked plain)"
    assert_equal "$(unmarked | fg-filter)" "$(unmarked | fg-fold)"
    assert_equal "$(stream | sed 's/window=./window=mixed/' | fg-filter)" "$(unmarked | fg-fold)"
}

@test "windows that cannot be added up are refused" {
    stream >marked
    window 0 'main=1' | sed s/=samples/=us/ >other
    run -2 fg-filter -o out marked other
    assert_contains "$output" 'cannot add other to marked: unit=us differs from unit=samples'
    printf '# fg diff=1 0 0\nmain 1 2\n' >differential
    run -2 fg-filter -o out differential marked
    assert_contains "$output" 'a differential and a plain profile cannot be added up'
    [[ ! -e out ]]
}

@test "stacks that were moved are never given to a window" {
    local order
    for order in sort 'sort -r' 'sort -k2 -n' tac; do
        stream | LC_ALL=C $order | fg-filter -q >out
        assert_equal "$order: $(grep window= out | grep -vc ' total=0 ')" "$order: 0"
        assert_equal "$order: $(fg-fold out 2>&1)" "$order: $(stream | fg-fold)"
    done
    run -0 fg-filter -o out < <(stream | grep -v glaze)
    assert_contains "$output" 'standard input:5: this is not a whole window'
    assert_equal "$(facts out window) $(facts out missing)" '0 1 3'
}

@test "comments, CRLF and byte order marks between windows change nothing" {
    stream | sed 's/^# fg/\n# a comment\n\xef\xbb\xbf&/; s/$/\r/' | fg-filter | cmp - <(stream)
}

@test "lines after a window are read as they would be in any plain profile" {
    { window 0 'main=1' && yes 'some message' | head -n 20 && echo 'worker 7 2'; } >noisy
    fg-filter -q noisy >out
    assert_equal "$(tail -n 3 out)" $'main 1\n# fg v=1 total=2 0\nworker 7 2'
}

@test "a last window that is cut short keeps its mark, and says what is missing" {
    local option
    for option in --depth=9 --min=0; do
        stream | head -n -1 | head -c -1 | fg-filter -q $option >out
        assert_equal "$(tail -n 2 out)" \
            '# fg v=1 unit=samples total=30 of=35 samples=30 duration=1 window=3 partial=1 missing=5 0
main;fire 30'
        assert_equal "$(facts out partial)" 1
    done
}

@test "a compressed stream that stops between windows is partial" {
    stream | gzip | head -c -8 >cut.gz
    fg-filter -q cut.gz >out
    assert_equal "$(facts out window) $(facts out partial)" '0 1 2 3 1'
    assert_equal "$(fg-fold out 2>&1)" "$(fg-fold -q cut.gz)"
}

@test "Ctrl-C lets the windows still in the pipe through" {
    mkfifo pipe
    env --default-signal=INT fg-filter pipe >out 3>&- &
    local filter=$! status=0
    exec {feed}>pipe
    window 0 'main;mix=2' >&"$feed"
    wait_until grep -q mix out
    kill -INT "$filter"
    window 1 'main;fire=2' >&"$feed"
    exec {feed}>&-
    wait "$filter" || status=$?
    assert_equal "$status $(facts out window)" '130 0 1'
}

@test "the programs that merge give the same results with marks as without" {
    mkdir new old
    stream >new/in
    unmarked >old/in
    window 3 'main;mix=2' >new/one
    sed 's/ window=3//' new/one >old/one
    local command
    for command in 'fg-fold in' 'fg-fold one one' 'fg-top in' 'fg-top --live in' \
        'fg-diff in one' 'fg-diff one one' 'fg-pprof in | fg-fold' 'fg-svg in | grep -o "<title>[^<]*"'; do
        SOURCE_DATE_EPOCH=0 env -C new sh -c "$command" >with
        SOURCE_DATE_EPOCH=0 env -C old sh -c "$command" >without
        cmp with without || fail "$command"
    done
}
