#!/usr/bin/env bats
# Names for Java, which the JVM is asked for.

load common
load record
load jit

setup_file() {
    command -v javac >/dev/null || return 0
    javac -d "$BATS_FILE_TMPDIR" "$WORKLOADS/Split.java"
}

need_java() {
    need_perf
    need java javac
    local version
    version=$(java --version 2>/dev/null | sed -n '1s/^[^ ]* \([0-9]*\).*/\1/p')
    ((${version:-0} >= 17)) || skip "Compiler.perfmap needs Java 17 or later"
    cp "$BATS_FILE_TMPDIR/Split.class" .
}

# With -Xbatch, a busy machine cannot leave one method waiting longer for the optimiser than the other.
JAVA=(java -Xbatch -XX:+PreserveFramePointer -XX:CompileCommand=quiet
    "-XX:CompileCommand=dontinline,Split::*")

assert_java_split() {
    assert_split 'start_thread;.*;Split.heavy$' 'start_thread;.*;Split.light$'
}

# assert_no_litter PID
assert_no_litter() {
    [[ ! -e /tmp/perf-$1.map && ! -e /tmp/.attach_pid$1 ]] || fail "files were left for $1"
}

@test "a launched JVM that exits by itself is named, and nothing is left behind" {
    need_java
    record_folded java -XX:+PreserveFramePointer Split 1000
    assert_between "$(share out.folded 'start_thread;.*;Split\.[a-z]*$')" 50 100
    assert_in_time_order out.stream
    refute_contains "$(<out.log)" "PreserveFramePointer"
    refute_contains "$(<out.text)" "Full thread dump"
    assert_no_litter "$(recorded_pids)"
}

@test "root attaches to another user's JVM" {
    need_java
    need_nobody
    start_target "${AS_NOBODY[@]}" "${JAVA[@]}" Split 20000
    record_folded -p "$TARGET" -d 700ms
    assert_java_split
    assert_no_litter "$TARGET"
    assert_equal "$(<target.text)" ready
}

@test "a JVM in a container, which publishes no counters, is named" {
    need_java
    need_container
    record_folded "${CONTAINER[@]}" "${JAVA[@]}" -XX:+PerfDisableSharedMem Split 900
    assert_java_split
}

@test "a JVM with -Xrs, which SIGQUIT would end, is named through the socket that it has" {
    need_java
    record_folded "${JAVA[@]}" -Xrs Split 900
    assert_java_split
}

@test "a JVM that disables attaching is not signalled, even if an options file says so" {
    need_java
    echo -XX:+DisableAttachMechanism >options
    record_folded "${JAVA[@]}" @options Split 400
    assert_contains "$(<out.log)" "-XX:+DisableAttachMechanism"
    assert_equal "$(<out.text)" ready

    record_folded "${JAVA[@]}" -XX:-UsePerfData @options Split 400
    assert_contains "$(<out.log)" "not known to accept"
    assert_equal "$(<out.text)" ready
}

@test "a program that only maps a libjvm.so is not signalled" {
    need_perf
    build_generator libjvm.so
    record_folded ./libjvm.so run sleep:300
}

@test "without its flag, a hint names it" {
    need_java
    record_folded java Split 200
    assert_equal "$(grep -c -e '-XX:+PreserveFramePointer' out.log)" 1
}

@test "Java is named without perf events, as another user" {
    need_java
    need_nobody
    record_as_nobody
    record_folded --backend=timer "${JAVA[@]}" Split 2000
    assert_java_split

    start_target "${AS_NOBODY[@]}" "${JAVA[@]}" Split 20000
    need_attaching_as_nobody
    record_folded --backend=ptrace -p "$TARGET" -d 2
    assert_java_split
    assert_equal "$(<target.text)" ready
}

@test "waits that are held for Java's names keep their system calls" {
    need_java
    record_folded --wall --backend=ptrace -F 199 "${JAVA[@]}" Split 500
    assert_between "$(share out.folded ';sys_futex;.blocked.$')" 50 100
    assert_equal "$(LC_ALL=C grep -ac '[^[:print:]]' out.folded)" 0
}
