#!/usr/bin/env bats
# What the ptrace source measures.
# shellcheck disable=SC2154 # ptrace.bash sets $target

load common
load record
load ptrace

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    build_workload rhythms.c rhythms
}

assert_split() {
    assert_between "$(share folded ';main;sixty(;|$)')" 57 63
    assert_between "$(share folded ';main;thirty(;|$)')" 27 33
    assert_between "$(share folded ';main;ten(;|$)')" 7 13
    assert_between "$(share folded '^split;_start;')" 99 100
}

# record_attached [PREFIX...]: the target is held until the recording has begun.
record_attached() {
    mkfifo -m 666 gate
    start_target "$@" sh -c 'read -r _ <gate; exec split 0.7'
    wait_until is_running "$target" sh
    "$@" "${RECORD[@]}" -q -F 999 -o stream -p "$target" 3>&- &
    local recorder=$!
    wait_until test -s stream
    echo >gate
    wait "$recorder"
    wait "$target"
    fg-fold stream >folded
}

@test "a launched 60/30/10 split is within 3 points, whole, and weighs its CPU time" {
    "${RECORD[@]}" -F 999 split 0.7 2>summary | fg-fold >folded
    assert_split
    assert_between "$(total folded)" 670 730
    assert_contains "$(<summary)" "(ptrace, 999 Hz), 0.7"
}

@test "so it is for an unprivileged user" {
    need_nobody
    as_nobody "${RECORD[@]}" -q -F 999 split 0.7 | fg-fold >folded
    assert_split
}

@test "an attached split is within 3 points, and the recording ends with its target" {
    need_attaching
    record_attached
    assert_split
    assert_equal "$(stream_fact stream end)" 1
}

@test "so it is for an unprivileged user who attaches" {
    need_nobody
    need_attaching nobody
    record_attached "${AS_NOBODY[@]}"
    assert_split
}

@test "threads that wait for a CPU weigh only what they use" {
    "${RECORD[@]}" -q -F 999 rhythms rivals 0.3 | fg-fold >folded
    assert_between "$(share folded ';rival(;|$)')" 44 56
}

@test "a thread that runs in bursts gets its share, where it works and not where it sleeps" {
    "${RECORD[@]}" -q -F 999 rhythms bursts 0.3 | fg-fold >folded
    assert_between "$(share folded ';bursty(;|$)')" 42 56
    assert_between "$(share folded 'sleep')" 0 10
}

@test "work with the sampling's own period is not aliased" {
    "${RECORD[@]}" -q -F 1000 rhythms periodic 0.8 | fg-fold >folded
    assert_between "$(share folded ';early(;|$)')" 35 65
}

@test "later threads, brief threads, forks and execs are followed" {
    build_workload family.c family
    "${RECORD[@]}" -q -F 1999 --no-inline ./family 0.2 | fg-fold >folded
    assert_between "$(share folded '^_odd_one_;.*;in_thread')" 18 32
    assert_between "$(share folded '^family;.*;in_brief_thread')" 18 32
    assert_between "$(share folded '^family;_start;.*;main;after_fork')" 18 32
    assert_between "$(share folded '^family;_start;.*;main;after_exec')" 18 32
}

@test "a daemon is followed, and reaped when it ends, and the command keeps its status" {
    # shellcheck disable=SC2016
    run -7 timeout 20 "${RECORD[@]}" -q -F 499 -o stream sh -c \
        '(setsid split 0.2 & echo $! >pid); while [ -e "/proc/$(cat pid)" ]; do sleep 0.05; done; exit 7'
    fg-fold stream | grep '^split;' >folded
    assert_between "$(total folded)" 75 125
}

@test "a child that the shell left us is not taken for the command's" {
    # shellcheck disable=SC2016
    bash -c 'split 0.3 & exec "$@"' - "${RECORD[@]}" -q -F 499 -o stream sleep 0.3
    run -1 grep -q '^split' stream
}

