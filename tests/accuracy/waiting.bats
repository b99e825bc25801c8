#!/usr/bin/env bats
# Shares and totals of --wall and --off-cpu. Most workloads measure their own true values. A poller
# merges its looks at a blocked thread into one sample, so bounds here count the looks.
# shellcheck disable=SC2016
# bats file_tags=accuracy

load ../cli/common
load ../cli/record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local name
    for name in waits deadlock sleepers idlers split metronome flurry switcher cycles starver two_wakers interludes; do
        build_workload "$name.c" "$name"
    done
    for name in waits deadlock; do
        build_workload "$name.c" "$name-framed" -fno-omit-frame-pointer
    done
}

setup() {
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    FG_SEED=${FG_SEED:-$RANDOM}
    echo "FG_SEED=$FG_SEED"
}

teardown() {
    [[ -z ${target-} ]] || kill "$target"
}

# use SOURCE: the sources that poll are tested as nobody.
use() {
    source=$1 as=()
    if [[ $1 == perf ]]; then
        need_kernel_samples
    else
        need_nobody
        as=("${AS_NOBODY[@]}")
    fi
}

# record OPTION...: leaves `stream`, `folded`, the command's `output` and our `errors`.
record() {
    "${as[@]}" fg-record --backend="$source" -o stream "$@" >output 2>errors
    fg-fold stream >folded
}

