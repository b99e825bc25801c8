#!/usr/bin/env bats
# Flame charts: stacks with unknown callers, and the time axis.

load common
load svg

FACTS='# fg v=1 mode=cpu unit=samples rate=100 backend=perf order=time 0'

# chart [OPTION]... -- LINE...: draws the lines under FACTS.
chart() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    printf '%s\n' "$FACTS" "${@:2}" >in.folded
    draw "${options[@]}" in.folded
}

boxes() {
    value "count(//*[@id='frames']/*[starts-with(title, '$1"$'\n'"')])"
}

# Each label of the axis, with its distance from the graph's left edge.
ticks() {
    sed -n '/<g id="axis">/,/<\/g>/s/^<text x="\([0-9.]*\)"[^>]*>\(.*\)<\/text>/\1 \2/p' out.svg |
        awk '{ x = $1 - 16; $1 = ""; printf "%s%s@%s", (NR > 1 ? "," : ""), $0, x }' | cut -c2-
}

@test "brief truncated and unsampled stacks do not cut a phase, and keep their weight" {
    chart -- 'kiln;main;fire 300' 'kiln;[truncated];glaze 1' 'kiln;main;fire 200' \
        'kiln;[unsampled] 2' 'kiln;main;fire 230' 'kiln;[truncated];glaze 7' \
        'kiln;main;cool 160' 'vent;main 100'
    assert_equal "$(boxes fire) $(boxes kiln) $(boxes main)" "1 1 2"
    assert_contains "$(box fire title)" "total 730 samples, 73.00%"
    assert_equal "$(box cool rect/@x) $(box '[truncated]' rect/@x) $(box vent rect/@x)" "746 906 916"
    assert_contains "$(words legend)" "brief truncated or unsampled stacks (1.00%) are moved"
}

@test "a long truncated stretch stays in place, as does one that cuts nothing" {
    chart -- 'kiln;fire 400' 'kiln;[truncated] 100' 'kiln;fire 400' 'kiln;[unsampled] 1' 'kiln;cool 99'
    assert_equal "$(boxes fire) $(box '[truncated]' rect/@x) $(box '[unsampled]' rect/@x)" "2 416 916"
    refute_contains "$(words legend)" moved
}

@test "a gap within a stack moves only to the end of its caller" {
    chart -- 'kiln;fire;call;heat 200' 'kiln;fire;[truncated];heat 1' 'kiln;fire;call;heat 100' \
        'kiln;[truncated] 1' 'kiln;fire;call;heat 199' 'kiln;cool 499'
    assert_equal "$(boxes fire) $(boxes call)" "1 1"
    assert_equal "$(box '[truncated]' rect/@x) $(box '[truncated]' rect/@x 2)" "515 1015"
}

@test "a chart with no thread names has its truncated stacks at the end" {
    draw --flamechart - <<<$'main;fire 4\n[truncated];heat 1\nmain;fire 4\nexit 1'
    assert_equal "$(boxes fire) $(box '[truncated]' rect/@x)" "1 916"
    assert_equal "$(words axis)" "Cumulative weight"
}

@test "a reversed chart is arranged as the chart is, from either kind of input" {
    chart --reverse -- 'kiln;fire 500' 'kiln;[truncated];heat 1' 'kiln;fire 499'
    assert_equal "$(boxes fire) $(box heat rect/@x)" "1 1015"
    fg-filter --reverse in.folded | fg-svg --no-script --width 1032 | grep '<g><title>' >reversed
    grep '<g><title>' out.svg | cmp - reversed
}

@test "the axis gives round times, says which time, and restarts at each thread" {
    chart -- 'kiln;fire 650' 'vent;blow 350'
    assert_equal "$(words axis)" "CPU time, from 0 in each tower"
    assert_equal "$(ticks)" \
        "0@0, 1 s@100, 2 s@200, 3 s@300, 4 s@400, 5 s@500, 6 s@600, 0@650, 1 s@750, 2 s@850, 3 s@950"
}

@test "the axis stays true where stacks were moved" {
    chart -- 'kiln;fire 150' 'kiln;[truncated] 20' 'kiln;fire 220' 'kiln;[truncated] 20' 'kiln;fire 590'
    assert_contains "$(ticks)" "0@0, 1 s@100, 2 s@180, 3 s@280, 4 s@370, 5 s@460,"
    assert_contains "$(value '//*[@id="axis"]/path/@d')" "v1h960v-1z"
}

@test "the axis follows --factor and --countname" {
    chart --factor 3 --countname pots -- 'kiln;fire 1000'
    assert_equal "$(words axis): $(ticks | cut -d, -f1-2)" "Cumulative pots: 0@0, 500@166.67"
    chart --factor 0.5 --countname ms -- 'kiln;fire 1000'
    assert_equal "$(ticks | cut -d, -f1-2)" "0@0, 50 ms@100"
}

@test "samples of an event are not time, and a graph has no axis" {
    draw - <<<$'# fg v=1 mode=cpu event=page-faults unit=samples rate=99 order=time 0\nkiln 7'
    assert_equal "$(words axis)" "Cumulative samples"
    draw - <<<'kiln 7'
    assert_equal "$(value 'count(//*[@id="axis"])')" 0
}

@test "the legend warns that a box's states are not placed on the axis" {
    draw - <<<$'# fg v=1 mode=wall unit=ms order=time 0\nrun;[blocked] 400\nrun 200'
    assert_contains "$(words legend)" "divided by state, not in time order"
}

@test "first frames that come back are not threads" {
    draw - <<<$'# fg v=1 mode=wall unit=ms order=time 0\nrun 400\ngc 200\nrun 400'
    assert_equal "$(words axis)" "Wall-clock time"
    assert_contains "$(ticks)" "0.9 s@900"
}

@test "the axis of a filtered chart does not pass for the recording's time" {
    chart -- 'kiln;fire 300' 'kiln;wait 500' 'kiln;cool 200'
    assert_equal "$(words axis)" "CPU time"
    fg-filter --ignore wait in.folded >kept.folded
    draw kept.folded
    assert_equal "$(words axis)" "CPU time of the stacks that were kept"
}

@test "a tick between two of the least weights is where its label says" {
    draw --flamechart --factor=1000000000 - <<<$'fire 0.000000001\ncool 0.000000001'
    assert_contains "$(ticks)" "0@0, 0.2@100, 0.4@200, 0.6@300, 0.8@400, 1.0@500,"
}
