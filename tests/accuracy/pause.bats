#!/usr/bin/env bats
# A recording that begins after a delay has the CPU time of its own part of the run.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record

# check_delay SOURCE
check_delay() {
    build_workload split.c split
    fg-record --backend="$1" -F 499 --delay 2 -d 2 -o stream ./split 1000 2>errors
    fg-fold stream >folded
    local samples cpu_time
    samples=$(effective_samples stream)
    # It is still in its first function, so all else would be time from the delay.
    assert_estimate measured "$(share folded ';main;sixty')" 100 "$samples"
    assert_total "$(fact folded duration)" 2
    # One thread cannot have used more CPU time than was recorded, and the samples cover it.
    cpu_time=$(sed -n 's/.* \([0-9.]*\) s of CPU in .*/\1/p' errors)
    assert_total "$cpu_time" 0..2
    assert_estimate estimated "$(weight folded ';main')" "$(awk "BEGIN { print $cpu_time * 499 }")" "$samples"
}

@test "perf: the delay is in no share and no total" {
    need_perf
    check_delay perf
}

@test "timer: the delay is in no share and no total" {
    check_delay timer
}

@test "ptrace: the delay is in no share and no total" {
    check_delay ptrace
}
