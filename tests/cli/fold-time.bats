#!/usr/bin/env bats
# fg-fold along the clock: flame charts, cuts and windows.
# shellcheck disable=SC2030,SC2031

load common
load record

header() {
    echo "# fg-record v=1 ${1:-mode=cpu unit=samples} start=2026-03-01T23:59:58.000Z time=100.0"
}

# sample TIME FUNCTION [TID [WEIGHT]]
sample() {
    printf 'kiln 1/%s %s: %s cpu-clock:\n\t10 %s+0x1 (/kiln)\n\n' "${3:-1}" "$1" "${4:-1}" "$2"
}

# Busy for two seconds, idle for one, and busy again. The totals come a little late, as real ones do.
recording() {
    header
    sample 100.500000 mix
    sample 101.005000 glaze
    echo '# fg-record time=101.01 lost=3'
    sample 101.500000 glaze
    echo '# fg-record time=102.01 lost=3'
    echo '# fg-record time=103.01 lost=3'
    sample 103.250000 fire
    echo '# fg-record time=103.5 lost=10 unsampled=4 end=1'
}

# facts FOLDED KEY: its value in every window.
facts() {
    sed -n "/^# fg /s/.* $2=\([^ ]*\).*/\1/p" "$1" | paste -sd ' '
}

@test "a flame chart keeps each thread together and in order" {
    {
        header
        sample 100.100000 trim 7
        sample 100.200000 mix 2
        sample 100.400000 trim 7
        sample 100.300000 glaze 7
        sample 100.500000 mix 2
    } | fg-fold -q --flamechart >chart
    assert_equal "$(fact chart order)" time
    assert_equal "$(tail -n +2 chart)" $'kiln;trim 1\nkiln;glaze 1\nkiln;trim 1\nkiln;mix 2'
}

@test "a cut has its own facts, by seconds or by UTC" {
    recording | fg-fold --from 1 --to 2.25 >relative
    assert_equal "$(tail -n +2 relative)" 'kiln;glaze 1'
    assert_equal "$(fact relative start) $(fact relative duration) $(fact relative lost)" \
        '2026-03-01T23:59:59.500Z 1.25 0'
    recording | fg-fold --from 2026-03-01T23:59:59.5Z --to 2026-03-02T00:00:00.75Z | cmp - relative
    recording | fg-fold --from 2.6 >late
    assert_equal "$(fact late lost) $(fact late duration) $(fact late unsampled)" '7 0.4 '
}

@test "a cut keeps the part of a wait that lies inside it" {
    { header 'mode=off-cpu unit=us' && sample 101.000000 nap 1 1000000; } >waits
    assert_equal "$(fg-fold -q --plain --from 0.25 --to 0.5 waits)" 'kiln;nap 250000'
}

@test "a cut that cannot be made is explained" {
    recording >samples
    run -2 fg-fold --from 60 samples
    assert_contains "$output" 'the recording ends 3.000 s after its first sample'
    run -2 fg-fold --from 2 --to 1 samples
    assert_contains "$output" '--to must be later than --from'
    run -2 fg-fold --from noon samples
    assert_contains "$output" 'neither a time from the first sample'
    run -2 fg-fold --from 2026-03-01 <(sample 5.000000 mix)
    assert_contains "$output" 'does not tie its clock to UTC'
}

# Central European time, by a rule that needs no zone files.
CET='CET-1CEST,M3.5.0,M10.5.0/3'

# hourly START HOURS: a recording from START, in UTC, with a sample half past each of its hours, in
# the functions h0, h1 and so on.
hourly() {
    local hour
    echo "# fg-record v=1 mode=cpu unit=samples start=$1:00.000Z time=100.0"
    for ((hour = 0; hour < $2; hour++)); do
        sample "$((1900 + hour * 3600)).000000" "h$hour"
    done
    echo "# fg-record time=$((100 + $2 * 3600)).0 lost=0 end=1"
}

# kept OPTION...: the functions that are kept of the file `samples`, with the messages in `notes`.
kept() {
    fg-fold --plain --flamechart "$@" samples 2>notes | sed 's/kiln;//; s/ 1$//' | paste -sd ' '
}

