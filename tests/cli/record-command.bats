#!/usr/bin/env bats
# What fg-record does to the command that it runs, and how it ends.
# shellcheck disable=SC2016,SC2154

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# assert_ends_with PID STATUS
assert_ends_with() {
    local actual=0
    wait "$1" || actual=$?
    assert_equal "$actual" "$2"
}

@test "the command's status is passed on" {
    run -0 fg-record -o stream true
    run -7 fg-record -o stream sh -c 'exit 7'
    run -7 env --ignore-signal=CHLD fg-record -o stream sh -c 'exit 7'
    assert_equal "$(stream_fact stream end)" 1
}

@test "a command that crashes leaves its profile" {
    run -139 fg-record -F 499 -o stream sh -c 'ulimit -c 0; split 0.05; kill -SEGV $$'
    assert_contains "$(<stream)" sixty
    assert_equal "$(stream_fact stream end)" 1
}

@test "a command that cannot be run gives 127 or 126, and leaves an older recording alone" {
    echo older >stream
    touch plain
    run -127 fg-record -o stream no-such-program
    assert_contains "$output" "cannot run no-such-program: No such file"
    run -126 fg-record -o stream ./plain
    assert_contains "$output" "Permission denied"
    run -126 env PATH="$PATH:" fg-record -o stream plain
    run -126 fg-record -o stream /
    assert_equal "$(<stream)" older

    echo '#!/no/such/shell' >script
    chmod +x script
    run -127 fg-record ./script
    assert_equal "$output" "fg-record: cannot run the interpreter or loader of ./script: No such file or directory"
}

@test "its own failures give 125, and the command is not run" {
    run -125 fg-record
    assert_contains "$output" "no command"
    run -125 fg-record -F 0 touch ran
    run -125 fg-record -d soon touch ran
    run -125 fg-record --unwind=guess touch ran
    run -125 fg-record -o missing/stream touch ran
    assert_contains "$output" "missing/stream"
    [[ ! -e ran ]]
}

@test "the command's output stays out of the stream, and its input is its own" {
    echo spoken | fg-record -q cat >stream 2>errors
    assert_equal "$(<errors)" spoken
    refute_contains "$(<stream)" spoken
    refute_contains "$(fg-record -q -o /dev/stdout echo spoken 2>/dev/null)" spoken
    assert_equal "$(fg-record -q -o stream echo spoken -F 2>/dev/null)" "spoken -F"
    assert_equal "$(fg-record -q -o /dev/null echo spoken 2>&1 >/dev/null)" ""
}

# bats test_tags=plain
@test "the command's signals, limits, priority and descriptors are as they would have been" {
    ulimit -S -n 200
    local start=(env '--ignore-signal=CHLD,HUP' --block-signal=USR1) probe
    for probe in 'env --list-signal-handling true' 'grep files /proc/self/limits' \
        'ls /proc/self/fd' nice; do
        # shellcheck disable=SC2086
        assert_equal "$("${start[@]}" fg-record -q -o stream $probe 2>&1)" \
            "$("${start[@]}" $probe 2>&1)"
    done
}

@test "a time limit ends the command, and is not a failure" {
    run -0 fg-record -d 2 -o stream sh -c 'echo $$ >pid; exec sleep 300'
    is_gone "$(<pid)"
    assert_equal "${lines[-1]}" "fg-record: the time limit (-d) was reached, so the command was ended with SIGTERM"
    assert_equal "$(stream_fact stream end)" 1
    run -3 fg-record -d 1m -o stream sh -c 'exit 3'
    refute_contains "$output" "time limit"
    run -0 fg-record -q -d 1ms -o stream sleep 300
    assert_equal "$output" ""
}

@test "a command that outlasts SIGTERM from the time limit keeps its status, and the summary has both" {
    run -3 env --ignore-signal=TERM fg-record -d 1ms -o stream \
        sh -c 'until grep -qs end=1 stream; do sleep 0.02; done; exit 3'
    assert_equal "${lines[-1]}" \
        "fg-record: the time limit (-d) was reached, so the command was sent SIGTERM; it ended with status 3"
}

