#!/usr/bin/env bats
# Windows shorter than a second, the waits in them, and fg-filter's --from and --to.

load common

header() {
    echo "# fg-record v=1 ${1:-mode=cpu unit=samples} start=2026-03-01T04:07:00.000Z time=100.0"
}

# sample TIME WEIGHT FRAME...: innermost first, in the thread $TID.
sample() {
    printf 'kiln 1/%s %s: %s event:\n' "${TID:-1}" "$1" "$2"
    printf '\t0 %s (/kiln)\n' "${@:3}"
    echo
}

totals() {
    echo "# fg-record time=$1 lost=0${2:+ $2}"
}

# Idle for 2.3456 s, and then a sample every 7 ms, each in a function of its own.
late_start() {
    header
    totals 101.0
    totals 102.0
    awk 'BEGIN { for (i = 0; i < 80; i++)
        printf "kiln 1/1 %.6f: 1 event:\n\t0 step%d (/kiln)\n\n", 102.3456 + i * 0.007, i }'
    totals 103.0 end=1
}

# Prints "ELAPSED:WEIGHT" for each window in which a stack matches the pattern.
weights_of() {
    awk -v pattern="$1" '
        /^# fg / {
            key = match($0, / elapsed=[^ ]*/) ? "elapsed" : "window"
            time = $0; sub(".* " key "=", "", time); sub(/ .*/, "", time); next
        }
        $0 ~ pattern { if (!(time in sum)) order[count++] = time; sum[time] += $NF }
        END { for (i = 0; i < count; i++) print order[i] ":" sum[order[i]] }' | xargs
}

# same_range STREAM EVERY ARGUMENT...: fg-filter gives from the windows what fg-fold does.
same_range() {
    fg-fold -q --every "$2" "$1" | fg-filter --plain "${@:3}" >filtered 2>messages
    fg-fold -q --plain "${@:3}" "$1" | cmp - filtered
    refute_contains "$(<messages)" 'inside a window'
    [[ -s filtered ]]
}

@test "short windows are in step with the first sample, and say how far they are from it" {
    late_start | fg-fold --every 100ms >windows
    assert_equal "$(grep -c elapsed=none windows)" 23
    grep -q ' duration=0.045 .* window=2.3 elapsed=-0.0456 ' windows
    assert_equal "$(weights_of step <windows)" '0:15 0.1:14 0.2:14 0.3:15 0.4:14 0.5:8'
    refute_contains "$(fg-fold windows)" elapsed
}

@test "the same figures select the same samples in fg-filter and in fg-fold" {
    late_start >stream
    same_range stream 20ms --from 0.14 --to 0.28
    same_range stream 20ms --from 0.5
    same_range stream 20ms --to 0.02
    same_range stream 1 --to 0.6544
    fg-fold --every 20ms stream | fg-filter --from 0.14 --to 0.28 | fg-fold >range
    assert_equal "$(fact range total) $(fact range duration) $(fact range of)" '20 0.14 '
}

@test "a window that straddles an end is kept whole, and the message gives the range" {
    late_start | fg-fold --every 100ms | fg-filter --from 0.15 --to 0.32 >range 2>messages
    assert_equal "$(weights_of step <range)" '0.1:14 0.2:14 0.3:15'
    assert_contains "$(<messages)" '--from 0.15 lies inside a window, which is kept whole, so the result starts at 0.1'
    assert_contains "$(<messages)" 'so the result ends at 0.4'
}

@test "fg-filter takes times on the clock" {
    late_start | fg-fold --every 100ms >windows
    TZ=JST-9 fg-filter --from 13:07:02.445 --to 13:07:02.645 windows >range 2>messages
    assert_equal "$(weights_of step <range)" '0.1:14 0.2:14'
    assert_contains "$(<messages)" 'is taken as 2026-03-01T13:07:02.445+09:00'
    fg-filter --from 2026-03-01T04:07:02.445Z --to 0.3 windows | cmp - range
    run -2 fg-filter --from 04:07 <<<$'# fg window=0 duration=1 total=1 0\na 1'
    assert_contains "$output" 'the windows are not dated'
}

