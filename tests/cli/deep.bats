#!/usr/bin/env bats
# Stacks that are larger than the copy in a sample, and stacks through code that has no unwind tables.
# bats file_tags=accuracy

load common
load record
load tangle

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload deep.c deep
    build_workload roots.c roots
    build_workload tall.c tall
    build_workload tangle.c tangle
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

# record_until PATTERN ARGUMENT...: no one sample is certain to be whole, so this waits for one.
record_until() {
    start_job fg-record --backend=perf -F 199 -o stream "${@:2}" >/dev/null 2>summary
    wait_until has_stack stream "$1"
    kill -TERM $!
    wait $! || true
    fg-fold -q stream >folded
}

has_reader_threads() {
    grep -qsx fg-reader "/proc/$1"/task/*/comm
}

@test "2,000 frames in 500 KB reach main, with nothing inferred" {
    record_until ';main;left;.*;for_left' deep 300 2000 0
    assert_equal "$(grep -m 1 ';main;left;.*;for_left' folded | grep -o ';descend' | wc -l)" 2001
    refute_contains "$(<stream)$(<summary)" stitched
}

@test "deep stacks are whole and right in the main thread, in another, and in a fiber" {
    local place
    for place in main thread fiber; do
        rm -f stream
        record_until ';tangle;root_[0-3];large' tangle 300 1 "$place"
        assert_stack folded ';tangle;root_[0-3];large'
        assert_equal "$(weight folded "$MISPLACED_LEAF")" 0
    done
}

@test "a wait that is a program's first deep stack is whole" {
    need_kernel_samples
    profile --off-cpu tall 0 200 0.5
    assert_stack folded '^tall;_start;.*;main;at_the_top;.*sleep'
}

@test "a deep wait is whole when it is read through /proc" {
    start_job tall 0 1000 300
    local target=$!
    wait_until grep -qs nanosleep "/proc/$target/wchan"
    profile --off-cpu -d 0.3 -p "$target"
    kill "$target"
    assert_stack folded '^tall;_start;.*;main;at_the_top;.*sleep'
}

@test "a program with shallow stacks gets no readers, even where other memory follows its stack" {
    start_job fg-record --backend=perf -F 199 -o stream tangle 300 1 shallow >/dev/null 2>summary
    local recorder=$! has_readers=no
    wait_until_written stream ' leaf_0'
    ! has_reader_threads "$recorder" || has_readers=yes
    kill -TERM "$recorder"
    wait "$recorder" || true
    assert_equal "$has_readers" no
}

@test "--no-stitch leaves a deep stack truncated, and the summary says so" {
    profile --no-stitch deep 0.1 2000 0
    assert_stack folded '^deep;\[truncated\];descend' 95..100
    assert_equal "$(weight folded ';left;.*for_left')" 0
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
