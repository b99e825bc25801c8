#!/usr/bin/env bats
# The durations of Trace Event files.

load common

TRACES=$FG_CASES/traces

# whole NAME START DURATION [TID], and half PHASE NAME TIME [TID]
whole() {
    printf '{"ph":"X","name":"%s","ts":%s,"dur":%s,"pid":1,"tid":%s}' "$1" "$2" "$3" "${4:-2}"
}

half() {
    printf '{"ph":"%s","name":"%s","ts":%s,"pid":1,"tid":%s}' "$1" "$2" "$3" "${4:-2}"
}

trace() {
    local IFS=,
    echo "{\"traceEvents\":[$*]}" >in
}

# stacks_are 'STACK WEIGHT'...: of the file `in`. Messages go to `messages`.
stacks_are() {
    assert_equal "$(fg-fold --plain --no-comm in 2>messages)" "$(printf '%s\n' "$@")"
}

# under FOLDED NAME: the weight of the stacks that have an event of that name, with any detail.
under() {
    grep -E "(^|;)$2(: [^;]*)?(;| [0-9.]+\$)" "$1" | total /dev/stdin
}

# clang_total TRACE NAME
clang_total() {
    grep -o "\"dur\":[0-9]*,\"name\":\"Total $2\"" "$1" | tr -dc 0-9
}

@test "an event weighs its self time, in whatever order events come" {
    local events=("$(whole a 0 100)" "$(whole b 10 30)" "$(half B c 50)" "$(half E '' 70)" "$(whole d 55 5)")
    local order
    for order in '0 1 2 3 4' '4 3 2 1 0' '3 1 4 0 2'; do
        local index chosen=()
        for index in $order; do chosen+=("${events[index]}"); done
        trace "${chosen[@]}"
        stacks_are 'a 50' 'a;b 30' 'a;c 15' 'a;c;d 5'
        assert_equal "$(<messages)" ''
    done
    assert_equal "$(fg-fold in | head -n 1)" '# fg v=1 mode=wall event=wall-clock unit=us total=100 0'
}

@test "a bare array may be left open" {
    local end
    for end in ']' ',' ''; do
        echo "[$(whole a 0 9),$(whole b 1 2)$end" >in
        stacks_are 'a 7' 'a;b 2'
    done
}

@test "times keep their nanoseconds, even since 1970, in quotes or below zero" {
    trace "$(whole a 1700000000000000.001 0.01)" "$(whole b '"1700000000000000.004"' 3e-3)"
    stacks_are 'a 0.007' 'a;b 0.003'
    trace "$(whole a -10 20)" "$(whole b -5 1)"
    stacks_are 'a 19' 'a;b 1'
}

@test "of two events with the same times, the outer is the one that the trace lists as it lists others" {
    trace "$(whole a 0 9)" "$(whole b 1 2)" "$(whole outer 20 5)" "$(whole inner 20 5)"
    stacks_are 'a 7' 'a;b 2' 'outer;inner 5'
    trace "$(whole b 1 2)" "$(whole a 0 9)" "$(whole inner 20 5)" "$(whole outer 20 5)"
    stacks_are 'a 7' 'a;b 2' 'outer;inner 5'
}

@test "events that overlap keep their durations, and no time counts twice" {
    trace "$(whole a 0 50)" "$(whole b 30 60)" "$(whole c 40 20)"
    stacks_are 'a 30' 'a;b 10' 'a;b;c 10' 'b 30' 'b;c 10'
    assert_contains "$(<messages)" 'overlap without nesting'
    trace "$(half B a 0)" "$(half B b 30)" "$(half E a 50)" "$(half E b 90)"
    stacks_are 'a 30' 'a;b 20' 'b 40'
}

@test "an overlap in the last digit is rounding" {
    trace "$(whole a 0 50)" "$(whole child 40 11)" "$(whole b 60 11)" "$(whole next 70 10)"
    stacks_are 'a 40' 'a;child 10' 'b 10' 'next 10'
    assert_equal "$(<messages)" ''
}

