# shellcheck shell=bash
# For the tests of the ptrace source: load it after record.

RECORD=(fg-record --backend=ptrace)

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    local complaint
    complaint=$("${RECORD[@]}" -q -o /dev/null true 2>&1) && return
    [[ $complaint == *ptrace_scope* || $complaint == *seccomp* ]] || fail "$complaint"
    skip "$complaint"
}

# start_target COMMAND...: starts it in the background as $target, which ends with the test.
start_target() {
    "$@" <&0 3>&- &
    target=$!
}

# adopt_target PID: the same, for one that something else started.
adopt_target() {
    target=$1
}

teardown() {
    [[ -z ${target-} ]] || { kill -KILL "$target" && wait "$target"; } 2>/dev/null || true
}

# need_attaching [nobody]: skips the test if Yama keeps that user from all but its own children.
need_attaching() {
    local scope=/proc/sys/kernel/yama/ptrace_scope
    [[ ! -e $scope || $(<$scope) == 0 || ($EUID == 0 && $# == 0) ]] ||
        skip "attaching needs kernel.yama.ptrace_scope=0"
}

# is_running PID NAME: whether the process has executed that program.
is_running() {
    [[ $(<"/proc/$1/comm") == "$2" ]]
}
