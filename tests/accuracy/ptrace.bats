#!/usr/bin/env bats
# Claims about the ptrace source that hold only on average.
# shellcheck disable=SC2154
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/ptrace

@test "a call that samples interrupt gets its true share" {
    build_workload long_calls.c long-calls
    local rate truth ticks samples
    for rate in 99 999 4999; do
        read -r truth ticks <<<"$("${RECORD[@]}" -q -F "$rate" -o stream ./long-calls 30)"
        fg-fold stream >folded
        # The true share is itself estimated, from ticks, so the two variances add.
        samples=$(sample_count stream)
        echo "# $rate Hz: $(share folded ';call_kernel')% for $truth%" >&3
        assert_share folded ';call_kernel' "$truth" $((samples * ticks / (samples + ticks)))
    done
}

# The machine itself delays a call now and then, so the claim is that a late call is as likely to
# be of one run as of the other.
@test "a wait that is woken again and again times out no later than it does unrecorded" {
    build_workload deadlines.c deadlines
    local mode wrong plain recorded
    for mode in epoll receive send; do
        read -r _ _ plain _ < <(./deadlines "$mode" 300)
        read -r wrong _ recorded _ < <("${RECORD[@]}" -q -F 4999 -o stream ./deadlines "$mode" 300)
        echo "# $mode: $recorded late of 300, and $plain unrecorded" >&3
        assert_equal "$wrong" 0
        ((recorded <= plain)) ||
            assert_percent $((100 * recorded / (recorded + plain))) 50 $((recorded + plain))
    done
}

# record_rhythm RATE MODE SECONDS
record_rhythm() {
    build_workload rhythms.c rhythms
    "${RECORD[@]}" -q -F "$1" ./rhythms "${@:2}" | fg-fold >folded
}

@test "threads that wait for a CPU weigh only what they use" {
    record_rhythm 999 rivals 1
    assert_share folded ';rival(;|$)' 50
}

@test "a thread that runs in bursts gets its share, where it works and not where it sleeps" {
    record_rhythm 999 bursts 1
    assert_share folded ';bursty(;|$)' 50
    # Going to sleep and waking take CPU time too.
    assert_share folded sleep 0..5
}

@test "work with the sampling's own period is not aliased" {
    record_rhythm 1000 periodic 0.8
    assert_share folded ';early(;|$)' 50
}

@test "without privileges, samples do not gather at calls to the scheduler" {
    need_nobody
    build_workload clock_reader.c clock-reader
    as_nobody "${RECORD[@]}" -F 999 ./clock-reader 2 | fg-fold >folded
    assert_share folded ';main;work' 99..100
}

@test "a function that makes cheap system calls gets its true share" {
    build_workload caller.c caller
    local rate truth
    for rate in 999 2999; do
        truth=$("${RECORD[@]}" -q -F "$rate" -o stream ./caller 1)
        fg-fold stream >folded
        assert_stack folded ';call_kernel'
        # The workload rounds its share to a whole number.
        assert_share folded ';call_kernel' "$(awk -v p="$truth" 'BEGIN { print (p ? p - 0.5 : 0) ".." p + 0.5 }')"
    done
}

# Without the recorder's guard, one run in eight fails. A recorder that is preempted can still be late.
@test "a leak check that begins just before a sample is left alone" {
    build_workload split.c sanitized -fsanitize=address || skip "gcc has no ASan here"
    for _ in {1..70}; do
        ASAN_OPTIONS=detect_leaks=1 "${RECORD[@]}" -q -F 4999 --no-inline -o stream ./sanitized 0.005
    done
}