@test "--min takes its share of the range" {
    printf '# fg window=%s duration=1 total=%s 0\n%b\n' 0 1000 'main;mix 1000' 1 10 'main;fire 9\nmain;trim 1' >windows
    assert_equal "$(fg-filter -q --from 1 --min 20 windows | tail -n +2)" $'main 1\nmain;fire 9'
}

@test "a range needs windows, and some in it" {
    late_start | fg-fold >whole
    local option
    for option in -q --plain --min=1; do
        run -2 fg-filter --from 1 "$option" whole
        assert_contains "$output" 'fg-fold --every 20ms'
    done
    late_start | fg-fold --every 100ms >windows
    run -1 fg-filter --from 5 windows
    assert_equal "$output" 'fg-filter: no window lies within --from and --to; they are from 0 to 0.654 s after the first sample'
    run -2 fg-filter --from 2 --to 1 windows
    assert_contains "$output" '--to must be later than --from'
}

# One thread sleeps from 0.25 to 0.45 s, with its run delay, and from 0.9 to 1.15 s. Its brief waits
# are pooled, and come with the totals. Another sleeps throughout.
waits() {
    header "mode=off-cpu unit=us backend=${1:-perf}"
    TID=3 sample 100.001000 1000 '[blocked]' start
    sample 100.450000 190000 '[blocked]' fsync
    sample 100.450000 10000 '[runnable]' fsync
    sample 101.000000 100000 '[blocked]' lock
    sample 101.000000 70000 '[blocked]' poll
    TID=2 sample 101.000000 1000000 '[blocked]' idle
    totals 101.0
    sample 101.150000 150000 '[blocked]' lock
    sample 102.000000 85000 '[blocked]' poll
    TID=2 sample 102.000000 1000000 '[blocked]' idle
    totals 102.0 end=1
}

@test "waits are split exactly over short windows, also across a line of totals" {
    waits | fg-fold --every 100ms >windows
    assert_equal "$(weights_of 'fsync;.blocked' <windows)" '0.2:50000 0.3:100000 0.4:40000'
    assert_equal "$(weights_of 'fsync;.runnable' <windows)" '0.4:10000'
    assert_equal "$(weights_of ';lock' <windows)" '0.9:100000 1:100000 1.1:50000'
    assert_equal "$(weights_of idle <windows | grep -o :100000 | wc -l)" 20
    fg-fold windows | cmp - <(waits | fg-fold)
}

@test "pooled waits are spread over the rest of their second, and make no stall" {
    assert_equal "$(waits | fg-fold --every 100ms | weights_of poll)" \
        "0:10000 0.1:10000 0.2:5000 0.4:5000 0.5:10000 0.6:10000 0.7:10000 0.8:10000 1.1:5000$(
            printf ' 1.%d:10000' {2..9})"
}

@test "running time that began before a line of totals lies on both sides of it" {
    {
        header 'mode=wall unit=us'
        sample 100.010000 10000 first
        totals 101.0
        sample 101.004000 10000 glaze
        totals 102.0 end=1
    } | fg-fold --every 100ms >windows
    assert_equal "$(weights_of glaze <windows)" '0.9:6000 1:4000'
}

@test "a heavy running sample is spread back to the one before, and pooled waits keep out of dense ones" {
    {
        header 'mode=wall unit=us'
        sample 100.010000 10000 first
        sample 100.410000 100000 serve
        for end in {42..60}; do sample "100.${end}0000" 10000 keys; done
        sample 101.000000 600000 '[blocked]' poll
        totals 101.0
        sample 101.200000 150000 serve
        totals 102.0 end=1
    } | fg-fold --every 200ms >windows
    assert_equal "$(weights_of serve <windows)" '0:47500 0.2:50000 0.4:2500 0.6:50000 0.8:50000 1:50000'
    assert_equal "$(weights_of poll <windows)" '0:142500 0.2:150000 0.4:7500 0.6:150000 0.8:150000'
    assert_equal "$(grep -o 'ticks=[0-9]*' windows | xargs)" 'ticks=1 ticks=20 ticks=1'
}

