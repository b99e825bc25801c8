#!/usr/bin/env bats
# Parked goroutines, and stacks through morestack and cgo.

load common
load record
load go

setup_file() {
    build_go_workloads
}

setup() {
    begin_test
    cp "$BATS_FILE_TMPDIR"/{waits,waits-pie,handoff,cgo} .
    job_groups=()
}

teardown() {
    ((${#job_groups[@]} == 0)) || kill -KILL -- "${job_groups[@]/#/-}" 2>/dev/null || true
}

# start COMMAND...: in the background, until the test ends.
start() {
    start_job "$@"
    job_groups+=($!)
}

# record COMMAND...: starts a recorder that writes `stream`.
record() {
    rm -f stream
    start "$@" >/dev/null 2>summary
    recorder=$!
}

# finish PATTERN...: once the stream has all these stacks, ends the recording and folds it.
finish() {
    local pattern
    for pattern; do
        wait_until has_stack stream "${pattern/%\$/ }"
    done
    kill -INT -- "-$recorder"
    wait "$recorder" || true
    fg-fold -q stream >folded
}

assert_shows_waits() {
    finish "$ON_CHANNEL" "$ON_LOCK" "$ON_INPUT" "$IN_SYSTEM_CALL" "main.longNap;time.Sleep;${PARKED}sleep"
    # Neither the runtime's own goroutines nor its idle threads, and nothing twice.
    refute_stack folded 'runtime.(bgsweep|bgscavenge|forcegchelper|gcBgMarkWorker);.*gopark'
    refute_stack folded 'runtime.(stopm|stoplockedm|sysmon);.*blocked'
    refute_stack folded 'main.awaitPipe;.*syscall.Read.*goroutine: (sleep|IO|chan|waiting)'
    assert_contains "$(<summary)" 's of thread and goroutine time'
    assert_contains "$(<summary)" "of Go's idle threads is left out"
    refute_contains "$(<summary)" missing
    sed -n 's/^[^#[:space:]].* \([0-9.]*\): .*:$/\1/p; s/^# fg-record time=\([0-9.]*\).*/\1/p' stream | sort -cn
}

assert_crosses_stacks() {
    record fg-record --backend="$1" -F 999 -o stream ./cgo 60
    finish "$IN_C" "$IN_NESTED_CALLBACK" "$IN_THREAD_OF_C" "$IN_GROWTH"
    # No caller is skipped, and no stack is joined to another's.
    refute_stack folded 'runtime.cgocall;runtime.cgocallback|runtime.goexit;runtime.cgocallback'
    refute_stack folded 'main.callC;.*c_relay|c_thread;.*main.relay|(;c_relay;.*){3}'
}

@test "perf shows the parked goroutines of a stripped program" {
    need_kernel_samples
    record fg-record --wall --backend=perf -o stream ./waits 300 3
    assert_shows_waits
}

@test "ptrace shows parked goroutines without privileges" {
    need_nobody
    record "${AS_NOBODY[@]}" fg-record --off-cpu --backend=ptrace -o stream ./waits 300 3
    assert_shows_waits
}

@test "the timer shows the parked goroutines of a position-independent program" {
    record fg-record --wall --backend=timer -o stream ./waits-pie 300 3
    assert_shows_waits
}

@test "goroutines that were parked before the attach are shown, in a container and with lines" {
    unshare --mount --pid --fork --mount-proc true 2>/dev/null || skip "namespaces cannot be made here"
    start unshare --mount --pid --fork --mount-proc sh -c \
        'exec 4<waits && mount -t tmpfs none /tmp && cat <&4 >/tmp/waits && chmod +x /tmp/waits &&
        exec /tmp/waits 300 3' >ready
    wait_until test -s ready
    record fg-record --wall --lines -o stream -p "$(pgrep -P "${job_groups[0]}")"
    finish 'main.awaitOrder.*goroutine: chan receive'
    grep -A 1 ' main.awaitOrder+' stream | grep -q '^  goroutines.go:[0-9]'
}

@test "100,000 goroutines in one place are one sample, and a busy one among them is seen" {
    start ./waits 300 100000 >ready
    wait_until test -s ready
    record fg-record --off-cpu -o stream -p "${job_groups[0]}"
    finish "$ON_LOCK" "main.longNap;time.Sleep;$PARKED" "main.shortNap;time.Sleep;$PARKED"
    assert_between "$(grep -c ' main.awaitOrder+' stream)" 1 "$((2 * $(grep -c '^# fg-record' stream)))"
    assert_between "$(share folded "$ON_CHANNEL")" 99.9 100
}

@test "goroutines that wait for a thread are runnable, and no stack is torn" {
    record fg-record --wall -o stream ./handoff 300
    finish "${STARTED}main.spin;main.leaf;runtime.asyncPreempt;.*goroutine: runnable;.runnable." \
        'main.receive;main.redOuter;main.redInner;.*goroutine: ' \
        'main.receive;main.blueOuter;main.blueInner;.*goroutine: '
    refute_stack folded 'red.*;main.blue|blue.*;main.red'
}

@test "a program that ends between two lines of totals keeps its goroutines' time" {
    fg-record -q --wall -o stream "${UNTIL_WRITTEN[@]}" stream 'main.longNap+ main.awaitOrder+' ./waits 300 1 >/dev/null
    fg-fold -q stream >folded
    assert_stack folded "^waits;$ON_CHANNEL"
    refute_stack folded '^:0;'
}

@test "--interpreter-frames keeps the runtime's goroutines and idle threads" {
    record fg-record --wall --interpreter-frames -o stream ./waits 300 1
    finish "runtime.forcegchelper;.*${PARKED}force gc idle" 'runtime.stoplockedm;.*blocked'
}

@test "fg-top charges a goroutine's wait to the program's own function" {
    record fg-record --wall -o stream ./waits 300 3
    finish "$ON_CHANNEL"
    run -0 fg-top --explain folded
    assert_contains "$output" main.awaitOrder
    refute_contains "$output" runtime.gopark
}

@test "memory that may not be read leaves the threads, and a line that says why" {
    need_kernel_samples
    build_workload unreadable.c unreadable
    start ./waits 300 1 >ready
    wait_until test -s ready
    record ./unreadable fg-record --wall -o stream -p "${job_groups[0]}"
    wait_until has_stack stream main.spin
    wait_until awk -v least=$(($(grep -c '^# fg-record' stream) + 2)) \
        '/^# fg-record/ { count++ } END { exit count < least }' stream
    finish
    refute_stack folded 'goroutine: '
    assert_contains "$(<summary)" 'parked goroutines are missing, since its memory may not be read'
}

@test "-t says that it leaves goroutines out" {
    start ./waits 300 1 >ready
    wait_until test -s ready
    record fg-record --wall -o stream -t "${job_groups[0]}"
    finish blocked
    refute_stack folded 'goroutine: '
    assert_contains "$(<summary)" 'so -t leaves them out'
}

@test "perf goes through morestack, C without frame pointers, and callbacks" {
    need_perf
    need_preemption
    assert_crosses_stacks perf
}

@test "the timer goes through morestack, C without frame pointers, and callbacks" {
    assert_crosses_stacks timer
}

@test "ptrace goes through morestack, C without frame pointers, and callbacks" {
    assert_crosses_stacks ptrace
}

@test "a goroutine asleep in C has its callers, and one parked in a callback marks the C" {
    record fg-record --off-cpu -o stream ./cgo 60
    finish "$ASLEEP_IN_C" "$PARKED_IN_CALLBACK"
}
