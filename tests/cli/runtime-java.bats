#!/usr/bin/env bats
# Java's frames and thread names, read from a JVM that was given no flags for it.

load common
load record
load jit
load java

THREAD='^the-miller-with-a-long-name;_*clone3?;start_thread;.*;call_stub;Mill.main;Mill.turn;'

# record_until STACKS... -- ARGUMENT...: the command gets a line of input once out.stream has them.
record_until() {
    local patterns=() pattern
    while [[ $1 != -- ]]; do
        patterns+=("$1")
        shift
    done
    rm -f out.stream
    record_folded "${@:2}" < <(
        exec 3>&-
        for pattern in "${patterns[@]}"; do
            wait_until has_stack out.stream "$pattern" >&2 || break
        done
        echo
    )
    for pattern in "${patterns[@]}"; do
        assert_stack out.folded "$pattern"
    done
}

assert_mill() {
    assert_stack out.folded "${THREAD}Mill.turn_tiny"
    assert_equal "$(impossible_mill_stacks out.folded)" ""
    refute_contains "$(<out.log)" "perf map"
    refute_contains "$(<out.log)" PreserveFramePointer
}

@test "compiled methods, stubs and native methods have all their callers" {
    need_perf
    need_jvm Mill
    keep_calls Mill
    record_until "${THREAD}Mill.turn_tiny;Mill.turn_tiny_a;Mill.turn_tiny_a_b( |\$)" \
        "${THREAD}Mill.turn_dispatch;[iv]table" "${THREAD}Mill.turn_copy;.*arraycopy" \
        "${THREAD}Mill.turn_native;java.lang.Runtime.maxMemory;.*JVM_MaxMemory" \
        "${THREAD}Mill.turn_throw;.*OptoRuntime::" -- "$JVM" "${KEEP_CALLS[@]}" Mill 120000
    assert_mill
    assert_contains "$(fg-fold -q --jit out.stream)" 'Mill.main_[j];Mill.turn_[j]'
}

# bats test_tags=plain
@test "interpreted and compiled methods call each other with no frame skipped or repeated" {
    need_perf
    need_jvm Mill
    keep_calls Mill
    record_until "${THREAD}Mill.turn_many;Mill.turn_many_a;Mill.turn_many_a_b( |\$)" \
        "${THREAD}Mill.turn_many;(Mill.turn_many_a;)?I2C/C2I adapters" -- \
        "$JVM" "${KEEP_CALLS[@]}" '-XX:CompileCommand=exclude,Mill::*_a' Mill 120000
    assert_mill
}

@test "an inlined method is marked, has its line, and is left out with --no-inline" {
    need_perf
    need_jvm Inlined
    start_busy_target "$JVM" -XX:+UseG1GC -Xbatch -XX:-TieredCompilation -XX:CompileThreshold=200 \
        Inlined 120000
    record_target 'Inlined.heavy+0x[0-9a-f]*.(inlined)' --lines
    fg-fold -q --srcline --all out.stream >lines.folded
    assert_stack lines.folded ';Inlined.both:Inlined.java:21_.[ij].;Inlined.heavy:Inlined.java:(9|10)_.i.'
    record_target 'Inlined.\(both\|main\)' --no-inline
    refute_contains "$(<out.stream)" '(inlined)'
}

# bats test_tags=plain
@test "a JVM that is attached to gets no signal and no request" {
    need_perf
    need_jvm Mill
    need_nobody
    keep_calls Mill
    start_busy_target "${AS_NOBODY[@]}" "$JVM" "${KEEP_CALLS[@]}" Mill 120000
    record_target Mill.turn_tiny
    assert_mill
    # Either would have started this thread, or printed the stacks.
    refute_contains "$(cat "/proc/$TARGET"/task/*/comm)" "Attach Listener"
    assert_equal "$(<target.text)" ready
}

# bats test_tags=plain
@test "a JVM in a container has its frames and the names of its threads" {
    need_perf
    need_jvm Mill
    need_container
    [[ $(type -P "$JVM") != /tmp/* ]] || skip "the container hides /tmp"
    keep_calls Mill
    record_until "${THREAD}Mill.turn_tiny" -- "${CONTAINER[@]}" "$JVM" "${KEEP_CALLS[@]}" Mill 120000
    assert_mill
}

# bats test_tags=plain
@test "another user reads a JVM without perf events" {
    need_jvm Mill
    need_nobody
    record_as_nobody
    keep_calls Mill
    local backend
    for backend in timer ptrace; do
        record_until "${THREAD}Mill.turn_tiny" -- --backend=$backend "$JVM" "${KEEP_CALLS[@]}" Mill 120000
        assert_mill
    done
}

@test "threads that were blocked before the recording have whole stacks and whole names" {
    need_perf
    need_jvm Mill
    need_attaching_as_nobody
    start_busy_target "$JVM" -Xint Mill 120000
    local way root='_*clone3?;start_thread;.*;java.lang.Thread.run;.*'
    for way in '--off-cpu --backend=perf' '--wall --backend=ptrace'; do
        # shellcheck disable=SC2086
        record_target 'LockSupport.park read0' -F 49 $way
        assert_stack out.folded "^a-thread-that-only-rests;$root;Mill.rest;.*;jdk.internal.misc.Unsafe.park;Unsafe_Park;"
        assert_stack out.folded "^listens-é世😀;$root;Mill.listen;.*\.read0;Java_sun_nio_ch_"
    done
}

@test "a wait has the name that its thread had then, and not the next" {
    need_perf
    need_jvm Renamed
    local backend oat='^oat;.*;Renamed.oat;.*readBytes' rye='^rye;.*;Renamed.rye;.*readBytes'
    local other='^named-by-another-thread;.*;Renamed.rest;'
    for backend in perf ptrace; do
        rm -f out.stream
        record_folded --wall --backend=$backend "$JVM" Renamed < <(
            exec 3>&-
            wait_until has_stack out.stream "$oat" >&2 && echo &&
                wait_until has_stack out.stream "$rye" >&2 &&
                wait_until has_stack out.stream "$other" >&2
        )
        assert_stack out.folded "$oat"
        assert_stack out.folded "$rye"
        assert_stack out.folded "$other"
        refute_stack '^rye;.*;Renamed.oat;.*readBytes'
    done
}

# bats test_tags=plain
@test "a virtual thread has the callers that are still on the heap" {
    need_perf
    need_jvm Virtual 21
    local backend carrier='^ForkJoinPool-1-worker-[0-9]+;.*;jdk.internal.vm.Continuation.enterSpecial;'
    for backend in perf ptrace timer; do
        record_until "$carrier.*;Virtual.serve;Virtual.oat;(Virtual.descend;)+Virtual.grindOat" \
            -- --backend=$backend "$JVM" Virtual 120000
        refute_stack 'Virtual.oat;.*grindRye|Virtual.rye;.*grindOat'
        assert_equal "$(grep -E 'oat;(Virtual.descend;)*Virtual.grindOat' out.folded |
            grep -cvE 'oat;(Virtual.descend;){101}Virtual.grind')" 0
    done
}

# bats test_tags=plain
@test "a JVM whose memory cannot be read is asked for a perf map, and one line says why" {
    need_perf
    need_java
    build_workload unreadable.c unreadable
    # shellcheck disable=SC2034
    RECORD_AS=(./unreadable)
    record_until_named 'Split\.[a-z]*(' java -XX:+PreserveFramePointer Split 30000
    assert_equal "$(grep -c "the JVM's memory could not be read" out.log)" 1
}