@test "a time is taken as logs print it" {
    recording >samples
    fg-fold --from 1 samples >expected
    for time in 00:59:59.5 00:59:59,500 ' 00:59:59.5 ' 23:59:59.5Z '23:59:59.5 UTC' '00:59:59.5 CET' \
        18:59:59.5-05:00 '2026-03-01 23:59:59.5' '2026-03-01 23:59:59,5' '2026-03-01 23:59:59.5 GMT' \
        2026-03-02T00:59:59.5+01:00 2026-03-02T00:59:59.500000+0100 '2026-03-02 00:59:59.5+01' \
        '2026-03-02 05:29:59.5 +05:30' '2026-03-02 00:59:59.5 +0100 CET' '2026/03/01 23:59:59.5' \
        'Mon 2026-03-02 00:59:59.5 CET' '2026-03-02 01:59:59.5 CEST' \
        '01/Mar/2026:15:59:59.5 -0800' @1772409599.5; do
        TZ=$CET fg-fold -q --from "$time" samples | cmp - expected || fail "$time"
    done
}

@test "what is not a time is refused" {
    for time in 24:00 04:60 04:07:61 04:07: 04:07.5 04:075 '2026-02-30 04:07+01:00' +01:00 \
        04:07+25:00 '04:07 +01:00 x' '1969-12-31 23:59 UTC' '9999-01-01 00:00 UTC' ''; do
        run -2 fg-fold --from "$time" /dev/null
        assert_contains "$output" 'neither a time from the first sample'
    done
    TZ=$CET run -2 fg-fold --from '04:07 PST' /dev/null
    assert_contains "$output" 'PST is neither UTC nor the local zone; give its offset'
    run -2 fg-fold --from '4:07:59 PM' /dev/null
    assert_contains "$output" 'give the hour from 0 to 23'
    run -2 fg-fold --from @1767000000123 /dev/null
    assert_contains "$output" '@ takes seconds since 1970'
    run -2 fg-fold --from 04:07 --to 04:07:00 /dev/null
    assert_contains "$output" '--to must be later than --from'
}

@test "a zone or a day that was assumed is said, once for a fleet" {
    export TZ=$CET
    hourly 2026-12-29T00:00 5 >samples
    assert_equal "$(kept --from 04:07:59)" 'h3 h4'
    assert_equal "$(<notes)" \
        'fg-fold: samples: --from 04:07:59 is taken as 2026-12-29T04:07:59+01:00, in the local zone (CET)'
    assert_equal "$(kept --from '2026-12-29 04:07:59')" h4
    assert_contains "$(<notes)" \
        'is taken as 2026-12-29T04:07:59Z, in UTC; for the local zone (CET), end the time with +01:00'
    assert_equal "$(kept --from '2026-12-29 01:00' --to 03:00)" 'h1 h2'
    assert_contains "$(<notes)" '2026-12-29T03:00:00Z, in the zone of the other end'
    assert_equal "$(kept --from '2026-12-29 02:00+01:00' --to '2026-12-29 04:00')" 'h1 h2'
    assert_contains "$(<notes)" '2026-12-29T04:00:00+01:00, in the zone of the other end'
    assert_equal "$(kept --from 2026-12-29T01:00Z --to @1798513200)$(<notes)" 'h1 h2'
    kept --from 04:07:59 samples samples
    assert_equal "$(wc -l <notes)" 1
}

@test "a time of day takes its day from the recording, across midnight too" {
    export TZ=UTC0
    hourly 2026-12-31T22:00 4 >samples
    assert_equal "$(kept --from 23:00 --to 01:00)" 'h1 h2'
    assert_equal "$(kept --from 00:00)" 'h2 h3'
    assert_contains "$(<notes)" 2027-01-01T00:00:00Z
    assert_equal "$(kept --to 01:00)" 'h0 h1 h2'
    assert_equal "$(kept --from 21:00 --to 23:00)" h0
    assert_equal "$(kept --from 23:00 --to 2027-01-01T01:00Z)" 'h1 h2'
    assert_equal "$(kept --from 23:00 --to 2.5h)" 'h1 h2'
    hourly 2026-12-29T00:00 23 >samples
    assert_equal "$(kept --from 21:00)" 'h21 h22'
    assert_equal "$(kept --to 02:00)" 'h0 h1'
}

@test "a time of day outside the recording is the nearest one" {
    export TZ=UTC0
    hourly 2026-12-29T00:00 2 >samples
    assert_equal "$(kept --from 23:59)" 'h0 h1'
    assert_contains "$(<notes)" '2026-12-28T23:59:00Z (before the recording)'
    assert_equal "$(kept --to 02:01)" 'h0 h1'
    assert_contains "$(<notes)" '2026-12-29T02:01:00Z (after the recording)'
    for cut in --from=02:01 --to=23:59 '--from=23:00 --to=23:59'; do
        # shellcheck disable=SC2086
        run -2 fg-fold $cut samples
        assert_contains "$output" 'no samples lie within --from and --to'
    done
    assert_contains "$output" '2026-12-28T23:00:00Z (before the recording)'
}

