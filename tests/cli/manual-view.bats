#!/usr/bin/env bats
# The examples of fg-view(1) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-view.1: --every 1" {
    attach_to "$SPLIT" 60
    run_example '-p 4100' "-d 1.5 -p $TARGET"
    assert_prints 'CPU flame graph'
    assert_prints sixty
}

@test "fg-view.1: fg-diff" {
    folded before.folded 'main;glaze 300' 'main;trim 100'
    folded after.folded 'main;glaze 300' 'main;trim 400'
    run_example
    assert_prints '|trim +300% ++'
}

@test "fg-view.1: ticket.txt" {
    write_shop shop.folded
    run_example
    assert_contains "$(<ticket.txt)" '|grow 39.90% =='
    assert_equal "$(grep '^|malloc' ticket.txt | wc -L)" 100
}

@test "fg-view.1: --width 50" {
    run_example
    diff out.text example.printed
}
