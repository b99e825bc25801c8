#!/usr/bin/env bats
# The examples of fg-svg(1) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-svg.1: fg-record -- make" {
    write_makefile
    run_example
    assert_draws flame.svg sixty
}

@test "fg-svg.1: rsvg-convert" {
    folded host1.folded 'main;glaze 3'
    folded host2.folded 'main;trim 4'
    command -v rsvg-convert >/dev/null ||
        stand_in rsvg-convert "it is not installed" 'test -s "$5" && echo PNG >"$4"'
    run_example
    assert_draws all.svg 'Checkout, under load'
    assert_draws all.svg trim
    grep -q PNG all.png
}

@test "fg-svg.1: kinds.svg" {
    write_samples kiln.samples
    run_example
    assert_draws kinds.svg clear_page
    assert_draws kinds.svg 'malloc|free'
}

@test "fg-svg.1: when.svg" {
    write_samples kiln.samples
    run_example
    assert_draws when.svg 'from 7 --to 7.02'
}
