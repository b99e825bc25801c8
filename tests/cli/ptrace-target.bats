#!/usr/bin/env bats
# The ptrace source does not disturb its target, and says why when it cannot trace it.
# shellcheck disable=SC2154 # ptrace.bash sets $target
# bats file_tags=accuracy

load common
load record
load ptrace

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    build_workload touchy.c touchy
}

# bats test_tags=stress,plain
@test "an epoll loop on another CPU never sees EINTR" {
    need taskset
    (taskset -c 0 true && taskset -c 1 true) || skip "this needs CPUs 0 and 1"
    run -0 taskset -c 0 "${RECORD[@]}" -q -F 9999 -o stream taskset -c 1 touchy epoll 0.1
    assert_equal "$output" "0 interruptions"
    if_accuracy assert_has_samples stream 20
}

# bats test_tags=stress
@test "suspending the recorder never leaves the target stopped" {
    need_attaching
    start_target split 60
    # The kernel ignores these signals in an orphaned process group.
    set -m
    "${RECORD[@]}" -q -F 9999 -o stream -p "$target" 3>&- &
    set +m
    local recorder=$!
    wait_until_written stream sixty+
    for signal in $(yes TSTP TTIN TTOU STOP | head -n "${FG_STRESS_RUNS:-$(sized 1 10)}"); do
        kill -"$signal" "$recorder"
        wait_until grep -q '^State:.T' "/proc/$recorder/status"
        # A sample that is under way is finished.
        wait_until grep -q '^TracerPid:.0' "/proc/$target/status"
        kill -CONT "$recorder"
        sleep 0.01
    done
    kill "$recorder"
    wait_until is_gone "$recorder"
    assert_has_samples stream 60
}

# bats test_tags=plain
@test "no sample is taken while the recorder is stopped, and none stands for that time" {
    need_attaching
    start_target split 60
    "${RECORD[@]}" -q -F 999 -o stream -p "$target" 3>&- &
    local recorder=$! before
    # It never sleeps, but for our stops.
    stops() { grep '^voluntary' "/proc/$target/status"; }
    cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$target/stat"; }
    has_used() { (($(cpu_ticks) >= $1)); }
    is_left_alone() { before=$(stops) && wait_until has_used $(($(cpu_ticks) + 15)) && [[ $(stops) == "$before" ]]; }
    is_sampled() { [[ $(stops) != "$before" ]]; }
    wait_until_written stream sixty+
    kill -STOP "$recorder"
    wait_until is_left_alone
    kill -CONT "$recorder"
    wait_until is_sampled
    kill "$recorder"
    wait "$recorder"
    assert_between "$(stream_fact stream unsampled)" 50 100000
}

# bats test_tags=plain
@test "every signal is passed on" {
    run -0 "${RECORD[@]}" -q -F 4999 -o stream touchy signals 0.1
    assert_equal "$output" "0 signals lost"
    assert_has_samples stream 20
}

# bats test_tags=stress,plain
@test "a parent sees its children's stops and statuses, and none of the recorder's stops" {
    "${RECORD[@]}" -q -F 9999 -o stream touchy jobs "$(sized 0.05 0.2)"
    if_accuracy assert_has_samples stream 20
}

# bats test_tags=stress
@test "exec from a thread while others are sampled neither hangs nor loses the status" {
    run -42 timeout -s KILL 120 "${RECORD[@]}" -q -F 9999 -o stream touchy exec "$(sized 0.02 0.05)"
}

@test "threads that outlive the main one are sampled" {
    "${RECORD[@]}" -q -F 999 touchy leave 0.1 | fg-fold >folded
    assert_stack folded ';start_thread;outlive_main' 95..100
}

@test "a thread that cannot stop holds up neither the others nor the end, and SIGTERM ends it" {
    # shellcheck disable=SC2016
    "${RECORD[@]}" -q -F 4999 -o stream sh -c 'echo $$ >pid; exec touchy vfork 0.1' >ready 3>&- &
    wait_until test -s ready
    adopt_target "$(<pid)"
    kill $!
    # The thread is in vfork, and its child never calls exec or exits.
    wait_until is_gone "$target"
    local status=0
    wait $! || status=$?
    assert_equal "$status" 143
    assert_equal "$(stream_fact stream end)" 1
    fg-fold stream >folded
    assert_stack folded ';work_then_sleep' 20..100
}

