#!/usr/bin/env bats
# Stacks that outrun their copy, and stacks through code that has no unwind tables.

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload deep.c deep
    build_workload roots.c roots
}

setup() {
    need_perf
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

profile() {
    fg-record --backend=perf -F 999 -o stream "$@" 2>summary
    fg-fold -q stream >folded
}

has_samples() {
    [[ -e stream ]] && (($(sample_count stream) >= $1))
}

@test "2,000 frames in 500 KB reach main, and the join is marked and counted" {
    # The stack is read from the live thread, which therefore lasts until the recorder has caught up.
    start_job fg-record --backend=perf -F 999 -o stream deep 20 2000 0 2>summary
    wait_until has_samples 500
    kill -TERM $!
    wait $! || true
    fg-fold -q stream >folded
    assert_between "$(share folded ';main;left;descend;.*;for_left')" 95 100
    assert_equal "$(grep -m 1 ';main;left;.*;for_left' folded | grep -o ';descend' | wc -l)" 2001
    assert_contains "$(<summary)" "% stitched"
    assert_equal "$(fact folded stitched)" "$(grep -c ' \[stitched\] ' stream)"
    fg-fold -q --all stream >marked
    assert_between "$(share marked ';descend;\[stitched\];descend;')" 95 100
}

@test "--no-stitch leaves a deep stack truncated, and the summary says so" {
    profile --no-stitch deep 0.1 2000 0
    assert_between "$(share folded '^deep;\[truncated\];descend')" 80 100
    refute_contains "$(<stream)" "[stitched]"
    assert_contains "$(<summary)" "leave out --no-stitch"
}

@test "callers that take turns in one deep recursion are not guessed at" {
    profile deep 1.5 2000 0.003
    assert_between "$(share folded ';left;.*for_right|;right;.*for_left')" 0 15
    assert_contains "$(<summary)" "different callers lead to the same frames"
}

@test "a stack made by makecontext has a root" {
    profile roots context
    assert_between "$(share folded '^roots;[^;]*;spin')" 80 100
    assert_between "$(share folded 'truncated')" 0 5
}

@test "musl's main, threads and signal handlers have whole stacks" {
    need musl-gcc
    musl-gcc -O2 -static -o kiln "$FG_ROOT/tests/workloads/roots.c"
    profile ./kiln main
    assert_between "$(share folded '^kiln;_start;.*;main;spin')" 80 100
    profile ./kiln thread
    assert_between "$(share folded '^kiln;__clone;start;in_thread;spin')" 80 100
    profile ./kiln signal
    assert_between "$(share folded '^kiln;_start;.*;await_signal;[^;]*;in_handler;spin')" 80 100
}

@test "a stripped Go program's frameless leaf has its caller and its root" {
    need go
    GOCACHE=${GOCACHE:-${TMPDIR:-/tmp}/fg-go-cache-$EUID} \
        go build -ldflags='-s -w' -o kiln "$FG_ROOT/tests/workloads/stacks.go"
    profile ./kiln
    assert_between "$(share folded '^kiln;runtime.goexit;(.*;)?main.work;main.leaf')" 80 100
    assert_equal "$(grep 'main.leaf' folded | grep -cv 'main.work;main.leaf\|truncated')" 0
}

@test "stacks go through CPython's trampolines" {
    local python=${FG_PYTHON:-python3}
    need "$python"
    "$python" -c 'import sys; sys.activate_stack_trampoline("perf")' 2>/dev/null ||
        skip "$python has no -X perf; set FG_PYTHON to CPython 3.12 or later"
    profile "$python" -X perf -c 'f = lambda n: n if n < 2 else f(n - 1) + f(n - 2); f(29)'
    rm -f "/tmp/perf-$(awk -F '[ /]+' '/^[^#\t]/ { print $2; exit }' stream).map"
    assert_between "$(share folded 'truncated')" 0 3
}
