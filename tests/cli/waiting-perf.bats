#!/usr/bin/env bats
# --off-cpu and --wall through perf events.
load common
load record

setup_file() {
    local name
    for name in waits deadlock switcher cycles; do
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

# weight PATTERN: of the stacks that match.
weight() {
    PATTERN=$1 awk '!/^# / && $0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }' folded
}

# assert_near NUMBER WANTED PERCENT
assert_near() {
    assert_between "$1" $(($2 * (100 - $3) / 100)) $(($2 * (100 + $3) / 100))
}

# assert_share PATTERN LIFETIME PERCENT: to within three points.
assert_share() {
    assert_between "$(awk "BEGIN { print 100 * $(weight "$1") / $2 - $3 }")" -3 3
}

first_cpu() {
    sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status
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

@test "--wall splits running, sleeping and reading, and each thread adds up to its lifetime" {
    local runs sleeps reads lifetime
    record --wall -F 499 -- "$BATS_FILE_TMPDIR/waits" 2
    read -r runs sleeps reads lifetime <output
    assert_equal "$(fact folded unit)" us
    assert_share ';main;runs' "$lifetime" "$runs"
    assert_share ';main;sleeps' "$lifetime" "$sleeps"
    assert_share ';main;reads' "$lifetime" "$reads"
    assert_near "$(weight '^waits;.*;main')" "$lifetime" 3
    assert_near "$(weight '^answerer;')" "$lifetime" 3
}

@test "--off-cpu has only waits, with kernel frames" {
    local sleeps lifetime
    record --off-cpu -- "$BATS_FILE_TMPDIR/waits" 0.5
    read -r _ sleeps _ lifetime <output
    assert_equal "$(share folded ';\[(blocked|runnable)\]$')" 100.00
    assert_share ';main;sleeps;' "$lifetime" "$sleeps"
    fg-fold --kernel stream | grep -q ';sleeps;.*_\[k\];\[blocked\] '
}

@test "a thread that is preempted is runnable, not blocked" {
    need taskset
    # shellcheck disable=SC2016
    record --off-cpu -- taskset -c "$(first_cpu)" sh -c '"$0" 0.4 & "$0" 0.4; wait' "$BATS_FILE_TMPDIR/waits"
    (($(weight ';runs;.*\[runnable\] ') > 2000))
    (($(weight ';runs;.*\[runnable\] ') > 10 * $(weight ';runs;.*\[blocked\] ')))
}

@test "a deadlock from before the recording shows both stacks, piece by piece" {
    start_deadlock
    record --off-cpu -p "$target" -d 1.5
    local duration
    duration=$(awk "BEGIN { printf \"%.0f\", 1e6 * $(fact folded duration) }")
    assert_near "$(weight ';kiln_first;take_both;.*\[blocked\] ')" "$duration" 10
    assert_near "$(weight ';wheel_first;take_both;.*\[blocked\] ')" "$duration" 10
    (($(grep -c kiln_first stream) >= 2))
}

@test "-t records that thread alone" {
    start_deadlock
    local threads=("/proc/$target"/task/*) thread
    thread=${threads[0]##*/}
    ((thread != target)) || thread=${threads[1]##*/}
    record --wall -t "$thread" -d 0.3
    assert_equal "$(share folded ';take_both;.*\[blocked\]$')" 100.00
    assert_equal "$(fg-fold --plain --tid stream | wc -l)" 1
}

@test "frequent switches are thinned; totals hold, and rare long waits keep their stacks" {
    local lifetime pauses
    record --wall -- "$BATS_FILE_TMPDIR/switcher" 20000 250 2
    read -r lifetime pauses _ <output
    assert_equal "$(grep -c 'copying 1 stack in' errors)" 1
    assert_equal "$(fact folded lost)" 0
    (($(sample_count stream) < 15000))
    assert_near "$(weight '^echo;')" "$lifetime" 3
    assert_near "$(weight ';main;pauses;')" "$pauses" 15
}

# assert_cycle_is_divided ARGUMENT...: hundreds of stacks are copied, so 22 points are five deviations.
assert_cycle_is_divided() {
    record --off-cpu -- "$BATS_FILE_TMPDIR/cycles" "$@"
    assert_between $((100 * $(weight ';first;') / $(weight ';(first|second);') - $(<output))) -22 22
}

@test "thinned waits are divided by their time, not by their number" {
    assert_cycle_is_divided 6000 3 65 1 200
}

@test "thinning does not keep step with a cycle of its own period" {
    assert_cycle_is_divided 800 48 40 49 40
}

@test "in a flood the switch records rest, and each thread still adds up to its lifetime" {
    need taskset
    local lifetime
    record --wall -- taskset -c "$(first_cpu)" "$BATS_FILE_TMPDIR/switcher" 150000 0 0
    read -r lifetime _ <output
    assert_equal "$(fact folded lost)" 0
    assert_near "$(weight '^echo;')" "$lifetime" 3
    ((lifetime < 4000000)) || skip "the machine is too busy to make a flood"
    assert_equal "$(grep -c 'only part of the time' errors)" 1
}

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
    (($(weight '^echo;') < lifetime * 95 / 100))
    (($(weight '^echo;') + $(fact folded lost) > lifetime * 97 / 100))
}

@test "waiting time is refused for a cgroup, with the reason" {
    run ! fg-record --backend=perf --wall -G nothing-of-this-name -d 0.1 -o stream
    assert_contains "$output" -G
    assert_contains "$output" -p
}

@test "without leave to sample the kernel, the perf source says so" {
    need_nobody
    (($(</proc/sys/kernel/perf_event_paranoid) > 1)) || skip "all users may sample the kernel here"
    run ! as_nobody fg-record --backend=perf --off-cpu -o /dev/null true
    assert_contains "$output" "perf_event_open is refused"
}
