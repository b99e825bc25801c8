#!/usr/bin/env bats
# Whole stacks, from fg-record to folded text.
# bats file_tags=accuracy

load common

# profile OPTION... -- COMMAND...: writes out.folded.
profile() {
    fg-record -F 999 -o out.stream "$@" >/dev/null 2>summary || fail "$(<summary)"
    fg-fold out.stream >out.folded
}

assert_rarely_truncated() {
    if_accuracy assert_share out.folded '\[truncated\]' 0..1
}

# Each of the six parts of the workload takes a sixth of its time.
assert_awkward_frames() {
    local stack
    assert_rarely_truncated
    for stack in ';_start;.*;main;.*qsort.*;in_callback;spin' ';_start;.*;main;.*raise;.*;in_handler;spin' \
        ';in_thread;spin' ';main;in_realigned_frame[^;]*;spin' ';main;read_clock;.*clock_gettime'; do
        assert_stack out.folded "$stack" 16.7
    done
    assert_between "$(awk -F';descend' '/;main;descend/ && NF > most { most = NF } END { print most - 1 }' \
        out.folded)" 301 301
}

@test "stacks are whole through callbacks, signal handlers, threads, the vDSO and 300 frames" {
    build_workload awkward_frames.c awkward
    profile -F 499 -- ./awkward "$(sized 30 300)"
    assert_awkward_frames
}

@test "libunwind alone gives those stacks too" {
    build_workload awkward_frames.c awkward
    profile --unwind=libunwind -F 499 -- ./awkward "$(sized 30 300)"
    assert_awkward_frames
}

@test "frame pointers give whole stacks for a program that keeps them" {
    build_workload awkward_frames.c awkward -O0 -fno-omit-frame-pointer
    profile --unwind=fp -F 499 -- ./awkward "$(sized 30 300)"
    assert_stack out.folded ';_start;.*;main;descend;descend;.*;spin' 16.7
}

@test "a program with neither tables nor frame pointers has those stacks too" {
    build_workload awkward_frames.c awkward -fno-asynchronous-unwind-tables
    profile -F 499 -- ./awkward "$(sized 30 300)"
    assert_awkward_frames
}

# bats test_tags=plain
@test "short stock programs are whole from the dynamic linker's entry on" {
    profile -- sh -c "for round in \$(seq $(sized 40 200)); do ls / | sort; done"
    assert_stack out.folded '^(ls|sort);(_start|_dl_start_user|[[]ld-[^;]*);'
    assert_rarely_truncated
}

@test ".debug_frame is followed however it is compressed, and with no other debug information" {
    build_workload split.c split -g -fno-asynchronous-unwind-tables
    local method
    for method in zlib zlib-gnu zstd; do
        objcopy --compress-debug-sections=$method split packed 2>/dev/null || continue
        profile -- ./packed "$(sized 0.05 0.2)"
        assert_stack out.folded ';_start;.*;main;sixty' 60
    done
    strip --keep-section=.debug_frame -o stripped split
    profile -- ./stripped 0.1
    assert_rarely_truncated
    assert_between "$(grep -o 'stripped@0x[0-9a-f]*' out.folded | sort -u | wc -l)" 4 12
}

@test "the function that lies after a call which never returns is not taken for the caller" {
    build_workload never_returns.c kiln -O0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
    profile -- ./kiln
    assert_stack out.folded ';_start;.*;main;run;serve'
    refute_contains "$(<out.folded)" never_called
}

@test "assembly without unwind tables has its caller, whatever it does with the stack" {
    # The frame pointer is that of main, so a step with it would skip each call_ function.
    build_workload assembly_x86_64.c assembly -fno-omit-frame-pointer
    profile -- ./assembly
    local routine
    for routine in leaf pushes realigns saves_sp vectors may_fail; do
        assert_stack out.folded ";_start;.*;main;call_$routine;$routine"
    done
    assert_equal "$(grep -cE '(main|truncated.);(leaf|pushes|realigns|saves_sp|vectors|may_fail)' out.folded)" 0
}

@test "assembly that hides its return address is truncated" {
    build_workload assembly_x86_64.c assembly -fno-omit-frame-pointer
    profile -- ./assembly hidden
    assert_stack out.folded '^assembly;.truncated.;hidden'
    refute_contains "$(<out.folded)" 'main;hidden'
}

@test "a coroutine that starts with a return address of zero is whole" {
    build_workload assembly_x86_64.c assembly
    profile -- ./assembly coroutine
    assert_stack out.folded '^assembly;coroutine;call_leaf;leaf'
}

@test "a Boost fiber is whole from its entry" {
    need g++
    g++ -E -x c++ -include boost/context/detail/fcontext.hpp /dev/null >/dev/null 2>&1 ||
        skip "libboost-context-dev is not installed"
    build_workload fiber.cpp fiber -lboost_context
    profile -- ./fiber
    assert_stack out.folded '^fiber;make_fcontext;.*fiber_entry.*;knead'
    assert_equal "$(grep -c 'truncated.*knead' out.folded)" 0
}
