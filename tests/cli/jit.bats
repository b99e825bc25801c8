#!/usr/bin/env bats
# Names for generated code: map files, node and Python.
# bats file_tags=accuracy

load common
load record
load jit

@test "a map is followed as it grows and is rewritten, and later entries win" {
    need_perf
    build_generator
    record_folded ./generator name:first run await:first name:second run await:second rewrite:third run
    assert_stack out.folded ';main;.*first$' 33.3
    assert_stack out.folded ';main;.*second$' 33.3
    assert_stack out.folded ';main;.*third$' 33.3
}

@test "samples wait for a late name, and the stream stays in time order" {
    need_perf
    build_generator
    record_folded ./generator sleep:700 run sleep:300 name:late
    assert_stack out.folded 'late$' 95..100
    assert_in_time_order out.stream
    fg-fold --jit out.stream | grep -q 'late_\[j\] '
}

@test "a forked child has its parent's names, and its own" {
    need_perf
    build_generator
    record_folded ./generator name:inherited fork run await:inherited name:own run
    assert_stack out.folded 'inherited$' 50
    assert_stack out.folded 'own$' 50
}

@test "a map from an earlier owner of the pid is ignored" {
    need_perf
    build_generator
    record_folded ./generator old:stale run
    refute_contains "$(<out.folded)" stale
    assert_contains "$(<out.log)" "is older than the process"
}

@test "a map is found in the process's own namespaces, after they have gone" {
    need_perf
    need_container
    build_generator
    record_until_named ^generator "${CONTAINER[@]}" ./generator run input run name:contained
    assert_stack out.folded 'contained$'
    grep -q '(/tmp/perf-1.map)' out.stream
}

@test "node: functions are named, and their tiers merge" {
    need_perf
    need node
    record_folded node "${NODE_FLAGS[@]}" "$WORKLOADS/split.js" 200
    assert_named 'JS:main .*;JS:heavy [^;]*split.js' 'JS:main .*;JS:light [^;]*split.js'
    assert_equal "$(grep -o '[^;]*heavy [^; ]*' out.folded | sort -u | wc -l)" 1
    refute_contains "$(<out.log)" "start node"
}

# bats test_tags=plain
@test "node: attached" {
    need_perf
    need node
    start_target node "${NODE_FLAGS[@]}" "$WORKLOADS/split.js" 30000
    record_target 'JS:.*heavy JS:.*light'
    assert_named 'JS:heavy ' 'JS:light '
}

@test "Python: functions are named in whole stacks, across a fork" {
    need_perf
    need_python
    record_folded "$PYTHON" -X perf "$WORKLOADS/split.py" 200 fork
    assert_named "$PYTHON_MAIN;py::heavy:[^;]*;py::spin:" "$PYTHON_MAIN;py::light:[^;]*;py::spin:"
    refute_contains "$(<out.log)" "-X perf"
}

# bats test_tags=plain
@test "Python: attached" {
    need_perf
    need_python
    start_target "$PYTHON" -X perf "$WORKLOADS/split.py" 30000
    record_target 'py::heavy py::light'
    assert_named "$PYTHON_MAIN;py::heavy:" "$PYTHON_MAIN;py::light:"
}

# bats test_tags=plain
@test "node is named without perf events, as another user" {
    need node
    need_nobody
    cp "$WORKLOADS/split.js" .
    record_as_nobody
    "${AS_NOBODY[@]}" node --version || skip "nobody cannot run node"
    record_folded --backend=timer "${UNTIL_WRITTEN[@]}" out.stream 'JS:.*heavy JS:.*light' \
        node "${NODE_FLAGS[@]}" split.js 30000
    assert_named 'JS:heavy ' 'JS:light '
}
