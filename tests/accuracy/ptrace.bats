#!/usr/bin/env bats
# Claims about the ptrace source that hold only on average. Each bound is four standard errors.
# shellcheck disable=SC2154

load ../cli/common
load ../cli/record
load ../cli/ptrace

@test "a call that samples interrupt gets its true share" {
    build_workload long_calls.c long-calls
    local rate truth ticks margin
    for rate in 99 999 4999; do
        read -r truth ticks <<<"$("${RECORD[@]}" -q -F "$rate" -o stream ./long-calls 30)"
        fg-fold stream >folded
        margin=$(awk -v p="$truth" -v n="$(sample_count stream)" -v ticks="$ticks" \
            'BEGIN { print 4 * sqrt(p * (100 - p) * (1 / n + 1 / ticks)) }')
        echo "# $rate Hz: $(share folded ';call_kernel')% for $truth% ± $margin" >&3
        assert_between "$(share folded ';call_kernel')" \
            "$(awk "BEGIN { print $truth - $margin }")" "$(awk "BEGIN { print $truth + $margin }")"
    done
}

# The machine itself delays a call now and then, so the counts are compared as two Poisson counts.
@test "a wait that is woken again and again times out no later than it does unrecorded" {
    build_workload deadlines.c deadlines
    local mode wrong plain recorded
    for mode in epoll receive send; do
        read -r _ _ plain _ < <(./deadlines "$mode" 300)
        read -r wrong _ recorded _ < <("${RECORD[@]}" -q -F 4999 -o stream ./deadlines "$mode" 300)
        echo "# $mode: $recorded late of 300, and $plain unrecorded" >&3
        assert_equal "$wrong" 0
        ((recorded <= plain || (recorded - plain) ** 2 <= 16 * (recorded + plain)))
    done
}
