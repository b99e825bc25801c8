#!/usr/bin/env bats
# Stacks that are larger than the copy in a sample, and stacks through code that has no unwind tables.
# bats file_tags=accuracy

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload deep.c deep
    build_workload roots.c roots
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

profile() {
    fg-record --backend=perf -F 999 -o stream "$@" 2>summary
    fg-fold -q stream >folded
}

@test "2,000 frames in 500 KB reach main, and the join is marked and counted" {
    # The stack is read from the live thread, so the thread runs until the recorder has caught up.
    start_job fg-record --backend=perf -F "$(sized 199 999)" -o stream deep 300 2000 0 2>summary
    wait_until_written stream '\[stitched\]'
    kill -TERM $!
    wait $! || true
    fg-fold -q stream >folded
    assert_stack folded ';main;left;descend;.*;for_left' 99..100
    assert_equal "$(grep -m 1 ';main;left;.*;for_left' folded | grep -o ';descend' | wc -l)" 2001
    assert_contains "$(<summary)" "% stitched"
    assert_equal "$(fact folded stitched)" "$(grep -c ' \[stitched\] ' stream)"
    fg-fold -q --all stream >marked
    assert_stack marked ';descend;\[stitched\];descend;' 99..100
}

@test "--no-stitch leaves a deep stack truncated, and the summary says so" {
    profile --no-stitch deep 0.1 2000 0
    assert_stack folded '^deep;\[truncated\];descend' 95..100
    refute_contains "$(<stream)" "[stitched]"
    assert_contains "$(<summary)" "leave out --no-stitch"
}

@test "a stack made by makecontext has a root" {
    profile roots context
    assert_stack folded '^roots;[^;]*;spin' 95..100
    if_accuracy assert_share folded 'truncated' 0..1
}

@test "musl's main, threads and signal handlers have whole stacks" {
    need musl-gcc
    WORKLOAD_CC=musl-gcc build_workload roots.c kiln -static
    profile ./kiln main
    assert_stack folded '^kiln;_start;.*;main;spin' 95..100
    profile ./kiln thread
    assert_stack folded '^kiln;__clone;start;in_thread;spin' 95..100
    profile ./kiln signal
    assert_stack folded '^kiln;_start;.*;await_signal;[^;]*;in_handler;spin' 95..100
}

@test "a stripped Go program's frameless leaf has its caller and its root" {
    need go
    build_workload stacks.go kiln -ldflags='-s -w'
    profile ./kiln
    assert_stack folded '^kiln;runtime.goexit;(.*;)?main.work;main.leaf' 95..100
    assert_equal "$(grep 'main.leaf' folded | grep -cv 'main.work;main.leaf\|truncated')" 0
}

@test "stacks go through CPython's trampolines" {
    local python=${FG_PYTHON:-python3}
    need "$python"
    "$python" -c 'import os, sys; sys.activate_stack_trampoline("perf")
os.system(f"rm -f /tmp/perf-{os.getpid()}.map")' 2>/dev/null ||
        skip "$python has no -X perf; set FG_PYTHON to CPython 3.12 or later"
    profile "$python" -X perf -c 'f = lambda n: n if n < 2 else f(n - 1) + f(n - 2); f(29)'
    rm -f "/tmp/perf-$(awk -F '[ /]+' '/^[^#\t]/ { print $2; exit }' stream).map"
    assert_stack folded '^[^;]*;_start;.*;py::<lambda>[^;]*;.*;py::<lambda>'
    if_accuracy assert_share folded 'truncated' 0..1
}
