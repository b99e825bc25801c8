#!/usr/bin/env bats
# V8's frames: true shares, whole stacks and real calls, for each program in FG_NODES.
# shellcheck disable=SC2153
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/jit
load ../cli/node

setup() {
    begin_test
    need_nodes
}

# Of the samples after node has started: one is whole if it has its root, and every frame its name.
assert_whole() {
    awk -v RS= -v ORS='\n\n' '/JS:main / { has_started = 1 } has_started' out.stream | fg-fold -q |
        grep -E 'CheckImmediate|\[truncated\]' >running.folded
    assert_percent "$(share running.folded '\[(truncated|unknown)\]|InterpreterEntry')" 0..1 \
        "$(total running.folded)"
    assert_js_calls_are_real out.folded
}

# check OPTION...
check() {
    local heavy light
    for NODE in "${NODES[@]}"; do
        "${RECORD_AS[@]}" "$NODE" --version || continue
        record_folded "$@" "$NODE" split.js 1500
        heavy=$(share out.folded "$(js_stack main heavy)")
        light=$(share out.folded "$(js_stack main light)")
        assert_estimate measured "$(awk "BEGIN { print 100 * $heavy / ($heavy + $light) }")" 75 \
            "$(awk "BEGIN { print $(effective_samples out.stream) * ($heavy + $light) / 100 }")"
        record_folded "$@" "$NODE" calls.js 2000
        assert_whole
    done
    [[ -s out.folded ]] || skip "that user can run none of the programs"
}

@test "node: perf" { need_perf && check --backend=perf; }
@test "node: ptrace" { check --backend=ptrace; }
@test "node: timer" { check --backend=timer; }

@test "node: as a user" {
    need_nobody
    record_as_nobody
    check
}

@test "node: the interpreter and Sparkplug" {
    for NODE in "${NODES[@]}"; do
        for flag in --no-sparkplug --always-sparkplug; do
            record_folded "$NODE" --no-opt "$(no_maglev)" "$flag" calls.js 1500
            assert_whole
        done
    done
}

@test "node: functions that are made and collected get no wrong name" {
    for NODE in "${NODES[@]}"; do
        record_folded "$NODE" --expose-gc "$WORKLOADS/churn.js" 2000
        assert_stack out.folded 'JS:runOat [^;]*;JS:oat_[0-9]+ :'
        assert_no_wrong_name
    done
}
