#!/usr/bin/env bats

load common

# document PROFILE...
document() {
    local IFS=,
    printf '{"shared":{"frames":[{"name":"a"},{"name":"b;c"},{"name":"<lambda>","file":"x.py","line":3}]},
             "profiles":[%s]}' "$*"
}

# sampled NAME UNIT SAMPLES WEIGHTS
sampled() {
    printf '{"type":"sampled","name":"%s","unit":"%s","startValue":0,"samples":[%s],"weights":[%s]}' "$@"
}

# evented TYPE FRAME AT...
evented() {
    local events
    events=$(printf '{"type":"%s","frame":%s,"at":%s},' "$@")
    printf '{"type":"evented","name":"e","unit":"milliseconds","events":[%s]}' "${events%,}"
}

# refused PROFILE MESSAGE
refused() {
    run -2 fg-fold <(document "$1")
    assert_contains "$output" "$2"
}

@test "a sampled profile in seconds folds to exact microseconds" {
    document "$(sampled run.json seconds '[0,1],[0,2],[0,1],[]' 0.1,1e-5,0.2,1)" | fg-fold >out
    assert_equal "$(sed 1d out)" $'[unknown] 1000000\na;<lambda>:x.py:3 10\na;b:c 300000'
    assert_equal "$(fact out unit) $(fact out samples) $(fact out duration)" "us 4 1.3"
}

@test "an evented profile gives each stack the time that it was open" {
    document "$(evented O 0 10 O 1 11 C 1 13.5 C 0 14 O 0 20 C 0 21)" | fg-fold >out
    assert_equal "$(sed 1d out)" $'a 2500\na;b:c 2500'
    assert_equal "$(fact out duration)|$(fact out samples)" "0.011|"
}

@test "a cut or a window divides a frame that stays open across it" {
    document "$(evented O 0 0 O 1 1000 C 1 2500 C 0 3000)" >in.json
    assert_equal "$(fg-fold --plain --from 0.5 --to 2 in.json)" $'a 500000\na;b:c 1000000'
    fg-fold --every 1 in.json >out
    assert_equal "$(grep -c ' total=1000000 ' out) $(total out)" "3 3000000"
}

@test "several profiles are threads, whatever their units of time" {
    document "$(sampled 'Process 4 Thread 5 \"pool 1\"' seconds '[0]' 1)" \
        "$(sampled other nanoseconds '[0]' 1500)" >in.json
    assert_equal "$(fg-fold --plain in.json)" $'other;a 1.5\npool_1;a 1000000'
    assert_contains "$(fg-fold --tid in.json)" "pool_1-4/5;a"
}

@test "bytes are never added to time" {
    document "$(sampled cpu microseconds '[0]' 3)" "$(sampled heap bytes '[0]' 64)" >in.json
    fg-fold in.json >out 2>messages
    assert_equal "$(sed 1d out)" "cpu;a 3"
    assert_contains "$(<messages)" 'left out the profile "heap"; read it with --sample-type bytes'
    fg-fold -q --sample-type bytes in.json >out
    assert_equal "$(fact out unit) $(sed 1d out)" "bytes heap;a 64"
}

@test "weights with no unit are given none" {
    document "$(sampled p none '[0],[0]' 1,2.25)" | fg-fold >out
    assert_equal "$(fact out unit)|$(sed 1d out)" "|a 3.25"
}

@test "a negative weight counts as 0, with a warning" {
    run -0 --separate-stderr fg-fold --plain "$FG_CASES/speedscope-negative-weight.in"
    assert_equal "$output" $'main;cool 20\nmain;fire 10'
    assert_contains "${stderr:?}" "counted 1 negative weight as 0"
}

@test "a clock may start below zero" {
    document "$(evented O 0 -2000 O 1 -1000 C 1 500 C 0 1000)" \
        "$(sampled s seconds '[0],[1]' 1,1 | sed 's/"startValue":0/"startValue":-1/')" >in.json
    assert_equal "$(fg-fold --plain in.json)" $'e;a 1500000\ne;a;b:c 1500000\ns;a 1000000\ns;b:c 1000000'
    assert_equal "$(fg-fold --plain --from 1 --to 2 in.json)" $'e;a;b:c 1000000\ns;a 1000000'
}

@test "rbspy's processes, which share one list of weights, are counted in samples" {
    document "$(sampled one seconds '[0],[0]' 0,0.01,0.02)" "$(sampled two seconds '[1]' 0,0.01,0.02)" >other.json
    sed '1s/^{/{"exporter":"rbspy@0.30.0",/' other.json >rbspy.json
    fg-fold rbspy.json >out 2>messages
    assert_equal "$(fact out unit) $(sed 1d out)" $'samples one;a 2\ntwo;b:c 1'
    assert_contains "$(<messages)" "so samples are counted"
    run -2 fg-fold other.json
    assert_contains "$output" "2 samples but 3 weights"
}

@test "bad samples are refused with their place" {
    refused "$(sampled p none '[0],[0,3]' 1,1)" "profiles[0]: samples[1][1] is not an index"
    refused "$(sampled p none '[-1]' 1)" "samples[0][0] is not an index"
    refused "$(sampled p none '[0]' 1,1)" "1 samples but 2 weights"
    refused "$(sampled p none '[0]' null)" "weights[0] is too large or not a number"
    refused "$(sampled p weeks '[0]' 1)" '"unit" is missing, or'
    refused '{"type":' "bad JSON at byte"
}

@test "events that do not balance are refused" {
    refused "$(evented C 0 1)" "events[0]: it closes frame 0"
    refused "$(evented O 0 1 O 1 2 C 0 3)" "events[2]: it closes frame 0"
    refused "$(evented O 0 1)" "frame 0 is never closed"
    refused "$(evented O 0 2 C 0 1)" 'events[1]: "at" goes backwards'
}

# bats test_tags=accuracy,plain
@test "py-spy's speedscope output has all its samples, in the stacks of its raw output" {
    local python=${FG_PYTHON:-$(command -v python3)} format
    PATH=$PATH:${python%/*}
    need py-spy "${python:-python3}"
    printf '%s\n' 'import os, time' 'def spin():' '    while not os.path.exists("done"): sum(range(10**5))' \
        'open("ready", "w").close()' 'spin()' >spin.py
    timeout 300 "$python" spin.py 3>&- &
    local parent=$!
    until [[ -e ready ]]; do
        kill -0 "$parent"
        sleep 0.02
    done
    local recorders=() recorder failure=
    for format in speedscope raw; do
        py-spy record --nonblocking -d 1 -r 100 -f "$format" -o "$format" -p "$(pgrep -P "$parent")" \
            >"$format.log" 2>&1 3>&- &
        recorders+=($!)
    done
    for recorder in "${recorders[@]}"; do
        wait "$recorder" || failure="py-spy failed: $(cat ./*.log)"
    done
    touch "done"
    wait "$parent"
    [[ $failure != *[Pp]ermission* ]] || skip "py-spy may not attach here"
    assert_equal "$failure" ""

    fg-fold --no-comm speedscope >out
    local samples
    samples=$(sed -n 's/.*Samples: \([0-9]*\).*/\1/p' speedscope.log)
    assert_equal "$(fact out samples) $(total out)" "$samples $((samples * 10000))"
    assert_stack out '^<module>:[^;]*spin.py:5;spin' 95..100
    fg-fold raw >raw.folded
    assert_stack raw.folded '^<module> .spin.py:5.;spin'
    if_accuracy assert_share raw.folded '^<module> .spin.py:5.;spin' 99..100 "$(total raw.folded)"
}
