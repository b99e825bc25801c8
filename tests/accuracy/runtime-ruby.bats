#!/usr/bin/env bats
# CRuby's frames: true shares, whole stacks and real calls, for each interpreter in FG_RUBY.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/jit
load ../cli/ruby

setup() {
    begin_test
    need_rubies
}

assert_whole() {
    assert_share out.folded '\[truncated\]' 0..1
    assert_ruby_calls_are_real out.folded
}

# check OPTION...: the program says how it divided its time between the heavy and light methods.
check() {
    local heavy light
    for RUBY in "${RUBIES[@]}"; do
        "${RECORD_AS[@]}" "$RUBY" --disable-gems -e '' || continue
        [[ ${FLAGS-} != --yjit ]] || has_yjit "$RUBY" || continue
        record_folded "$@" "$RUBY" --disable-gems "${FLAGS[@]}" bakery.rb 1500 split
        assert_whole
        heavy=$(share out.folded "$RUBY_HEAVY")
        light=$(share out.folded "$RUBY_LIGHT")
        assert_estimate measured "$(awk "BEGIN { print 100 * $heavy / ($heavy + $light) }")" \
            "$(sed -n 's/^heavy //p' out.text)" "$(effective_samples out.stream)"
        record_folded "$@" "$RUBY" --disable-gems "${FLAGS[@]}" bakery.rb 1500 \
            brief extension callback fibers reload threads
        assert_whole
    done
    [[ -s out.folded ]] || skip "none of the interpreters can be run in that way"
}

@test "Ruby: perf" { need_perf && check --backend=perf; }
@test "Ruby: ptrace" { check --backend=ptrace; }
@test "Ruby: timer" { check --backend=timer; }

@test "Ruby: YJIT" {
    FLAGS=(--yjit)
    check
}

@test "Ruby: as a user" {
    need_nobody
    record_as_nobody
    check
}
