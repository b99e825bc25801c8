#!/usr/bin/env bats
# Each function's share of the CPU time, against what the workload measured in the same run. The
# workloads are random. A failure prints its seed, and FG_SEED=SEED repeats its choices. Each title
# starts with a way of recording, which truth.bash explains.
# shellcheck disable=SC2016,SC2154
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/ptrace
load truth

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local name
    for name in brief_tasks deadline_loop short_bursts system_calls mixed_threads call_graph thread_pool; do
        build_workload "$name.c" "$name"
    done
}

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    export FG_SEED=${FG_SEED:-$((RANDOM << 15 | RANDOM))}
    echo "FG_SEED=$FG_SEED"
}

# check WAY RATE COMMAND...
check() {
    choose_way "$1"
    "${recorder[@]}" -F "$2" -o stream "${@:3}" 2>messages || fail "$(<messages)"
    assert_true_shares stream messages
}

# check_attached WAY COMMAND...: the workload starts once the recording has begun.
check_attached() {
    choose_way "$1"
    [[ $1 == perf ]] || need_attaching nobody
    mkfifo -m 666 gate
    start_target "${as[@]}" sh -c 'read -r _ <gate; exec "$@"' sh "${@:2}" 2>>messages
    wait_until is_running "$target" sh
    "${recorder[@]}" -F 999 -o stream -p "$target" 2>>messages 3>&- &
    wait_until test -s stream
    echo >gate
    wait $! || fail "$(<messages)"
    assert_true_shares stream messages
}

# check_python WAY SECONDS: with the distribution's interpreter, which every user can run.
check_python() {
    need /usr/bin/python3
    cp "$WORKLOADS/control_loop.py" .
    check "$1" 999 /usr/bin/python3 control_loop.py "$2"
}

# check_call_graph WAY SECONDS: every call that is drawn to or from a node is one of the graph's.
check_call_graph() {
    check "$1" 999 call_graph "$2"
    awk -v calls=",$(truth_value messages calls)," '
        !/^\t/ { callee = "" }
        /^\t/ && $NF != "([kernel.kallsyms])" {
            caller = $2
            sub(/\+0x[0-9a-f]*$/, "", caller)
            call = caller ">" callee
            if (callee != "" && caller != "[truncated]" && call ~ /node_|>leaf$/) {
                checked++
                if (!index(calls, "," call ",")) false_calls[call]++
            }
            callee = caller
        }
        END {
            for (call in false_calls) {
                print "drawn", false_calls[call], "times but never made:", call
                has_failed = 1
            }
            exit has_failed || !checked
        }' stream
}

@test "perf: brief processes" { check perf 999 brief_tasks processes 4; }
@test "user: brief processes" { check user 999 brief_tasks processes 4; }
@test "timer: brief processes" { check timer 999 brief_tasks processes 4; }
@test "ptrace: brief processes" { check ptrace 999 brief_tasks processes 4; }

@test "perf: brief threads" { check perf 999 brief_tasks threads 4; }
@test "user: brief threads" { check user 999 brief_tasks threads 4; }
@test "timer: brief threads" { check timer 999 brief_tasks threads 4; }
@test "ptrace: brief threads" { check ptrace 999 brief_tasks threads 4; }

@test "perf: a loop that sleeps, in step with the tick" { check perf 999 deadline_loop sleep tick 3; }
@test "user: a loop that sleeps, in step with the tick" { check user 999 deadline_loop sleep tick 3; }
@test "timer: a loop that sleeps, in step with the tick" { check timer 999 deadline_loop sleep tick 3; }
@test "ptrace: a loop that sleeps, in step with the tick" { check ptrace 999 deadline_loop sleep tick 3; }

@test "perf: a loop that sleeps, in step with the rate" { check perf 999 deadline_loop sleep 999 2; }
@test "user: a loop that sleeps, in step with the rate" { check user 999 deadline_loop sleep 999 2; }
@test "timer: a loop that sleeps, in step with the rate" { check timer 999 deadline_loop sleep 999 2; }
@test "ptrace: a loop that sleeps, in step with the rate" { check ptrace 999 deadline_loop sleep 999 2; }

@test "perf: a loop that sleeps, with any period" { check perf 999 deadline_loop sleep random 2; }
@test "user: a loop that sleeps, with any period" { check user 999 deadline_loop sleep random 2; }
@test "timer: a loop that sleeps, with any period" { check timer 999 deadline_loop sleep random 2; }
@test "ptrace: a loop that sleeps, with any period" { check ptrace 999 deadline_loop sleep random 2; }

@test "perf: a loop that spins, in step with the tick" { check perf 999 deadline_loop spin tick 2; }
@test "user: a loop that spins, in step with the tick" { check user 999 deadline_loop spin tick 2; }
@test "timer: a loop that spins, in step with the tick" { check timer 999 deadline_loop spin tick 2; }
@test "ptrace: a loop that spins, in step with the tick" { check ptrace 999 deadline_loop spin tick 2; }

