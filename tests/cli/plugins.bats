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

# The agent is not told when these are loaded.
build_unannounced_plugins() {
    build_workload plugin.c first.so -shared -fPIC -nostartfiles -DWORK=in_first
    build_workload plugin.c other.so -shared -fPIC -nostartfiles -DWORK=in_other
}

has_no_false_names() {
    fg-record -q "${way[@]}" -F 999 -o stream ../swapper 10 ../first.so ../other.so 2>messages
    fg-fold -q stream >folded
    assert_has_samples stream 1 &&
        assert_equal "$(grep -E 'use_first;.*in_other|use_other;.*in_first' folded)" ""
}

@test "a library that the loader does not announce is not taken for the one that it replaces" {
    build_unannounced_plugins
    build_workload plugin_swapper.c swapper -ldl -DSECONDS=0.02
    in_ways has_no_false_names timer timer+wall
}

@test "such a library is named if it stays loaded" {
    build_unannounced_plugins
    build_workload plugin_swapper.c swapper -ldl -DSECONDS=1000 -DFIRST_SECONDS=0.1
    fg-record -q --backend=timer -o stream ./swapper 1 ./first.so ./other.so 3>&- &
    local recorder=$! status=0
    wait_until has_stack stream ';use_other;plugin_run;in_other' || status=1
    kill "$recorder"
    wait "$recorder" || true
    assert_equal "$status $(fg-fold -q stream | grep -c 'use_other;.*in_first')" "0 0"
}

@test "a child can close a library, though another thread was reading the loader's list at the fork" {
    build_workload closing_forker.c closing_forker -ldl
    ./closing_forker reading
    fg-record -q --backend=timer -o stream ./closing_forker reading
}

@test "a child can load a library, though another thread keeps closing one" {
    build_workload closing_forker.c closing_forker -ldl
    ./closing_forker closing
    fg-record -q --backend=timer -o stream ./closing_forker closing
}
