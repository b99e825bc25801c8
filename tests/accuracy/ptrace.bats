#!/usr/bin/env bats
# Claims about the ptrace source that hold only on average.
# shellcheck disable=SC2154
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/ptrace

# The machine itself delays a call now and then, so the claim is that a late call is as likely to
# be of one run as of the other.
@test "a wait that is woken again and again times out no later than it does unrecorded" {
    build_workload deadlines.c deadlines
    local mode wrong plain recorded
    for mode in epoll receive send; do
        read -r _ _ plain _ <<<"$(./deadlines "$mode" 300)"
        read -r wrong _ recorded _ <<<"$("${RECORD[@]}" -q -F 4999 -o stream ./deadlines "$mode" 300)"
        echo "# $mode: $recorded late of 300, and $plain unrecorded" >&3
        assert_equal "$wrong" 0
        ((recorded <= plain)) ||
            assert_percent $((100 * recorded / (recorded + plain))) 50 $((recorded + plain))
    done
}

@test "threads that wait for a CPU weigh only what they use" {
    build_workload rhythms.c rhythms
    "${RECORD[@]}" -q -F 999 ./rhythms rivals 1 | fg-fold >folded
    assert_share folded ';rival(;|$)' 50
}

@test "without privileges, samples do not gather at calls to the scheduler" {
    need_nobody
    build_workload clock_reader.c clock-reader
    as_nobody "${RECORD[@]}" -F 999 ./clock-reader 2 | fg-fold >folded
    assert_share folded ';main;work' 99..100
}

# Without the recorder's guard, one run in eight fails. A recorder that is preempted can still be late.
@test "a leak check that begins just before a sample is left alone" {
    build_workload split.c sanitized -fsanitize=address || skip "gcc has no ASan here"
    for _ in {1..70}; do
        ASAN_OPTIONS=detect_leaks=1 "${RECORD[@]}" -q -F 4999 --no-inline -o stream ./sanitized 0.005
    done
}

# The stop that remains is one that was requested before the fork.
@test "a thread is not stopped while its child's exit could interrupt another thread" {
    build_workload sigchld.c sigchld
    "${RECORD[@]}" -q -F 999 ./sigchld 200 | fg-fold >folded
    assert_stack folded ';main;alone'
    assert_share folded ';beside_child' 0..1
}
