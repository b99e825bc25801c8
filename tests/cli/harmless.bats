#!/usr/bin/env bats
# A system call returns what it would have, and stacks stay private, even if the recorder is killed
# or stopped.
# shellcheck disable=SC2016,SC2154 # ptrace.bash sets $target

load common
load record
load ptrace

CARELESS=$FG_ROOT/tests/workloads/careless.py

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload transfers.c transfers -static
    build_workload intruder.c intruder
    build_workload long_write.c long-write
    build_workload transfers.c transfers-32 -m32 2>/dev/null || true
}

teardown() {
    touch enough
    kill -KILL "${target-}" "${recorder-}" "${rivals[@]}" 2>/dev/null || true
}

# bats test_tags=stress
@test "every kind of transfer returns its count and bytes, and its time is sampled" {
    run -0 "${RECORD[@]}" -F 4999 -o stream transfers "$(sized 0.02 0.05)"
    assert_equal "${lines[0]}" "0 wrong"
    refute_contains "$output" short

    { wait_until_written sampled by_sendmsg_with_descriptor+ || true; touch enough; } 3>&- &
    run -0 "${RECORD[@]}" -q -F 4999 -o sampled transfers 0 descriptor
    assert_equal "$output" "0 wrong"
    assert_contains "$(fg-fold sampled)" ";by_sendmsg_with_descriptor;"
}

# bats test_tags=accuracy,plain
@test "every kind of transfer returns its count and bytes in a 32-bit program" {
    transfers-32 0.001 write >/dev/null 2>&1 || skip "32-bit programs cannot be built or run here"
    run -0 "${RECORD[@]}" -q -F 4999 -o stream transfers-32 "$(sized 0.02 0.05)"
    assert_equal "$output" "0 wrong"
    assert_has_samples stream 100
}

is_untraced() {
    ! grep -qs '^TracerPid:.[1-9]' "/proc/$target/status"
}

# signal_recorder ROUND PID...: kills one of them in even rounds, and stops it in odd ones. The stress
# run picks the moment at random.
signal_recorder() {
    local signals=(KILL STOP) pids=("${@:2}")
    sleep "$(sized 0.03 "0.0$((RANDOM % 5))$((RANDOM % 10))")"
    kill "-${signals[$1 % 2]}" -- "${pids[$1 / 2 % ${#pids[@]}]}"
}

end_recorder() {
    kill -KILL "$recorder" 2>/dev/null || true
    wait "$recorder" 2>/dev/null || true
    rm -f stream
}

# at_each_rate_and_load CHECK: it gets the rate, and must leave a program's verdict in a file.
# Only the stress run tries the low rate, and adds a load.
at_each_rate_and_load() {
    need_nobody
    if [[ -z ${FG_STRESS_RUNS-} ]]; then
        "$@" 4999
        return
    fi
    local load rate
    rivals=()
    for load in idle loaded; do
        [[ $load == idle ]] || for _ in $(seq $((2 * $(nproc)))); do
            sh -c 'while :; do :; done' 3>&- &
            rivals+=("$!")
        done
        for rate in 99 4999; do
            echo "$load, $rate Hz"
            "$@" "$rate"
        done
    done
}

assert_verdict() {
    touch enough
    wait_until test -s verdict
    assert_equal "$(<verdict)" "0 wrong"
    rm -f begun enough verdict
}

# attach_in_turn START RATE: the function starts $target, and recorders attach one after another.
attach_in_turn() {
    need_attaching nobody
    "$1"
    wait_until is_nobodys "$target"
    for round in $(seq "${FG_STRESS_RUNS:-2}"); do
        setsid "${AS_NOBODY[@]}" "${RECORD[@]}" -q -F "$2" -o stream -p "$target" 3>&- &
        recorder=$!
        wait_until test -e stream
        wait_until pgrep -P "$recorder" -x fg-tracer >pid
        signal_recorder "$round" "$recorder" "-$recorder"
        wait_until is_untraced
        end_recorder
        # The next recorder would be refused if this tracer were still finishing a sample.
        wait_until is_gone "$(<pid)"
    done
    assert_verdict
}

# /proc shows a process as root's from its change of user to its exec.
is_nobodys() {
    [[ $(stat -c %u "/proc/$1/status") == 65534 ]]
}

need_python() {
    [[ -x /usr/bin/python3 ]] || skip "there is no /usr/bin/python3"
    cp "$CARELESS" .
}

start_printing() {
    start_target "${AS_NOBODY[@]}" /usr/bin/python3 -u careless.py print \
        > >(exec /usr/bin/python3 careless.py check >verdict 3>&-)
    wait_until test -e begun
}

# bats test_tags=stress,plain
@test "killed and stopped recorders: Python's long lines stay whole" {
    need_python
    at_each_rate_and_load attach_in_turn start_printing
}

start_receiving() {
    start_target "${AS_NOBODY[@]}" /usr/bin/python3 careless.py receive >verdict
    wait_until test -e begun
}

# bats test_tags=stress,plain
@test "killed and stopped recorders: MSG_WAITALL waits for all" {
    need_python
    at_each_rate_and_load attach_in_turn start_receiving
}

start_copying() {
    start_target "${AS_NOBODY[@]}" transfers 0 copy_file_range sendfile-file >verdict
}

# bats test_tags=stress,plain
@test "killed and stopped recorders: a file is copied in one call" {
    at_each_rate_and_load attach_in_turn start_copying
}

start_transfers() {
    start_target "${AS_NOBODY[@]}" transfers 0 >verdict
}