is_asleep() {
    [[ -s said ]] && ! grep -qE '^State:\s+[^S[:space:]]' "/proc/$target"/task/*/status
}

# start_sleeper COMMAND...: returns once it has printed something, and all its threads sleep.
start_sleeper() {
    "${as[@]}" "$@" >said 3>&- &
    target=$!
    wait_until is_asleep
}

# calculate EXPRESSION
calculate() {
    awk "BEGIN { printf \"%.2f\", $1 }"
}

# assert_part PATTERN MICROSECONDS TRUTH RATE: the matching stacks' percentage of that time.
assert_part() {
    assert_percent "$(calculate "100 * $(weight folded "$1") / $2")" "$3" $(($2 * $4 / 1000000)) || fail "for: $1"
}

# check_states SOURCE PROGRAM: 4,500 looks put the bound on a share of 50% at 3 points.
check_states() {
    local runs sleeps reads lifetime
    use "$1"
    record --wall -F 999 "$2" 4.5
    read -r runs sleeps reads lifetime <output
    assert_part "^$2;_start;.*;main;runs[; ]" "$lifetime" "$runs" 999
    assert_part "^$2;_start;.*;main;sleeps;" "$lifetime" "$sleeps" 999
    assert_part "^$2;_start;.*;main;reads;" "$lifetime" "$reads" 999
    [[ $1 == perf ]] || assert_part "^$2;.*;sys_clock_nanosleep;\\[blocked\\] " "$lifetime" "$sleeps" 999
    assert_lifetimes "$2"

    # A fixed amount of missing time shows only in a short run.
    record --wall -F 999 "$2" 1
    assert_lifetimes "$2"
}

# assert_lifetimes PROGRAM: each thread adds up to the time that it lived.
assert_lifetimes() {
    local lifetime
    read -r _ _ _ lifetime <output
    assert_total "$(weight folded "^$1;")" "$lifetime"
    assert_total "$(weight folded '^answerer;')" "$lifetime"
}

@test "perf: running, sleeping and reading get their shares of a thread's life" {
    check_states perf waits
}

@test "timer: running, sleeping and reading get their shares of a thread's life" {
    check_states timer waits
}

@test "ptrace: running, sleeping and reading get their shares of a thread's life" {
    check_states ptrace waits
}

@test "timer: the shares are the same with frame pointers" {
    check_states timer waits-framed
}

@test "ptrace: the shares are the same with frame pointers" {
    check_states ptrace waits-framed
}

# assert_state FUNCTION STATE TRUTH LOOKS: the function has its share of the time in that state,
# but for what has no stack or is in the workload's own bookkeeping. TRUTH is in microseconds.
assert_state() {
    local found unplaced
    grep -F "[$2] " subject >state || true
    [[ $2 != running ]] || grep -vE '\[(runnable|blocked)\] ' subject >state
    found=$(weight state ";main;$1[; ]")
    unplaced=$(weight state '\[(unsampled|truncated)\]|;read_totals[; ]')
    assert_estimate measured "$(calculate "100 * $found / $life")" \
        "$(calculate "100 * (${3%..*} > $unplaced ? ${3%..*} - $unplaced : 0) / $life")..$(calculate "100 * ${3#*..} / $life")" \
        "$4" || fail "for: $1, $2"
}

# looks_at STATE: the starver's life in samples as heavy as those that divide its time in that state.
looks_at() {
    awk -v RS= -v ORS='\n\n' -v state="[$1]" '/(^|\n)subject / && !/\[unsampled\]/ &&
        (state == "[running]" ? !/\[(blocked|runnable)\]/ : index($0, state))' stream >samples
    awk -v n="$(effective_samples samples)" -v life="$life" '/^[^#[:space:]].*:$/ { sum += $(NF - 1) }
        END { printf "%.0f", sum ? n * life / sum : 1 }' samples
}

# assert_starver [LOOKS]: each function and state in `output`, and the runnable time in all.
assert_starver() {
    local name running runnable blocked life stopped looks=${1-}
    grep '^subject;' folded >subject
    life=$(awk '{ sum += $2 + $3 + $4 } END { print sum }' output)
    # A function that never sleeps loses time only to the host or to a tracer's stop.
    stopped=$(awk '/works|yields/ { sum += $4 } END { print sum }' output)
    while read -r name running runnable blocked _; do
        assert_state "$name" running "$running..$((running + stopped))" "${looks:-$(looks_at running)}"
        assert_state "$name" runnable "$runnable..$((runnable + stopped))" "${looks:-$(looks_at runnable)}"
        [[ $name == dozes || $name == starves ]] || blocked=0..$blocked
        assert_state "$name" blocked "$blocked" "${looks:-$(looks_at blocked)}"
    done <output
    runnable=$(awk '{ sum += $3 } END { print sum }' output)
    assert_estimate part "$(calculate "100 * $(weight subject '\[runnable\] ') / $life")" \
        "$(calculate "100 * $runnable / $life")..$(calculate "100 * ($runnable + $stopped) / $life")" 1
}

# check_starver SOURCE SCALE: nearly all the time has a stack too.
check_starver() {
    use "$1"
    record --wall -F 999 starver "$FG_SEED" 3 "$2"
    assert_starver 3000
    assert_estimate measured "$(share subject '\[unsampled\]')" 0 3000
}

@test "perf: starvation after a wake-up is runnable, under the wait that it followed" {
    check_starver perf 3000
    refute_contains "$(<errors)" 'copying 1 stack in'
}

@test "perf: starvation is runnable when switches are subsampled too" {
    use perf
    # The second program keeps the switches frequent when the machine is loaded. Most runnable time
    # is then in rare long waits, of which 1 in 97 has a stack. The bound assumes a normal error,
    # which needs some ten of those in each function, and so a long recording.
    record --wall -F 999 sh -c "cycles 1000000 1 100 1 100 & starver $FG_SEED 20 200; kill \$!"
    assert_starver
    assert_contains "$(<errors)" 'copying 1 stack in'
}

# check_brief_starver SOURCE: polls miss many of these sleeps, and the wait for a CPU after those
# has no stack. A preemption has that of the next running sample, which is often in a later call of
# these lengths, so the two functions that only work are judged as one.
check_brief_starver() {
    use "$1"
    record --wall -F 999 starver "$FG_SEED" 3 3000
    awk '/works|yields/ { for (field = 2; field <= 4; field++) sum[field] += $field; next } 1
        END { print "(works|yields)", sum[2], sum[3], sum[4] }' output >merged
    mv merged output
    assert_starver 3000
}

@test "timer: starvation after a brief sleep goes to no other wait" {
    check_brief_starver timer
}

@test "ptrace: starvation after a brief sleep goes to no other wait" {
    check_brief_starver ptrace
}

@test "timer: starvation after a long sleep goes to that wait" {
    check_starver timer 30000
}

@test "ptrace: starvation after a long sleep goes to that wait" {
    check_starver ptrace 30000
}

@test "--off-cpu gives a sleep its time, under every source" {
    local name sleeps lifetime
    for name in timer ptrace perf; do
        use "$name"
        rm -f stream
        record --off-cpu -F 999 waits 2
        read -r _ sleeps _ lifetime <output
        assert_part ';main;sleeps;' "$lifetime" "$sleeps" 999 || fail "with $name"
    done
}

# check_deadlock SOURCE PROGRAM
check_deadlock() {
    local side
    use "$1"
    start_sleeper "$2"
    record --off-cpu -p "$target" -d 1.2
    for side in kiln_first wheel_first; do
        assert_total "$(weight folded ";$side;take_both;.*\\[blocked\\] ")" "$(calculate "$(fact folded duration) * 1e6")"
    done
    # Three threads, each written at the first second and at the end.
    assert_between "$(sample_count stream)" 6 12
}

@test "perf: a deadlock lasts for the whole recording" {
    check_deadlock perf deadlock
}

@test "ptrace: a deadlock lasts for the whole recording" {
    check_deadlock ptrace deadlock
}

@test "ptrace: a deadlock lasts for the whole recording, with frame pointers" {
    check_deadlock ptrace deadlock-framed
}

@test "each of many idle threads is blocked for the whole recording" {
    use ptrace
    start_sleeper idlers 200 60
    record --wall -p "$target" -d 1.2
    assert_total "$(weight folded ';idle;.*;\[blocked\] ')" "$(calculate "200 * $(fact folded duration) * 1e6")"
}

@test "an idle thread that moves to another wait is soon noticed among many" {
    use ptrace
    start_sleeper idlers 60 60 10
    record --wall -p "$target" -- sh -c "sleep 0.5; kill -USR1 $target; sleep 1"
    assert_estimate poisson "$(weight folded ';moved;')" 1000000 99
}

@test "a lone sleeper is blocked for nearly all its life" {
    use ptrace
    record --wall sleep 1
    assert_share folded ';sys_clock_nanosleep;\[blocked\]$' 97..100 99
}

@test "each kind of wait gets its time" {
    local name kind
    for name in timer ptrace; do
        use "$name"
        record --wall -F 1999 sleepers
        # Forty waits, each of 10 ms or more.
        for kind in sleep read poll epoll futex; do
            assert_estimate poisson "$(weight folded ";in_$kind;.*;\\[blocked\\] ")" 400000..1e9 800
        done
    done
}

@test "perf: a thread that is preempted is runnable, not blocked" {
    need taskset
    use perf
    record --off-cpu taskset -c "$(first_cpu)" sh -c 'waits 0.4 & waits 0.4; wait'
    grep -E '^# |;runs;' folded >running
    assert_between "$(total running)" 2000 1e9
    assert_share running '\[blocked\]$' 0..1
}

@test "a thread that waits for a CPU is runnable where it was preempted, and not blocked" {
    need taskset
    local name
    for name in timer ptrace; do
        use "$name"
        record --off-cpu taskset -c "$(first_cpu)" sh -c 'split 1 & split 1; wait'
        grep '^split;' folded >workers
        assert_share workers ';main;.*\[runnable\]$' 95..100 $(($(total workers) * 99 / 1000000))
        assert_share workers '\[blocked\]$' 0..1 $(($(total workers) * 99 / 1000000))
    done
}

@test "polling does not keep step with waits that have its own period" {
    use timer
    record --off-cpu -F 100 metronome 200
    assert_share folded ';main;tick;' "$(<output)" 200
}

# assert_flurry: the long wait has its own time, and the brief ones have theirs or no stack.
assert_flurry() {
    local brief long
    read -r brief long <output
    assert_part ';long_wait;' $((brief + long)) "$(calculate "100 * $long / ($brief + $long)")" 999
    # The brief waits include the CPU time of their system calls, which may be most of it.
    assert_part ';brief_wait;|\[(truncated|unsampled)\]' $((brief + long)) \
        "$(calculate "100 * $brief / 3 / ($brief + $long)")..$(calculate "100 * $brief / ($brief + $long)")" 999
}

@test "brief waits are not charged to a longer one" {
    local name
    for name in timer ptrace; do
        use "$name"
        record --off-cpu -F 999 flurry 24
        assert_flurry
    done
}

@test "brief waits are not charged to a longer one when the recorder shares their CPU" {
    need taskset
    use timer
    as+=(taskset -c "$(first_cpu)")
    record --off-cpu -F 999 flurry 48
    assert_flurry
}

@test "a sample at a low rate stands for no more time than the thread has used" {
    use timer
    record --wall -F 3 sh -c 'split 0.15; split 0.15; split 0.15; split 0.15'
    assert_total "$(weight folded '^split;')" "600000..$(calculate "$(fact folded duration) * 1e6")"
}

@test "waits that may not be read keep their time" {
    use ptrace
    record --off-cpu metronome 100 private
    assert_total "$(weight folded '\[unsampled\]')" 1000000 99
}

@test "perf: when frequent switches are subsampled, totals hold and rare long waits keep their stacks" {
    local lifetime pauses
    use perf
    record --wall switcher 20000 250 2
    read -r lifetime pauses _ <output
    assert_equal "$(grep -c 'copying 1 stack in' errors)" 1
    assert_equal "$(fact folded lost)" 0
    (($(sample_count stream) < 15000))
    assert_total "$(weight folded '^echo;')" "$lifetime"
    assert_total "$(weight folded ';main;pauses;')" "$pauses"
}

# assert_cycle_is_divided ARGUMENT...
assert_cycle_is_divided() {
    use perf
    record --off-cpu cycles "$@"
    local truth least
    truth=$(<output)
    least=$(calculate "$truth - $(share folded '\[unsampled\]')")
    assert_share folded ';first;' "${least/#-*/0}..$truth" "$(effective_samples stream)"
}

