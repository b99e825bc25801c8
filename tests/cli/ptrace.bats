#!/usr/bin/env bats
# What the ptrace source measures.
# shellcheck disable=SC2154 # ptrace.bash sets $target
# bats file_tags=accuracy

load common
load record
load ptrace

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    build_workload rhythms.c rhythms
    build_workload refuse.c refuse
}

assert_whole_stack() {
    assert_stack folded '^split;_start;.*;main;sixty(;|$)'
}

# record_attached [PREFIX...]: the target is held until the recording has begun.
record_attached() {
    mkfifo -m 666 gate
    start_target "$@" sh -c 'read -r _ <gate; exec split 0.15'
    wait_until is_running "$target" sh
    "$@" "${RECORD[@]}" -q -F 999 -o stream -p "$target" 3>&- &
    local recorder=$!
    wait_until test -s stream
    echo >gate
    wait "$recorder"
    wait "$target"
    fg-fold stream >folded
}

# start_on_other_cpu: a target on CPU 1 that does little but make system calls. $APART then runs the
# recorder on CPU 0, which it may not leave.
start_on_other_cpu() {
    need taskset
    need_attaching
    (taskset -c 0 true && taskset -c 1 true) || skip "this needs CPUs 0 and 1"
    start_target taskset -c 1 dd if=/dev/zero of=/dev/null bs=1
    wait_until is_running "$target" dd
    APART=(taskset -c 0 refuse sched_setaffinity)
}

@test "a launched program has whole stacks" {
    "${RECORD[@]}" -F 999 split 0.15 2>summary | fg-fold >folded
    assert_whole_stack
    assert_contains "$(<summary)" "(ptrace, 999 Hz), 0."
}

# bats test_tags=plain
@test "a launched program has whole stacks without privileges" {
    need_nobody
    as_nobody "${RECORD[@]}" -q -F 999 split 0.15 | fg-fold >folded
    assert_whole_stack
}

@test "an attached program has whole stacks, and the recording ends with it" {
    need_attaching
    record_attached
    assert_whole_stack
    assert_equal "$(stream_fact stream end)" 1
}

# bats test_tags=plain
@test "an attached program has whole stacks without privileges" {
    need_nobody
    need_attaching nobody
    record_attached "${AS_NOBODY[@]}"
    assert_whole_stack
}

@test "later threads, brief threads, forks and execs are followed" {
    build_workload family.c family
    "${RECORD[@]}" -q -F 1999 --no-inline ./family "$(sized 0.1 0.4)" | fg-fold >folded
    assert_stack folded '^_odd_one_;.*;in_thread' 25
    assert_stack folded '^family;.*;in_brief_thread' 25
    assert_stack folded '^family;_start;.*;main;after_fork' 25
    assert_stack folded '^family;_start;.*;main;after_exec' 25
}

# bats test_tags=plain
@test "a daemon is followed, and reaped when it ends, and the command keeps its status" {
    # shellcheck disable=SC2016
    run -7 timeout 120 "${RECORD[@]}" -q -F 499 -o stream sh -c \
        '(setsid split 0.2 & echo $! >pid); while [ -e "/proc/$(cat pid)" ]; do sleep 0.05; done; exit 7'
    fg-fold stream | grep '^split;' >folded
    assert_stack folded ';main;sixty'
    if_accuracy assert_total "$(total folded)" 100 100
}

# bats test_tags=plain
@test "a child inherited from the shell is not taken for the command's" {
    # shellcheck disable=SC2016
    bash -c 'split 0.1 & exec "$@"' - "${RECORD[@]}" -q -F 499 -o stream sleep 0.3
    run -1 grep -q '^split' stream
}

@test "a target is preempted even on a CPU that the recorder was not started on" {
    need_preemption
    start_on_other_cpu
    run -0 taskset -c 0 "${RECORD[@]}" -F 999 -o stream -p "$target" -- \
        "${UNTIL_WRITTEN[@]}" stream '^#.fg-record.time='
    refute_contains "$output" overstated
    fg-fold stream >folded
    assert_stack folded '^dd;.*write'
}