@test "a stopped target stays stopped, and goes on when told to" {
    need_attaching
    start_target split 30
    "${RECORD[@]}" -q -F 4999 -o stream -p "$target" 3>&- &
    wait_until test -s stream
    kill -STOP "$target"
    wait_until grep -q '^State:.T' "/proc/$target/status"
    kill $!
    wait $! || true
    # Detaching wakes a stopped thread, which needs a CPU to stop again.
    wait_until grep -q '^State:.T' "/proc/$target/status"
    kill -CONT "$target"
    wait_until grep -q '^State:.R' "/proc/$target/status"
}

# bats test_tags=stress,plain
@test "the target runs on, with all its signals, when recorders are killed" {
    need_attaching
    start_target touchy signals 0.6 >report
    has_begun() { [[ -s $1 ]] || is_gone "$target"; }
    for round in 1 2 3 4 5 6; do
        "${RECORD[@]}" -q -F 9999 -o "stream$round" -p "$target" 3>&- &
        wait_until has_begun "stream$round"
        sleep 0.03
        kill -KILL $! || true
        wait $! || true
    done
    wait "$target"
    assert_equal "$(<report)" "0 signals lost"
}

# bats test_tags=stress,plain
@test "a program built with ASan is sampled, and its leak check still works" {
    build_workload split.c sanitized -fsanitize=address || skip "gcc has no ASan here"
    for _ in $(seq "${FG_STRESS_RUNS:-1}"); do
        ASAN_OPTIONS=detect_leaks=1 run -0 "${RECORD[@]}" -q -F 499 -o stream ./sanitized 0.1
        assert_equal "$output" ""
    done
    fg-fold stream >folded
    assert_stack folded ';main;sixty' 50..60
}

# bats test_tags=stress
@test "a leak check finds the pointers of a thread that is being sampled" {
    build_workload busy_at_exit.c sanitized -fsanitize=address || skip "gcc has no ASan here"
    for _ in $(seq "${FG_STRESS_RUNS:-1}"); do
        ASAN_OPTIONS=detect_leaks=1 "${RECORD[@]}" -q -F 4999 --no-inline -o stream ./sanitized
    done
}

@test "a setuid command is refused rather than run without its privileges" {
    need_nobody
    install -o 65533 -m 4755 "$(command -v id)" other-id
    [[ $(as_nobody ./other-id -u) == 65533 ]] || skip "setuid has no effect here"
    run -125 as_nobody "${RECORD[@]}" -o stream ./other-id -u
    assert_contains "$output" "setuid"
    assert_contains "$output" "run as root"
}

# bats test_tags=stress,plain
@test "a setuid program that is executed during a sample has its privileges" {
    need_nobody
    build_workload setuid_runner.c runner
    local mode
    for mode in 4755 4711; do
        install -o 65533 -m "$mode" runner privileged
        [[ $(as_nobody ./runner 1 ./privileged) == "0 wrong" ]] || skip "setuid has no effect here"
        run -0 as_nobody "${RECORD[@]}" -q -F 4999 -o stream ./runner "$(sized 20 100)" ./privileged
        assert_equal "$output" "0 wrong"
    done
}

@test "a process that is not dumpable is refused, with the remedy" {
    need_nobody
    start_target "${AS_NOBODY[@]}" touchy hide 30 >ready
    wait_until test -s ready
    run -125 as_nobody "${RECORD[@]}" -o stream -p "$target"
    assert_contains "$output" "process $target"
    assert_contains "$output" "root"
}

@test "a command that makes itself untraceable is reported" {
    need_nobody
    run -0 as_nobody "${RECORD[@]}" -o stream touchy hide 0.2
    assert_contains "$output" "touchy is not being sampled"
    assert_contains "$output" "not dumpable"
}

@test "someone else's process is refused" {
    need_nobody
    start_target sleep 300
    run -125 as_nobody "${RECORD[@]}" -o stream -p "$target"
    assert_contains "$output" "root"
}

@test "a process that is already traced is refused, naming the tracer" {
    need strace
    need_attaching
    start_target sleep 300
    strace -qq -o /dev/null -p "$target" 3>&- &
    wait_until grep -q "^TracerPid:.$!" "/proc/$target/status"
    run -125 "${RECORD[@]}" -o stream -p "$target"
    assert_contains "$output" "already traced by process $!"
}

@test "events and periods are refused" {
    run -125 "${RECORD[@]}" -e page-faults true
    assert_contains "$output" "need the perf source"
    run -125 "${RECORD[@]}" -c 100000 true
    assert_contains "$output" "need the perf source"
}
