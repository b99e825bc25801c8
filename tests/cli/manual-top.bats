#!/usr/bin/env bats
# The examples of fg-top(1) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-top.1: sampled at 99 Hz" {
    folded kiln.folded 'main;glaze 300' 'main;trim 100'
    run_example
    diff out.text example.printed
}

@test "fg-top.1: fg-record -- make" {
    write_makefile
    run_example
    assert_prints 'CPUs busy on average'
}

@test "fg-top.1: --peek memcpy" {
    folded kiln.folded 'main;glaze;memcpy 3' 'main;trim 1'
    run_example
    assert_prints glaze
    refute_contains "$(<out.text)" trim
}

@test "fg-top.1: shop.folded" {
    write_shop shop.folded
    run_example
    grep -qE '^ *600 .* com.acme.shop.Cart.add$' out.text
}

@test "fg-top.1: wait_for_job" {
    need fg-record
    printf '%s\n' '#include <unistd.h>' 'void wait_for_job(void) { usleep(300000); }' \
        'void save(void) { usleep(100000); }' 'int main(void) { wait_for_job(); save(); }' |
        gcc -x c -o server -
    run_example
    assert_equal "$(grep -c 'wait_for_job waits' out.text) $(grep -c 'save waits' out.text)" '1 2'
}

@test "fg-top.1: fg-top --live" {
    attach_to "$SPLIT" 60
    run_example 4100 "$TARGET -d 0.5"
    assert_prints sixty
}

@test "fg-top.1: awk" {
    folded kiln.folded 'main;glaze 96' 'main;trim 4'
    run_example
    assert_equal "$(<out.text)" '96.00% glaze'
}
