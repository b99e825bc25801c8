#!/usr/bin/env bats

load common

# node_json ID NAME [MEMBERS]: a node for a function on line ID + 1 of /app/a.js.
node_json() {
    printf '{"id":%s,"callFrame":{"functionName":"%s","url":"file:///app/a.js","lineNumber":%s}%s}' \
        "$1" "$2" "$1" "${3:+,$3}"
}

# profile MEMBERS: main calls an anonymous function, and the thread is sometimes idle.
profile() {
    printf '{"nodes":[%s,%s,%s,%s],"startTime":1000,"endTime":2000%s}' \
        "$(node_json 1 '(root)' '"children":[2,4]')" "$(node_json 2 main '"children":[3],"hitCount":2')" \
        "$(node_json 3 '' '"hitCount":5')" "$(node_json 4 '(idle)')" "${1:+,$1}"
}

# event NAME PID TID TIME ARGUMENTS
event() {
    printf '{"ph":"P","id":"0x1","name":"%s","pid":%s,"tid":%s,"ts":%s,"args":%s}' "$@"
}

# chunk PID TIME NODES SAMPLES DELTAS
chunk() {
    event ProfileChunk "$1" 99 "$2" \
        "{\"data\":{\"cpuProfile\":{\"nodes\":[$3],\"samples\":[$4]},\"timeDeltas\":[$5]}}"
}

# Two processes use one profile id, and a chunk comes before its start.
events() {
    local root
    root=$(node_json 1 '(root)')
    printf '[%s,\n%s,\n%s,\n%s,\n%s,\n%s,\n%s]' "$(chunk 7 300 "$(node_json 3 b '"parent":2')" 3 30)" \
        "$(event Profile 7 8 100 '{"data":{"startTime":100}}')" \
        "$(event Profile 5 6 100 '{"data":{"startTime":100}}')" \
        "$(chunk 7 200 "$root,$(node_json 2 a '"parent":1')" 2,2 10,10)" \
        "$(chunk 5 200 "$root,$(node_json 2 c '"parent":1')" 2 7)" \
        "$(event thread_name 7 8 0 '{"name":"Page"}')" "$(event thread_name 5 6 0 '{"name":"Worker"}')"
}

# refused DOCUMENT MESSAGE
refused() {
    printf '%s' "$1" >bad.json
    run -2 --separate-stderr fg-fold bad.json
    assert_equal "$output" ""
    # shellcheck disable=SC2154
    assert_contains "$stderr" "$2"
}

@test "a cpuprofile is weighed by its deltas, and an anonymous function keeps its place" {
    profile '"samples":[2,3,4,3],"timeDeltas":[100,200,300,50]' | fg-fold >out
    assert_equal "$(sed 1d out)" $'(idle) 300\nmain 100\nmain;(anonymous):/app/a.js:4 250'
    assert_equal "$(fact out mode) $(fact out unit) $(fact out total) $(fact out samples)" "wall us 650 4"
}

@test "a negative delta puts its sample back in order, and no time counts twice" {
    run -0 fg-fold --plain <(profile '"samples":[2,3,4,2],"timeDeltas":[100,200,-50,150]')
    assert_equal "$output" $'(idle) 150\nmain 200\nmain;(anonymous):/app/a.js:4 50'
}

@test "a sample of the root alone keeps its weight" {
    run -0 fg-fold --plain --srcline <(profile '"samples":[1,2],"timeDeltas":[5,6]')
    assert_equal "$output" $'[unknown] 5\nmain:/app/a.js:3 6'
}

@test "samples are counted on request, or when there are no times" {
    profile '"samples":[2,2,4],"timeDeltas":[9,9,9]' | fg-fold --weight samples >asked
    profile '"samples":[2,2,4]' | fg-fold >timeless
    profile | fg-fold >hits
    assert_equal "$(sed 1d asked)" $'(idle) 1\nmain 2'
    assert_equal "$(sed 1d timeless)" $'(idle) 1\nmain 2'
    assert_equal "$(fact asked unit) $(fact timeless unit) $(fact hits unit)" "samples samples samples"
    assert_equal "$(total hits)" 7
}