@test "perf: subsampled waits are divided by their time, not by their number" {
    assert_cycle_is_divided 6000 3 65 1 200
}

@test "perf: subsampling does not keep step with a cycle of its own period" {
    assert_cycle_is_divided 400 48 40 49 40
}

# assert_replies_are_divided SECONDS MICROSECONDS [OPTION]: on one CPU, whatever a sample costs
# delays the reply that ends its wait. `beside` may be a command that runs the workload.
assert_replies_are_divided() {
    need taskset
    local truth
    use perf
    record --off-cpu "${@:3}" "${beside[@]}" taskset -c "$(first_cpu)" two_wakers "$1" "$2"
    assert_contains "$(<errors)" 'copying 1 stack in'
    read -r _ _ truth <output
    grep -E '^two_wakers;.*;asks_(slow|quick);' folded >requests
    grep -v '^#' stream | awk -v RS= '/^two_wakers / && / asks_(slow|quick)\+/ { print $0 "\n" }' >waits
    assert_estimate measured "$(share requests ';asks_slow;')" "$truth" "$(effective_samples waits)"
}

@test "perf: a subsampled wait that its sample lengthens takes no time from longer ones" {
    assert_replies_are_divided 8 25
}

@test "perf: nor does it when switches are recorded only part of the time" {
    # The second program keeps the switches frequent when the machine is loaded.
    local last
    last=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)
    beside=(sh -c 'taskset -c "$0" switcher 900000000 0 0 & "$@"; kill $!' "$last")
    assert_replies_are_divided 20 12
    assert_contains "$(<errors)" 'only part of the time'
}