@test "a time of day gives the same profile and facts as its date" {
    export TZ=UTC0
    recording >samples
    for pair in 23:00=2026-03-01T23:00Z 23:59:59.2=2026-03-01T23:59:59.2Z \
        00:00:01.2=2026-03-02T00:00:01.2Z 01:00=2026-03-02T01:00Z; do
        for option in --from --to; do
            assert_equal "$(fg-fold -q "$option" "${pair%=*}" samples samples 2>&1)" \
                "$(fg-fold -q "$option" "${pair#*=}" samples samples 2>&1)"
        done
    done
}

@test "a time of day that a long recording has twice is refused, with both dates" {
    export TZ=UTC0
    hourly 2026-12-29T00:00 30 >samples
    for cut in --from=03:00 --to=03:00 '--from=03:00 --to=04:00'; do
        # shellcheck disable=SC2086
        run -2 fg-fold $cut samples
        assert_contains "$output" \
            'more than once; give it in full, as 2026-12-29T03:00:00Z or 2026-12-30T03:00:00Z'
    done
    assert_equal "$(kept --from 10:00 --to 12:00)" 'h10 h11'
    assert_equal "$(kept --from 2026-12-30T03:00Z --to 05:00)" 'h27 h28'
    assert_equal "$(kept --from 2026-12-29T03:00Z --to 05:00)" 'h3 h4'
}

@test "local time follows daylight saving" {
    export TZ=$CET
    # At 01:00 UTC the clocks go from 02:00 to 03:00.
    hourly 2026-03-28T23:00 4 >samples
    assert_equal "$(kept --from 01:00 --to 04:00)" 'h1 h2'
    for cut in --from=02:30 --to=02:30 '--from=02:30 --to=04:00'; do
        # shellcheck disable=SC2086
        run -2 fg-fold $cut samples
        assert_contains "$output" 'the local clocks went forward over that time on 2026-03-29'
    done
    # And here from 03:00 back to 02:00.
    hourly 2026-10-24T23:00 4 >samples
    assert_equal "$(kept --from 01:00 --to 03:00)" 'h0 h1 h2'
    for cut in --from=02:15 --to=02:15 '--from=02:15 --to=03:00' '--from=02:15 --to=@1792972800'; do
        # shellcheck disable=SC2086
        run -2 fg-fold $cut samples
        assert_contains "$output" 'as 2026-10-25T02:15:00+02:00 or 2026-10-25T02:15:00+01:00'
    done
    assert_equal "$(kept --from '02:15 CET')" 'h2 h3'
    assert_equal "$(kept --from '02:15 CEST')" 'h1 h2 h3'
    hourly 2026-10-25T01:00 2 >samples
    assert_equal "$(kept --from 02:45)" h1
}

@test "windows start at the next such time of day, and their files are still named in UTC" {
    hourly 2026-12-29T00:00 30 >samples
    TZ=$CET run -0 fg-fold --every 1h --from 03:00 --to 05:00 -o out/%H-%s samples
    assert_contains "$output" '2026-12-29T03:00:00+01:00, in the local zone (CET)'
    assert_equal "$(echo out/*)" 'out/02-1798509600 out/03-1798513200'
}

@test "windows from a time that has just passed do not wait for tomorrow" {
    hourly 2026-12-29T00:10 2 >samples
    assert_equal "$(TZ=UTC0 fg-fold -q --every 1h --from 00:09 samples | fg-fold --plain)" \
        $'kiln;h0 1\nkiln;h1 1'
}

@test "ends that are swapped are said to be" {
    hourly 2026-12-29T00:00 5 >samples
    TZ=UTC0 run -2 fg-fold --from 03:00 --to 01:00 samples
    assert_contains "$output" '--to is earlier in the day than --from'
}

@test "a timestamp that was given as a duration is recognised" {
    recording >samples
    run -2 fg-fold --from 1772409599 samples
    assert_contains "$output" 'put @ before seconds since 1970'
    run -2 fg-fold --from 101.5 samples
    assert_contains "$output" 'so subtract its timestamp, 100.500000'
    run -2 fg-fold --from 60 samples
    refute_contains "$output" subtract
}

@test "input with no timestamps is refused by name" {
    for option in --flamechart --from=1 --to=1 --every=1; do
        run -2 fg-fold "$option" <<<'kiln;mix 1'
        assert_contains "$output" "${option%=*} needs timestamps, and this input (folded stacks)"
    done
}

@test "windows have their own facts, and add up to the whole" {
    recording | fg-fold --every 1 >windows
    assert_equal "$(facts windows total)" '1 2 0 1'
    assert_equal "$(facts windows lost)" '3 0 0 7'
    assert_equal "$(facts windows duration)" '1 1 1 0.5'
    assert_equal "$(fg-fold windows)" "$(recording | fg-fold | sed 's/ unsampled=4//')"
}

@test "each window is marked with its offset and length, dated or not" {
    recording | fg-fold --every 1 >windows
    assert_equal "$(facts windows window)" '0 1 2 3'
    recording | fg-fold --every 1 --from 1 >windows
    assert_equal "$(facts windows window)" '1.5 2.5'
    recording | grep -v '^#' | fg-fold --every 1 >windows
    assert_equal "$(facts windows window), $(facts windows duration)" '0 1 2, 1 1 0.75'
    recording | fg-fold --from 1 >range
    assert_equal "$(facts range window)" ''
}

@test "a wait stamped just after a window's end stays in that window" {
    {
        header 'mode=off-cpu unit=us'
        sample 101.010000 nap 1 1010000
        echo '# fg-record time=101.01 lost=0'
        sample 102.000000 nap 1 990000
        echo '# fg-record time=102.0 lost=0 end=1'
    } | fg-fold --every 1 >windows
    assert_equal "$(facts windows total) $(facts windows duration)" '1010000 990000 1.01 0.99'
}

@test "only the last window of a stream that stops short is partial" {
    recording | head -n -1 | fg-fold -q --every 1 >windows
    assert_equal "$(grep '^#' windows | grep -n partial=1 | cut -d : -f 1)" 4
}

@test "a leap of the clock gives one idle window" {
    { header && sample 100.500000 mix && sample 9000100.500000 fire; } | fg-fold -q --every 1 >windows
    assert_equal "$(facts windows duration)" '1 8999999 0.5'
}

@test "files are named in UTC, and a second run replaces none" {
    recording | TZ=JST-9 fg-fold --every 2 -o 'out/%F/%H%M%S.folded.zst'
    cp out/2026-03-01/235958.folded.zst first
    recording | sed s/mix/stir/ | fg-fold --every 2 -o 'out/%F/%H%M%S.folded.zst'
    cmp first out/2026-03-01/235958.folded.zst
    assert_contains "$(fg-fold out/2026-03-01/235958_2.folded.zst)" stir
    assert_equal "$(find out/2026-03-02 -type f -printf '%f\n' | LC_ALL=C sort)" \
        $'000000.folded.zst\n000000_2.folded.zst'
}

@test "an idle window is written at once, and a kill loses only the open one" {
    mkfifo pipe
    fg-fold --every 1 -o 'out/%S.folded' pipe 3>&- &
    local folder=$!
    exec 8>pipe
    recording | head -n -1 >&8
    wait_until test -e out/00.folded
    kill -KILL "$folder"
    wait "$folder" || true
    exec 8>&-
    assert_equal "$(find out -type f | wc -l) $(fg-fold -q --plain out/* | total -)" '3 3'
}

@test "a write that fails is an error and harms no finished file" {
    { header && sample 100.500000 mix && sample 101.500000 "$(printf 'x%.0s' {1..3000})"; } >samples
    run -2 bash -c "trap '' XFSZ; ulimit -f 1; fg-fold -q --every 1 -o out/%S.folded samples"
    assert_contains "$output" 'out/59.folded: cannot write: File too large'
    assert_equal "$(ls -A out) $(tail -n 1 out/58.folded)" '58.folded kiln;mix 1'
    run -2 bash -c 'fg-fold -q --every 1 samples >/dev/full'
    assert_contains "$output" 'No space left on device'
}

@test "names that never repeat come out right after old ones are forgotten" {
    {
        header
        awk 'BEGIN { for (i = 0; i < 30000; i++) {
            if (i % 1000 == 10 && i > 10) printf "# fg-record time=%.3f lost=0\n", 100 + i / 1000
            printf "t%d 1/%d %.6f: 1 cpu-clock:\n\t10 f%d (/k)\n\t20 main (/k)\n\n", i, i, 100 + i / 1000, i } }'
    } >samples
    fg-fold -q --plain samples >whole
    fg-fold -q --every 1 samples | fg-fold --plain | cmp - whole
    fg-fold -q --every 1 --flamechart --plain samples | LC_ALL=C sort | cmp - whole
}
