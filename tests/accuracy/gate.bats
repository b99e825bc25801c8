#!/usr/bin/env bats
# How often fg-diff's gate is right, on seeded simulations of 10,000 samples a run. The machine's
# speed is drawn for each run from 0.8 to 1.2, a range of 40%. A rate passes only if it is on the
# right side of its claim by two standard errors.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record

TRIALS=200
SHAPES=(two few wide deep spread)

setup_file() {
    build_workload simulated_runs.c "$BATS_FILE_TMPDIR/simulate" -lm
}

# judge SHAPE SHARE HOT REST SPREAD RUNS: counts the gate's exit statuses in `exits`, and in `named`
# the trials that had hot as their only offender.
judge() {
    local trial file status runs
    "$BATS_FILE_TMPDIR/simulate" "$@" "$TRIALS"
    exits=(0 0 0)
    named=0
    for ((trial = 1; trial <= TRIALS; trial++)); do
        runs=()
        for file in "$trial".before*; do
            runs+=(--before="$file" --after="${file/before/after}")
        done
        status=0
        fg-diff -q --rows 1 --fail-above 5 "${runs[@]}" >report 2>verdict || status=$?
        exits[status]=$((exits[status] + 1))
        [[ $(<verdict) != *"of hot grew"* || $(<verdict) == *regression:*regression:* ]] ||
            named=$((named + 1))
    done
    rm -- *.before* *.after*
    echo "# $*: exit 0, 1 and 2: ${exits[*]}; hot alone named: $named" >&3
}

# bound RATE SIGN: the count that is two standard errors above or below the rate.
bound() {
    awk -v p="$1" -v sign="$2" -v n="$TRIALS" 'BEGIN { print n * p + sign * 2 * sqrt(n * p * (1 - p)) }'
}

assert_rare() {
    assert_between "$1" 0 "$(bound 0.05 -1)"
}

assert_usual() {
    assert_between "$1" "$(bound 0.90 1)" "$TRIALS"
}

@test "at most 5% of unchanged pairs fail, and on a steady machine they pass" {
    for shape in "${SHAPES[@]}"; do
        for spread in 0.2 0.4; do
            judge "$shape" 0.2 1 1 "$spread" 1
            assert_rare "${exits[1]}"
        done
        judge "$shape" 0.9 1 1 0.2 1
        assert_rare "${exits[1]}"
        judge "$shape" 0.2 1 1 0 1
        assert_usual "${exits[0]}"
    done
}

@test "a function that goes from 20% to 32% is caught, and named alone, 90% of the time" {
    for shape in "${SHAPES[@]}"; do
        judge "$shape" 0.2 1.882 1 0.2 1
        assert_usual "$named"
        # The same shares, with the rest shrinking so that the total stays.
        judge "$shape" 0.2 1.6 0.85 0.2 1
        assert_usual "$named"
    done
}

@test "a function that shrank fails at most 5% of pairs, and on a steady machine they pass" {
    for shape in "${SHAPES[@]}"; do
        judge "$shape" 0.32 0.531 1 0.2 1
        assert_rare "${exits[1]}"
        judge "$shape" 0.7 0.5 1 0 1
        assert_usual "${exits[0]}"
        for share in 0.84 0.9; do
            judge "$shape" "$share" 0.45 1 0.2 1
            assert_rare "${exits[1]}"
        done
    done
    # Of only two parts, the larger shrinking on a slower machine is the smaller growing on a faster.
    for shape in "${SHAPES[@]:1}"; do
        judge "$shape" 0.7 0.5 1 0.2 1
        assert_rare "${exits[1]}"
    done
}

@test "one run a side cannot judge a general slowdown, and five fail it" {
    for shape in few deep; do
        judge "$shape" 0.2 1.15 1.15 0.03 1
        assert_usual "${exits[2]}"
        judge "$shape" 0.2 1.15 1.15 0.03 5
        assert_usual "${exits[1]}"
        judge "$shape" 0.2 1.6 1.6 0.2 5
        assert_usual "${exits[1]}"
    done
}

@test "five runs a side on a varying machine seldom fail falsely, and catch the function too" {
    for shape in few deep; do
        judge "$shape" 0.2 1 1 0.2 5
        assert_rare "${exits[1]}"
        judge "$shape" 0.2 1.882 1 0.2 5
        assert_usual "${exits[1]}"
    done
}

@test "recordings of a changed program fail the gate, and of an unchanged one pass" {
    need_perf
    build_workload balance.c balance
    fg-record -q -F 1999 ./balance 0.06 0.24 | fg-fold >old
    fg-record -q -F 1999 ./balance 0.06 0.24 | fg-fold >same
    fg-record -q -F 1999 ./balance 0.27 0.03 | fg-fold >changed
    run -0 fg-diff -n --fail-above 35 old same
    run -1 fg-diff -n -g --fail-above 35 old changed
    [[ $output =~ regression:[a-z\ ]*\ of\ first\ grew ]]
}

@test "a tenth more CPU time in brief threads fails a 5% gate, and equal runs pass it" {
    need_perf
    build_workload short_threads.c short_threads
    fg-record -q -F 2999 ./short_threads 2 | fg-fold >old
    fg-record -q -F 2999 ./short_threads 2 | fg-fold >same
    fg-record -q -F 2999 ./short_threads 2 440 | fg-fold >changed
    run -0 fg-diff --fail-above 5 old same
    run -1 fg-diff --fail-above 5 old changed
    [[ $output =~ regression:[a-z\ ]*\ of\ (clone3?|start_thread|brief)\ grew ]]
}
