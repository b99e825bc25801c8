#!/usr/bin/env bats
# Off-CPU and wall-clock profiles without privileges.

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local name
    for name in waits deadlock; do
        build_workload "$name.c" "$name"
        build_workload "$name.c" "$name-framed" -fno-omit-frame-pointer
    done
    build_workload sleepers.c sleepers
    build_workload idlers.c idlers
    build_workload split.c split
    build_workload metronome.c metronome
}

setup() {
    begin_test
    need_nobody
    PATH=$BATS_FILE_TMPDIR:$PATH
    target=
}

stop_target() {
    [[ -z $target ]] || kill "$target"
    target=
}

teardown() {
    stop_target
}

# record OPTION...: as nobody, into `stream` and `folded`. The command's output goes to `output`.
record() {
    rm -f stream
    as_nobody fg-record -q -o stream "$@" >output
    fg-fold stream >folded
}

# start_target WORD COMMAND...: as nobody, and waits until it has printed the word.
start_target() {
    rm -f said
    "${AS_NOBODY[@]}" "${@:2}" >said 3>&- &
    target=$!
    wait_until grep -qs "$1" said
}

is_asleep() {
    ! grep -qE '^State:\s+[^S[:space:]]' "/proc/$1"/task/*/status
}

# check_states BACKEND PROGRAM
check_states() {
    record --wall --backend="$1" -F 499 "${UNTIL_WRITTEN[@]}" stream 'runs+ sleeps+ reads+ ^answerer' "$2" 300
    assert_stack folded "^$2;_start;.*;main;runs(;|\$)"
    assert_stack folded "^$2;_start;.*;main;sleeps;.*;sys_clock_nanosleep;\\[blocked\\]\$"
    assert_stack folded "^$2;_start;.*;main;reads;"
    assert_stack folded '^answerer;'
    assert_equal "$(fact folded mode) $(fact folded unit)" "wall us"
}

@test "timer: running, sleeping and reading have whole stacks" {
    check_states timer waits
}

@test "ptrace: running, sleeping and reading have whole stacks" {
    check_states ptrace waits
}

# bats test_tags=plain
@test "timer: the stacks are whole with frame pointers too" {
    check_states timer waits-framed
}

# bats test_tags=plain
@test "ptrace: the stacks are whole with frame pointers too" {
    check_states ptrace waits-framed
}

@test "--off-cpu holds the waits, and no time on a CPU" {
    local backend
    for backend in timer ptrace; do
        record --off-cpu --backend="$backend" -F 499 "${UNTIL_WRITTEN[@]}" stream sleeps+ waits 300
        assert_equal "$(share folded ';\[(blocked|runnable)\]$')" 100.00
        assert_stack folded ';main;sleeps;'
    done
}

@test "a deadlock from before the recording shows both stacks, and no thread is woken" {
    local program side
    for program in deadlock deadlock-framed; do
        start_target stuck "$program"
        wait_until is_asleep "$target"
        cat "/proc/$target"/task/*/schedstat >before
        record --off-cpu -p "$target" -- "${UNTIL_WRITTEN[@]}" stream 'kiln_first+ wheel_first+'
        for side in kiln_first wheel_first; do
            assert_stack folded ";start_thread;$side;take_both;.*;sys_futex;\[blocked\]\$"
        done
        refute_contains "$(<folded)" '[truncated]'
        # No thread was given a CPU, as any stop or signal would have needed.
        assert_equal "$(cat "/proc/$target"/task/*/schedstat)" "$(<before)"
        stop_target
    done
}

# bats test_tags=plain
@test "no wait is interrupted or ends early" {
    local backend way
    for backend in timer ptrace; do
        record --wall --backend="$backend" -F 1999 sleepers
        for way in sleep read poll epoll futex; do
            assert_stack folded ";in_$way;.*;\[blocked\]\$"
        done
    done
}

@test "each of many idle threads is blocked" {
    start_target ready idlers 200 300
    wait_until is_asleep "$target"
    record --wall -p "$target" -- "${UNTIL_WRITTEN[@]}" stream idle+
    assert_equal "$(fg-fold --tid stream | grep -c ';idle;.*;\[blocked\] ')" 200
}

@test "an idle thread that moves to another wait is noticed among many, while one wakes often" {
    start_target ready idlers 60 300 10
    { wait_until_written stream idle+ && kill -USR1 "$target"; } 3>&- &
    record --wall -p "$target" -- "${UNTIL_WRITTEN[@]}" stream moved+
    assert_stack folded ';moved;'
}

# bats test_tags=plain
@test "a thread that waits for a CPU is runnable where it was preempted" {
    need taskset
    local backend cpu
    cpu=$(first_cpu)
    for backend in timer ptrace; do
        record --off-cpu --backend="$backend" taskset -c "$cpu" sh -c 'split 0.15 & split 0.15; wait'
        assert_stack folded '^split;.*;main;.*\[runnable\]$'
    done
}

@test "waits that may not be read are counted, with no stack and a warning" {
    run --separate-stderr -0 as_nobody fg-record --off-cpu --backend=ptrace -o stream \
        "${UNTIL_WRITTEN[@]}" stream ^metronome metronome 30000 private
    # shellcheck disable=SC2154
    assert_contains "$stderr" "may not be read"
    fg-fold stream >folded
    assert_stack folded '^metronome;.*\[unsampled\]'
}
