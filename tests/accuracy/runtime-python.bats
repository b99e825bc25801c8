#!/usr/bin/env bats
# CPython's frames: true shares, whole stacks and real calls, for each interpreter in FG_PYTHONS.
# shellcheck disable=SC2153
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/jit
load ../cli/python

setup() {
    begin_test
    need_pythons
}

assert_whole() {
    assert_share out.folded '\[truncated\]' 0..1
    assert_python_calls_are_real out.folded
}

# check OPTION...
check() {
    local heavy light
    for PYTHON in "${PYTHONS[@]}"; do
        "${RECORD_AS[@]}" "$PYTHON" -c pass || continue
        record_folded "$@" "$PYTHON" callers.py shares 2
        assert_whole
        heavy=$(share out.folded "$(python_stack '<module>' main shares heavy)")
        light=$(share out.folded "$(python_stack '<module>' main shares light)")
        assert_estimate measured "$(awk "BEGIN { print 100 * $heavy / ($heavy + $light) }")" \
            "$(sed -n 's/^heavy //p' out.text)" "$(effective_samples out.stream)"
        record_folded "$@" "$PYTHON" callers.py calls 2
        assert_whole
    done
    [[ -s out.folded ]] || skip "that user can run none of the interpreters"
}

@test "Python: perf" { need_perf && check --backend=perf; }
@test "Python: ptrace" { check --backend=ptrace; }
@test "Python: timer" { check --backend=timer; }

@test "Python: as a user" {
    need_nobody
    record_as_nobody
    check
}

@test "Python: the time of each wait is its own" {
    record_folded --off-cpu "$PYTHON" callers.py waits 3
    assert_python_calls_are_real out.folded
    assert_estimate part "$(share out.folded "$(python_stack waits nap)")" 66.7 1
    assert_estimate part "$(share out.folded "$(python_stack waits doze)")" 33.3 1
}
