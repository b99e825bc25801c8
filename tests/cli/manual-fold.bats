#!/usr/bin/env bats
# The examples of fg-fold(1), fg-folded(5) and fg-formats(7) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-fold.1: fg-record -- make" {
    write_makefile
    run_example
    assert_draws flame.svg sixty
}

@test "fg-fold.1: perf script --header" {
    record_with_perf
    run_example
    assert_equal "$(fact perf.folded event) $(fact perf.folded rate)" 'cpu-clock 997'
}

@test "fg-fold.1: --event-filter=page-faults" {
    record_with_perf -e page-faults/period=1/
    run_example
    assert_equal "$(fact out.text event)" page-faults
}

@test "fg-fold.1: fleet.folded" {
    mkdir hosts
    folded hosts/a.folded.zst 'main;glaze 3'
    folded hosts/b.folded.zst 'main;glaze 4'
    run_example
    assert_equal "$(tail -n +2 fleet.folded)" 'main;glaze 7'
}

@test "fg-fold.1: --flamechart" {
    write_samples app.samples
    run_example
    assert_equal "$(grep -o 'second[0-9][0-9]*' chart.svg | sort -u | paste -sd ' ')" \
        'second20 second21 second22 second23 second24'
}

@test "fg-fold.1: week.svg" {
    mkdir -p profiles/2026-03-0{1,8}
    folded profiles/2026-03-01/000000.folded.zst 'main;glaze 300' 'main;trim 100'
    folded profiles/2026-03-08/000000.folded.zst 'main;glaze 300' 'main;trim 400'
    attach_to "$SPLIT" 60
    run_example PID "$TARGET -d 0.5"
    rm profiles/2026-03-0{1,8}/000000.folded.zst
    assert_contains "$(fg-fold profiles/*/*)" sixty
    assert_draws week.svg trim
}

@test "fg-fold.1: fg-top --live" {
    attach_to "$SPLIT" 60
    run_example PID "$TARGET -d 0.5"
    assert_prints sixty
}

@test "fg-fold.1: offcputime" {
    stand_in offcputime "it traces the whole system" 'echo "kiln;main;read;schedule 1500"'
    run_example
    assert_equal "$(fact out.text mode) $(fact out.text unit) $(fact out.text total)" \
        'off-cpu us 1500'
}

@test "fg-folded.5: kiln;main;glaze 300" {
    example >shown
    fg-fold --strict shown | cmp - shown
}

@test "fg-folded.5: diff=1" {
    example >shown
    fg-fold --strict shown | cmp - shown
}

@test "fg-folded.5: tiers.svg" {
    printf '%s\n' 'main;Oven.heat_[0] 3' 'main;Oven.heat_[j] 5' >java.folded
    run_example
    assert_draws tiers.svg 'Oven.heat (interpreted)'
}

@test "fg-formats.7: fg-fold FILE.jfr" {
    gzip -dc "$FG_CASES/jfr/jdk-25.jfr.gz" >app.jfr
    run_example FILE app
    assert_prints Kiln.main
}

@test "fg-formats.7: jfr print" {
    need jfr
    need_java
    java -XX:StartFlightRecording=filename=app.jfr,settings=profile Split 500 </dev/null >/dev/null
    run_example FILE app
    assert_prints Split.main
}

@test "fg-fold.1: when.svg" {
    write_samples app.samples
    run_example
    assert_draws when.svg 'from 7 --to 7.02'
}
