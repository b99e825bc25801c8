# shellcheck shell=bash
# For the tests that record: load it after common.

# Skips the test unless the kernel lets this user sample through perf events.
need_perf() {
    need fg-record
    local complaint
    complaint=$(fg-record -q --backend=perf -o /dev/null true 2>&1) && return
    [[ $complaint == *perf_event_open* ]] || fail "$complaint"
    skip "$complaint"
}

# Skips the test unless samples may be taken in the kernel too.
need_kernel_samples() {
    need_perf
    ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 1)) ||
        skip "sampling the kernel needs root or kernel.perf_event_paranoid=1"
}

# sample_count STREAM
sample_count() {
    grep -cE '^[^#[:space:]].*:$' "$1" || true
}

# stream_fact STREAM KEY: the last value that the header or a line of totals gives.
stream_fact() {
    sed -n "/^# fg-record /s/.* $2=\([^ ]*\).*/\1/p" "$1" | tail -n 1
}

# wait_until COMMAND...: runs it until it succeeds, and fails after 20 seconds.
wait_until() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.02
    done
}

# is_gone PID: whether it has exited, reaped or not.
is_gone() {
    ! grep -qsE '^State:\s+[^Z[:space:]]' "/proc/$1/status"
}

# start_job COMMAND...: starts it as a terminal's shell would, in a process group of its own and with
# SIGINT not ignored. $! is its pid, and the group's.
start_job() {
    setsid env --default-signal=INT,PIPE,HUP "$@" 3>&- &
}

# Skips the test unless it can run programs as `nobody`. Then opens the test's folder to that user,
# with copies of the programs in it, first on PATH.
need_nobody() {
    ((EUID == 0)) || skip "running as another user needs root"
    need setpriv
    chmod a+x "$BATS_RUN_TMPDIR" "$(dirname "$BATS_TEST_TMPDIR")" "$BATS_FILE_TMPDIR"
    chmod 1777 "$BATS_TEST_TMPDIR"
    mkdir -p "$BATS_TEST_TMPDIR/bin"
    cp "$FG_BUILD"/bin/fg-* "$BATS_TEST_TMPDIR/bin"
    PATH=$BATS_TEST_TMPDIR/bin:$PATH
    as_nobody test -w "$BATS_TEST_TMPDIR" || skip "nobody cannot reach $BATS_TEST_TMPDIR"
}

# For a background job, whose $! must be the program's own pid, use the array.
AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

as_nobody() {
    "${AS_NOBODY[@]}" "$@"
}
