#!/usr/bin/env bats
# The time of Go's goroutines, and whole stacks through morestack and cgo.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/go

# Of the rounds in which goroutines are read.
ROUNDS_PER_SECOND=50
# The most idle goroutines that a round visits.
QUIET_VISITS=768

setup_file() {
    build_go_workloads
}

setup() {
    begin_test
    cp "$BATS_FILE_TMPDIR"/{waits,waits-pie,handoff,seldom,cgo} .
}

teardown() {
    [[ -z ${pid-} ]] || kill "$pid"
}

# part FOLDED PATTERN WHOLE: the weight of the stacks that match, as a percentage of WHOLE.
part() {
    awk -v part="$(weight "$1" "$2")" -v whole="$3" 'BEGIN { print 100 * part / whole }'
}

assert_true_times() {
    local long short busy all rounds=$((10 * ROUNDS_PER_SECOND)) function
    fg-record -q --wall --backend="$1" -o stream ./waits-pie 10 5 >/dev/null 2>spent
    fg-fold -q stream >folded
    read -r _ long short busy <spent
    all=$((long + short + busy))
    assert_total "$(weight folded "${ON_CHANNEL%$}")" $((5 * all))
    for function in awaitLock awaitInput awaitPipe awaitOnOwnThread; do
        assert_total "$(weight folded "main.$function;")" "$all" || fail "for $function"
    done
    assert_estimate measured "$(part folded main.longNap "$all")" $((100 * long / all)) "$rounds"
    assert_estimate measured "$(part folded main.shortNap "$all")" $((100 * short / all)) "$rounds"
    assert_estimate measured "$(part folded main.spin "$all")" $((100 * busy / all)) "$rounds"
    assert_share folded truncated 0..1
}

# assert_seldom_waits MILLISECONDS: of each of two waits in a row, among 10,000 goroutines.
assert_seldom_waits() {
    local query reply visits
    fg-record -q --off-cpu -o stream ./seldom 10000 "$1" 2>spent
    fg-fold -q stream >folded
    read -r _ query reply <spent
    # Each goroutine is visited once in a sweep, or more often.
    visits=$((query * ROUNDS_PER_SECOND * QUIET_VISITS / 10000 / 1000000))
    assert_estimate poisson "$(weight folded 'main.query;')" "$query" "$visits"
    assert_estimate poisson "$(weight folded 'main.reply;')" "$reply" "$visits"
}

# assert_whole_stacks SOURCE THREADS
assert_whole_stacks() {
    fg-record -q --backend="$1" -F 499 -o stream ./cgo 8
    fg-fold -q stream | grep -E "^(# |$2)" >folded
    assert_share folded truncated 0..1
}

@test "perf gives each goroutine its time, once" {
    need_kernel_samples
    assert_true_times perf
}

@test "ptrace gives each goroutine its time, once" {
    assert_true_times ptrace
}

@test "the timer gives each goroutine its time, once" {
    assert_true_times timer
}

@test "among 100,000 goroutines, each has its time and a busy one its shares" {
    ./waits 300 100000 >ready 3>&- &
    pid=$!
    wait_until test -s ready
    fg-record -q --wall -d 10 -o stream -p "$pid"
    fg-fold -q stream >folded
    assert_total "$(weight folded "${ON_CHANNEL%$}")" $((100000 * 10000000))
    assert_total "$(weight folded main.awaitLock)" 10000000
    # Each nap lasts a little longer than was asked.
    assert_estimate measured "$(part folded main.longNap 10000000)" 55..60 $((10 * ROUNDS_PER_SECOND))
}

@test "among 10,000 goroutines, waits as long as a sweep are counted once" {
    assert_seldom_waits 250
}

@test "among 10,000 goroutines, waits shorter than a sweep have their time" {
    assert_seldom_waits 50
}

@test "goroutines that take turns on one thread each have the whole time" {
    fg-record -q --wall -o stream ./handoff 10
    fg-fold -q stream >folded
    # While these two have the thread, each wakes many times during any read from another CPU. That
    # part of their waits, for the channel and then for the thread, has no stack that can be proved.
    assert_estimate measured "$(part folded 'main.receive|main.send|truncated.;runtime.gopark' 20000000)" \
        95..100 $((10 * ROUNDS_PER_SECOND))
    # The thread's samples, at 99 Hz, say how long it runs one of the two that spin. So do the
    # rounds, which find them runnable for the rest. The variances of the two estimates add up.
    local sampled runnable
    grep -v 'goroutine: ' folded >threads
    sampled=$(part threads main.spin 10000000)
    runnable=$(part folded 'main.spin.*;goroutine: ' 10000000)
    assert_estimate measured "$(awk "BEGIN { print 200 - $runnable }")" "$sampled" \
        $((10 * 99 * ROUNDS_PER_SECOND / (99 + ROUNDS_PER_SECOND)))
    refute_stack folded 'red.*;main.blue|blue.*;main.red'
    grep -v 'truncated.;runtime.gopark;goroutine: ' folded >others
    assert_share others truncated 0..1
}

@test "perf has whole stacks through morestack and cgo" {
    need_perf
    need_preemption
    # The pinned reader often cannot prove a read at a thread's first sample, and each of the
    # threads that C starts has only one or two.
    assert_whole_stacks perf 'cgo;'
}

@test "the timer has whole stacks through morestack and cgo" {
    assert_whole_stacks timer .
}

@test "ptrace has whole stacks through morestack and cgo" {
    assert_whole_stacks ptrace .
}