@test "without privileges, samples do not gather unannounced at calls to the scheduler" {
    need_nobody
    build_workload clock_reader.c clock-reader
    as_nobody "${RECORD[@]}" -F 999 ./clock-reader 2 2>log | fg-fold >folded
    # On an overloaded machine they do, and the user must be told.
    grep -q "a late stop may have overstated" log ||
        assert_between "$(share folded ';main;work')" 85 100
}

@test "a function that makes cheap system calls is not overstated" {
    build_workload caller.c caller
    local rate
    for rate in 999 2999; do
        "${RECORD[@]}" -q -F "$rate" -o stream ./caller 1 >truth
        fg-fold stream >folded
        assert_between "$(share folded ';call_kernel')" 0.1 "$(($(<truth) * 3 / 2 + 5))"
    done
}

@test "where it may be, because its CPU is closed to us, a warning says so" {
    need taskset
    (taskset -c 0 true && taskset -c 1 true) || skip "this needs CPUs 0 and 1"
    run -0 taskset -c 0 "${RECORD[@]}" -F 999 -o stream taskset -c 1 \
        dd if=/dev/zero of=/dev/null bs=1 count=400000
    assert_contains "$output" "a late stop may have overstated"
}

@test "that warning is about the profile, so a closed pipe silences it" {
    need taskset
    (taskset -c 0 true && taskset -c 1 true) || skip "this needs CPUs 0 and 1"
    # shellcheck disable=SC2016,SC2094
    taskset -c 0 "${RECORD[@]}" -F 999 \
        sh -c 'echo $$ >pid; exec taskset -c 1 dd if=/dev/zero of=/dev/null bs=1' 2>errors |
        { head -n 10000 >stream && exec <&- && wait_until grep -q "Broken pipe" errors; kill "$(<pid)"; }
    assert_equal "$(wc -l <stream)" 10000
    assert_equal "$(sed '/Broken pipe/d; /the recording failed/d' errors)" ""
}

@test "libraries loaded in turn at one address keep their own names" {
    build_workload plugin.c first.so -shared -fPIC -DWORK=in_first
    build_workload plugin.c other.so -shared -fPIC -DWORK=in_other
    build_workload plugin_host.c host -ldl
    "${RECORD[@]}" -q -F 999 -o stream ./host 0.15 ./first.so ./other.so
    fg-fold stream >folded
    assert_between "$(share folded ';main;plugin_run;in_first')" 40 60
    assert_between "$(share folded ';main;plugin_run;in_other')" 40 60
}

@test "2,000 frames in a stack of 500 KB reach main with no stitching" {
    build_workload deep.c deep
    "${RECORD[@]}" -q -F 499 --no-stitch ./deep 0.3 2000 0 | fg-fold >folded
    assert_between "$(share folded '^deep;_start;.*;main;.*;for_left')" 95 100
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
    sleep 0.2
    assert_equal "$(switches)" "$before"
    echo >gate
    wait $!
    fg-fold stream >folded
    assert_between "$(total folded)" 200 290
    assert_between "$(share folded ';latecomer')" 85 100
}

@test "-t samples one thread alone" {
    need_attaching
    start_target rhythms bursts 20
    wait_until is_running "$target" rhythms
    "${RECORD[@]}" -q -F 999 -d 0.3 -t "$target" | fg-fold >folded
    assert_between "$(share folded ';steady')" 95 100
}

@test "the CPU time of children too brief to be caught is reported" {
    # shellcheck disable=SC2016
    run "${RECORD[@]}" -F 1 -o stream sh -c 'for n in $(seq 40); do split 0.005; done'
    assert_between "$(sed -n 's/.* \([0-9.]*\) s of CPU.*/\1/p' <<<"$output")" 0.18 2
}

@test "a static program gives whole stacks" {
    build_workload split.c static -static
    "${RECORD[@]}" -q -F 999 ./static 0.6 | fg-fold >folded
    assert_between "$(share folded '^static;_start;.*;main;sixty')" 50 70
}

@test "a program built with musl is sampled" {
    need musl-gcc
    musl-gcc -O2 -o musl "$FG_ROOT/tests/workloads/split.c"
    "${RECORD[@]}" -q -F 999 ./musl 0.6 | fg-fold >folded
    assert_between "$(share folded ';main;sixty')" 45 70
}
