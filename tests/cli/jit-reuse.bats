#!/usr/bin/env bats
# JIT code has the name that held at the time of its sample: perf maps, jitdump files, and code in
# shared memory.

load common
load record
load jit
load node

# record_reuse SOURCE [WORD]...
record_reuse() {
    [[ -x reuse ]] || build_workload reuse_x86_64.c reuse
    record_until_named jit_last --backend="$1" ./reuse 200 "${@:2}"
    assert_stack out.folded ';main;run_last;jit_last'
    assert_no_wrong_name
}

@test "a reused address never has the name of another time, on any source" {
    need_perf
    for source in perf timer ptrace; do
        record_reuse "$source"
        rm -f "/tmp/perf-$(recorded_pids).map"
    done
}

@test "lines that the runtime has not flushed are read" {
    need_perf
    record_reuse perf buffered
}

@test "a jitdump file names every sample, on any source" {
    need_perf
    for source in perf timer ptrace; do
        record_reuse "$source" dump buffered
        refute_stack 'run_[a-z]*;.unknown'
    done
    fg-fold -q --jit out.stream | grep -q 'jit_last_\[j\] '
}

@test "a jitdump file may count time by the processor, and gives lines to an attached recorder" {
    need_perf
    build_workload reuse_x86_64.c reuse
    start_busy_target ./reuse 500 dump counter buffered
    record_target jit_last --lines
    assert_stack out.folded 'jit_last:mill.js:7'
    refute_stack 'run_oat[^;]*;jit_rye|run_rye[^;]*;jit_oat'
}

@test "a jitdump file is found in a container, and across a time namespace" {
    need_perf
    need_container
    unshare --time true || skip "there are no time namespaces here"
    build_workload reuse_x86_64.c reuse
    record_until_named jit_last unshare --time --monotonic -2 "${CONTAINER[@]}" \
        sh -c 'mkdir mill && cd mill && exec ../reuse 200 dump'
    grep -q '(/tmp/mill/jit-1.dump)' out.stream
    assert_no_wrong_name
}

@test "the first samples in shared memory are named, on any source" {
    need_perf
    build_workload reuse_x86_64.c reuse
    for source in perf timer ptrace; do
        record_until_named jit_last --backend="$source" ./reuse 0 memfd
        rm -f "/tmp/perf-$(recorded_pids).map"
        refute_stack '(truncated.|run_last);.unknown'
    done
}

# bats test_tags=plain
@test "node: --perf-prof gives names and lines, while it still runs" {
    need_perf
    need_nodes
    make_unknown_node
    start_target "${UNKNOWN_NODE[@]}" --perf-prof --interpreted-frames-native-stack "$WORKLOADS/split.js" 120000
    record_target '^..split.js:5$ ^..split.js:10$' --lines
    assert_named 'JS:main .*;JS:heavy [^;]*:split.js:5( |$)' 'JS:light [^;]*:split.js:10( |$)'
    refute_contains "$(<out.log)" "start node"
}

# bats test_tags=plain
@test "Python: -X perf_jit gives names, while it still runs" {
    need_perf
    need_python
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 13))' ||
        skip "-X perf_jit needs Python 3.13 or later; set FG_PYTHON"
    start_target "$PYTHON" -X perf_jit "$WORKLOADS/split.py" 120000
    record_target 'py::heavy py::light'
    assert_named "$PYTHON_MAIN;py::heavy:" "$PYTHON_MAIN;py::light:"
}