@test "a pooled share is not taken for a long wait because it fits between two running samples" {
    {
        header 'mode=wall unit=us'
        sample 100.010000 10000 serve
        sample 100.800000 300000 serve
        sample 100.950000 50000 serve
        sample 101.000000 400000 '[blocked]' poll
        sample 101.000000 148500 '[runnable]' write
        totals 101.0 end=1
    } | fg-fold --every 100ms >windows
    assert_equal "$(weights_of write <windows)" "0:13500$(printf ' 0.%d:15000' {1..9})"
}

@test "a sleep that is reported after later samples lies where its thread has none" {
    {
        header 'mode=wall unit=us'
        sample 100.200000 200000 glaze
        sample 100.410000 10000 glaze
        sample 100.420000 10000 glaze
        sample 100.421000 200000 '[blocked]' nap
        sample 100.790000 370000 glaze
        sample 100.995000 5000 glaze
        totals 101.0
        sample 101.005000 10000 glaze
        sample 101.006000 200000 '[blocked]' nap
        totals 102.0 end=1
    } | fg-fold --every 100ms >windows
    assert_equal "$(weights_of nap <windows)" '0.2:100000 0.3:100000 0.7:10000 0.8:100000 0.9:90000'
}

@test "a heavy running sample keeps out of a sleep that is reported just after it" {
    {
        header 'mode=wall unit=us'
        sample 100.010000 10000 first
        sample 100.780000 10000 serve
        sample 101.000000 200000 '[blocked]' nap
        totals 101.0
        sample 101.200000 20000 glaze
        sample 101.201000 200000 '[blocked]' nap
        totals 102.0 end=1
    } | fg-fold --every 100ms >windows
    assert_equal "$(weights_of nap <windows)" '0.8:100000 0.9:100000 1:100000 1.1:100000'
    assert_equal "$(weights_of glaze <windows)" '0.7:20000'
}

@test "a batch of pooled waits is spread too" {
    {
        header 'mode=off-cpu unit=us'
        TID=3 sample 100.001000 1000 '[blocked]' start
        for _ in {1..64}; do sample 100.400000 2000 '[blocked]' poll; done
        totals 101.0 end=1
    } | fg-fold --every 100ms >windows
    assert_equal "$(weights_of poll <windows)" '0:32000 0.1:32000 0.2:32000 0.3:32000'
}

@test "a range of waits is the same from the stream and from its windows" {
    waits >stream
    same_range stream 20ms --from 0.24 --to 0.46
    same_range stream 20ms --from 0.86 --to 1.3
    same_range stream 1 --from 1
}

@test "a part of a wait before a line of totals gets the waker of the rest" {
    {
        header 'mode=off-cpu unit=us wakers=1'
        printf 'kiln 1/1 %s: %s event:\n\t0 %s\n\t0 -- ([unknown])\n\t0 [blocked] ([unknown])\n\n%s\n' \
            101.000000 100000 '[not-woken] (waker#1)' "$(totals 101.0)" \
            101.100000 100000 'potter (waker:1/2#1)' "$(totals 102.0 end=1)"
    } | fg-fold --every 100ms >windows
    assert_equal "$(weights_of potter <windows)" '0:100000 0.1:100000'
}

@test "the polled sources keep windows of a second, and say so" {
    waits timer | fg-fold --every 100ms >windows 2>messages
    assert_equal "$(weights_of idle <windows)" '0:1000000 1:1000000'
    assert_contains "$(<messages)" 'so these windows last a second'
}

@test "a wait across a leap of the clock gives few windows" {
    {
        header 'mode=off-cpu unit=us'
        sample 9000100.000000 9000000000000 '[blocked]' idle
        totals 9000100.0 end=1
    } | fg-fold --every 1ms >windows
    assert_between "$(grep -c '^# fg' windows)" 1 3
    assert_equal "$(total windows)" 9000000000000
}

@test "a plain file name for short windows gets a warning" {
    late_start | fg-fold --every 900ms -o app.folded 2>messages
    assert_contains "$(<messages)" 'for one file, use > app.folded'
}
