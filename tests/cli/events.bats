#!/usr/bin/env bats
# Sampling on events other than time: -e and -c.
# bats file_tags=accuracy

load common
load record
load scope

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload counted.c counted
    build_workload split.c split
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

@test "with -c a sample weighs its period, and the header gives no rate" {
    fg-record -q -e page-faults -c 20 -o stream counted
    assert_contains "$(sed -n 2p stream)" "mode=event event=page-faults unit=events"
    refute_contains "$(sed -n 2p stream)" "rate="
    fg-fold stream >folded
    assert_equal "$(total folded)" $((20 * $(sample_count stream)))
    assert_stack folded ';main;many'
    if_accuracy assert_count "$(sample_count stream)" 200
    if_accuracy assert_weight folded ';main;many' 3000
    if_accuracy assert_weight folded ';main;few' 1000
}

@test "at a rate, each sample weighs the events that it stands for" {
    fg-record -q -e faults:u -F 2000 -o stream counted
    fg-fold stream >folded
    assert_equal "$(fact folded unit)" events
    if_accuracy assert_estimate poisson "$(($(total folded) + $(fact folded lost)))" 4000 \
        "$(fact folded samples)"
    assert_between "$(sample_count stream)" 1 "$(($(total folded) - 1))"
}

@test "a clock with -c weighs nanoseconds, and :u leaves the kernel out" {
    fg-record -q -e task-clock:u -c 1000000 -o stream split 0.1
    fg-fold stream >folded
    assert_equal "$(fact folded mode) $(fact folded unit)" "cpu ns"
    assert_equal "$(total folded)" $((1000000 * $(sample_count stream)))
    if_accuracy assert_weight folded . 100000000
    refute_contains "$(<stream)" "kernel.kallsyms"
}

@test ":k leaves the program's own events out" {
    need_kernel_samples
    fg-record -q -e page-faults:k -c 1 -o stream counted
    assert_between "$(sample_count stream)" 1 100
}

@test "every hit of a tracepoint is sampled" {
    need_kernel_samples
    run fg-record -q -e syscalls:sys_enter_write -o /dev/null true
    [[ $output != *"cannot look up the tracepoint"* && $output != *"has no tracepoint"* ]] || skip "$output"
    fg-record -q -e syscalls:sys_enter_write counted | fg-fold >folded
    assert_equal "$(fact folded event)" syscalls:sys_enter_write
    assert_equal "$(weight folded ';main;chatter;')" 100
    refused "this kernel has no tracepoint syscalls:sys_enter_nothing" -e syscalls:sys_enter_nothing true
}

@test "a hardware event is sampled, or refused by name" {
    local event
    for event in cycles cache-misses L1-dcache-load-misses; do
        run fg-record -q -e "$event" -o stream true
        if ((status == 0)); then
            assert_equal "$(stream_fact stream event)" "$event"
        else
            assert_contains "$output" "this machine cannot sample $event ("
        fi
    done
}

@test "events that make no sense are refused" {
    refused "there is no event called 'cylces'" -e cylces true
    refused "unknown modifier" -e cycles:ppp true
    refused "names several" -e cycles,faults true
    refused "only in the kernel" -e context-switches:u true
    refused "-F and -c" -F 99 -c 10 true
    refused "need the perf source" --backend=ptrace -e page-faults true
}
