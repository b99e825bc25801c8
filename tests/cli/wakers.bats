#!/usr/bin/env bats
# fg-record --wakers, and how fg-fold joins the parts of a wait.
load common
load record

setup_file() {
    build_workload holder.c "$BATS_FILE_TMPDIR/holder" -g
}

setup() {
    begin_test
    HOLDER=$BATS_FILE_TMPDIR/holder
}

teardown() {
    [[ -z ${target-} ]] || kill -KILL "$target" 2>/dev/null || true
}

has_two_parts() {
    [[ -e stream ]] && (($(awk -v RS= -v name=" $1+" '/not-woken/ && index($0, name) { n++ } END { print n + 0 }' stream) >= 2))
}

# Standard input for the workload: it ends once the wait in that function has been written in parts.
hold_until_split() {
    wait_until has_two_parts "$1" >&2 3>&-
}

# assert_woken PATTERN WAKER: all of that wait's blocked time has a waker that matches.
assert_woken() {
    local all
    all=$(weight folded "$1.*\[blocked\]")
    assert_between "$all" 1 1e12
    assert_equal "$(weight folded "$1.*\[blocked\];--;.*$2 [0-9]+$")" "$all" || fail "$(<folded)"
}

@test "a wait for a mutex leads to its holder, for all its parts, through inlined frames" {
    need_wakers
    hold_until_split wants_lock | fg-record -q --off-cpu --wakers -o stream "$HOLDER" threads
    fg-fold --strict stream >folded
    assert_equal "$(fact folded wakers)" 1
    assert_woken '^waiter;.*;main;wants_lock;.*futex' 'try_to_wake_up;.*;lets_go;holds_lock;.*;holder'
    refute_contains "$(<folded)" '[runnable];'
    refute_contains "$(<folded)" perf_trace
}

@test "a waker in another process keeps its frames and its pid, though it executes a program at once" {
    need_wakers
    hold_until_split waits_at_gate |
        fg-record -q --wall --wakers --lines --save recording -o stream "$HOLDER" processes
    fg-fold --strict --pid stream | sed -E 's/:[a-z_-]+\.[chS]:[0-9]+//g' >folded
    local pid
    pid=$(sed -n '/^holder-.*;wait_for_input;/{s/^holder-\([0-9]*\);.*/\1/p;q}' folded)
    assert_woken '^waiter-[0-9]+;.*;waits_at_gate;read;' ";opens_gate;.*main;.*;holder-$pid"
    fg-record -q --replay recording | cmp stream -
}

# bats test_tags=plain
@test "the holder is found among threads that wake each other all the time" {
    need_wakers
    hold_until_split wants_lock | fg-record --off-cpu --wakers -o stream "$HOLDER" busy 2>errors
    fg-fold stream >folded
    # A loaded machine may keep the recorder from its rings, and what is lost cannot be known.
    if ! grep -q 'lost because' errors; then
        assert_woken ';wants_lock;.*futex' ';holds_lock;.*;holder'
    fi
    assert_equal "$(grep -E '^ping;.*;(ping|waiter|holder) |^waiter;.*;wants_lock;.*;p[io]ng ' folded)" ""
}

is_waiting() {
    grep -qx holder "/proc/$target"/task/*/comm &&
        ! grep -h '^State:' "/proc/$target"/task/*/status | grep -qv sleeping
}

# start_holder: the lock is held until descriptor 9 is closed.
start_holder() {
    mkfifo input
    "$HOLDER" threads <input 3>&- &
    target=$!
    disown
    exec 9>input
    wait_until is_waiting
}

@test "a wait from before the attach gets its waker, also with -t on the waiter alone" {
    need_wakers
    start_holder
    fg-record -q --off-cpu --wakers -t "$target" -o stream 9>&- 3>&- &
    hold_until_split wants_lock
    exec 9>&-
    wait $!
    fg-fold stream >folded
    assert_woken ';wants_lock;.*futex' ';holds_lock;.*;holder'
    assert_equal "$(grep -c '^holder;' folded)" 0
}

@test "a wait that outlasts the recording is not woken" {
    need_wakers
    start_holder
    fg-record -q --off-cpu --wakers -p "$target" -o stream -- "${UNTIL_WRITTEN[@]}" stream wants_lock+
    fg-fold stream >folded
    assert_equal "$(share folded ';\[blocked\];--;\[not-woken\]$')" 100.00
}

@test "a process that is not recorded is no known waker" {
    need_wakers
    hold_until_split wait_for_input | fg-record -q --off-cpu --wakers -o stream "$HOLDER" threads
    fg-fold stream >folded
    assert_woken ';wait_for_input;read;' '\[unknown-waker\]'
}

has_interrupt() {
    has_stack stream '^sleep;.*;\[interrupt\] '
}

