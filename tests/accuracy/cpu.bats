#!/usr/bin/env bats
# Shares and totals of CPU time, under every source. A split takes at least 4,300 samples, so that
# the bound on a 60% share is 3 points.
# shellcheck disable=SC2016,SC2154
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/ptrace

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local name
    for name in split tall; do
        build_workload "$name.c" "$name"
    done
}

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    as=()
}

be_nobody() {
    need_nobody
    as=("${AS_NOBODY[@]}")
}

# assert_split WEIGHT
assert_split() {
    fg-fold stream >folded
    assert_share folded ';main;sixty(;|$)' 60
    assert_share folded ';main;thirty(;|$)' 30
    assert_share folded ';main;ten(;|$)' 10
    assert_share folded '^split;_start;' 99.7..100
    assert_weight folded . "$1"
}

# check_launched SOURCE RATE SECONDS
check_launched() {
    "${as[@]}" fg-record --backend="$1" -F "$2" -o stream split "$3" 2>summary
    assert_split $(($2 * $3))
    assert_total "$(sed -n 's/.* \([0-9.]*\) s of CPU.*/\1/p' summary)" "$3"
}

# check_attached SOURCE RATE SECONDS: the target waits until the recording has begun.
check_attached() {
    mkfifo -m 666 gate
    start_target "${as[@]}" sh -c 'read -r _ <gate; exec split "$0"' "$3"
    wait_until is_running "$target" sh
    "${as[@]}" fg-record -q --backend="$1" -F "$2" -o stream -p "$target" 3>&- &
    wait_until test -s stream
    echo >gate
    wait $!
    assert_split $(($2 * $3))
}

@test "perf: a launched 60/30/10 split has its true shares and total" {
    need_perf
    check_launched perf 2999 2
}

@test "perf: an attached split has its true shares and total" {
    need_perf
    check_attached perf 2999 2
}

@test "ptrace: a launched split has its true shares and total" {
    check_launched ptrace 1999 3
}

@test "ptrace: an attached split has its true shares and total" {
    need_attaching
    check_attached ptrace 1999 3
}

@test "ptrace: an attached split has its true shares and total without privileges" {
    be_nobody
    need_attaching nobody
    check_attached ptrace 1999 3
}

# The timer takes one sample a tick, which is commonly 250 a second.
@test "timer: a split has its true shares and total, at a rate above the tick" {
    ((EUID != 0)) || be_nobody
    check_launched timer 999 18
}

@test "perf: time that is lost while the recorder is stopped is not unsampled as well" {
    need_perf
    fg-record -q --backend=perf -F 999 -o stream sh -c 'kill -STOP $PPID; split 1; kill -CONT $PPID; exec split 1'
    fg-fold -q stream >folded
    assert_between "$(stream_fact stream lost)" 1 1e9
    assert_total $(($(stream_fact stream lost) + $(total folded))) 1998 1998
}

@test "perf: written and lost samples add up when the reader stalls" {
    need_perf
    fg-record -q --backend=perf -F 2999 sh -c 'tall 0.7 56; touch finished; exec split 0.6' |
        { wait_until test -e finished && cat >stream; }
    assert_between "$(stream_fact stream lost)" 1 1e9
    assert_total $(($(stream_fact stream lost) + $(sample_count stream))) 3899 3899
}
