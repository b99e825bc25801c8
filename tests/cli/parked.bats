#!/usr/bin/env bats
# Blocked threads seen from outside, and what fg-record says of waiting time.

load common
load record

# record_deadlock FLAG...: builds it with these flags, and records it as nobody into `folded`.
record_deadlock() {
    build_workload deadlock.c deadlock "$@"
    rm -f samples
    as_nobody fg-record -q --wall --backend=ptrace -o samples \
        "${UNTIL_WRITTEN[@]}" samples 'kiln_first+ wheel_first+ sys_futex' ./deadlock >/dev/null
    fg-fold --kernel samples >folded
}

# bats test_tags=plain
@test "blocked threads have whole stacks, however the program was built" {
    need_nobody
    for flags in -O2 -O0 -fno-omit-frame-pointer "-static -fno-omit-frame-pointer" \
        "-fno-omit-frame-pointer -fno-asynchronous-unwind-tables"; do
        # shellcheck disable=SC2086
        record_deadlock $flags
        for function in kiln_first wheel_first; do
            grep -qE "^deadlock;_*clone3?;start_thread;$function;take_both;.*;sys_futex_\[k\];\[blocked\] " folded ||
                fail "with $flags:" "$(cat folded)"
        done
    done
}

@test "the stream of a wall-clock recording folds with its facts and its waits" {
    need fg-record
    fg-record -q --wall --backend=ptrace -o samples "${UNTIL_WRITTEN[@]}" samples sys_clock_nanosleep sleep 300
    fg-fold samples >folded
    assert_equal "$(fact folded mode) $(fact folded event) $(fact folded unit)" "wall wall-clock us"
    assert_equal "$(fact folded total)" "$(total folded)"
    assert_stack folded ';sys_clock_nanosleep;\[blocked\]$'
}

@test "the summary of waiting time gives the share of each state" {
    need fg-record
    run -0 fg-record --wall -o samples sleep 0.2
    [[ $output =~ s\ of\ thread\ time\ .*%\ running,\ .*%\ blocked,\ .*%\ runnable\; ]] || fail "$output"
    refute_contains "$output" "CPU time"
    run -0 fg-record --off-cpu -o samples sleep 0.2
    assert_contains "$output" "s of thread time off the CPU"
    refute_contains "$output" "running"
}

@test "a CPU recording of a sleeper suggests --wall" {
    need fg-record
    run -0 fg-record -o samples sleep 1
    assert_contains "$output" "--wall shows where it waited"
    refute_contains "$output" "raise -F"
}

# bats test_tags=plain
@test "a target that only waits for a CPU is not told to use --wall" {
    need fg-record taskset
    [[ -e /proc/self/schedstat ]] || skip "the kernel does not count waits for a CPU"
    local cpu spin='while :; do :; done'
    cpu=$(first_cpu)
    for _ in 1 2 3; do
        timeout 1.2 taskset -c "$cpu" sh -c "$spin" 3>&- &
    done
    run fg-record -F 499 -d 1 -o samples taskset -c "$cpu" sh -c "$spin"
    wait
    assert_contains "$output" " of CPU in "
    refute_contains "$output" "--wall"
}

@test "options that contradict a mode are refused" {
    need fg-record
    run -125 fg-record --off-cpu --wall true
    assert_contains "$output" "give one"
    run -125 fg-record --wall -e page-faults true
    assert_contains "$output" "--wall measures time, so it cannot be combined with -e"
    run -125 fg-record --off-cpu -c 10 true
    assert_contains "$output" "--off-cpu measures time, so it cannot be combined with -c"
}
