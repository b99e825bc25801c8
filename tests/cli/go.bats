#!/usr/bin/env bats
# Samples on Go's system stack, whose callers are on the goroutine's.

load common
load record

setup_file() {
    need go
    cd "$BATS_FILE_TMPDIR" || return
    # The timer source needs a program that is linked dynamically.
    GOCACHE=${GOCACHE:-${TMPDIR:-/tmp}/fg-go-cache-$EUID} \
        go build -ldflags='-s -w -linkmode=external' -o kiln \
        "$FG_ROOT/tests/workloads/system_stack.go"
}

assert_whole_on() {
    cd "$BATS_TEST_TMPDIR" || return
    fg-record --backend="$1" -F 999 -o stream "$BATS_FILE_TMPDIR/kiln" 2>summary
    fg-fold -q stream >folded
    local callers='^kiln;runtime.goexit;runtime.main;main.main;main.inspect;runtime.Callers'
    callers+=';runtime.callers;runtime.systemstack;runtime.callers.func1'
    assert_between "$(share folded "$callers")" 3 100
    assert_between "$(share folded 'truncated.;runtime.systemstack')" 0 2
    assert_equal "$(grep 'main.main;.*runtime.callers.func1' folded | grep -cv "$callers")" 0
}

assert_growth_has_callers() {
    local callers='^kiln;runtime.goexit;(main.main.[^;]*;)?main.grow;(main.descend;)+'
    assert_between "$(share folded "${callers}runtime.morestack;runtime.newstack")" 1 100
}

@test "perf follows Go from the system stack to the goroutine, and skips no caller" {
    need_perf
    assert_whole_on perf
}

@test "the timer follows Go from the system stack to the goroutine, and skips no caller" {
    assert_whole_on timer
    assert_growth_has_callers
}

@test "ptrace follows Go from the system stack to the goroutine, and skips no caller" {
    assert_whole_on ptrace
    assert_growth_has_callers
}
