#!/usr/bin/env bats
# A program behaves under the timer source as it does unprofiled, and is sampled all the while.
# The code under test is the agent, which is never built with the sanitizers.
# bats file_tags=accuracy,plain

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    # Binding a function at its first call takes more stack than some of the habits leave.
    build_workload habits.c habits -Wl,-z,now
    build_workload sandboxed.c sandboxed
    build_workload split.c split
}

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# runs_unharmed COMMAND...: it succeeds, though it may be too brief for a sample.
runs_unharmed() {
    timeout 120 fg-record -q --backend=timer -F "${RATE:-999}" -o stream "$@"
}

record() {
    runs_unharmed "$@"
    fg-fold stream >folded
}

# assert_undisturbed HABIT [MILLISECONDS]: it passes its own checks, and its work is seen.
assert_undisturbed() {
    record habits "$1"
    assert_stack folded ';work(;|$)'
    if_accuracy assert_weight folded ';work[; ]' "${2:-120}"
}

# assert_sampled COMMAND...: the 150 ms that `sandboxed` works are seen, under their names.
assert_sampled() {
    record "$@"
    assert_stack folded ';work(;|$)'
    if_accuracy assert_weight folded ';work[; ]' 150
}

# assert_reported MESSAGE COMMAND...: it succeeds, and its work is said not to be sampled.
assert_reported() {
    run -0 timeout 120 fg-record --backend=timer -F 999 -o stream "${@:2}"
    assert_contains "$output" "$1"
    assert_contains "$output" "of the CPU time was not sampled"
}

@test "the program is undisturbed: forking in a chroot, or as nobody in a new network namespace" {
    unshare --net true 2>/dev/null || skip "making a network namespace needs root"
    assert_sampled sandboxed chroot
    assert_sampled sandboxed network nobody
    assert_reported "1 forked process was not sampled" sandboxed network chroot
}

@test "the program is undisturbed: forking with no descriptor free, or under a limit on the size of files" {
    assert_sampled sandboxed soft-descriptors
    assert_reported "1 forked process was not sampled" sandboxed hard-descriptors
    assert_reported "1 forked process was not sampled" sandboxed file-size
}

@test "the program is undisturbed: forking and executing under its own seccomp filter" {
    assert_sampled sandboxed no-reboot -- sandboxed no-reboot
    assert_reported "a child of sandboxed is not sampled" sandboxed no-reboot no-socket
    assert_reported "started under a seccomp filter" sandboxed no-memfd -- sandboxed
}

@test "the program is undisturbed: a seccomp filter that kills on the calls that take a sample" {
    assert_sampled sandboxed no-readv no-prctl
    assert_reported "was refused a timer" sandboxed no-timer
}

@test "the program is undisturbed: a seccomp filter that fg-record runs under too, as in a container" {
    sandboxed no-reboot -- fg-record -q --backend=timer -F 999 -o stream sandboxed
    assert_contains "$(fg-fold stream)" ";work"
}

@test "the program is undisturbed: making a thread in a child of a bare clone" {
    assert_reported "" sandboxed clone
}

@test "the program is undisturbed: its own SIGPROF and setitimer" {
    assert_undisturbed sigprof
    # The two timers fire on the same tick, but the handler has used none of the time.
    if_accuracy assert_share folded count_signal 0..1
}

@test "the program is undisturbed: resetting every handler" {
    assert_undisturbed reset
}

@test "the program is undisturbed: blocking every signal, reading the mask back, sigtimedwait and signalfd" {
    assert_undisturbed block
}

@test "waits are not interrupted" {
    assert_undisturbed wait 600
}

@test "the program is undisturbed: a thread whose small stack is nearly full" {
    assert_undisturbed small-stack
    if_accuracy assert_share folded truncated 0..1
}

@test "the program is undisturbed: a handler that nearly fills its alternate stack, and a stack too small for any signal" {
    record habits alternate-stack
    assert_stack folded ';work(;|$)'
    if_accuracy assert_weight folded . 360
    assert_undisturbed tiny-alternate-stack
}

@test "the program is undisturbed: a coroutine whose stack ends at an unreadable page" {
    assert_undisturbed coroutine
}

@test "the program is undisturbed: closing every descriptor, and _exit" {
    assert_undisturbed close
}

@test "the program is undisturbed: cancelling threads" {
    assert_undisturbed cancel
}

@test "the program is undisturbed: a C11 thread that outlives the main one" {
    assert_undisturbed main-first
}

@test "2,000 frames in more than 500 KB of stack reach main" {
    assert_undisturbed deep
    assert_stack folded '^habits;_start;.*;main;' 99..100
    assert_equal "$(grep -m 1 ';work[; ]' folded | tr ';' '\n' | grep -c descend)" 2001
}

# bats test_tags=stress
@test "no timer signal survives an exec" {
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ $1 = 0 ] || exec "$0" $(($1 - 1))\n' >again
    chmod +x again
    RATE=100000 runs_unharmed ./again "$(sized 100 4000)"
}

@test "the user's own LD_PRELOAD stays" {
    # shellcheck disable=SC2016
    ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6 \
        record sh -c 'split 0.02; grep -q libm /proc/self/maps'
}

@test "when fg-record is killed, the command runs on and starts programs without complaint" {
    # shellcheck disable=SC2016
    run -137 fg-record -q --backend=timer -F 999 -o stream \
        sh -ec 'exec 2>complaints; kill -KILL $PPID; split 0.1; split 0.01
            echo "/${FG_AGENT#*/}" >socket; touch finished'
    wait_until test -e finished
    assert_equal "$(<complaints)" ""
    touch -c -d '2 minutes ago' "$(<socket)"
    record split 0.02
    [[ ! -e $(<socket) ]]
}

@test "the shared memory does not count against what mlockall may lock" {
    need_nobody
    build_workload locker.c locker
    as_nobody ./locker || skip "ulimit -l is too low for the smallest program"
    as_nobody fg-record -q --backend=timer -o stream ./locker
    run -1 as_nobody fg-record -q --backend=timer -o stream prlimit --memlock=65536 ./locker
}

# bats test_tags=stress
@test "churn of malloc, dlopen, throw, fork and threads at the top rate neither hangs nor crashes" {
    build_workload churn.cpp churn -ldl
    build_workload plugin.c plugin.so -shared -fPIC
    for _ in $(seq "${FG_STRESS_RUNS:-1}"); do
        RATE=100000 record ./churn 0.15 ./plugin.so
    done
}
