#!/usr/bin/env bats
# Shares and whole stacks of Java methods, in a JVM that has no flags for profiling.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/jit
load ../cli/java

# record_thread NAME OPTION...: leaves the stacks of TARGET's threads of that name in thread.folded,
# and sets SAMPLES.
record_thread() {
    record_folded "${@:2}" -p "$TARGET" -d 2
    grep "^$1" out.folded >thread.folded
    SAMPLES=$(grep -c "^$1" out.stream)
}

assert_whole() {
    assert_share thread.folded '^[^;]*;_*clone3?;start_thread;' 99..100 "$SAMPLES"
    assert_share thread.folded 'unknown|;Interpreter(;|$)' 0..1 "$SAMPLES"
}

# assert_split HEAVY LIGHT: the two are most of the thread's time, and divide their part 75/25.
assert_split() {
    local heavy both
    heavy=$(share thread.folded "$1")
    both=$(share thread.folded "$1|$2")
    assert_percent "$both" 80..100 "$SAMPLES"
    assert_estimate measured "$(awk "BEGIN { print 100 * $heavy / $both }")" 75 \
        "$(awk "BEGIN { print $SAMPLES * $both / 100 }")"
}

@test "every kind of frame gives whole stacks and none that is impossible, on every source" {
    need_perf
    need_jvm Mill
    need_attaching_as_nobody
    keep_calls Mill
    local methods backend
    for methods in nothing '*_a'; do
        start_busy_target "$JVM" "${KEEP_CALLS[@]}" "-XX:CompileCommand=exclude,Mill::$methods" Mill 120000
        for backend in perf ptrace; do
            record_thread the-miller --backend=$backend
            assert_whole
            assert_equal "$(impossible_mill_stacks thread.folded)" ""
        done
        stop_target
    done
    record_folded --backend=timer "$JVM" "${KEEP_CALLS[@]}" Mill 2000 </dev/null
    grep ^the-miller out.folded >thread.folded
    SAMPLES=$(grep -c ^the-miller out.stream)
    assert_whole
    assert_equal "$(impossible_mill_stacks thread.folded)" ""
}

@test "interpreted methods have their shares" {
    need_perf
    need_jvm Inlined
    start_busy_target "$JVM" -Xint Inlined 120000
    record_thread 'main'
    assert_whole
    assert_split 'main;Inlined.both;Inlined.heavy' 'main;Inlined.both;Inlined.light'
}

@test "inlined loops have their shares" {
    need_perf
    need_jvm Inlined
    start_busy_target "$JVM" -XX:+UseG1GC -Xbatch -XX:-TieredCompilation -XX:CompileThreshold=200 \
        Inlined 120000
    record_target 'Inlined.heavy+0x[0-9a-f]*.(inlined)'
    record_thread 'main'
    assert_whole
    assert_split 'main;Inlined.both;Inlined.heavy' 'main;Inlined.both;Inlined.light'
}

@test "virtual threads have their shares under their callers" {
    need_perf
    need_jvm Virtual 21
    start_busy_target "$JVM" -Xbatch -Djdk.virtualThreadScheduler.parallelism=1 Virtual 120000
    record_thread ForkJoinPool
    assert_split 'Virtual.oat;.*grindOat' 'Virtual.rye;.*grindRye'
}

@test "methods that are made and collected get no wrong name" {
    need_perf
    need_jvm Churn 17
    keep_calls 'Churn*'
    record_folded "$JVM" "${KEEP_CALLS[@]}" -XX:+UseSerialGC -XX:SweeperThreshold=0.001 Churn 4000
    assert_stack out.folded 'runOat.*oat[0-9]'
    assert_stack out.folded 'runRye.*rye[0-9]'
    assert_no_wrong_name
}
