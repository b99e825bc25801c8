#!/usr/bin/env bats
# Shares of JIT-compiled functions. Each workload repeats a fixed cycle of about a millisecond, 75%
# of it in one function and 25% in another. The later ones reuse the addresses of their code.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/jit
load ../cli/node

# assert_split HEAVY LIGHT: the two are much of the profile, and divide their part 75/25.
assert_split() {
    local heavy light both
    heavy=$(share out.folded "$1")
    light=$(share out.folded "$2")
    both=$(awk "BEGIN { print $heavy + $light }")
    assert_percent "$both" 50..100 "$(fact out.folded samples)"
    assert_percent "$(awk "BEGIN { print 100 * $heavy / $both }")" 75 \
        "$(awk "BEGIN { print $(fact out.folded samples) * $both / 100 }")"
}

assert_java_split() {
    assert_split 'start_thread;.*;Split.heavy$' 'start_thread;.*;Split.light$'
}

@test "node: launched" {
    need_perf
    need node
    record_folded node "${NODE_FLAGS[@]}" "$WORKLOADS/split.js" 700
    assert_split 'JS:main .*;JS:heavy [^;]*split.js' 'JS:main .*;JS:light [^;]*split.js'
}

@test "node: attached" {
    need_perf
    need node
    start_target node "${NODE_FLAGS[@]}" "$WORKLOADS/split.js" 20000
    record_folded -p "$TARGET" -d 700ms
    assert_split 'JS:heavy ' 'JS:light '
}

@test "node: with the timer source, as another user" {
    need node
    need_nobody
    cp "$WORKLOADS/split.js" .
    record_as_nobody
    "${AS_NOBODY[@]}" node --version || skip "nobody cannot run node"
    record_folded --backend=timer node "${NODE_FLAGS[@]}" split.js 2500
    assert_split 'JS:heavy ' 'JS:light '
}

@test "Python: launched, across a fork" {
    need_perf
    need_python
    record_folded "$PYTHON" -X perf "$WORKLOADS/split.py" 600 fork
    assert_split "$PYTHON_MAIN;py::heavy:[^;]*;py::spin:" "$PYTHON_MAIN;py::light:[^;]*;py::spin:"
}

@test "Python: attached" {
    need_perf
    need_python
    start_target "$PYTHON" -X perf "$WORKLOADS/split.py" 20000
    record_folded -p "$TARGET" -d 700ms
    assert_split "$PYTHON_MAIN;py::heavy:" "$PYTHON_MAIN;py::light:"
}

@test "Java: a JVM that exits after a second has most of its samples named" {
    need_perf
    need_java
    record_folded "${FUTURE_JAVA[@]}" -XX:+PreserveFramePointer Split 1000 </dev/null
    assert_share out.folded 'start_thread;.*;Split\.[a-z]*$' 50..100
}

@test "Java: attached, by root to another user's JVM" {
    need_perf
    need_java
    need_nobody
    start_target "${AS_NOBODY[@]}" "${JAVA[@]}" Split 20000
    record_folded -p "$TARGET" -d 700ms
    assert_java_split
}

@test "Java: in a container" {
    need_perf
    need_java
    need_container
    record_folded "${CONTAINER[@]}" "${JAVA[@]}" -XX:+PerfDisableSharedMem Split 900 </dev/null
    assert_java_split
}

@test "Java: with -Xrs" {
    need_perf
    need_java
    record_folded "${JAVA[@]}" -Xrs Split 900 </dev/null
    assert_java_split
}

@test "Java: with the timer source, as another user" {
    need_java
    need_nobody
    record_as_nobody
    record_folded --backend=timer "${JAVA[@]}" Split 2000 </dev/null
    assert_java_split
}

@test "Java: with the ptrace source, as another user" {
    need_java
    need_nobody
    need_attaching_as_nobody
    record_as_nobody
    start_target "${AS_NOBODY[@]}" "${JAVA[@]}" Split 20000
    record_folded --backend=ptrace -p "$TARGET" -d 1
    assert_java_split
}

@test "Java: most of a JVM's thread time is spent blocked in futex" {
    need_java
    record_folded --wall --backend=ptrace -F 199 "${JAVA[@]}" Split 500 </dev/null
    assert_percent "$(share out.folded ';sys_futex;.blocked.$')" 50..100 $(($(total out.folded) * 199 / 1000000))
}

@test "a map is found in the namespaces of a process that lives for under half a second" {
    need_perf
    need_container
    build_generator
    record_folded "${CONTAINER[@]}" ./generator sleep:300 run name:contained
    assert_share out.folded 'contained$' 85..100
}

# assert_reuse_named LEAST: the percentage of the generated code's samples that have a name. On a
# busy machine the lines of a map are dated less exactly, so only their truth is claimed there.
assert_reuse_named() {
    assert_no_wrong_name
    [[ ${FG_LOAD-} != loaded ]] || return 0
    grep -E 'run_?([Oo]at|[Rr]ye).*;([^;]*(oat|rye)[^;]*|.unknown.) [0-9]+$' out.folded >generated.folded
    assert_percent "$(share generated.folded 'unknown.$')" "0..$((100 - $1))" "$(total generated.folded)"
}

@test "an address that is reused 20 times a second has its name nearly always, on any source" {
    need_perf
    build_workload reuse_x86_64.c reuse
    for source in perf timer ptrace; do
        record_folded --backend="$source" ./reuse 2000 </dev/null
        rm -f "/tmp/perf-$(recorded_pids).map"
        assert_reuse_named 90
    done
}

# With one address, only the first line can show that it is late, so the recorder must be watching.
@test "a runtime that is seen to list code after running it gets no wrong name" {
    need_perf
    build_workload reuse_x86_64.c reuse
    record_until_named lost= ./reuse 1000 late wait
    assert_stack out.folded 'run_oat;jit_oat'
    assert_no_wrong_name
}

@test "node: functions that are made and collected keep their own names in a map" {
    need_perf
    need_nodes
    make_unknown_node
    local flags=(--expose-gc --no-turbo-inlining --interpreted-frames-native-stack)
    record_folded "${UNKNOWN_NODE[@]}" "${flags[@]}" --perf-basic-prof "$WORKLOADS/churn.js" 2000
    assert_reuse_named 90
    record_folded "${UNKNOWN_NODE[@]}" "${flags[@]}" --perf-prof "$WORKLOADS/churn.js" 2000
    assert_reuse_named 100
}

@test "Java: methods that are made and collected get no wrong name" {
    need_perf
    need_java
    build_workload Churn.java Churn.class
    record_folded "${JAVA[@]}" '-XX:CompileCommand=dontinline,Churn*::*' -XX:+UseSerialGC \
        -XX:SweeperThreshold=0.001 Churn 3000
    assert_stack out.folded 'runOat.*oat[0-9]|runRye.*rye[0-9]'
    assert_no_wrong_name
}

@test "a process's first samples in shared memory are named, with the timer source" {
    build_workload reuse_x86_64.c reuse
    record_folded --backend=timer sh -c 'for _ in 1 2 3 4 5 6 7 8; do ./reuse 300 memfd dump; done' </dev/null
    assert_reuse_named 100
    refute_stack '(truncated.|run_[a-z]*);.unknown'
}

@test "node: text on huge pages has its names" {
    need_perf
    need node
    record_folded node --use-largepages=on \
        -e 'for (const end = Date.now() + 1500; Date.now() < end;) JSON.stringify(process.versions)'
    assert_share out.folded ';_start;.*;node::Start;.*JsonStringif' 50..100
}
