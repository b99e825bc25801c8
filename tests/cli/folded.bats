#!/usr/bin/env bats
# How folded text is read, seen through fg-svg.

load common

# refused FILE CAUSE
refused() {
    run -2 --separate-stderr fg-svg "$1"
    assert_equal "$output" ""
    assert_contains "${stderr:?}" "$2"
}

deep_stack() {
    awk -v depth="$1" 'BEGIN { for (i = 1; i < depth; i++) printf "f;"; print "f 1" }'
}

@test "CRLF, UTF-16 and compressed files draw the same picture" {
    fg-svg "$FG_CASES/folded-crlf.expected" >expected.svg
    fg-svg "$FG_CASES/folded-crlf.in" | cmp - expected.svg
    fg-svg "$FG_CASES/folded-utf16.in" | cmp - expected.svg
    gzip <"$FG_CASES/folded-crlf.in" | fg-svg | cmp - expected.svg
}

@test "a bad line is skipped and named, or fatal with --strict" {
    run -0 --separate-stderr fg-svg "$FG_CASES/comments-blank-bad.in"
    assert_contains "$output" "total 400,"
    assert_contains "$stderr" "comments-blank-bad.in:4: the weight is negative"
    run -2 fg-svg --strict "$FG_CASES/comments-blank-bad.in"
    run -0 --separate-stderr fg-svg -q "$FG_CASES/comments-blank-bad.in"
    assert_equal "$stderr" ""
}

@test "a name may end in a number" {
    run -0 --separate-stderr fg-svg "$FG_CASES/name-ends-in-number.in"
    assert_contains "$output" $'>stage 2\ntotal 300, 75.00%'
    assert_equal "$stderr" ""
}

@test "a guessed differential is announced, and --no-diff overrides it" {
    run -0 --separate-stderr fg-svg "$FG_CASES/two-column-ambiguous.in"
    assert_contains "$stderr" "read as a differential"
    run -0 --separate-stderr fg-svg --no-diff "$FG_CASES/two-column-ambiguous.in"
    assert_contains "$output" $'>oven 1\ntotal 300,'
    assert_contains "$output" $'>oven 2\ntotal 100,'
    assert_equal "$stderr" ""
}

@test "weights that do not add up to the total are reported" {
    run -0 --separate-stderr fg-svg <<<$'# fg v=1 unit=us total=400 0\nkiln;trim 100'
    assert_contains "$stderr" "add up to 100, but the facts line has total=400"
    assert_contains "$output" "25.00% of the original 400 us"
}

@test "input with no stacks gets its cause" {
    refused "$FG_CASES/empty-input.in" "is empty"
    echo '# fg v=1 unit=samples total=0 0' >idle
    refused idle "the profile has no stacks"
    echo 'Dear reader,' >letter
    refused letter "no stacks with any weight"
}

@test "input of another kind is named" {
    refused "$FG_CASES/unfolded-input.in" "perf script text, which must go through fg-fold"
    refused "$FG_CASES/tracepoint-args.in" "perf script text"
    printf 'PERFILE2h\0\0\0' >perf.data
    refused perf.data "fg-record -i"
    fg-svg "$FG_CASES/folded-crlf.in" >picture
    refused picture "an SVG"
    printf '%s\n' '# ========' '# fg-record v=1 unit=samples' 'kiln 1/1 1.500000: 1 cpu-clock:' >stream
    refused stream "a sample stream of fg-record"
    refused "$FG_CASES/ghc-taken-for-diff.in" "this is not folded text"
    echo '{"nodes": []}' >json
    refused json "JSON"
    refused "$BASH" "binary data"
    fg-pprof -q -o pprof.pb.gz "$FG_CASES/folded-crlf.in"
    refused pprof.pb.gz "fg-fold converts pprof"
    refute_contains "$stderr" "skipped"
    printf 'a 1\rb 2\r' >mac
    refused mac "CR alone"
    { seq -f 'line %g of a report' 20 && echo 'Page 1'; } >report
    refused report "20 of 21 lines"
}

@test "a stack may start like another format" {
    run -0 fg-svg <<<'{main};run 5'
    assert_contains "$output" $'>{main}\ntotal 5,'
}

@test "limits are refused by name, and the deepest stack is drawn" {
    refused "$FG_CASES/count-overflow.in" "count-overflow.in:2: the total passes the limit of 2^64-1"
    deep_stack 100001 >deep
    refused deep "deep:1: a stack is deeper than the limit of 100,000 frames"
    assert_equal "$(deep_stack 100000 | fg-svg --maxheight=0 | grep -c '^<g><title>f$')" 100000
}
