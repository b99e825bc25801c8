#!/usr/bin/env bats
# fg-fold along the clock: flame charts, cuts and windows.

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
    assert_contains "$output" 'does not tie its clock to a date'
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
