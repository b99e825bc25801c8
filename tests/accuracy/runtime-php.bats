#!/usr/bin/env bats
# Shares and whole stacks of PHP. In callers.php, heavy() does 75% of the work and light() the rest.
# bats file_tags=accuracy
# shellcheck disable=SC2154

load ../cli/common
load ../cli/record
load ../cli/ways
load ../cli/php

setup() {
    need fg-record
    need_php
    begin_test
    OPTIONS=()
}

# in_turn CHECK: under each source, one at a time so that they do not compete for the CPUs.
in_turn() {
    local source
    for source in ptrace timer perf; do
        [[ $source != perf ]] || need_perf
        in_ways "$1" "$source"
    done
}

# assert_whole: of the samples that were taken in a script.
assert_whole() {
    local whole broken
    whole=$(weight stacks '^[^;]*;_start;.*;[{]main[}]')
    broken=$(weight stacks '[[]truncated[]]')
    assert_percent "$(awk "BEGIN { print 100 * $whole / ($whole + $broken) }")" 99..100 \
        "$(effective_samples stream)"
}

has_true_shares() {
    fg-record -q -F 997 "${way[@]}" -o stream -- "$PHP" -n "${OPTIONS[@]}" "$WORKLOADS/callers.php" \
        plain,methods,callbacks,destructors,generators 1.5 2>messages
    php_stacks stream >stacks
    assert_whole
    local heavy light
    heavy=$(share stacks ';Kiln.work;Kiln.heavy')
    light=$(share stacks ';Kiln.work;Kiln.light')
    assert_percent "$(awk "BEGIN { print $heavy + $light }")" 90..100 "$(effective_samples stream)"
    assert_estimate measured "$(awk "BEGIN { print 100 * $heavy / ($heavy + $light) }")" 75 \
        "$(effective_samples stream)"
}

has_possible_stacks() {
    fg-record -q -F 1999 "${way[@]}" -o stream -- "$PHP" -n "${OPTIONS[@]}" "$WORKLOADS/churn.php" 3 2>messages
    assert_equal "$(impossible_calls stream)" ""
    php_stacks stream >stacks
    assert_whole
}

@test "interpreted: shares" {
    in_turn has_true_shares
}

@test "under the JIT: shares" {
    need_opcache
    OPTIONS=("${JIT[@]}" -d opcache.jit=tracing)
    in_turn has_true_shares
}

@test "interpreted: stacks are whole and possible while frames come and go" {
    in_turn has_possible_stacks
}

@test "under the JIT: stacks are whole and possible while frames come and go" {
    need_opcache
    OPTIONS=("${JIT[@]}" -d opcache.jit=tracing)
    in_turn has_possible_stacks
}
