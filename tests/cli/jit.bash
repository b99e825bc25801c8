# shellcheck shell=bash disable=SC2034
# For the tests of generated code: load it after record.

WORKLOADS=$FG_ROOT/tests/workloads
NODE_FLAGS=(--perf-basic-prof --interpreted-frames-native-stack)
PYTHON_MAIN='^[^;]*;_start;.*;py::main:[^;]*split.py;.*'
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
        rm -f "/tmp/perf-$pid.map"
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
    "$@" >target.text 3>&- &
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

# assert_split HEAVY LIGHT: the stacks that match are much of the profile, and share it 75/25.
assert_split() {
    local heavy light
    heavy=$(share out.folded "$1")
    light=$(share out.folded "$2")
    assert_between "$heavy" 30 90
    assert_between "$(awk "BEGIN { print 100 * $heavy / ($heavy + $light) }")" 60 90
}

# assert_in_time_order STREAM: of the samples and the lines of totals together.
assert_in_time_order() {
    sed -n -e 's/^# fg-record time=\([0-9.]*\).*/\1/p' \
        -e 's/^[^#[:space:]].* \([0-9.]*\): .*:$/\1/p' "$1" | sort -c -g
}
