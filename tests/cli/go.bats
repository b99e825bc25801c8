#!/usr/bin/env bats
# Samples on Go's system stack, whose callers are on the goroutine's.
# bats file_tags=accuracy

load common
load record

setup_file() {
    need go
    cd "$BATS_FILE_TMPDIR" || return
    # The timer source needs a program that is linked dynamically.
    build_workload system_stack.go kiln -ldflags='-s -w -linkmode=external'
}

# assert_whole_on SOURCE [PATTERN]: records until the stream has the pattern too.
assert_whole_on() {
    cd "$BATS_TEST_TMPDIR" || return
    fg-record --backend="$1" -F 999 -o stream \
        "${UNTIL_WRITTEN[@]}" stream "runtime.callers.func1+ ${2-}" "$BATS_FILE_TMPDIR/kiln" 2>summary
    fg-fold -q stream >folded
    local callers='^kiln;runtime.goexit;runtime.main;main.main;main.inspect;runtime.Callers'
    callers+=';runtime.callers;runtime.systemstack;runtime.callers.func1'
    assert_stack folded "$callers" 3..100
    # Threads are started by the C library, in which perf loses the goroutine's frame pointer.
    grep -v ';runtime.asmcgocall;' folded >go-only
    if_accuracy assert_share go-only 'truncated.;runtime.systemstack' 0
    assert_equal "$(grep 'main.main;.*runtime.callers.func1' folded | grep -cv "$callers")" 0
}

assert_growth_has_callers() {
    local callers='^kiln;runtime.goexit;(main.main.[^;]*;)?main.grow;(main.descend;)+'
    assert_stack folded "${callers}runtime.morestack;runtime.newstack" 1..100
}

# bats test_tags=plain
@test "perf follows Go from the system stack to the goroutine, and skips no caller" {
    need_perf
    assert_whole_on perf
}

@test "the timer follows Go from the system stack to the goroutine, and skips no caller" {
    assert_whole_on timer runtime.newstack+
    assert_growth_has_callers
}

# bats test_tags=plain
@test "ptrace follows Go from the system stack to the goroutine, and skips no caller" {
    assert_whole_on ptrace runtime.newstack+
    assert_growth_has_callers
}