@test "perf: a loop that spins, in step with the rate" { check perf 999 deadline_loop spin 999 2; }
@test "user: a loop that spins, in step with the rate" { check user 999 deadline_loop spin 999 2; }
@test "timer: a loop that spins, in step with the rate" { check timer 999 deadline_loop spin 999 2; }
@test "ptrace: a loop that spins, in step with the rate" { check ptrace 999 deadline_loop spin 999 2; }

@test "perf: a loop that spins, with any period" { check perf 999 deadline_loop spin random 2; }
@test "user: a loop that spins, with any period" { check user 999 deadline_loop spin random 2; }
@test "timer: a loop that spins, with any period" { check timer 999 deadline_loop spin random 2; }
@test "ptrace: a loop that spins, with any period" { check ptrace 999 deadline_loop spin random 2; }

@test "perf: a control loop in Python" { check_python perf 4; }
@test "user: a control loop in Python" { check_python user 4; }
@test "timer: a control loop in Python" { check_python timer 4; }
@test "ptrace: a control loop in Python" { check_python ptrace 4; }

@test "perf: bursts of up to 200 us" { check perf 999 short_bursts 3; }
@test "user: bursts of up to 200 us" { check user 999 short_bursts 3; }
@test "timer: bursts of up to 200 us" { check timer 999 short_bursts 3; }
@test "ptrace: bursts of up to 200 us" { check ptrace 999 short_bursts 3; }

# Enough samples to show the time of a context switch, if that goes to the start of each burst.
@test "perf: bursts of up to 200 us, for longer" { check perf 999 short_bursts 15; }
@test "perf, attached: bursts of up to 200 us" { check_attached perf short_bursts 15; }

@test "perf: bursts of up to 30 us" { check perf 999 short_bursts 3 30; }
@test "user: bursts of up to 30 us" { check user 999 short_bursts 3 30; }
@test "timer: bursts of up to 30 us" { check timer 999 short_bursts 3 30; }
@test "ptrace: bursts of up to 30 us" { check ptrace 999 short_bursts 3 30; }

@test "ptrace: quick system calls" { check ptrace 999 system_calls quick 2; }
@test "ptrace: long system calls" { check ptrace 999 system_calls long 3; }
@test "ptrace, at 2999 Hz: quick system calls" { check ptrace 2999 system_calls quick 2; }
@test "ptrace, at 4999 Hz: long system calls" { check ptrace 4999 system_calls long 3; }

@test "perf: several threads at once" { check perf 999 mixed_threads 2; }
@test "user: several threads at once" { check user 999 mixed_threads 2; }
@test "timer: several threads at once" { check timer 999 mixed_threads 2; }
@test "ptrace: several threads at once" { check ptrace 999 mixed_threads 2; }

@test "perf: a pool of threads that seldom wake" { check perf 999 thread_pool 6 90; }
@test "user: a pool of threads that seldom wake" { check user 999 thread_pool 6 90; }
@test "timer: a pool of threads that seldom wake" { check timer 999 thread_pool 6 90; }

@test "perf: a random call graph" { check_call_graph perf 3; }
@test "user: a random call graph" { check_call_graph user 3; }
@test "timer: a random call graph" { check_call_graph timer 3; }
@test "ptrace: a random call graph" { check_call_graph ptrace 3; }

@test "perf, attached: brief processes" { check_attached perf brief_tasks processes 3; }
@test "perf, attached: brief threads" { check_attached perf brief_tasks threads 3; }
@test "user, attached: brief processes" { check_attached user brief_tasks processes 3; }
@test "user, attached: brief threads" { check_attached user brief_tasks threads 3; }
@test "user, attached: a loop that sleeps" { check_attached user deadline_loop sleep tick 3; }
@test "user, attached: bursts" { check_attached user short_bursts 3; }

@test "perf, at 99 Hz: brief processes" { check perf 99 brief_tasks processes 8; }
@test "perf, at 99 Hz: brief threads" { check perf 99 brief_tasks threads 8; }
@test "perf, at 99 Hz: a loop that spins, in step with the rate" { check perf 99 deadline_loop spin 99 6; }
@test "user, at 99 Hz: brief processes" { check user 99 brief_tasks processes 8; }
@test "user, at 99 Hz: brief threads" { check user 99 brief_tasks threads 8; }
@test "user, at 99 Hz: a loop that sleeps, in step with the tick" { check user 99 deadline_loop sleep tick 8; }
@test "user, at 99 Hz: a loop that spins, in step with the rate" { check user 99 deadline_loop spin 99 6; }
@test "user, at 99 Hz: a loop that spins, in step with the tick" { check user 99 deadline_loop spin tick 6; }
@test "ptrace, at 99 Hz: brief threads" { check ptrace 99 brief_tasks threads 8; }
@test "ptrace, at 99 Hz: long system calls" { check ptrace 99 system_calls long 8; }
