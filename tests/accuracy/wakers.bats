#!/usr/bin/env bats
# The shares of --wakers, where one stack waits for two threads in turn.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record

# check_shares MICROSECONDS
check_shares() {
    need_wakers
    build_workload two_wakers.c two_wakers
    fg-record --off-cpu --wakers -o stream ./two_wakers 5 "$1" >output 2>errors
    local truth samples
    read -r _ truth _ <output
    fg-fold stream | grep -E '^two_wakers;.*;asks;read;.*\[blocked\]' >folded
    # Each wait that was written with a waker is one observation.
    grep -v '^#' stream | awk -v RS= '/^two_wakers / && /\[blocked\].* asks\+/ { print $0 "\n" }' >waits
    samples=$(effective_samples waits)
    echo "$samples effective samples" >&2
    assert_estimate measured "$(share folded ';answers;.*;slow$')" "$truth" "$samples"
    assert_estimate measured "$(share folded ';answers;.*;(slow|quick)$')" 100 "$samples"
}

@test "each waker has its share, where every wait has a stack" {
    check_shares 2000
}

@test "each waker has its share, where stacks are thinned" {
    check_shares 150
    assert_contains "$(<errors)" "switches a second"
}

@test "each waker has its share, where wake-ups are sampled part of the time" {
    check_shares 15
    assert_contains "$(<errors)" "wake-ups a second"
}
