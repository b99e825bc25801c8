#!/usr/bin/env bats
# tests/run, its check for wrongly skipped tests, and the bounds of statistical claims.
# shellcheck disable=SC2016
# bats file_tags=plain

load common

# A tree with the runner, a build that has no recorder, and one passing test of each kind it needs.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p tests/cli build/unit bin
    cp "$FG_ROOT"/tests/{run,check-skips} tests
    write_unit_test 'echo "ok 1 - one"'
    write_test example true
    # So that the tests which need these cannot run.
    for program in javac perf tmux chromium firefox-esr; do
        ln -s "$(type -P false)" "bin/$program"
    done
}

write_unit_test() {
    printf '#!/bin/sh\n%s\n' "$1" >build/unit/one_test
    chmod +x build/unit/one_test
}

# write_test FILE BODY
write_test() {
    printf '%s "a terminal" {\n%s\n}\n' @test "$2" >"tests/cli/$1.bats"
}

# bats puts its private folder first on PATH, where the inner run must not find it.
run_tests() {
    env -i PATH="$PWD/bin:${PATH//"$BATS_LIBEXEC:"/}" tests/run build -- one_test
}

@test "a kind of test may be skipped only where it cannot run" {
    write_test top_live 'skip "the reason"'
    run -0 run_tests
    assert_contains "$output" "# skip the reason"
    assert_equal "${lines[-1]}" "2 passed, 0 failed, 1 skipped"

    ln -sf "$(type -P true)" bin/tmux
    run -1 run_tests
    assert_contains "$output" "no test of this kind ran, though this machine can run them: terminals"
}

@test "a failed test and a crashed one each fail the run, and are named at its end" {
    write_test example false
    write_unit_test 'echo "ok 1 - one"; kill -KILL $$'
    run -1 run_tests
    assert_equal "$(tail -n 3 <<<"$output" | sort)" "1 passed, 2 failed, 0 skipped
failed tests/cli/example.bats a terminal
failed tests/unit/one_test status 137"
    assert_equal "${lines[-1]}" "1 passed, 2 failed, 0 skipped"
}

@test "a failure is reported with its line" {
    printf '%s\n' "load '$FG_ROOT/tests/cli/common'" '@test "example" {' true 'assert_equal 1 2' true '}' >example.bats
    sed -i "1i BATS_TEST_DIRNAME='$FG_ROOT/tests/cli'" example.bats
    run -1 env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" bats example.bats
    assert_contains "$output" "example.bats, line 5"
    assert_contains "$output" "assert_equal 1 2' failed"
}

@test "a bound narrows with the number of samples, and no samples fail" {
    assert_percent 79 60 100
    run -1 assert_percent 81 60 100
    assert_percent 61.9 60 10000
    run -1 assert_percent 62.1 60 10000
    run -1 assert_percent 57.9 60..70 10000
    run -1 assert_percent 60 60 0
    assert_count 139 100
    run -1 assert_count 141 100
    assert_total 971 1000
    run -1 assert_total 969 1000
    assert_total 1049 1000 100
}

# write_recording UNSAMPLED COUNT:WEIGHT:FUNCTION...: at 1,000 Hz, of a workload that spent half of
# its second in `half`.
write_recording() {
    echo "truth seed=1 tick=250 cpu=1 half=50" >messages
    printf '%s\n' "${@:2}" | awk -F: -v unsampled="$1" '
        BEGIN { print "# ========\n# fg-record v=1 mode=cpu event=cpu-clock unit=samples rate=1000 backend=perf" }
        { while ($1-- > 0) printf "app 1/1 1.000000: %d cpu-clock:\n\t0 %s ([unknown])\n\n", $2, $3 }
        END { print "# fg-record time=2.000000 lost=0 unsampled=" unsampled " end=1" }' >stream
}

@test "neither unsampled time nor heavy samples can hide a wrong share" {
    load record
    load ../accuracy/truth
    write_recording 0 570:1:half 430:1:other
    assert_true_shares stream messages
    write_recording 0 580:1:half 420:1:other
    run -1 assert_true_shares stream messages
    assert_contains "$output" "expected 58.00 to lie between 42.68 and 57.32"
    write_recording 400 300:1:half 300:1:other
    run -1 assert_true_shares stream messages
    assert_contains "$output" "expected 30.00"
    write_recording 0 300:1:half 300:1:other
    run -1 assert_true_shares stream messages
    assert_contains "$output" "seconds in all"
    write_recording 0 500:1:half 5:100:other
    run -1 assert_true_shares stream messages
    assert_contains "$output" "the samples are worth 20,"
    write_recording 0 100:1:half 900:1:[unsampled]
    assert_equal "$(effective_samples stream)" 100
}