@test "an event with no end lasts as long as it is known to be open" {
    local events
    events="$(half E lost 0),$(half B hung 10),$(whole b 20 10),$(whole other 90 10 3)"
    trace "$events"
    stacks_are 'hung 80' 'hung;b 10' 'other 10'
    assert_contains "$(<messages)" 'left out events that end and never began (1)'
    assert_contains "$(<messages)" 'up to the last event of their process (1)'
    echo "[$events," >in
    stacks_are 'hung 10' 'hung;b 10' 'other 10'
    fg-fold -q in >out
    assert_equal "$(fact out partial)" 1
}

@test "async events, and events with no time, are left out and reported" {
    trace "$(whole a 0 9)" "$(half b load 1)" "$(half e load 5)" "$(whole late 1e30 1)" "$(whole long 1 4e18)"
    stacks_are 'a 9'
    assert_contains "$(<messages)" "async events, which are on no thread's stack (1)"
}

@test "a thread has its own name, or its process's" {
    trace "$(whole a 0 1)" "$(whole 'b;c' 0 2 3)" "$(whole d 0 3 '"GPU 0"')" \
        '{"ph":"M","name":"thread_name","pid":1,"tid":2,"args":{"name":"main"}}' \
        '{"ph":"M","name":"process_name","pid":1,"args":{"name":"kiln"}}'
    assert_equal "$(fg-fold --plain in)" $'GPU_0;d 3\nkiln;b:c 2\nmain;a 1'
    assert_contains "$(fg-fold --plain --tid in)" $'kiln-1/3;b:c 2\nmain-1/2;a 1'
}

@test "a range of time divides an event, and a chart keeps the order" {
    trace "$(whole z 0 10000)" "$(whole a 4000 2000)"
    assert_equal "$(fg-fold --plain --no-comm --from 3ms --to 5ms in)" $'z 1000\nz;a 1000'
    assert_equal "$(fg-fold --plain --no-comm --flamechart in)" $'z 4000\nz;a 2000\nz 4000'
}

@test "a trace with a V8 profile gives that, unless its durations are chosen" {
    trace "$(whole task 0 50)" '{"ph":"P","name":"Profile","id":"1","pid":1,"tid":2,"ts":1}' \
        '{"ph":"P","name":"ProfileChunk","id":"1","pid":1,"tid":3,"ts":9,"args":{"data":{"timeDeltas":[7],
          "cpuProfile":{"samples":[1],"nodes":[{"id":1,"callFrame":{"functionName":"f"}}]}}}}' "$(whole task 60 5)"
    assert_equal "$(fg-fold --plain in 2>&1)" 'f 7'
    assert_equal "$(fg-fold --plain --sample-type samples in 2>&1)" 'f 7'
    assert_equal "$(fg-fold --plain --sample-type durations in 2>&1)" 'thread;task 55'
    run -2 fg-fold --sample-type cpu in
    assert_contains "$output" '--sample-type can be samples, durations'
}

@test "what a trace does not have is refused" {
    trace "$(whole a 0 9)"
    run -2 fg-fold --sample-type samples in
    assert_contains "$output" 'no V8 CPU profile'
    run -2 fg-fold --weight samples in
    assert_contains "$output" 'durations have no samples to count'
    trace "$(half i mark 3)"
    run -2 fg-fold in
    assert_contains "$output" 'no event of the trace lasts for any time'
}

@test "events that are no stack are refused by a limit" {
    seq 5000 | sed 's/.*/{"ph":"X","ts":&0,"dur":100000},/; 1s/^/[/' >in
    run -2 fg-fold in
    assert_contains "$output" 'limit of 4 overlaps'
    yes '{"ph":"B","ts":1},' | head -n 100001 | sed '1s/^/[{"ph":"i","ts":5},/' >in
    run -2 fg-fold in
    assert_contains "$output" 'limit of 100,000 frames'
}

