#!/usr/bin/env bats
# Sampling through perf events a parent whose children come and go on its own CPU.
# bats file_tags=accuracy,plain

load common
load record

@test "a parent that forks more often than it is sampled gets its samples" {
    need_perf
    need taskset
    build_workload forker.c forker
    # Through a shell, so that the parent has itself inherited its events.
    fg-record -q --backend=perf -F 99 -o stream -- taskset -c "$(first_cpu)" sh -c './forker; true' >output
    assert_contains "$(<stream)" " between_forks"
    if_accuracy assert_count "$(grep -c ' between_forks' stream)" $(($(<output) * 99 / 1000))
}
