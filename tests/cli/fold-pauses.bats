#!/usr/bin/env bats
# fg-fold's windows and ranges, in streams that have pauses or waits whose wakers come later.
load common

# header PAIRS
header() {
    printf '# ========\n# fg-record v=1 %s time=100.000000\n' "$1"
}

# sample TIME WEIGHT EVENT FRAME...: a frame is "NAME (MODULE)", innermost first.
sample() {
    printf 'kiln 7/7 %s: %s %s:\n' "$1" "$2" "$3"
    printf '\t0 %s\n' "${@:4}"
    echo
}

# Recorded from 0 to 1.5 s, and from 10 to 12 s.
paused_stream() {
    header 'mode=cpu event=cpu-clock unit=samples'
    sample 100.000000 1 cpu-clock 'fire (/kiln)'
    echo '# fg-record time=101.000000 lost=0'
    sample 101.200000 1 cpu-clock 'glaze (/kiln)'
    echo '# fg-record time=101.500000 lost=0 paused=1'
    echo '# fg-record time=110.000000 lost=0 paused=0'
    sample 110.700000 1 cpu-clock 'cool (/kiln)'
    echo '# fg-record time=111.000000 lost=0'
    echo '# fg-record time=112.000000 lost=0 paused=1'
    echo '# fg-record time=112.000000 lost=0 end=1'
}

# Prints the offset and the duration of each window.
windows() {
    sed -n '/^# fg /{s/.* duration=\([^ ]*\).* window=\([^ ]*\).*/\2+\1/p;t;s/.* window=\([^ ]*\).* duration=\([^ ]*\).*/\1+\2/p}' | xargs
}

@test "a pause ends a window, and has none" {
    assert_equal "$(paused_stream | fg-fold --every 1 | windows)" "0+1 1+0.5 10+1 11+1"
    assert_equal "$(paused_stream | fg-fold --every 5 | windows)" "0+1.5 10+2"
}

@test "a range that begins in a pause has its first window at the end of that" {
    assert_equal "$(paused_stream | fg-fold --every 1 --from 5 | windows)" "10+1 11+1"
}

@test "the duration of a range leaves out the part that was paused" {
    paused_stream | fg-fold --from 1 --to 11 >folded
    assert_equal "$(fact folded duration)" 1.5
    paused_stream | fg-fold --from 1 --to 6 >folded
    assert_equal "$(fact folded duration)" 0.5
}

@test "the parts of a wait that lie in the window in which it ends get its waker" {
    {
        header 'mode=off-cpu event=off-cpu unit=us wakers=1'
        local second blocked=('-- ([unknown])' '[blocked] ([unknown])' 'wait (/kiln)')
        for second in 101 102 103 104; do
            sample $second.000000 1000000 off-cpu '[not-woken] (waker#1)' "${blocked[@]}"
            echo "# fg-record time=$second.000000 lost=0"
        done
        sample 104.500000 500000 off-cpu 'potter (waker:7/8#1)' "${blocked[@]}"
        echo '# fg-record time=105.000000 lost=0 end=1'
    } | fg-fold --every 3 | grep '^kiln' >lines
    assert_equal "$(<lines)" "kiln;wait;[blocked];--;[not-woken] 3000000
kiln;wait;[blocked];--;potter 1500000"
}