@test "the nested shape has timestamps, and lines that count from one" {
    run -0 fg-fold --plain <<<'{"head":{"id":1,"functionName":"(root)","children":[
        {"id":2,"functionName":"f","children":[{"id":3,"functionName":"","url":"m.js",
         "lineNumber":1,"columnNumber":900}]}]},
        "startTime":1,"samples":[2,3,2],"timestamps":[1500000,1500040,1500045]}'
    assert_equal "$output" $'f 5\nf;(anonymous):m.js:1:900 40'
}

@test "with one timestamp more than samples, each sample lies between two" {
    local head='{"id":1,"functionName":"(root)","children":[{"id":2,"functionName":"f"},{"id":3,"functionName":"g"}]}'
    run -0 fg-fold --plain <<<"{\"head\":$head,\"samples\":[2,3],\"timestamps\":[100,140,145]}"
    assert_equal "$output" $'f 40\ng 5'
    refused '{"head":{"functionName":"f"},"samples":[0]}' 'the nodes have no "id"'
}

@test "a heap profile is in bytes" {
    printf '{"head":%s}' "$(node_json 1 '(root)' "\"selfSize\":0,\"children\":[$(node_json 2 f '"selfSize":64')]")" |
        fg-fold >out
    assert_equal "$(fact out unit) $(sed 1d out)" "bytes f 64"
    assert_equal "$(fact out samples)" ""
}

@test "each profile in a trace goes to the thread that started it" {
    local expected=$'Page-7/8;a 20\nPage-7/8;a;b 30\nWorker-5/6;c 7'
    assert_equal "$(events | fg-fold --plain --tid)" "$expected"
    assert_equal "$(fg-fold --plain --tid <<<"{\"metadata\":{},\"traceEvents\":$(events)}")" "$expected"
}

@test "time that two profilers saw on one thread counts once" {
    local second
    second="$(event Profile 5 6 100 '{}'),$(chunk 5 200 "$(node_json 2 d)" 2,2 7,4)"
    fg-fold --plain <<<"$(events | sed '$s/]$//'),${second//0x1/0x2}]" >out 2>messages
    assert_equal "$(grep Worker out)" $'Worker;c 7\nWorker;d 4'
    assert_contains "$(<messages)" "left out 1 of the second's samples"
}

@test "a flame chart of a cpuprofile follows the clock" {
    run -0 fg-fold --plain --flamechart <(profile '"samples":[2,2,4],"timeDeltas":[10,20,-5]')
    assert_equal "$output" $'main 10\n(idle) 15\nmain 5'
}

@test "a trace can hold a profile in one event" {
    local whole
    whole=$(event CpuProfile 1 1 5 "{\"data\":{\"cpuProfile\":$(profile '"samples":[2],"timeDeltas":[8]')}}")
    assert_equal "$(fg-fold --plain <<<"[$whole]")" "main 8"
}

@test "chunks with no start are reported, and a trace with no profile says how to get one" {
    events | sed '/"Profile","pid":5/d' | fg-fold >out 2>messages
    assert_contains "$(<messages)" "left out 1 chunk"
    assert_equal "$(fact out partial) $(total out)" "1 50"
    refused "[$(event Paint 1 1 1 '{}')]" "disabled-by-default-v8.cpu_profiler"
}

