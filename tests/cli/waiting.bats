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
    build_workload flurry.c flurry
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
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
    as_nobody fg-record -q -o stream "$@" >output
    fg-fold stream >folded
}

# start_target WORD COMMAND...: as nobody, and waits until it has printed the word.
start_target() {
    "${AS_NOBODY[@]}" "${@:2}" >said 3>&- &
    target=$!
    wait_until grep -q "$1" said
}

is_asleep() {
    ! grep -qE '^State:\s+[^S[:space:]]' "/proc/$1"/task/*/status
}

first_cpu() {
    awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status
}

# assert_near NUMBER EXPECTED MARGIN
assert_near() {
    assert_between "$1" "$(awk "BEGIN { print $2 - $3 }")" "$(awk "BEGIN { print $2 + $3 }")"
}

# weight_of PATTERN
weight_of() {
    total <(grep -v '^# ' folded | grep -E "$1")
}

stolen_ticks() {
    awk '$1 == "cpu" { print $9 }' /proc/stat
}

# Time that a host takes from its guest is in none of the scheduler's totals, so try again.
record_undisturbed() {
    local before
    for _ in 1 2 3 4 5; do
        before=$(stolen_ticks)
        record "$@"
        (($(stolen_ticks) - before >= 15)) || return 0
    done
}

# check_quarters BACKEND PROGRAM SECONDS POINTS
check_quarters() {
    record_undisturbed --wall --backend="$1" -F 999 "$2" "$3"
    local runs sleeps reads lifetime
    read -r runs sleeps reads lifetime <output
    grep "^$2;" folded >main
    assert_near "$(share main ';_start;.*;main;runs(;|$)')" "$runs" "$4"
    assert_near "$(share main ';_start;.*;main;sleeps;')" "$sleeps" "$4"
    assert_near "$(share main ';_start;.*;main;reads;')" "$reads" "$4"
    # The workload cannot time its own loading and exit, and the recorder misses a thread's sleep
    # before the first look at it. A busy machine stretches both, however long the run is.
    local least=$((lifetime - 105000)) most=$((lifetime * 103 / 100 + 50000))
    assert_between "$(total main)" "$least" "$most"
    assert_between "$(weight_of '^answerer;')" "$least" "$most"
    assert_between "$(share main ';sys_clock_nanosleep;\[blocked\]$')" 25 60
    assert_equal "$(fact folded mode) $(fact folded unit)" "wall us"
}

@test "timer: running, sleeping and reading get their shares of a thread's life" {
    check_quarters timer waits 3.5 3
}

@test "ptrace: running, sleeping and reading get their shares of a thread's life" {
    check_quarters ptrace waits 3.5 3
}

@test "timer: the stacks are whole with frame pointers too" {
    check_quarters timer waits-framed 1 8
}

@test "ptrace: the stacks are whole with frame pointers too" {
    check_quarters ptrace waits-framed 1 8
}

@test "--off-cpu holds the waits, and no time on a CPU" {
    local backend sleeps lifetime
    for backend in timer ptrace; do
        record --off-cpu --backend="$backend" -F 499 waits 1
        read -r _ sleeps _ lifetime <output
        assert_equal "$(share folded ';\[(blocked|runnable)\]$')" 100.00
        assert_near "$(weight_of ';main;sleeps;')" "$lifetime * $sleeps / 100" "$lifetime * 0.05"
    done
}

@test "a deadlock from before the recording shows both stacks for the whole duration" {
    local program side duration
    for program in deadlock deadlock-framed; do
        start_target stuck "$program"
        wait_until is_asleep "$target"
        cat "/proc/$target"/task/*/schedstat >before
        record --off-cpu -p "$target" -d 1.2
        duration=$(fact folded duration)
        for side in kiln_first wheel_first; do
            assert_near "$(weight_of ";start_thread;$side;take_both;.*;sys_futex;\[blocked\] ")" \
                "$duration * 1e6" "$duration * 5e4"
        done
        refute_contains "$(<folded)" '[truncated]'
        # Three threads, each at the first second and at the end.
        assert_between "$(sample_count stream)" 6 12
        # No thread was given a CPU, as any stop or signal would have needed.
        assert_equal "$(cat "/proc/$target"/task/*/schedstat)" "$(<before)"
        stop_target
    done
}

@test "no wait is interrupted or ends early" {
    local backend way
    for backend in timer ptrace; do
        record --wall --backend="$backend" -F 1999 sleepers
        for way in sleep read poll epoll futex; do
            assert_between "$(weight_of ";in_$way;.*;\[blocked\] ")" 250000 1e9
        done
    done
}

@test "each of many idle threads is blocked for the whole duration" {
    start_target ready idlers 200 60
    wait_until is_asleep "$target"
    record --wall -p "$target" -d 1.2
    local duration
    duration=$(fact folded duration)
    assert_near "$(weight_of ';idle;.*;\[blocked\] ')" "200 * $duration * 1e6" "200 * $duration * 5e4"
}

@test "the brief turn of one among many idle threads is noticed while another ticks" {
    start_target ready idlers 60 60 10
    record --wall -p "$target" -- sh -c "sleep 0.5; kill -USR1 $target; sleep 1"
    assert_between "$(weight_of ';moved;')" 3e5 3e7
}

@test "a thread that waits for a CPU is runnable where it was preempted, and not blocked" {
    need taskset
    local backend cpu
    cpu=$(first_cpu)
    for backend in timer ptrace; do
        record --off-cpu --backend="$backend" taskset -c "$cpu" sh -c 'split 0.3 & split 0.3; wait'
        grep '^split;' folded >workers
        assert_between "$(share workers ';main;.*\[runnable\]$')" 60 100
        assert_between "$(share workers '\[blocked\]$')" 0 10
    done
}

@test "sampling does not keep step with waits that have its own period" {
    record --off-cpu -F 100 metronome 200
    assert_near "$(share folded ';main;tick;')" "$(<output)" 15
}

# check_flurry: the long wait has its own time, and the brief ones have theirs or no stack.
check_flurry() {
    local brief long
    read -r brief long <output
    local margin="($brief + $long) * 0.15"
    assert_near "$(weight_of ';long_wait;')" "$long" "$margin"
    assert_between "$(weight_of ';brief_wait;|\[(truncated|unsampled)\]')" \
        "$((brief / 3))" "$((brief * 3 / 2))"
}

@test "brief waits are not charged to a longer one" {
    local backend
    for backend in timer ptrace; do
        record --off-cpu --backend="$backend" -F 999 flurry 24
        check_flurry
    done
}

@test "nor are they when the recorder shares their CPU, and so can hardly see them" {
    need taskset
    as_nobody taskset -c "$(first_cpu)" fg-record -q -o stream --off-cpu -F 999 flurry 48 >output
    fg-fold stream >folded
    check_flurry
}

@test "a sample at a low rate stands for no more time than the thread has used" {
    record --wall --backend=timer -F 3 sh -c 'split 0.15; split 0.15; split 0.15; split 0.15'
    assert_between "$(weight_of '^split;')" 400000 \
        "$(awk "BEGIN { print $(fact folded duration) * 1e6 + 60000 }")"
}

@test "waits that may not be read are counted, with no stack and a warning" {
    run --separate-stderr -0 as_nobody fg-record --off-cpu --backend=ptrace -o stream \
        metronome 30 private
    # shellcheck disable=SC2154
    assert_contains "$stderr" "may not be read"
    fg-fold stream >folded
    assert_between "$(weight_of '\[unsampled\]')" 250000 1e9
}
