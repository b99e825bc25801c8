#!/usr/bin/env bats
# When the recording fails, the command runs on, and fg-record says so and waits for it.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load common
load record
load ways

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload failing_close.c failing_close
    cat >job <<'END'
#!/bin/sh
# Sleeps until it is let go, then starts a program, prints its result and exits with 7.
exec 9<>gate
echo $$ >pid
read -r word <&9
env echo "the result"
touch finished
exit 7
END
    chmod +x job
}

setup() {
    need fg-record prlimit setpriv
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    way=()
}

# A test that fails must not leave its job asleep.
teardown() {
    local gate
    for gate in gate ./*/gate; do
        [[ ! -p $gate ]] || echo open 1<>"$gate"
    done
}

WAYS=("${ALL_WAYS[@]}" perf+off-cpu timer+off-cpu ptrace+off-cpu)

# start OUTPUT ARGUMENT...: starts a quiet recording as $recorder, and waits for its job to begin.
# For the OUTPUT "pipe", $reader is a process that holds the other end and reads nothing.
start() {
    rm -f gate pid pipe finished messages
    mkfifo gate pipe
    if [[ $1 == pipe ]]; then
        # shellcheck disable=SC2217
        sleep 300 <pipe 3>&- &
        reader=$!
    fi
    start_job sh -c "exec fg-record -q \"\$@\" 2>messages >$1" sh "${way[@]}" "${@:2}"
    recorder=$!
    wait_until test -s pid
}

assert_recorder_ends_with() {
    local actual=0
    wait "$recorder" || actual=$?
    assert_equal "$actual" "$1"
}

# assert_waits ERROR: the error is reported while the job still sleeps.
assert_waits() {
    wait_until test -s messages
    assert_equal "$(<messages)" \
        "fg-record: $1; recording has stopped, waiting for the command (pid $(<pid)) to finish"
}

# assert_job_finishes STATUS: once let go, it does its work, and only then does the recorder end.
assert_job_finishes() {
    echo open 1<>gate
    assert_recorder_ends_with "$1"
    assert_equal "$(sed 1d messages)" \
        $'the result\nfg-record: the recording failed; the command ended with status 7'
}

# The queue of a source that went on would grow, so this looks for what each source samples with.
has_stopped_sampling() {
    [[ $(ls -l "/proc/$recorder/fd" 2>&1) != *@(perf_event|memfd:|schedstat)* ]]
}

close_pipe() {
    start pipe setpriv --pdeathsig KILL job
    kill "$reader"
    assert_waits "standard output: cannot write: Broken pipe"
    wait_until has_stopped_sampling
    assert_job_finishes 141
}

# bats test_tags=plain
@test "a closed pipe stops the sampling, and even a command with a parent-death signal runs on" {
    in_ways close_pipe "${WAYS[@]}"
}

fail_to_write() {
    start /dev/full job
    assert_waits "standard output: cannot write: No space left on device"
    assert_job_finishes 125

    start '&-' job
    assert_waits "standard output: cannot write: Bad file descriptor"
    assert_job_finishes 125

    # The limit must leave room for the messages, and for the timer's shared memory.
    truncate -s 1G large
    (
        ulimit -f $((1 << 20))
        start '>large' job
        assert_waits "standard output: cannot write: File too large"
        assert_job_finishes 125
    )
}

# bats test_tags=stress
@test "a full disk, a closed descriptor and a limit on file size stop the sampling, and the command runs on" {
    # shellcheck disable=SC2046
    in_ways fail_to_write $(sized 'perf timer+wall ptrace+off-cpu' "${WAYS[*]}")
}

fail_to_close() {
    local status=0
    failing_close fg-record -q "${way[@]}" sh -c 'exit 7' >stream 2>messages || status=$?
    assert_equal "$status" 125
    assert_equal "$(<messages)" "fg-record: standard output: cannot write: Disk quota exceeded
fg-record: the recording failed; the command ended with status 7"
}

@test "a failure on closing the output does not hide the command's status" {
    in_ways fail_to_close perf timer ptrace
}

@test "the command runs on when the messages go to the closed pipe too" {
    mkfifo gate
    start_job bash -c 'fg-record sh -c "exec job >result" 2>&1 | { read -r line; exec <&-; touch closed; }
        exit "${PIPESTATUS[0]}"'
    recorder=$!
    wait_until test -s pid -a -e closed
    local parent
    parent=$(awk '$1 == "PPid:" { print $2 }' "/proc/$(<pid)/status")
    recorder=$parent wait_until has_stopped_sampling
    echo open 1<>gate
    assert_recorder_ends_with 141
    assert_equal "$(<result)" "the result"
}

# poll(2) refuses to watch more descriptors than the limit allows.
fail_source() {
    start stream setpriv --pdeathsig KILL job
    prlimit --pid "$recorder" --nofile=1:
    assert_waits "cannot wait for samples: Invalid argument"
    prlimit --pid "$recorder" --nofile=64:
    assert_job_finishes 125
    assert_equal "$(stream_fact stream backend) $(stream_fact stream end)" "${way[0]#*=} "
}

@test "a failure of the source is treated as a failed write is" {
    in_ways fail_source perf timer
}

signal_while_waiting() {
    start /dev/full job
    assert_waits "standard output: cannot write: No space left on device"
    kill -TERM "$recorder"
    assert_recorder_ends_with 125
    assert_equal "$(sed 1d messages)" "fg-record: the recording failed; the command ended with status 143"

    start pipe job
    kill "$reader"
    assert_waits "standard output: cannot write: Broken pipe"
    kill -INT -- "-$recorder"
    assert_recorder_ends_with 130
    is_gone "$(<pid)"
    assert_equal "$(sed 1d messages)" ""

    local status=0
    fg-record -q "${way[@]}" -d 2 -o /dev/full sleep 300 2>messages || status=$?
    assert_equal "$status" 125
    assert_equal "$(sed 1d messages)" \
        "fg-record: the recording failed; the time limit (-d) was reached, so the command was ended with SIGTERM"
}

@test "SIGTERM, Ctrl-C and the time limit still end the command after a failure" {
    in_ways signal_while_waiting perf timer ptrace
}

interrupt_pipeline() {
    mkfifo gate
    start_job bash -c 'trap : INT; fg-record -q "$@" job 2>messages | cat >stream
        exit "${PIPESTATUS[0]}"' bash "${way[@]}"
    recorder=$!
    wait_until test -s pid -a -s stream
    kill -INT -- "-$recorder"
    assert_recorder_ends_with 130
    assert_equal "$(<messages)" ""
}

# bats test_tags=plain
@test "Ctrl-C on a whole pipeline is quiet, though it ends the reader" {
    in_ways interrupt_pipeline perf timer ptrace
}

fail_while_attached() {
    sleep 300 &
    local target=$!
    start pipe -p "$target" -- job
    kill "$reader"
    assert_waits "standard output: cannot write: Broken pipe"
    assert_job_finishes 141

    fg-record "${way[@]}" -p "$target" 2>messages | true
    assert_equal "${PIPESTATUS[0]} $(<messages)" "141 "
    kill "$target"
}

@test "a command beside -p runs on too, and with none a closed pipe ends the recorder quietly" {
    ((EUID == 0)) || skip "attaching to a process that is not a descendant may need root"
    in_ways fail_while_attached perf ptrace perf+wall ptrace+off-cpu
}
