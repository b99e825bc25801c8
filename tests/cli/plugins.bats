#!/usr/bin/env bats
# A frame has the name that held at the time of its sample, when libraries replace one another.
# shellcheck disable=SC2154

load common
load record
load ways

setup() {
    need fg-record
    begin_test
}

has_true_names() {
    fg-record -q "${way[@]}" -F 999 -o stream ../swapper 100 ../first.so ../other.so 2>messages
    fg-fold stream >folded
    assert_stack folded ';use_first;plugin_run;in_first' &&
        assert_stack folded ';use_other;plugin_run;in_other' &&
        assert_equal "$(grep -E 'use_first;.*in_other|use_other;.*in_first' folded)" ""
}

@test "two libraries that take turns at one address never lend each other their names" {
    build_workload plugin.c first.so -shared -fPIC -DWORK=in_first
    build_workload plugin.c other.so -shared -fPIC -DWORK=in_other
    build_workload plugin_swapper.c swapper -ldl
    in_ways has_true_names perf timer ptrace ptrace+wall
}
