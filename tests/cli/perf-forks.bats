#!/usr/bin/env bats
# Sampling through perf events a parent whose children come and go on its own CPU.
load common
load record

@test "a parent that forks more often than it is sampled gets its samples" {
    need_perf
    need taskset
    build_workload forker.c forker
    local cpu
    cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
    # Through a shell, so that the parent has itself inherited its events.
    fg-record -q --backend=perf -F 99 -o stream -- taskset -c "$cpu" sh -c './forker; true' >output
    (($(grep -c ' between_forks' stream) >= $(<output) * 99 / 1000 / 3))
}