# bats test_tags=plain
@test "a trace of more than 10 million events is refused in bounded memory" {
    run -2 bash -c "ulimit -v 600000
        yes '{\"ph\":\"B\",\"ts\":1},' | head -n 10000000 | { echo [ && cat; } | fg-fold"
    assert_contains "$output" 'limit of 10 million events'
}

# bats test_tags=plain
@test "a duration takes less than 100 bytes of memory" {
    seq 1000000 | sed 's/.*/{"ph":"X","name":"a","ts":&0,"dur":2},/; 1s/^/[/' >in
    (ulimit -v 97000 && stacks_are 'a 2000000')
}

@test "shuffled events of many threads give the same, over any range of times" {
    seq -3000 3000 | awk '{ for (depth = 0; depth < 3; depth++)
        printf "{\"ph\":\"X\",\"name\":\"f%d\",\"ts\":%.0f,\"dur\":%d,\"tid\":%d},\n",
            depth, $1 * 123456789011 + (depth > 1), 30 - depth * 10, $1 % 2500 }' >events
    shuf --random-source=events events | sed '1s/^/[/' >in
    stacks_are 'f0 60010' 'f0;f1 60010' 'f0;f1;f2 60010'
}

@test "clang's trace has the totals that clang gives, once" {
    need clang
    printf '#include <stdio.h>\nint f(void) { return puts("a"); }\n' >unit.c
    clang -O1 -ftime-trace -ftime-trace-granularity=0 -c unit.c
    fg-fold --plain unit.json >out
    refute_contains "$(<out)" 'Total '
    assert_contains "$(<out)" ';Source: stdio.h;Source: '
    # The events are rounded to microseconds one by one, and the total once.
    local name count
    for name in ExecuteCompiler Frontend Backend; do
        count=$(grep -o "\"name\":\"$name\"" unit.json | wc -l)
        assert_between "$(($(under out $name) - $(clang_total unit.json $name)))" "-$count" "$count"
    done
}

@test "a newer clang's async events for headers are on the stack" {
    fg-fold --plain "$TRACES/clang-23.json" >out 2>messages
    assert_equal "$(<messages)" ''
    assert_contains "$(<out)" 'Frontend;Source: outer.h;Source: inner.h;ParseClass: n::F '
    # From the first begin of a Source event to the last end. This clang gives no total of them.
    local times
    mapfile -t times < <(grep -o '"ts":[0-9]*,"cat":"Source"' "$TRACES/clang-23.json" | tr -dc '0-9\n' | sort -n)
    assert_equal "$(under out Source)" "$((times[-1] - times[0]))"
    assert_between "$(($(total out) - $(clang_total "$TRACES/clang-23.json" ExecuteCompiler)))" -1 1
    assert_contains "$(fg-fold --srcline "$TRACES/clang-23.json")" ';Source: inner.h:./inner.h'
}

@test "PyTorch's trace has the self time that key_averages gives each operator" {
    fg-fold --plain "$TRACES/pytorch.json.gz" >out
    assert_equal "$(cut -d';' -f1 out | sort -u)" python
    assert_equal "$(sed -E 's/.*;//; s/ ([0-9.]+)$/\t\1/' out |
        awk -F'\t' '{ sum[$1] += $2 } END { for (name in sum) printf "%s\t%.3f\n", name, sum[name] }' |
        sort)" "$(sort "$TRACES/pytorch.averages")"
}

@test "node's begin and end events add up to their durations" {
    need node
    node --trace-event-categories node.fs.sync --trace-event-file-pattern trace.json \
        -e 'for (let i = 0; i < 20; i++) fs.statSync(".")'
    fg-fold --plain trace.json >out
    assert_contains "$(<out)" ';fs.sync.stat '
    assert_equal "$(total out)" "$(node -p 'String(require("./trace.json").traceEvents
        .reduce((sum, e) => sum + (e.ph == "E" ? e.ts : e.ph == "B" ? -e.ts : 0), 0))')"
}

@test "a picture shortens the name of a header from its end, and not to its extension" {
    printf 'Source: stl_algobase.h 10\nother 90\n' | fg-svg -q >out.svg
    assert_contains "$(<out.svg)" '>Source: stl_'
    refute_contains "$(<out.svg)" '>…h<'
}