# bats test_tags=stress
@test "killed and stopped recorders: every kind of transfer is whole" {
    at_each_rate_and_load attach_in_turn start_transfers
}

launch_in_turn() {
    for round in $(seq "${FG_STRESS_RUNS:-2}"); do
        "${AS_NOBODY[@]}" fg-record -q -F "$1" -o stream \
            transfers 0 copy_file_range sendfile-file >verdict 3>&- &
        recorder=$!
        wait_until pgrep -P "$recorder" -x transfers >pid
        target=$(<pid)
        signal_recorder "$round" "$recorder"
        assert_verdict
        end_recorder
    done
}

# bats test_tags=stress,plain
@test "killed and stopped recorders: a static program that they launch copies a file in one call" {
    at_each_rate_and_load launch_in_turn
}

intrude_in_turn() {
    for round in $(seq "${FG_STRESS_RUNS:-2}"); do
        rm -f found started
        # The sleep keeps the recorder alive for its signal, however late that comes.
        fg-record -q --backend=timer -F "$1" -o stream \
            sh -c 'echo $$ >started; intruder read fork; exec sleep 300' >found 3>&- &
        recorder=$!
        wait_until test -s started
        target=$(<started)
        signal_recorder "$round" "$recorder"
        wait_until test -s found
        assert_equal "$(<found)" 0
        kill -KILL "$target"
        end_recorder
    done
}

# bats test_tags=stress,plain
@test "killed and stopped recorders: a child that has become nobody finds nothing of root's stack" {
    at_each_rate_and_load intrude_in_turn
}

# Leaves $target blocked in a write that $tracer is completing for $recorder. The other end of its
# pipe is $gate, from which $received bytes have been read.
start_stalled_write() {
    need_attaching
    mkfifo gate
    start_target sh -c 'exec long-write >gate'
    exec {gate}<gate
    received=0
    "${RECORD[@]}" -F 4999 -o stream -p "$target" 2>messages 3>&- &
    recorder=$!
    wait_until test -s stream
    wait_until is_being_completed
    tracer=$(pgrep -P "$recorder" -x fg-tracer)
}

# Lets the write go on for 4 MiB. The count that it asks for changes once a sample has interrupted it.
is_being_completed() {
    dd bs=64K count=64 iflag=fullblock status=none of=/dev/null <&"$gate"
    received=$((received + (4 << 20)))
    wait_until grep -q '^State:.S' "/proc/$target/status"
    local call
    read -ra call <"/proc/$target/syscall"
    [[ ${call[0]} == 1 && ${call[3]} != 0x20000000 ]]
}

assert_write_ends_whole() {
    assert_equal $((received + $(wc -c <&"$gate"))) $((0x20000000))
    wait "$target"
    wait_until is_gone "$tracer"
}

@test "a recording ends without waiting for a call, which the tracer stays to complete" {
    start_stalled_write
    kill "$recorder"
    wait "$recorder"
    assert_equal "$(stream_fact stream end)" 1
    assert_contains "$(<messages)" "fg-tracer (pid $tracer) stays"
    assert_write_ends_whole
}

# bats test_tags=plain
@test "the tracer has neither the recorder's name, nor its process group, nor its files" {
    start_stalled_write
    assert_equal "$(ps -o comm=,args= -p "$tracer" | xargs)" "fg-tracer fg-tracer"
    assert_equal "$(ps -o pgid= -p "$tracer" | xargs)" "$tracer"
    refute_contains "$(readlink "/proc/$tracer/fd/"*)" "$PWD"
    kill -KILL "$recorder"
    assert_write_ends_whole
}

@test "if the tracer is killed, the recording fails and the command runs on" {
    local status=0
    timeout 120 "${RECORD[@]}" -o stream sh -c 'until pkill -KILL -P $PPID -x fg-tracer; do sleep 0.05; done
        until [ -s messages ]; do sleep 0.05; done; echo finished' >messages 2>&1 || status=$?
    assert_equal "$status" 125
    output=$(<messages)
    assert_contains "$output" "which took the samples, has died"
    assert_contains "$output" finished
}

# under_yama COMMAND...: as nobody, with the setting that Ubuntu has shown in a mount namespace.
under_yama() {
    unshare --mount sh -c 'mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
        echo 1 >/proc/sys/kernel/yama/ptrace_scope && exec "$@"' sh "${AS_NOBODY[@]}" "$@"
}

@test "where only an ancestor may trace, the tracer is the parent, and the command is unaffected" {
    need_nobody
    under_yama true 2>/dev/null || skip "mounting needs root"
    run -7 under_yama "${RECORD[@]}" -q -F 999 -o stream sh -c \
        'cat /proc/$PPID/comm; (setsid transfers 0 write & echo $! >pid)
        timeout 120 sh -c "until grep -qs by_write stream; do sleep 0.05; done"; touch enough
        while [ -e "/proc/$(cat pid)" ]; do sleep 0.05; done; exit 7'
    assert_equal "$output" $'fg-tracer\n0 wrong'
    assert_contains "$(fg-fold stream)" ";by_write;"
    run -0 under_yama "${RECORD[@]}" -d 0.1 -o stream sleep 300
    run -143 under_yama "${RECORD[@]}" -o stream sh -c 'kill $PPID; exec sleep 300'
    run -125 under_yama "${RECORD[@]}" -o /dev/full setpriv --pdeathsig KILL sh -c 'sleep 0.7; echo finished'
    assert_contains "$output" finished
    echo '#!/no/such/shell' >script
    chmod +x script
    run -127 under_yama "${RECORD[@]}" -o stream ./script
}
