#!/usr/bin/env bats
# Names for Java from a perf map, which a JVM is asked for if its memory is not read.

load common
load record
load jit

METHODS='Split.heavy Split.light'

assert_java_named() {
    assert_named 'start_thread;.*;Split.heavy$' 'start_thread;.*;Split.light$'
}

# assert_no_files_left PID
assert_no_files_left() {
    [[ ! -e /tmp/perf-$1.map && ! -e /tmp/.attach_pid$1 ]] || fail "files were left for $1"
}

@test "a launched JVM that exits by itself is named, and nothing is left behind" {
    need_perf
    need_java
    record_until_named 'Split\.[a-z]*(' "${FUTURE_JAVA[@]}" -XX:+PreserveFramePointer Split 30000
    assert_stack out.folded 'start_thread;.*;Split\.[a-z]*$'
    assert_in_time_order out.stream
    assert_contains "$(<out.log)" "only the JVMs of Java 11 to 25 are read from memory"
    refute_contains "$(<out.log)" "PreserveFramePointer"
    refute_contains "$(<out.text)" "Full thread dump"
    assert_no_files_left "$(recorded_pids)"
}

# bats test_tags=plain
@test "root attaches to another user's JVM" {
    need_perf
    need_java
    need_nobody
    start_target "${AS_NOBODY[@]}" "${JAVA[@]}" Split 30000
    record_target "$METHODS"
    assert_java_named
    assert_no_files_left "$TARGET"
    assert_equal "$(<target.text)" ready
}

# bats test_tags=plain
@test "a JVM in a container, which publishes no counters, is named" {
    need_perf
    need_java
    need_container
    record_until_named "$METHODS" "${CONTAINER[@]}" "${JAVA[@]}" -XX:+PerfDisableSharedMem Split 30000
    assert_java_named
}

# bats test_tags=plain
@test "a JVM with -Xrs, which SIGQUIT would end, is named through the socket that it has" {
    need_perf
    need_java
    record_until_named "$METHODS" "${JAVA[@]}" -Xrs Split 30000
    assert_java_named
}

# bats test_tags=plain
@test "a JVM that disables attaching is not signalled, even if an options file says so" {
    need_perf
    need_java
    echo -XX:+DisableAttachMechanism >options
    # A sample of generated code is held back until the recorder has decided not to ask.
    local unnamed='\[unknown].(\[unknown])'
    record_until_named "$unnamed" "${JAVA[@]}" @options Split 400 stay
    assert_contains "$(<out.log)" "-XX:+DisableAttachMechanism"
    assert_equal "$(<out.text)" ready

    record_until_named "$unnamed" "${JAVA[@]}" -XX:-UsePerfData @options Split 400 stay
    assert_contains "$(<out.log)" "not known to accept"
    assert_equal "$(<out.text)" ready
}

@test "a program that only maps a libjvm.so is not signalled" {
    need_perf
    build_generator libjvm.so
    record_folded ./libjvm.so run sleep:300
}

# bats test_tags=plain
@test "without its flag, a hint names it" {
    need_perf
    need_java
    # The options can be read only while the JVM is alive.
    record_until_named '(/tmp/perf-' "${FUTURE_JAVA[@]}" Split 200 stay
    assert_equal "$(grep -c -e '-XX:+PreserveFramePointer' out.log)" 1
}

# bats test_tags=plain
@test "Java is named without perf events, as another user" {
    need_perf
    need_java
    need_nobody
    record_as_nobody
    record_until_named "$METHODS" --backend=timer "${JAVA[@]}" Split 30000
    assert_java_named

    start_target "${AS_NOBODY[@]}" "${JAVA[@]}" Split 30000
    need_attaching_as_nobody
    record_target "$METHODS" --backend=ptrace
    assert_java_named
    assert_equal "$(<target.text)" ready
}

@test "waits that are held back until Java's names are known keep their system calls" {
    need_perf
    need_java
    record_folded --wall --backend=ptrace -F 199 "${JAVA[@]}" Split 500
    assert_stack out.folded ';sys_futex;.blocked.$'
    assert_equal "$(LC_ALL=C grep -ac '[^[:print:]]' out.folded)" 0
}
