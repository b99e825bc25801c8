#!/usr/bin/env bats
# Parked goroutines of tests/workloads/goroutines.go, stripped and linked externally; the odd
# versions from 1.17 on are position-independent. Without the file, their frames have no names.

load ../cli/common
load runtime

@test "the parked goroutines of each version of Go replay exactly, with whole stacks" {
    local version reason
    for version in 1.{11..13} 1.{15..26}; do
        replay_runtime "go-$version"
        for reason in 'chan receive' 'IO wait' '(semacquire|sync.Mutex.Lock)' sleep; do
            assert_stack stacks "^waits;(.waits.;)+goroutine: $reason;.blocked.\$" || fail "in Go $version"
        done
    done
}

@test "the goroutines of Go 1.8 have no reason for their waits" {
    replay_runtime go-1.8
    assert_stack stacks '^waits;(.waits.;)+goroutine: waiting;.blocked.$'
}
