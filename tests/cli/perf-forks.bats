#!/usr/bin/env bats
# Sampling through perf events the threads and processes that inherit them, and their parents.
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

@test "threads that end before a period does get their samples" {
    need_perf
    build_workload short_threads.c short_threads
    # Each lives for half a period.
    fg-record -q --backend=perf -F 999 ./short_threads 0 1000 | fg-fold >folded
    assert_stack folded ';brief'
    if_accuracy assert_count "$(weight folded ';brief')" 500
}

# check_heir KIND
check_heir() {
    need_perf
    build_workload heirs.c heirs
    fg-record -q --backend=perf -F 999 ./heirs "$1" 0.3 | fg-fold >folded
    assert_stack folded ';at_last'
    if_accuracy assert_weight folded ';at_last' 300
}

@test "a process is sampled once when its ancestors' events have been replaced" {
    check_heir orphan
}

@test "a thread that takes the main one's id in an exec is sampled once" {
    check_heir exec
}

@test "a pool of threads that start together and work little gets its samples" {
    need_perf
    build_workload light_pool.c light_pool
    fg-record -q --backend=perf -F 499 -o stream ./light_pool "$(sized 200 500)" >output
    fg-fold stream >folded
    assert_stack folded ';serve;job'
    if_accuracy assert_count "$(weight folded ';job')" $(($(<output) * 499 / 1000))
}
