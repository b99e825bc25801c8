#!/usr/bin/env bats
# A program behaves under the timer source as it does unprofiled, and is sampled all the while.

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
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

record() {
    timeout 60 fg-record -q --backend=timer -F "${RATE:-999}" -o stream "$@"
    fg-fold stream >folded
}

# assert_undisturbed HABIT: it passes its own checks, and its 120 ms of work are seen.
assert_undisturbed() {
    record habits "$1"
    assert_between "$(awk '/;work[; ]/ { sum += $NF } END { print sum }' folded)" 80 300
}

# assert_sampled COMMAND...: the 150 ms that `sandboxed` works are seen, under their names.
assert_sampled() {
    record "$@"
    assert_between "$(awk '/;work[; ]/ { sum += $NF } END { print sum }' folded)" 100 200
}

# assert_reported MESSAGE COMMAND...: it succeeds, and its work is said not to be sampled.
assert_reported() {
    run -0 timeout 60 fg-record --backend=timer -F 999 -o stream "${@:2}"
    assert_contains "$output" "$1"
    assert_contains "$output" "of the CPU time was not sampled"
}

@test "forking in a chroot, or as nobody in a new network namespace" {
    unshare --net true 2>/dev/null || skip "making a network namespace needs root"
    assert_sampled sandboxed chroot
    assert_sampled sandboxed network nobody
    assert_reported "1 forked process was not sampled" sandboxed network chroot
}

@test "forking with no descriptor free, or under a limit on the size of files" {
    assert_sampled sandboxed soft-descriptors
    assert_reported "1 forked process was not sampled" sandboxed hard-descriptors
    assert_reported "1 forked process was not sampled" sandboxed file-size
}

@test "forking and executing under its own seccomp filter" {
    assert_sampled sandboxed no-reboot -- sandboxed no-reboot
    assert_reported "a child of sandboxed is not sampled" sandboxed no-reboot no-socket
    assert_reported "started under a seccomp filter" sandboxed no-memfd -- sandboxed
}

@test "a seccomp filter that kills on the calls that take a sample" {
    assert_sampled sandboxed no-readv no-prctl
    assert_reported "was refused a timer" sandboxed no-timer
}

@test "a seccomp filter that fg-record runs under too, as in a container" {
    sandboxed no-reboot -- fg-record -q --backend=timer -o stream sandboxed
    assert_contains "$(fg-fold stream)" ";work"
}

@test "making a thread in a child of a bare clone" {
    assert_reported "" sandboxed clone
}

@test "its own SIGPROF and setitimer" {
    assert_undisturbed sigprof
    # The two timers fire on the same tick, but the handler has used none of the time.
    assert_between "$(share folded count_signal)" 0 5
}

@test "resetting every handler" {
    assert_undisturbed reset
}

@test "blocking every signal, reading the mask back, sigtimedwait and signalfd" {
    assert_undisturbed block
}

@test "waits are not interrupted" {
    assert_undisturbed wait
}

@test "a thread whose small stack is nearly full" {
    assert_undisturbed small-stack
    assert_between "$(share folded truncated)" 0 5
}

@test "a handler that nearly fills its alternate stack, and a stack too small for any signal" {
    record habits alternate-stack
    assert_between "$(total folded)" 330 450
    assert_undisturbed tiny-alternate-stack
}

@test "a coroutine whose stack ends at an unreadable page" {
    assert_undisturbed coroutine
}

@test "closing every descriptor, and _exit" {
    assert_undisturbed close
}

@test "cancelling threads" {
    assert_undisturbed cancel
}

@test "a C11 thread that outlives the main one" {
    assert_undisturbed main-first
}

@test "threads shorter than a period are sampled" {
    # Their due is 60, but a crowded machine starts them just after a tick, which hides some.
    RATE=99 record habits fleeting
    assert_between "$(awk '/;flit[; ]/ { sum += $NF } END { print sum }' folded)" 15 110
}

@test "2,000 frames in more than 500 KB of stack reach main" {
    assert_undisturbed deep
    assert_between "$(share folded '^habits;_start;.*;main;')" 95 100
    assert_equal "$(grep -m 1 ';work ' folded | tr ';' '\n' | grep -c descend)" 2001
}

@test "no timer signal survives an exec" {
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ $1 = 0 ] || exec "$0" $(($1 - 1))\n' >again
    chmod +x again
    RATE=100000 record ./again 400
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

@test "churn of malloc, dlopen, throw, fork and threads at the top rate neither hangs nor crashes" {
    build_workload churn.cpp churn -ldl
    build_workload plugin.c plugin.so -shared -fPIC
    for _ in $(seq "${FG_STRESS_RUNS:-4}"); do
        RATE=100000 record ./churn 0.15 ./plugin.so
    done
}
