# shellcheck shell=bash disable=SC2034
# For the tests of generated code: load it after record.

NODE_FLAGS=(--perf-basic-prof --interpreted-frames-native-stack)
PYTHON_MAIN='^[^;]*;_start;.*;py::main:[^;]*split.py'
RECORD_AS=()

# Runs a command as pid 1, in a /tmp of its own that has copies of the test's files.
CONTAINER=(unshare --mount --pid --fork --mount-proc sh -c
    'mount -t tmpfs none /tmp && cp -r . /tmp && cd /tmp && exec "$@"' sh)

recorded_pids() {
    sed -n 's|^[^#[:space:]].* \([0-9]*\)/[0-9]* .*:$|\1|p' out.stream | sort -u
}

# Runtimes leave their maps behind.
teardown() {
    if [[ ${TARGET-} ]]; then
        kill "$TARGET"
        wait "$TARGET" || true
    fi
    local pid
    for pid in ${TARGET-} $([[ -f out.stream ]] && recorded_pids); do
        rm -f "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump"
    done
}

need_container() {
    need unshare
    "${CONTAINER[@]}" true 2>/dev/null || skip "namespaces cannot be made here"
}

need_attaching_as_nobody() {
    local scope=/proc/sys/kernel/yama/ptrace_scope
    [[ ! -r $scope || $(<$scope) == 0 ]] || skip "kernel.yama.ptrace_scope forbids attaching"
}

# Sets PYTHON to $FG_PYTHON, or to the first on PATH that has -X perf.
need_python() {
    local check='import sys; sys.activate_stack_trampoline("perf"); import os
os.remove(f"/tmp/perf-{os.getpid()}.map") if os.path.exists(f"/tmp/perf-{os.getpid()}.map") else 0'
    for PYTHON in ${FG_PYTHON:-$(type -aP python3 python python3.{12..19})}; do
        "$PYTHON" -c "$check" 2>/dev/null && return
    done
    skip "no Python 3.12 or later with -X perf is on PATH; set FG_PYTHON"
}

# build_generator [PROGRAM]
build_generator() {
    build_workload generator_x86_64.c "${1:-generator}"
}

# start_target COMMAND...: sets TARGET to its pid, once it has said that it is ready.
start_target() {
    "$@" </dev/null >target.text 3>&- &
    TARGET=$!
    wait_until grep -qs ready target.text
}

record_as_nobody() {
    RECORD_AS=("${AS_NOBODY[@]}")
}

# record_folded ARGUMENT...: leaves out.stream, out.folded, out.log and the command's out.text.
record_folded() {
    "${RECORD_AS[@]}" fg-record -F 997 -o out.stream "$@" >out.text 2>out.log ||
        fail "status $?" "$(<out.log)" || return
    fg-fold -q out.stream >out.folded
    cat out.log
}

# assert_named HEAVY LIGHT: both of the workload's functions have stacks that match.
assert_named() {
    assert_stack out.folded "$1"
    assert_stack out.folded "$2"
}

# record_until_named PATTERNS ARGUMENT...: the command gets a line of input once out.stream has them.
record_until_named() {
    rm -f out.stream
    record_folded "${@:2}" < <(exec 3>&-; wait_until_written out.stream "$1"; echo)
}

# record_target PATTERNS [OPTION]...: records TARGET until out.stream has them.
record_target() {
    rm -f out.stream
    record_folded "${@:2}" -p "$TARGET" -- "${UNTIL_WRITTEN[@]}" out.stream "$1"
}

# Puts Split.class and future_jvm.so in the test's folder.
need_java() {
    need java javac
    local version
    version=$(java --version 2>/dev/null | sed -n '1s/^[^ ]* \([0-9]*\).*/\1/p')
    ((${version:-0} >= 17)) || skip "Compiler.perfmap needs Java 17 or later"
    build_workload Split.java Split.class
    build_workload future_jvm.c future_jvm.so -shared -fPIC
}

# A JVM whose memory is not read, so that it is asked for a perf map.
FUTURE_JAVA=(java -agentpath:./future_jvm.so)

# With -Xbatch, a busy machine cannot leave one method waiting longer for the optimiser than the other.
JAVA=("${FUTURE_JAVA[@]}" -Xbatch -XX:+PreserveFramePointer -XX:CompileCommand=quiet
    "-XX:CompileCommand=dontinline,Split::*")

# assert_in_time_order STREAM: of the samples and the lines of totals together.
assert_in_time_order() {
    sed -n -e 's/^# fg-record time=\([0-9.]*\).*/\1/p' \
        -e 's/^[^#[:space:]].* \([0-9.]*\): .*:$/\1/p' "$1" | sort -c -g
}

# start_busy_target COMMAND...: as start_target, with an input that never ends.
start_busy_target() {
    mkfifo target.input
    "$@" <>target.input >target.text 3>&- &
    TARGET=$!
    wait_until grep -qs ready target.text
}

stop_target() {
    kill "$TARGET"
    wait "$TARGET" || true
    rm -f "/tmp/perf-$TARGET.map" target.input target.text
    TARGET=
}

refute_stack() {
    ! grep -E -e "$1" out.folded || fail "no stack should match: $1"
}

# Of the workloads that reuse addresses, whose callers show what each function must be.
# "oat" must begin a word, since V8 has functions with Float in their names.
assert_no_wrong_name() {
    refute_stack 'run_?[Oo]at.*(rye|jit_last)|run_?[Rr]ye.*([^[:alpha:]]oat|jit_last)|run_last;jit_(oat|rye)'
}
