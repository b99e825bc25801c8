#!/usr/bin/env bats
# The timer and ptrace sources cannot tell where a coroutine's stack ends.
# shellcheck disable=SC2154

load common
load record
load ways

setup() {
    need fg-record
    begin_test
}

reaches_the_root() {
    fg-record -q "${way[@]}" -F 199 -o stream ../deep-coroutine 2>messages &
    wait_until has_stack stream ';at_the_root;.*;spin'
    kill -TERM $!
    wait $! || true
    fg-fold -q stream >folded
    assert_equal "$(grep -m 1 ';at_the_root;.*;spin' folded | grep -o ';descend' | wc -l)" 601
}

@test "600 KB of a coroutine's stack are copied once less has proved too little" {
    build_workload deep_coroutine.c deep-coroutine
    in_ways reaches_the_root timer ptrace
}
