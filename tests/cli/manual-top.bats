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

@test "fg-top.1: lines.folded" {
    mkdir src
    printf '%s\n' 'void glaze(struct pot *pot)' '{' '    while (pot->is_bare)' '        brush(pot);' '}' \
        '' 'int main(void)' >src/kiln.c
    printf '%s\n' '# fg v=1 mode=cpu unit=samples 0' 'glaze:kiln.c:3 100' 'glaze:kiln.c:4;brush 300' >lines.folded
    run_example
    diff out.text example.printed
}

# A program that spends a quarter of a second of CPU time on line 4, and in what that calls.
build_kiln() {
    need fg-record
    printf '%s\n' '#include <time.h>' 'void glaze(void)' '{' '    while (clock() < CLOCKS_PER_SEC / 4);' '}' \
        'int main(void) { glaze(); }' >kiln.c
    gcc -g -o kiln kiln.c
}

@test "fg-top.1: fg-fold | fg-top --list" {
    build_kiln
    run_example
    grep -qE '% +4 +while \(clock' out.text
}

@test "fg-top.1: --by module" {
    build_kiln
    run_example
    grep -qE '% +kiln$' out.text
    grep -qE '% +libc\.so\.6$' out.text
}

@test "fg-top.1: calls.svg" {
    need dot
    folded kiln.folded 'main;glaze 300' 'main;trim 100'
    run_example
    assert_contains "$(<calls.svg)" '>self 300 (75.00%)</text>'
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