@test "perf: nor does it when its waker is sampled too" {
    need_wakers
    assert_replies_are_divided 25 20 --wakers
}

@test "perf: when switches are recorded only part of the time, each thread still adds up to its lifetime" {
    need taskset
    local lifetime
    use perf
    record --wall taskset -c "$(first_cpu)" switcher 150000 0 0
    read -r lifetime _ <output
    assert_equal "$(fact folded lost)" 0
    assert_total "$(weight folded '^echo;')" "$lifetime"
    assert_equal "$(grep -c 'only part of the time' errors)" 1
}

@test "perf: a sleep that follows frequent switches gets none of their unrecorded time" {
    need taskset
    local pauses
    use perf
    record --wall taskset -c "$(first_cpu)" switcher 160000 150 0
    read -r _ pauses _ <output
    assert_total "$(weight folded ';main;pauses;')" "$pauses"
    assert_equal "$(grep -c 'only part of the time' errors)" 1
}

@test "perf: starvation is runnable when switches are recorded only part of the time" {
    need taskset
    need chrt
    local lifetime delay
    use perf
    cp "$BATS_FILE_TMPDIR/switcher" rival
    # Under SCHED_BATCH a thread that is woken preempts none, so it waits for the other pair.
    record --off-cpu taskset -c "$(first_cpu)" chrt -b 0 sh -c './rival 9000000 0 0 & switcher 120000 0 0; kill $!'
    read -r lifetime _ _ delay <output
    # It is recorded for about 8 ms in every 56, and polled each millisecond of those.
    assert_estimate measured "$(calculate "100 * $(weight folded '^switcher;.*\[runnable\] ') / $lifetime")" \
        "$(calculate "100 * $delay / $lifetime")" $((lifetime / 7000))
    assert_equal "$(grep -c 'only part of the time' errors)" 1
}

@test "perf: a long run that follows frequent switches gets none of their time" {
    need taskset
    use perf
    record --wall taskset -c "$(first_cpu)" interludes 20
    grep -vE '\[(runnable|blocked)\] ' folded >running
    assert_estimate estimated "$(weight running ';main;works[; ]')" 2000000 198
    assert_equal "$(grep -c 'only part of the time' errors)" 1
}
