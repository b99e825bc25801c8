#!/usr/bin/env bats
# fg-diff on real recordings, and the examples of its manual.
# shellcheck disable=SC2154
# bats file_tags=accuracy,plain

load common
load diff
load record

# example TEXT: runs the one example of the manual that holds the text.
example() {
    awk -v text="$1" '/^\.Sh/ { is_examples = $2 == "EXAMPLES" }
        /^\.Ed/ && is_examples && index(block, text) { printf "%s", block }
        { block = /^\.Bd/ ? "" : block $0 "\n" }' "$FG_ROOT/man/fg-diff.1" | sed 's/\\e/\\/g' >example
    [[ -s example ]] || fail "no example has $1"
    bash -e -o pipefail example
}

build_twins() {
    need_perf
    build_workload short_threads.c old -DDEFAULT_SECONDS="$(sized 0.06 0.7)" "$@"
    cp old new
}

@test "each example of the manual has a test here" {
    assert_equal "$(sed -n '/^\.Sh EXAMPLES/,$p' "$FG_ROOT/man/fg-diff.1" | grep -c '^\.[BD][dl1]')" \
        "$(grep -c '^    run \(-0 \)\?example ' "$BATS_TEST_FILENAME")"
}

@test "the manual's example draws a change" {
    build_twins
    run -0 example change.svg
    assert_contains "$(<change.svg)" "<title>work"
    refute_contains "$(<change.svg)" "<title>old"
}

@test "the manual's example compares two days" {
    profile monday unit=samples 'java;com.acme.A.run;read 3000' 'java;com.acme.B.run 3000'
    profile friday unit=samples 'java;com.acme.A.run;read 9000' 'java;com.acme.B.run 3000'
    run -0 example monday
    [[ $output =~ \+25.00%[^$'\n']*grew\ +self\ +com.acme.A.run ]]
}

@test "the manual's gate compares one stripped program under two names" {
    build_twins -s
    run example 'for run in'
    if_accuracy assert_equal "$status" 0
    assert_contains "$output" "comparing them as new"
    fg-record -q -F 999 ./old | fg-fold -q --tid >by-thread
    fg-diff by-thread new1 | grep -q ' [1-9][0-9]* [1-9][0-9]*$'
    if_accuracy fg-diff --fail-above 50 by-thread new1
}

@test "the manual's example compares perf's recording with ours" {
    need perf
    build_twins
    run -0 example 'perf record'
    [[ $output =~ \ whole\ +all ]]
    refute_contains "$output" "No significance"
}

@test "unsampled time is a fact even where it is too little for a message" {
    build_twins
    # With no environment, the second run does not load the agent. It lasts ten periods.
    fg-record --backend=timer --no-ptrace -F 199 -o stream sh -c './old 0.7; env -i ./old 0.05; true' 2>summary
    assert_between "$(stream_fact stream unsampled)" 1 1e9
    if_accuracy assert_total "$(stream_fact stream unsampled)" 10..1000 10
    if ((10 * $(stream_fact stream unsampled) < $(sample_count stream))); then
        refute_contains "$(<summary)" "of the CPU time was not sampled"
    fi
    fg-record -q -e cpu-clock:u -o stream ./old 0.1
    assert_equal "$(stream_fact stream unsampled)" ""
}

@test "a recording with source lines is compared with one without" {
    build_twins -g
    fg-record -q -F 499 --lines ./old 0.05 | fg-fold >lined
    fg-record -q -F 499 ./old 0.05 | fg-fold >plain
    assert_contains "$(<lined)" ";work:"
    run -0 fg-diff lined plain
    assert_contains "$output" "comparing by function"
    grep -qE ';main;work(;burn_until)? [1-9][0-9]* [1-9]' <<<"$output"
}

@test "a wait in one system call has the same stack under every source" {
    need_kernel_samples
    for source in perf timer ptrace; do
        fg-record -q --wall --backend="$source" -o "$source.stream" \
            "${UNTIL_WRITTEN[@]}" "$source.stream" 'sys_clock_nanosleep ^#.fg-record.time=' sleep 300
        fg-fold -q "$source.stream" >"$source"
    done
    assert_contains "$(<perf)" ";schedule;"
    for source in timer ptrace; do
        fg-diff -q perf "$source" |
            grep -E ';sys_clock_nanosleep;\[blocked\] [1-9][0-9]* [1-9][0-9]*$'
    done
}
