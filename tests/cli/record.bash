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

# Skips the test unless wake-ups may be recorded.
need_wakers() {
    need_kernel_samples
    local complaint
    complaint=$(fg-record -q --off-cpu --wakers -o /dev/null true 2>&1) && return
    [[ $complaint == *root* || $complaint == *namespace* || $complaint == *"no tracepoint"* ]] ||
        fail "$complaint"
    skip "$complaint"
}

# sample_count STREAM
sample_count() {
    grep -cE '^[^#[:space:]].*:$' "$1" || true
}

# stream_fact STREAM KEY: the last value that the header or a line of totals gives.
stream_fact() {
    sed -n "/^# fg-record /s/.* $2=\([^ ]*\).*/\1/p" "$1" | tail -n 1
}

# "${UNTIL_WRITTEN[@]}" FILE PATTERNS [COMMAND...] is a command for fg-record to run. It ends once
# the file matches each of the space-separated patterns, and runs COMMAND until then. A fixed
# duration would not do, since a loaded machine can keep the recorder from the CPU for all of it.
# shellcheck disable=SC2016,SC2034
UNTIL_WRITTEN=(sh -fc 'file=$1 patterns=$2
    shift 2
    IFS=. read -r start _ </proc/uptime
    status=0
    [ $# = 0 ] || { "$@" & }
    for pattern in $patterns; do
        until grep -qas -e "$pattern" "$file"; do
            IFS=. read -r now _ </proc/uptime
            [ $((now - start)) -lt 120 ] || { echo "never written: $pattern" >&2; status=1; break 2; }
            sleep 0.1
        done
    done
    [ $# = 0 ] || kill $!
    exit $status' until-written)

# wait_until_written FILE PATTERNS
wait_until_written() {
    "${UNTIL_WRITTEN[@]}" "$@"
}

# has_stack STREAM PATTERN: whether the samples so far fold to a stack that matches.
has_stack() {
    fg-fold -q "$1" 2>/dev/null | grep -E -e "$2" >/dev/null
}

# assert_has_samples STREAM LEAST: only the accuracy run requires more than one.
assert_has_samples() {
    assert_between "$(sample_count "$1")" 1 1e9
    if_accuracy assert_between "$(sample_count "$1")" "$2" 1e9
}

first_cpu() {
    awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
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

# need_preemption: skips the test on a kernel where the ptrace source cannot preempt a thread.
need_preemption() {
    [[ -r /proc/self/sched ]] || skip "this kernel has no /proc/PID/sched"
    [[ ! $(uname -r) =~ ^6\.([6-9]|1[01])([^0-9]|$) ]] || skip "wake-ups do not preempt on Linux 6.6 to 6.11"
}
