#!/usr/bin/env bats
# The examples of fg-filter(1) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-filter.1: --show '^com" {
    write_shop app.folded
    run_example
    grep -qE '^ *600 .* com.acme.shop.Cart.add$' out.text
    refute_contains "$(<out.text)" HashMap
}

@test "fg-filter.1: --rename" {
    write_shop app.folded
    run_example
    assert_prints 'pool-1;java.lang.Thread.run;com.acme.shop.Cart$$Lambda.run;grow'
    assert_prints 'pool-1;java.lang.Thread.run;com.acme.shop.Cart.add'
}

@test "fg-filter.1: --ignore" {
    folded wall.folded 'pool;java.util.concurrent.ThreadPoolExecutor.getTask;park 9' 'pool;serve 1'
    run_example
    assert_prints serve
    refute_contains "$(<out.text)" park
}

@test "fg-filter.1: callers.svg" {
    write_shop app.folded
    run_example
    assert_draws callers.svg grow
    run -1 grep -wE 'brk|HashMap' callers.svg
}

@test "fg-filter.1: layers.svg" {
    write_shop app.folded
    run_example
    assert_draws layers.svg com.acme.shop
    run -1 grep -E 'Cart|org.tiny' layers.svg
}

@test "the table in fg-filter(1) gives what each step makes of its stack" {
    local row rows
    mapfile -t rows < <(sed -n 's/^\.It Li \(--.*\) Ta Li /\1\t/p' "$MANUAL/fg-filter.1")
    assert_between "${#rows[@]}" 6 100
    for row in "${rows[@]}"; do
        assert_equal "$(bash -c "fg-filter --plain ${row%$'\t'*}" <<<'main;a;b;a;c 1')" \
            "${row#*$'\t'} 1"
    done
}

@test "fg-filter.1: stall.svg" {
    printf '# fg window=%s duration=0.22 total=1 0\n%s 1\n' 12.12 before 12.34 stall 12.56 after >windows.folded
    run_example
    assert_draws stall.svg '>stall'
    run -1 grep -E '>(before|after)' stall.svg
}
