#!/usr/bin/env bats
# --off-cpu and --wall through perf events.
load common
load record

setup_file() {
    local name
    for name in waits deadlock switcher starver; do
        build_workload "$name.c" "$BATS_FILE_TMPDIR/$name"
    done
}

teardown() {
    [[ -z ${target-} ]] || kill -KILL "$target" 2>/dev/null || true
}

# record MODE ARGUMENT...: leaves `stream`, `folded`, the command's `output` and our `errors`.
record() {
    need_kernel_samples
    fg-record --backend=perf -o stream "$@" >output 2>errors
    fg-fold stream >folded
}

are_all_asleep() {
    [[ -s started ]] && ! grep -hE '^State:' "/proc/$target"/task/*/status | grep -qv sleeping
}

start_deadlock() {
    "$BATS_FILE_TMPDIR/deadlock" >started 3>&- &
    target=$!
    disown
    wait_until are_all_asleep
}

@test "--wall has stacks for running, sleeping and reading, and for each thread" {
    record --wall -F 499 -- "$BATS_FILE_TMPDIR/waits" 0.3
    assert_equal "$(fact folded unit)" us
    for stack in ';main;runs' ';main;sleeps;.*\[blocked\]$' ';main;reads;.*\[blocked\]$' '^answerer;'; do
        assert_stack folded "$stack"
    done
}

# bats test_tags=plain
@test "--off-cpu has only waits, with kernel frames" {
    record --off-cpu -- "$BATS_FILE_TMPDIR/waits" 0.1
    assert_equal "$(share folded ';\[(blocked|runnable)\]$')" 100.00
    fg-fold --kernel stream | grep -q ';sleeps;.*_\[k\];\[blocked\] '
}

# bats test_tags=plain
@test "a thread that is preempted is runnable" {
    need taskset
    build_workload split.c split
    record --off-cpu -- taskset -c "$(first_cpu)" sh -c './split 0.1 & ./split 0.1; wait'
    assert_stack folded ';main;.*\[runnable\]$'
}

@test "a thread that waits for a CPU after its wake-up is runnable in the stack that slept" {
    record --off-cpu -- "$BATS_FILE_TMPDIR/starver" 1 1 3000
    sed -n '/;starves;/s/\[blocked\] .*/[runnable] /p' folded >woken
    grep -qFf woken folded
}

@test "a deadlock from before the recording shows both stacks, written as it goes on" {
    start_deadlock
    record --off-cpu -p "$target" -- "${UNTIL_WRITTEN[@]}" stream kiln_first+
    assert_stack folded ';kiln_first;take_both;.*\[blocked\]$'
    assert_stack folded ';wheel_first;take_both;.*\[blocked\]$'
    (($(grep -c kiln_first stream) >= 2))
}

@test "-t records that thread alone" {
    start_deadlock
    local threads=("/proc/$target"/task/*) thread
    thread=${threads[0]##*/}
    ((thread != target)) || thread=${threads[1]##*/}
    record --wall -t "$thread" -- "${UNTIL_WRITTEN[@]}" stream take_both+
    assert_equal "$(share folded ';take_both;.*\[blocked\]$')" 100.00
    assert_equal "$(fg-fold --plain --tid stream | wc -l)" 1
}

@test "threads that switch constantly have stacks" {
    need taskset
    record --wall -- taskset -c "$(first_cpu)" "$BATS_FILE_TMPDIR/switcher" 20000 0 0
    assert_stack folded ';main;rallies;'
    assert_stack folded '^echo;'
}

# bats test_tags=accuracy,plain
@test "switches that overflow the ring are lost time, not a long wait" {
    need_kernel_samples
    need taskset
    local lifetime
    # The command stops the recorder while it makes more switches than the ring holds.
    # shellcheck disable=SC2016
    start_job fg-record --backend=perf --wall -o stream -- taskset -c "$(first_cpu)" sh -c \
        'kill -STOP "$PPID"; "$0" 150000 0 0; kill -CONT "$PPID"' "$BATS_FILE_TMPDIR/switcher" >output
    wait $!
    fg-fold stream >folded
    read -r lifetime _ <output
    (($(fact folded lost) > 0))
    if_accuracy assert_between "$(weight folded '^echo;')" 0 $((lifetime * 95 / 100))
    # All the time of the two threads, and of the shell that waits for them, is drawn or lost.
    if_accuracy assert_total $(($(total folded) + $(fact folded lost))) $((3 * lifetime))
}

@test "waiting time is refused for a cgroup, with the reason" {
    run ! fg-record --backend=perf --wall -G nothing-of-this-name -d 0.1 -o stream
    assert_contains "$output" -G
    assert_contains "$output" -p
}

@test "without permission to sample the kernel, the perf source says so" {
    need_nobody
    (($(</proc/sys/kernel/perf_event_paranoid) > 1)) || skip "all users may sample the kernel here"
    run ! as_nobody fg-record --backend=perf --off-cpu -o /dev/null true
    assert_contains "$output" "perf_event_open is refused"
}
