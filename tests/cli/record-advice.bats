#!/usr/bin/env bats
# The remedy in fg-record's summary fits the cause.

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    build_workload misdescribed_x86_64.c misdescribed
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

advice() {
    fg-record -F 997 -o /dev/null "$@" 2>&1
}

@test "an interpreter's user is not told to install debug symbols" {
    strip -o ruby3.1 "$BATS_FILE_TMPDIR/split"
    cp ruby3.1 perl
    run -0 advice ./ruby3.1 0.1
    assert_contains "$output" 'ruby3.1; debug symbols would name only the internals of Ruby'
    run -0 advice ./perl 0.1
    assert_contains "$output" 'perl; debug symbols would name only the internals of Perl; for Perl'
}

@test "a program that has a symbol table is not called stripped" {
    strip -N sixty -o partial "$BATS_FILE_TMPDIR/split"
    assert_contains "$(advice ./partial 0.1)" 'partial; it has a symbol table, but with no symbol'
}

@test "unwind tables are asked for only where there are none" {
    build_workload assembly_x86_64.c assembly
    assert_contains "$(advice ./assembly hidden)" 'assembly; it needs 64-bit code with unwind tables'
    assert_contains "$(advice misdescribed)" 'misdescribed; it has unwind tables, but they led to no'
}

@test "the unwind tables of a 32-bit program are not said to be wrong" {
    build_workload split.c split-32 -m32 2>/dev/null || skip "gcc cannot build 32-bit programs"
    assert_contains "$(advice ./split-32 0.1)" 'split-32; it needs 64-bit code'
}

@test "a busy program is not said to have used too little CPU time, where one mode is sampled" {
    need_kernel_samples
    run -0 advice -F 1 -e cpu-clock:k split 0.05
    # Periods are random, so about one run in 600 has a sample, and then needs no advice.
    if [[ $output == *': 0 samples '* ]]; then
        assert_contains "$output" 'too little CPU time in the kernel for a sample of cpu-clock:k'
    else
        refute_contains "$output" 'too little CPU time'
    fi
}
