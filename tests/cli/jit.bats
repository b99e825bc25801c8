#!/usr/bin/env bats
# Names for generated code: map files, node and Python.

load common
load record
load jit

@test "a map is followed as it grows and is rewritten, and later entries win" {
    need_perf
    build_generator
    record_folded ./generator name:first run await:first name:second run await:second rewrite:third run
    assert_between "$(share out.folded ';main;.*first$')" 20 45
    assert_between "$(share out.folded ';main;.*second$')" 20 45
    assert_between "$(share out.folded ';main;.*third$')" 20 45
}

@test "samples wait for a late name, and the stream stays in time order" {
    need_perf
    build_generator
    record_folded ./generator sleep:700 run sleep:300 name:late
    assert_between "$(share out.folded 'late$')" 85 100
    assert_in_time_order out.stream
    fg-fold --jit out.stream | grep -q 'late_\[j\] '
}

@test "a forked child has its parent's names, and its own" {
    need_perf
    build_generator
    record_folded ./generator name:inherited fork run await:inherited name:own run
    assert_between "$(share out.folded 'inherited$')" 35 60
    assert_between "$(share out.folded 'own$')" 35 60
}

@test "a map from an earlier owner of the pid is not believed" {
    need_perf
    build_generator
    record_folded ./generator name:stale backdate run
    refute_contains "$(<out.folded)" stale
    assert_contains "$(<out.log)" "is older than the process"
}

@test "a map is found in the process's own namespaces, after they have gone" {
    need_perf
    need_container
    build_generator
    record_folded "${CONTAINER[@]}" ./generator sleep:2000 run name:contained
    assert_between "$(share out.folded 'contained$')" 70 100
    grep -q '(/tmp/perf-1.map)' out.stream
}

@test "node: functions are named, and their tiers merge" {
    need_perf
    need node
    record_folded node "${NODE_FLAGS[@]}" "$WORKLOADS/split.js" 700
    assert_split 'JS:main .*;JS:heavy [^;]*split.js' 'JS:main .*;JS:light [^;]*split.js'
    assert_equal "$(grep -o '[^;]*heavy [^; ]*' out.folded | sort -u | wc -l)" 1
    refute_contains "$(<out.log)" "start node"
}

@test "node: attached" {
    need_perf
    need node
    start_target node "${NODE_FLAGS[@]}" "$WORKLOADS/split.js" 20000
    record_folded -p "$TARGET" -d 700ms
    assert_split 'JS:heavy ' 'JS:light '
}

@test "node: without its flag, one hint names it" {
    need_perf
    need node
    record_folded sh -c "node '$WORKLOADS/split.js' 100; node '$WORKLOADS/split.js' 100"
    assert_equal "$(grep -c -e 'start node with --perf-basic-prof' out.log)" 1
}

@test "Python: functions are named in whole stacks, across a fork" {
    need_perf
    need_python
    record_folded "$PYTHON" -X perf "$WORKLOADS/split.py" 600 fork
    assert_split "$PYTHON_MAIN;py::heavy:.*;py::spin:" "$PYTHON_MAIN;py::light:.*;py::spin:"
    refute_contains "$(<out.log)" "-X perf"
}

@test "Python: attached" {
    need_perf
    need_python
    start_target "$PYTHON" -X perf "$WORKLOADS/split.py" 20000
    record_folded -p "$TARGET" -d 700ms
    assert_split "$PYTHON_MAIN;py::heavy:" "$PYTHON_MAIN;py::light:"
}

@test "Python: without its flag, a hint names it" {
    need_perf
    need_python
    record_folded "$PYTHON" "$WORKLOADS/split.py" 100
    assert_contains "$(<out.log)" "start python with -X perf"
}

@test "node is named without perf events, as another user" {
    need node
    need_nobody
    cp "$WORKLOADS/split.js" .
    record_as_nobody
    "${AS_NOBODY[@]}" node --version || skip "nobody cannot run node"
    # The timer gives one sample a tick, which may be only 100 a second.
    record_folded --backend=timer node "${NODE_FLAGS[@]}" split.js 2500
    assert_split 'JS:heavy ' 'JS:light '
}