@test "an array of events may lack its closing bracket, and is partial if a profile has not ended" {
    local open ending ends
    open=$(events | sed '$s/]$//')
    ends="$(event ProfileChunk 7 8 400 '{"data":{"endTime":400}}'),$(event ProfileChunk 5 6 400 '{"data":{"endTime":400}}')"
    for ending in '' ',' $',\r\n' ',]' $',\n[me@host ~]$ '; do
        fg-fold -q <<<"$open,$ends$ending" | cmp - <(events | fg-fold)
    done
    fg-fold <<<"$open," >out 2>messages
    assert_equal "$(total out) $(fact out partial)" "57 1"
    assert_contains "$(<messages)" "the trace stops before its profile ends"
    refused "$open,{\"ph\":" "the JSON is cut short"
    refused "$open $ends" "I expect ',' or ']'"
}

# bats test_tags=plain
@test "items of a trace that are no events are passed over in linear time" {
    { events | sed '$s/]$/,/' && yes 0, | head -n 1000000 && echo '{"ph":"M"}]'; } >trace
    fg-fold trace | cmp - <(events | fg-fold)
}

@test "samples whose callers were in a lost chunk keep their weight, under [truncated]" {
    fg-fold <<<"[$(event Profile 5 6 100 '{}'),$(chunk 5 200 "$(node_json 1 '(root)'),$(node_json 2 a '"parent":1')" 2 7),
        $(chunk 5 400 "$(node_json 9 b '"parent":8')" 9,8,2 10,20,1)]" >out 2>messages
    assert_equal "$(sed 1d out)" $'[truncated] 20\n[truncated];b 10\na 8'
    assert_equal "$(fact out partial)" 1
    assert_contains "$(<messages)" "chunks of a profile are missing"
    refused "[$(chunk 5 400 '' 9 10)]" "the start of the profile is not in the trace"
}

@test "a child that is missing does no harm if no sample names it" {
    run -0 fg-fold --plain <(profile '"samples":[2],"timeDeltas":[5]' | sed 's/\[2,4\]/[2,4,9]/')
    assert_equal "$output" "main 5"
}

@test "events that only share the name of a profile's are no profile" {
    assert_equal "$(fg-fold --plain <<<'[{"ph":"X","name":"Profile","pid":1,"tid":1,"ts":0,"dur":5}]')" 'thread;Profile 5'
    fg-fold <<<"$(events | sed '$s/]$//'),$(event CpuProfile 7 8 500 '{}')]" | cmp - <(events | fg-fold)
}

@test "a trace is recognised behind megabytes of DevTools metadata" {
    { printf '{"metadata":{"source":"DevTools","sourceMaps":["' && head -c 5M /dev/zero | tr '\0' a &&
        printf '"]},"traceEvents":%s}' "$(events)"; } >trace
    fg-fold trace | cmp - <(events | fg-fold)
}

@test "node's heap profile and its trace keep their totals" {
    need node
    echo 'kept = []; for (let i = 0; i < 3e5; i++) kept.push({i});' >fill.js
    node --heap-prof --heap-prof-name=heap.json --trace-event-file-pattern trace.json \
        --trace-event-categories disabled-by-default-v8.cpu_profiler fill.js
    fg-fold heap.json >heap
    fg-fold trace.json >trace
    assert_equal "$(total heap)" "$(node -p 'const size = n => n.children.reduce((s, c) => s + size(c), n.selfSize);
        String(size(require("./heap.json").head))')"
    assert_equal "$(fact trace samples)" "$(node -p 'String(require("./trace.json").traceEvents
        .flatMap(e => e.args?.data?.cpuProfile?.samples ?? []).length)')"
}

@test "JSON that is cut or bad is refused with its position" {
    refused "$(profile | head -c 70)" "bad.json:1: the JSON is cut short after 70 bytes"
    refused "{\"traceEvents\":$(events | head -n 2)" "bad.json:2: the JSON is cut short"
    refused $'{"timeDeltas":\n[1,?]}' "bad.json:2: bad JSON at byte 19"
    refused "$(profile)$(profile)" "bad.json:1: more JSON follows the document"
    refused "{\"timeDeltas\":$(head -c 100000 /dev/zero | tr '\0' '[')" "nesting passes the limit of 2048"
}