@test "a command that is ended because the sampled process exited is mentioned too" {
    sleep 300 3>&- &
    run -0 fg-record -o stream -p "$!" -- sh -c "kill $!; exec sleep 300"
    assert_equal "${lines[-1]}" \
        "fg-record: the sampled processes and threads have exited, so the command was ended with SIGTERM"
}

@test "a crash of the recorder is not reported as a lack of memory, even after a failed allocation" {
    [[ -z ${FG_SANITIZED:-} ]] || skip "the sanitizers handle crashes themselves"
    build_workload crasher.c crasher.so -shared -fPIC
    ulimit -c 0
    local name
    for name in SEGV ABRT; do
        run "-$((128 + $(kill -l "$name")))" \
            env LD_PRELOAD="$PWD/crasher.so" CRASH_SIGNAL="$(kill -l "$name")" fg-record -o stream true
        refute_contains "$output" memory
    done
}

@test "a time limit holds while the reader is stalled" {
    fg-record -q -F 4999 -d 2 sh -c 'echo $$ >pid; split 0.2; exec sleep 300' |
        { wait_until test -s pid && wait_until is_gone "$(<pid)" && cat >stream; }
    assert_equal "$(stream_fact stream end)" 1
}

# bats test_tags=plain
@test "Ctrl-C on the whole pipeline leaves a picture" {
    need xmllint
    start_job bash -c 'trap : INT; fg-record -q -F 499 sh -c "split 0.1; touch ready; exec sleep 300" |
        fg-fold | fg-svg >flame.svg; echo "${PIPESTATUS[*]}" >statuses'
    wait_until test -e ready
    kill -INT -- "-$!"
    wait "$!"
    assert_equal "$(<statuses)" "130 130 130"
    xmllint --noout flame.svg
    assert_contains "$(<flame.svg)" sixty
}

# bats test_tags=plain
@test "a command that ignores the interrupt is terminated" {
    start_job fg-record -q -o stream sh -c 'trap "" INT; echo $$ >pid; exec sleep 300'
    wait_until test -s pid
    kill -INT -- "-$!"
    assert_ends_with "$!" 130
    is_gone "$(<pid)"
    assert_equal "$(stream_fact stream end)" 1
}

@test "SIGTERM and SIGHUP end the recording, and are passed to the command" {
    local name
    for name in TERM HUP; do
        start_job fg-record -q -o stream sh -c "touch $name; exec sleep 300"
        wait_until test -e "$name"
        kill "-$name" "$!"
        assert_ends_with "$!" "$((128 + $(kill -l "$name")))"
        assert_equal "$(stream_fact stream end)" 1
    done
}

@test "the stream is complete before a command that ignores SIGTERM ends, and a second signal stops the wait" {
    start_job fg-record -q -o stream sh -c 'trap "" TERM; echo $$ >pid; exec sleep 300'
    wait_until test -s pid
    kill -TERM "$!"
    wait_until grep -q end=1 stream
    sleep 0.3
    kill -TERM "$!"
    assert_ends_with "$!" 143
    kill -KILL "$(<pid)"
}

@test "samples are written as the command runs, and it runs on if the recorder is killed" {
    mkfifo gate
    start_job fg-record -F 499 -o stream sh -c 'split 0.05; read -r word <gate; touch survived'
    wait_until grep -qs thirty stream
    kill -KILL "$!"
    assert_ends_with "$!" 137
    echo open >gate
    wait_until test -e survived
    fg-fold stream >folded
    assert_equal "$(fact folded partial)" 1
}

@test "a child in the background is neither waited for nor ended" {
    fg-record -o stream sh -c 'sleep 300 >/dev/null 2>&1 3>&- & echo $! >pid' 2>summary
    run ! is_gone "$(<pid)"
    kill "$(<pid)"
    assert_contains "$(<summary)" "1 child process was still running"
}

@test "every source counts the children that outlast it, and no others" {
    for source in timer ptrace; do
        fg-record --backend=$source -o stream sh -c 'sleep 300 >/dev/null 2>&1 3>&- & echo $! >pid' 2>summary
        kill "$(<pid)"
        assert_contains "$(<summary)" "1 child process was still running"
        fg-record --backend=$source -o stream sh -c 'sleep 0.1; sleep 0.1; true' 2>summary
        refute_contains "$(<summary)" "still running"
    done
}
