#!/usr/bin/env bats
# The frames after "--" are a waker's: they were not waiting, and are not callees.
load common
load top

woken() {
    lines '# fg v=1 mode=off-cpu unit=us 0' \
        'reader;main;lock;[blocked];--;unlock;flush;main;writer 600' \
        'reader;main;lock;[blocked] 100' 'writer;main;flush;[blocked] 300'
}

@test "a waker's frames count for nothing in the table of functions" {
    assert_equal "$(woken | rows | awk '{ print $1, $3, $5, $7 }')" \
        "$(lines '700us 700us 700us lock' '300us 300us 300us flush' '0 1.00ms 1.00ms main' \
            '0 700us 700us reader' '0 300us 300us writer')"
    assert_contains "$(woken | fg-top)" '# Wakers are left out; --tree and --explain show them'
    refute_contains "$(woken | grep -v -e -- | fg-top)" Wakers
}

@test "a waker is neither a caller nor a callee" {
    assert_equal "$(woken | rows --peek '^(lock|flush)$' | awk '{ print $1, $2, $5 }')" \
        "$(lines 'function 700us lock' 'caller 700us main' 'self 700us lock' \
            'function 300us flush' 'caller 300us main' 'self 300us flush')"
}

@test "the tree shows a waker under the frame that waited, which keeps its self" {
    local expected
    expected=$(lines '0 700 1 reader' '0 700 2 main' '700 700 3 lock' '0 600 4 --' '0 600 5 unlock' \
        '0 600 6 flush')
    tree() { fg-top --tree --format csv -q -n 6 | tr -d "\"'" | awk -F, 'NR > 1 { print $1, $3, $9, $10 }'; }
    assert_equal "$(woken | tree)" "$expected"
    assert_equal "$(woken | sed 's/;.blocked.//' | tree)" "$expected"
    assert_equal "$(woken | sed -E 's/(.*);(.blocked.)/\2;\1/' | tree)" "$expected"
}

@test "wakers are left out of reversed stacks too" {
    assert_equal "$(woken | fg-filter --reverse | rows --sort name | awk '{ print $3, $7 }' | xargs)" \
        '300us flush 700us lock 1.00ms main 700us reader 300us writer'
}
