#!/usr/bin/env bats
# --delay, --paused, SIGUSR1 and SIGUSR2. The workload changes phase only while that is known to be
# paused, so which phases a profile has is certain.
# shellcheck disable=SC2154
load common
load record
load ways

setup_file() {
    build_workload phases.c "$BATS_FILE_TMPDIR/phases"
}

setup() {
    need fg-record
    begin_test
    PHASES=$BATS_FILE_TMPDIR/phases
}

# next_phase NAME
next_phase() {
    printf x >&9
    wait_until grep -qx "$1" said
}

has_pauses() {
    (($(grep -c paused=1 stream) == $1))
}

has_resumes() {
    [[ -s stream ]] && (($(grep -c paused=0 stream) == $1))
}

# send_twice SIGNAL: returns once both have been taken, since pending signals keep no order.
send_twice() {
    kill "-$1" "$recorder"
    kill "-$1" "$recorder"
    wait_until grep -qE '^ShdPnd:\s+0+$' "/proc/$recorder/status"
}

# record_for PATTERN...: resumes, and pauses once a stack matches each.
record_for() {
    local pauses pattern
    pauses=$(grep -c paused=1 stream || true)
    send_twice USR2 && wait_until has_resumes "$pauses" || return
    for pattern in "$@"; do
        wait_until has_stack stream "$pattern" || return
    done
    send_twice USR1 && wait_until has_pauses $((pauses + 1))
}

# Drives the workload, whose input is descriptor 9, and ends it whatever happens.
drive() {
    local status=0
    wait_until grep -qs 'kill -USR2' messages && wait_until grep -qs warms_up said &&
        assert_equal "$(wc -c <stream)" 0 &&
        next_phase serves && record_for ';main;serves[; ]' &&
        next_phase tidies && next_phase serves_again &&
        record_for ';main;serves_again' '^latecomer;.*;main;comes_late' || status=1
    exec 9>&-
    wait "$recorder" && return "$status"
}

check_stream() {
    fg-fold --strict -q stream >folded
    assert_equal "$(grep -E 'warms_up|tidies' folded)" "" || return
    assert_equal "$(grep -A 1 paused=1 stream | grep -cv '^#\|^--')" 0 || return
    local recorded
    recorded=$(awk '/^# fg-record/ { time = $0; sub(/.* time=/, "", time); time += 0 }
        /^# fg-record v=|paused=0/ { start = time } /paused=1/ { sum += time - start }
        END { printf "%.6f", sum }' stream)
    assert_between "$(fact folded duration)" "$(awk "BEGIN { print $recorded - 0.0011 }")" \
        "$(awk "BEGIN { print $recorded + 0.0001 }")" || return
    if [[ $(fact folded unit) == us ]]; then
        # The times of the stream are rounded to microseconds.
        assert_between "$(weight folded '^sleeper;')" 1 "$(awk "BEGIN { print $recorded * 1e6 + 10 }")" &&
            if_accuracy assert_total "$(weight folded '^sleeper;')" "$(awk "BEGIN { print $recorded * 1e6 }")"
    fi
}

leaves_out_pauses() {
    mkfifo input
    fg-record "${way[@]}" "${options[@]}" --paused --save recording -o stream "$PHASES" <input >said 2>messages 3>&- &
    recorder=$!
    exec 9>input
    drive && check_stream && fg-record -q --replay recording | cmp stream -
}

# bats test_tags=accuracy
@test "every source leaves the pauses out of CPU time, and knows a process that started in one" {
    options=(-F 499)
    in_ways leaves_out_pauses perf timer ptrace
}

# bats test_tags=accuracy
@test "every source clips waits to the recorded parts" {
    options=()
    in_ways leaves_out_pauses perf+wall timer+wall ptrace+wall perf+off-cpu timer+off-cpu ptrace+off-cpu
}

@test "another event is paused too" {
    options=(-e page-faults -c 1)
    in_ways leaves_out_pauses perf
}

leaves_out_pauses_attached() {
    mkfifo input
    "$PHASES" <input >said 3>&- &
    local target=$!
    exec 9>input
    wait_until grep -q warms_up said
    fg-record "${way[@]}" -F 499 --paused -o stream -p "$target" 2>messages 3>&- 9>&- &
    recorder=$!
    drive && check_stream
}

@test "an attached recording is paused alike" {
    ((EUID == 0)) || [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [1-3] ]] ||
        skip "attaching is forbidden"
    in_ways leaves_out_pauses_attached perf ptrace perf+wall ptrace+wall
}

ends_before_the_delay() {
    local status=0
    fg-record -q "${way[@]}" --delay 1h -d 1ms -o stream sh -c 'sleep 0.1; exit 3' 2>messages || status=$?
    assert_equal "$status $(sample_count stream) $(stream_fact stream end)" "3 0 1" &&
        assert_contains "$(<messages)" "nothing was recorded: the run ended after"
}

@test "a command that ends before the delay keeps its status, -d does not end it, and -q says why" {
    in_ways ends_before_the_delay "${ALL_WAYS[@]}"
}

@test "a delay ends by itself, and the stream has no sign of it" {
    fg-record --wall --delay 100ms -o stream "${UNTIL_WRITTEN[@]}" stream wall-clock: 2>messages
    assert_contains "$(<messages)" "of delay or pauses is left out"
    refute_contains "$(<stream)" paused
}

@test "-d ends the command once the delay is over" {
    fg-record --delay 100ms -d 100ms -o stream sleep 1000 2>messages
    assert_contains "$(<messages)" "the time limit (-d) was reached"
}

@test "SIGUSR2 ends a delay, and neither signal reaches the command" {
    # shellcheck disable=SC2016
    fg-record -q --wall --delay 1h -o stream sh -c 'echo >started; exec "$@"' sh \
        "${UNTIL_WRITTEN[@]}" stream paused=1 3>&- &
    wait_until test -s started
    kill -USR2 $!
    wait_until test -s stream
    kill -USR1 $!
    wait $!
}

@test "the time of goroutines is clipped too" {
    need go
    build_workload goroutines.go goroutines
    fg-record --wall --paused -o stream ./goroutines 1000 1 >said 2>messages 3>&- &
    recorder=$!
    local status=0
    wait_until test -s said && wait_until grep -q 'kill -USR2' messages &&
        record_for ';main.awaitOrder;' && record_for || status=1
    kill "$recorder"
    wait "$recorder" || true
    fg-fold -q stream >folded
    assert_equal "$status" 0
    assert_between "$(weight folded ';main.awaitOrder;')" 1 \
        "$(awk "BEGIN { print $(fact folded duration) * 1e6 + 1010 }")"
}

@test "--delay and --paused exclude each other, and a replay takes neither" {
    run -125 fg-record --delay 1 --paused true
    assert_contains "$output" "give one"
    run -125 fg-record --delay 1 --replay recording
    assert_contains "$output" "only -o and -q"
}