@test "a warning says that system calls may be overstated when the target cannot be preempted" {
    start_on_other_cpu
    # shellcheck disable=SC2016
    run -0 "${APART[@]}" "${RECORD[@]}" -F 999 -o stream -p "$target" -- \
        timeout 120 sh -c 'until [ "$(grep -sc cpu-clock: stream)" -ge 400 ]; do sleep 0.1; done'
    assert_contains "$output" "a late stop may have overstated"
}

# bats test_tags=plain
@test "a closed pipe silences the warning about overstated system calls" {
    start_on_other_cpu
    "${APART[@]}" "${RECORD[@]}" -F 4999 -p "$target" 2>errors | head -n 10000 >stream || true
    assert_equal "$(wc -l <stream)" 10000
    assert_equal "$(<errors)" ""
}

@test "libraries loaded in turn at one address keep their own names" {
    build_workload plugin.c first.so -shared -fPIC -DWORK=in_first
    build_workload plugin.c other.so -shared -fPIC -DWORK=in_other
    build_workload plugin_host.c host -ldl
    "${RECORD[@]}" -q -F 999 -o stream ./host 0.15 ./first.so ./other.so
    fg-fold stream >folded
    assert_stack folded ';main;plugin_run;in_first' 50
    assert_stack folded ';main;plugin_run;in_other' 50
}

@test "2,000 frames in a stack of 500 KB reach main with no stitching" {
    build_workload deep.c deep
    "${RECORD[@]}" -q -F 499 --no-stitch ./deep 0.1 2000 0 | fg-fold >folded
    assert_stack folded '^deep;_start;.*;main;.*;for_left' 99..100
}

@test "one thread that wakes among 1,000 idle ones is found, and they are never woken" {
    need_attaching
    mkfifo gate
    start_target rhythms crowd 0.5 <>gate >ready
    wait_until test -s ready
    switches() { cat "/proc/$target"/task/*/status | grep ctxt_switches | cksum; }
    is_quiet() { [[ $(switches) == "$(switches)" ]]; }
    wait_until is_quiet
    before=$(switches)
    "${RECORD[@]}" -q -F 499 -o stream -p "$target" 3>&- &
    wait_until test -s stream
    wait_until_written stream '^#.fg-record.time='
    assert_equal "$(switches)" "$before"
    echo >gate
    wait $!
    fg-fold stream >folded
    if_accuracy assert_weight folded . 250
    assert_stack folded ';latecomer' 95..100
}

# bats test_tags=plain
@test "-t samples one thread alone" {
    need_attaching
    start_target rhythms bursts 300
    wait_until is_running "$target" rhythms
    "${RECORD[@]}" -q -F 999 -o stream -t "$target" -- "${UNTIL_WRITTEN[@]}" stream steady+
    fg-fold stream >folded
    refute_contains "$(<folded)" bursty
    assert_stack folded ';steady' 99..100
}

@test "the CPU time of children too brief to be caught is reported" {
    # shellcheck disable=SC2016
    run "${RECORD[@]}" -F 1 -o stream sh -c 'for n in $(seq 40); do split 0.005; done'
    local seconds
    seconds=$(sed -n 's/.* \([0-9.]*\) s of CPU.*/\1/p' <<<"$output")
    assert_between "$seconds" 0.18 1e9
    if_accuracy assert_between "$seconds" 0.18 2
}

# bats test_tags=plain
@test "a static program gives whole stacks" {
    build_workload split.c static -static
    "${RECORD[@]}" -q -F 999 ./static 0.2 | fg-fold >folded
    assert_stack folded '^static;_start;.*;main;sixty' 60
}

# bats test_tags=plain
@test "a program built with musl is sampled" {
    need musl-gcc
    WORKLOAD_CC=musl-gcc build_workload split.c musl
    "${RECORD[@]}" -q -F 999 ./musl 0.2 | fg-fold >folded
    assert_stack folded ';main;sixty' 60
}
