#!/usr/bin/env bats
# The examples of fg-record(1) and fg-samples(5) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-record.1: fg-fold --bogus" {
    need fg-record
    write_program job 'for try in $(seq 2400); do grep -q waiting out.log && exit; sleep 0.05; done'
    MAY_FAIL=1 run_example
    assert_equal "$(sed -E 's/pid [0-9]+/pid 4100/' out.log | xargs)" "$(xargs <example.printed)"
}

@test "fg-record.1: big.cpp" {
    write_big_cpp
    run_example
    assert_draws flame.svg cc1plus
}

@test "fg-record.1: server.samples.zst" {
    need fg-record
    write_program server "exec '$SPLIT' 60"
    run_example
    fg-fold server.samples.zst >folded
    assert_equal "$(fact folded rate)" 999
    assert_contains "$(<folded)" sixty
}

@test "fg-record.1: warm.samples" {
    need fg-record
    write_program server "exec '$SPLIT' 60"
    run_example '--delay 10' '--delay 0.2'
    assert_contains "$(fg-fold warm.samples)" sixty
    assert_contains "$(<out.log)" "of delay or pauses is left out"
}

@test "fg-record.1: wakers.svg" {
    need_wakers
    attach_to "$(command -v sleep)" 300
    run_example 4100 "$TARGET"
    assert_draws wakers.svg '[not-woken]'
}

@test "fg-record.1: auditor" {
    printf '%s\n' '# fg-record v=1 mode=off-cpu event=off-cpu unit=us wakers=1 time=1.0' \
        'clerk 7/7 2.000000: 9 off-cpu:' $'\t0 auditor (waker:7/8)' >stream
    printf '\t0 %s (/bank)\n' audit pthread_mutex_unlock -- '[blocked]' pthread_mutex_lock main >>stream
    printf '\n# fg-record time=2.0 lost=0 end=1\n' >>stream
    assert_equal "$(fg-fold --strict --plain stream)" "$(example) 9"
}

@test "fg-record.1: pgrep nginx" {
    need pgrep
    cp "$SPLIT" nginx
    attach_to ./nginx 60
    # The machine may have a real one, which is not the test's to record.
    run_example pgrep "pgrep -P $BASHPID"
    assert_draws nginx.svg sixty
}

@test "fg-record.1: waiting.svg" {
    attach_to "$(command -v sleep)" 300
    run_example 4100 "$TARGET"
    assert_draws waiting.svg '[blocked]'
}

@test "fg-record.1: faults.svg" {
    need_perf
    not_run '-G kiln.service' "it samples every CPU; the service's process is named in its place"
    # One lasting process: at a rate, the kernel's period can exceed all the faults of a brief one.
    attach_to "$(command -v bash)" -c 'while :; do printf -v text %40000000s; unset text; done'
    run_example '-G kiln.service' "-p $TARGET"
    assert_draws faults.svg page-faults
}

@test "fg-samples.5: fg-record v=1" {
    example >stream
    assert_equal "$(fg-fold --strict --plain stream)" "kiln;[truncated];glaze;dip 1"
}

@test "fg-perf-data.7: perf.svg" {
    need fg-record
    record_with_perf
    run_example
    assert_draws perf.svg sixty
}

@test "fg-perf-data.7: faults.folded" {
    need fg-record
    record_with_perf -e page-faults
    run_example
    assert_equal "$(fact faults.folded event)" page-faults
    assert_equal "$(total faults.folded)" "$(perf script -G -F event,period |
        awk '/page-faults/ { sum += $1 } END { print sum }')"
}

# What perf archive packs is a part of the cache.
@test "fg-perf-data.7: theirs.folded" {
    need fg-record perf bzip2
    mkdir home
    cp "$SPLIT" kiln
    HOME=$PWD/home perf record -q -g -e cpu-clock -o perf.data ./kiln 0.05 || skip "perf cannot record here"
    tar -cjf perf.data.tar.bz2 -C home/.debug .
    rm -r home kiln
    HOME=$PWD/home run_example
    assert_stack theirs.folded ';sixty'
}