@test "a timer is an interrupt with its own frames, and not the thread that it interrupted" {
    need_wakers
    need taskset
    build_workload split.c split
    # shellcheck disable=SC2016
    start_job fg-record -q --off-cpu --wakers -o stream -- taskset -c "$(first_cpu)" \
        sh -c './split 1000 & while :; do sleep 0.01; done'
    local status=0
    wait_until has_interrupt || status=1
    kill $!
    wait $! || true
    fg-fold stream >folded
    assert_equal "$status" 0
    assert_stack folded '^sleep;.*;--;try_to_wake_up;.*hrtimer.*;\[interrupt\]$'
    assert_equal "$(grep -E '^sleep;.*nanosleep.*;--;.*;split ' folded)" ""
    assert_equal "$(grep -E ';--;.*(;main;|do_syscall_64|truncated).*;\[interrupt\] ' folded)" ""
}

@test "without the privilege nothing is recorded, and the error says what is needed" {
    need fg-record
    need_nobody
    run -125 as_nobody fg-record --off-cpu --wakers -o stream touch ran
    assert_contains "$output" --wakers
    assert_contains "$output" root
    [[ ! -e stream && ! -e ran ]]
}

@test "it is refused in another pid namespace, whose ids the tracepoint does not use" {
    need_wakers
    need unshare
    unshare --pid --fork --mount-proc true || skip "no pid namespace can be made"
    run -125 unshare --pid --fork --mount-proc fg-record --off-cpu --wakers -o stream true
    assert_contains "$output" "--wakers needs the host's pid namespace"
}

@test "it is refused without waiting time, and with the other sources" {
    need fg-record
    run -125 fg-record --wakers true
    assert_contains "$output" "needs --off-cpu or --wall"
    run -125 fg-record --wall --wakers --backend=ptrace true
    assert_contains "$output" "--wakers needs the perf source"
}

header() {
    printf '# ========\n# fg-record v=1 mode=off-cpu event=off-cpu unit=us wakers=1 time=100.000000\n'
}

# blocked TID TIME WEIGHT FUNCTION WAKER [FRAME]...: the waker is "NAME (MODULE)".
blocked() {
    local name
    printf 'kiln 7/%s %s.000000: %s off-cpu:\n\t0 %s\n' "$1" "$2" "$3" "$5"
    for name in "${@:6}" -- '[blocked]' "$4"; do
        printf '\t0 %s (/kiln)\n' "$name"
    done
    echo
}

three_waits() {
    header
    local second
    for second in 101 102; do
        blocked 7 $second 1000000 fire '[not-woken] (waker#1)'
        blocked 8 $second 1000000 idle '[not-woken] (waker#2)'
        echo "# fg-record time=$second.000000 lost=0"
    done
    blocked 7 103 5 cool 'stoker (waker:7/9)' poke
    blocked 7 103 1000000 fire 'potter(x) (waker:20/21#1)' main unlock
    echo '# fg-record time=103.000000 lost=0 end=1'
}

@test "fg-fold gives the parts of a wait its own waker, and no other's" {
    assert_equal "$(three_waits | fg-fold --strict --plain)" "kiln;cool;[blocked];--;poke;stoker 5
kiln;fire;[blocked];--;unlock;main;potter(x) 3000000
kiln;idle;[blocked];--;[not-woken] 2000000"
}

@test "fg-fold names a waker as it names a thread" {
    assert_contains "$(three_waits | fg-fold --tid)" 'kiln-7/7;fire;[blocked];--;unlock;main;potter(x)-20/21 3000000'
    assert_contains "$(three_waits | fg-fold --no-comm)" $'\nfire;[blocked];--;unlock;main;potter(x) 3000000'
}

@test "a range counts from the start of a part that is held, and gets the waker from beyond its end" {
    assert_equal "$(three_waits | fg-fold --plain --from 0.5 --to 1.75)" \
        "kiln;fire;[blocked];--;unlock;main;potter(x) 1250000
kiln;idle;[blocked];--;[not-woken] 1250000"
}

@test "a window is written when it ends, with the waits that go on as not woken" {
    assert_equal "$(three_waits | fg-fold --every 1 | grep ';fire;')" \
        "kiln;fire;[blocked];--;[not-woken] 1000000
kiln;fire;[blocked];--;[not-woken] 1000000
kiln;fire;[blocked];--;unlock;main;potter(x) 1000000"
}

@test "a stream that is cut at any line loses no part that was written whole" {
    three_waits >whole
    local lines
    for lines in $(seq 26 "$(wc -l <whole)"); do
        head -n "$lines" whole | fg-fold -q >folded
        assert_between "$(weight folded ';fire;')" 2000000 3000000
        assert_equal "$(weight folded ';idle;')" 2000000
    done
}

@test "a large file is joined as a small one is" {
    {
        header
        blocked 7 101 1000000 fire '[not-woken] (waker#1)'
        yes "$(blocked 8 101 1 cool 'stoker (waker:7/9)' poke)"$'\n' | head -n 1400000
        blocked 7 102 1 fire 'potter (waker:7/9#1)' unlock
        echo '# fg-record time=102.000000 lost=0 end=1'
    } >stream
    assert_equal "$(fg-fold --plain stream | grep ';fire;')" 'kiln;fire;[blocked];--;unlock;potter 1000001'
}