@test "any text around the document is shown as bad lines, and a second document is refused" {
    { echo 'Profiling 3' && profile && printf '%s\n' ' done' '' 'a;b 3' "\$ jq '{\"a\":1}' p"; } >in
    run -0 --separate-stderr fg-fold --plain in
    assert_equal "$output" "$(profile | fg-fold --plain)"
    assert_equal "$(cut -d: -f3- <<<"$stderr")" "$(printf '%s text %s the JSON; line skipped\n' \
        1: above 2: below 4: below 5: below)"
    run -2 fg-fold --strict <(sed 1d in)
    refused "$(cat in && profile)" "bad.json:6: more JSON follows"
    refused "$(cat in && printf 'second: ' && profile)" "bad.json:6: more JSON follows"
    refused "$(cat in && profile | sed 's/[{,]/&\n  /g')" "bad.json:6: more JSON follows"
}

@test "nodes that make no tree are refused" {
    refused "{\"nodes\":[$(node_json 1 a '"children":[2]'),$(node_json 2 b '"children":[1]')]}" "its own ancestor"
    refused "{\"nodes\":[$(node_json 1 a '"children":[9]')]}" "children[0] of node 1 is not a node"
    refused "{\"nodes\":[$(node_json 1 a '"parent":9')]}" "the parent of node 1 is not a node"
    refused "{\"nodes\":[$(node_json 1 a),$(node_json 1 b)]}" "repeats the id 1"
    refused "$(profile | sed 's/\[2,4\]/[2,3]/')" "node 3 has two parents"
}

@test "samples that do not fit the nodes or the clock are refused" {
    refused "$(profile '"samples":[2,9],"timeDeltas":[1,1]')" "samples[1] names node 9"
    refused "$(profile '"samples":[2,2],"timeDeltas":[1]')" "2 samples but 1 timeDeltas"
    refused "$(profile '"samples":[2],"timeDeltas":[1e300]')" "timeDeltas[0] is not a number"
}

@test "a chain of nodes past the depth limit is refused by name" {
    awk 'BEGIN { printf "{\"samples\":[100001],\"nodes\":[{\"id\":0,\"functionName\":\"f\"}"
                 for (i = 1; i <= 100001; i++) printf ",{\"id\":%d,\"parent\":%d,\"functionName\":\"f\"}", i, i - 1
                 print "]}" }' >deep.json
    run -2 fg-fold deep.json
    assert_contains "$output" "100,000 frames"
}

@test "node --cpu-prof folds to the time that its samples span" {
    need node
    echo 'function spin() { while (process.cpuUsage(start).user < 100000) for (let i = 0; i < 1e5; i++); }
          const start = process.cpuUsage(); [1].forEach(() => spin());' >spin.js
    node --cpu-prof --cpu-prof-name=real.json spin.js
    fg-fold real.json >out
    assert_equal "$(total out) $(fact out samples)" "$(node -p 'const p = require("./real.json"); let t = 0;
        p.timeDeltas.reduce((last, d) => Math.max(last, t += d), 0) + " " + p.samples.length')"
    grep -q '(anonymous):[^;]*/spin.js:2;spin' out
}

@test "profiles from Chrome and node keep their totals" {
    need_corpus
    local expected
    for expected in "chrome-65.cpuprofile 45920 29" "node-10.cpuprofile 45920 29" \
        "chrome-69-trace.json 283121 2051"; do
        fg-fold "$FG_CORPUS/v8/${expected%% *}" >out
        assert_equal "$(total out) $(fact out samples)" "${expected#* }"
    done
}

@test "the inspector's reply is read whole, or from its result on" {
    local profile=$FG_ROOT/tests/fuzz/seeds/v8.json
    printf '{"profile":%s}' "$(<"$profile")" >result
    printf '{"id":1,"result":%s}' "$(<result)" >reply
    cmp <(fg-fold result) <(fg-fold "$profile")
    cmp <(fg-fold reply) <(fg-fold "$profile")
}
