#!/usr/bin/env bats
# Profiles of the Firefox Profiler, from Firefox and samply.

load common

TRACES=$FG_CASES/traces

META='"interval":1,"startTime":1000,"sampleUnits":{"time":"ms","threadCPUDelta":"µs"},
      "categories":[{"name":"Other"},{"name":"Idle"},{"name":"Kernel"}]'
LIBS='"libs":[{"name":"libkiln.so","start":4096,"end":8192,"offset":256}]'
STRINGS='"stringArray":["main(int)","mix","0x2a","poll","a.c","libkiln.so","onload"]'

# Stacks: 0 main, 1 main;mix (inlined), 2 main;0x2a (kernel), 3 main;poll (idle), 4 main;onload (JS).
# tables VERSION
tables() {
    local prefix='"prefix":[null,0,0,0,0]' file=fileName files=4 resources='"lib":[0],' libraries=
    (($1 < 58)) || file=source files=0
    (($1 < 66)) || prefix='"prefixOffset":[0,1,2,3,4]'
    (($1 < 70)) || resources='' libraries='"lib":[0,0,0,-1,-1],'
    echo "\"stackTable\":{$prefix,\"frame\":[0,1,2,3,4]},\"resourceTable\":{$resources\"name\":[5]},
        \"frameTable\":{$libraries\"func\":[0,1,2,3,4],\"address\":[7,7,42,-1,-1],\"inlineDepth\":[0,1,0,0,0],
            \"category\":[0,null,2,1,0],\"line\":[3,9,null,null,5]},
        \"funcTable\":{\"name\":[0,1,2,3,6],\"isJS\":[false,false,false,false,true],
            \"resource\":[0,0,0,-1,-1],\"$file\":[$files,$files,null,null,$files]}"
}

# processed VERSION SAMPLES [MORE_OF_THE_THREAD]: writes `in`, with each table where that version has it.
processed() {
    local thread shared='"sources":{"filename":[4]}'
    thread="\"name\":\"kiln\",\"pid\":\"7.1\",\"tid\":8,\"samples\":{$2}${3:+,$3}"
    if (($1 < 56)); then thread+=",$STRINGS"; else shared+=",$STRINGS"; fi
    if (($1 < 60)); then thread+=",$(tables "$1")"; else shared+=",$(tables "$1")"; fi
    echo "{\"meta\":{$META,\"preprocessedProfileVersion\":$1},$LIBS,\"threads\":[{$thread}],\"shared\":{$shared}}" >in
}

# gecko NAME START_TIME SUBPROCESS LOCATION...: one sample of the stack of those locations.
gecko() {
    local count=$(($# - 3)) frames='[0]' stacks='[0,null]' index
    for ((index = 1; index < count; index++)); do
        frames+=",[$index]" stacks+=",[$index,$((index - 1))]"
    done
    echo "{$LIBS,\"meta\":{\"version\":34,\"interval\":1,\"stackwalk\":1,\"startTime\":$2},\"processes\":[$3],
        \"threads\":[{\"name\":\"GeckoMain\",\"processName\":\"$1\",\"stringTable\":[$(printf '"%s",' "${@:4}")\"\"],
        \"samples\":{\"data\":[[5,$((count - 1))]],\"schema\":{\"time\":0,\"stack\":1}},
        \"frameTable\":{\"schema\":{\"location\":0,\"line\":4},\"data\":[$frames]},
        \"stackTable\":{\"schema\":{\"frame\":0,\"prefix\":1},\"data\":[$stacks]}}]}"
}

# folds OPTIONS 'STACK WEIGHT'...
folds() {
    # shellcheck disable=SC2086
    assert_equal "$(fg-fold -q --plain $1 in)" "$(printf '%s\n' "${@:2}")"
}

refused() {
    run -2 fg-fold "${@:2}" in
    assert_contains "$output" "$1"
}

@test "every version of the processed format gives the same stacks" {
    local version
    for version in 49 56 58 60 66 70; do
        processed $version '"stack":[1,2,4,null],"timeDeltas":[1,1,1,1],"weight":[3,2,1,1]'
        folds '' 'kiln;[unknown] 1' 'kiln;main;[libkiln.so] 2' 'kiln;main;mix 3' 'kiln;main;onload 1'
        folds '--all --addrs --srcline --tid' 'kiln-7/8;[unknown] 1' 'kiln-7/8;main:a.c:3;[libkiln.so <2a>]_[k] 2' \
            'kiln-7/8;main:a.c:3;mix:a.c:9_[i] 3' 'kiln-7/8;main:a.c:3;onload:a.c:5_[j] 1'
        folds '--modules --to 0.5ms' $'kiln;libkiln.so`main;libkiln.so`mix 3'
    done
    assert_equal "$(fg-fold -q in | head -n 1)" '# fg v=1 unit=samples total=7 samples=7 duration=0.003 0'
}

@test "CPU time goes only to a stack that was running" {
    # In turn: the first, a running one, an idle one, one before a sleep, that sleep, and a late one.
    processed 70 '"stack":[1,1,3,4,4,2],"time":[0,1,2,3,50,60],"weight":[1,1,1,1,47,1],
        "threadCPUDelta":[90000,900,300,40,0,9000]'
    folds '' 'kiln;[unsampled] 7340' 'kiln;main;[libkiln.so] 2000' 'kiln;main;mix 900'
    run -0 fg-fold in
    assert_contains "$output" 'mode=cpu event=cpu-clock unit=us total=10240 samples=2 rate=1000'
    assert_contains "$output" 'folded cpu; --sample-type can also be wall'
    local option
    for option in --sample-type=wall --sample-type=samples --mode=wall --weight=samples; do
        folds $option 'kiln;main;[libkiln.so] 1' 'kiln;main;mix 2' 'kiln;main;onload 48' 'kiln;main;poll 1'
        assert_contains "$(fg-fold -q $option in)" 'mode=wall event=wall-clock unit=samples'
    done
    folds '--sample-type cpu --weight samples' 'kiln;main;[libkiln.so] 1' 'kiln;main;mix 1'
}

@test "CPU deltas in cycles are counted as cycles, and those that cannot be time are not used" {
    processed 70 '"stack":[1,1,1],"time":[0,1,2],"threadCPUDelta":[0,3000000,3000000]'
    assert_equal "$(fg-fold -q in | head -n 1)" '# fg v=1 unit=samples total=3 samples=3 duration=0.002 0'
    sed -i 's/µs/variable CPU cycles/' in
    assert_contains "$(fg-fold -q in)" 'mode=cpu event=cycles unit=events total=6000000'
}

@test "each type of weight keeps its unit" {
    processed 70 '"stack":[1,4],"time":[0,5],"weight":[2.5,0.001],"weightType":"tracing-ms"'
    folds '' 'kiln;main;mix 2500' 'kiln;main;onload 1'
    assert_contains "$(fg-fold -q in)" 'mode=wall event=wall-clock unit=us'
    folds '--to 1ms' 'kiln;main;mix 1000'
    processed 70 '"stack":[1],"time":[0],"weight":[4096],"weightType":"bytes"'
    assert_contains "$(fg-fold -q in)" 'v=1 unit=bytes total=4096'
    processed 70 '"stack":[1],"time":[0],"weightType":"miles"'
    refused '"weightType" is not one'
}

@test "allocations are chosen by type, and what was freed is left out" {
    processed 70 '"stack":[0],"time":[0]' '"jsAllocations":{"stack":[4,4],"time":[1,2],"weight":[8,16]},
        "nativeAllocations":{"stack":[1,1],"time":[1,2],"weight":[64,-64]}'
    folds '--sample-type js-allocations' 'kiln;main;onload 24'
    folds '--sample-type native-allocations' 'kiln;main;mix 64'
    refused '--sample-type can be samples, js-allocations, native-allocations' --sample-type cpu
}

@test "Gecko's locations are addresses, symbols, scripts or labels" {
    gecko Parent 0 '' '(root)' 0x1010 0x2000 'Oven::heat(int) (in libkiln.so) + 12' 'Fetch(url) example.org:80' \
        'http://a/b.js[3]' 'http://a/b.js:1:1[3]' 'fire (http://a/b.js:12:4)[3]' >in
    folds --addrs 'Parent;[libkiln.so <110>];[unknown <2000>];Oven::heat;Fetch(url) example.org:80;http://a/b.js;(anonymous):http://a/b.js:1;fire 1'
    assert_contains "$(fg-fold -q --srcline --jit in)" ';fire:http://a/b.js:12_[j] 1'
    assert_contains "$(fg-fold in 2>&1)" 'saved without symbols; load it at https://profiler.firefox.com'
}

@test "Gecko's subprocesses are read, each from its own start" {
    gecko Parent 1000 "$(gecko Child 3000 "$(gecko Grandchild 5000 '' c)" b)" a >in
    folds '' 'Child;b 1' 'Grandchild;c 1' 'Parent;a 1'
    folds '--from 1 --to 3' 'Child;b 1'
}

@test "tables that do not fit together are refused" {
    processed 70 '"stack":[5],"time":[0]'
    refused 'thread 0: the stack of sample 0 is not in the table of stacks'
    processed 70 '"stack":[1,1],"time":[0]'
    refused 'sample 1 has no time'
    processed 70 '"stack":[1],"time":[0],"weight":[-1]'
    refused 'fold each and use fg-diff'
    processed 60 '"stack":[1],"time":[0]'
    cp in good
    sed 's/"prefix":\[null,0/"prefix":[null,1/' good >in
    refused 'the prefix of stack 1 is not an earlier stack'
    sed 's/"frame":\[0/"frame":[9/' good >in
    refused 'the frame of stack 0 is not in the table of frames'
    sed 's/"name":\[0,1/"name":[0,77/' good >in
    refused 'frame 1 has no name'
    head -c 400 good >in
    refused 'the JSON is cut short'
    processed 28 '"stack":[1],"time":[0]'
    refused 'too old to be read'
    processed 70 '"stack":[],"time":[]'
    refused 'the profile holds no samples'
}

@test "a profile that would take memory or time far past its size is refused by a limit" {
    local bound="${FG_SANITIZED:+:} ulimit -v $((600 << 10));"
    { printf '{"meta":{%s,"processType":0},"threads":[' "$META" && yes '{},' | head -n 1000000; } >in
    run -2 bash -c "$bound fg-fold in"
    assert_contains "$output" 'limit of 60 million values'
    {
        printf '{"meta":{%s,"preprocessedProfileVersion":49},"threads":[{"stringArray":["' "$META"
        head -c 1M /dev/zero | tr '\0' a
        printf '"],"samples":{"stack":[0],"time":[0]},"funcTable":{"name":[0]},"frameTable":{"func":['
        yes 0, | head -n 100000
        echo '0]}}]}'
    } >in
    run -2 bash -c "$bound fg-fold in"
    assert_contains "$output" 'the names pass the limit'
}

# bats test_tags=plain
@test "padding does not lift the limit on names" {
    {
        printf '{"meta":{%s,"preprocessedProfileVersion":49},"threads":[{"stringArray":["' "$META"
        head -c 64K /dev/zero | tr '\0' a
        printf '"],"samples":{"stack":[0],"time":[0]},"funcTable":{"name":[0],"isJS":[true]},'
        printf '"frameTable":{"func":[%s0],"line":[%s]}' "$(yes 0, | head -n 49999)" "$(seq -s , 50000)"
        head -c 16M /dev/zero | tr '\0' ' '
        echo '}]}'
    } | gzip -1 >in
    run -2 bash -c "ulimit -v 800000; fg-fold --srcline in"
    assert_contains "$output" 'distinct frames pass the limit of 256 MiB'
}

# sum_of FILE EXPRESSION: over each thread `t` of a profile and its subprocesses.
sum_of() {
    gzip -dc "$TRACES/$1" | node -p "const p = JSON.parse(fs.readFileSync(0));
        String([p, ...p.processes ?? []].flatMap(p => p.threads).flatMap(t => $2).reduce((a, b) => a + b))"
}

@test "Firefox's own profile keeps its samples, its CPU time and its allocations" {
    need node
    fg-fold -q --sample-type wall "$TRACES/firefox.json.gz" >out
    assert_equal "$(total out)" "$(sum_of firefox.json.gz 't.samples.data.length')"
    assert_contains "$(<out)" ';ThreadEventQueue::GetEvent::Wait;'
    fg-fold -q "$TRACES/firefox.json.gz" >out
    assert_equal "$(fact out total)" "$(sum_of firefox.json.gz \
        't.samples.data.slice(1).map(s => s[t.samples.schema.threadCPUDelta] ?? 0)' | sed -E 's/...$/.&/; s/\.?0*$//')"
    refute_contains "$(<out)" ';ThreadEventQueue::GetEvent::Wait;'
    fg-fold -q --sample-type js-allocations "$TRACES/firefox.json.gz" >out
    assert_equal "$(total out)" "$(sum_of firefox.json.gz \
        't.markers.data.map(m => m[5]?.type == "JS allocation" ? m[5].size : 0)')"
}

@test "samply's profile on Linux is CPU time, and has no wall-clock samples" {
    need node
    fg-fold -q "$TRACES/samply.json.gz" >out
    assert_equal "$(fact out samples)" "$(sum_of samply.json.gz t.samples.weight)"
    # The first sample has no delta, and stands for one interval.
    assert_equal "$(total out)" "$(($(sum_of samply.json.gz t.samples.threadCPUDelta) + 5000))"
    run -2 fg-fold --sample-type wall "$TRACES/samply.json.gz"
    assert_contains "$output" '--sample-type can be cpu, samples'
}

@test "an interval that no profiler could have adds no time" {
    local interval
    for interval in 1e300 NaN -1; do
        gzip -dc "$TRACES/samply.json.gz" | sed -E "s/\"interval\":[0-9.]+/\"interval\":$interval/" | fg-fold -q >out
        assert_equal "$(fact out mode) $(fact out total)" 'cpu 24634'
    done
}

@test "samply's symbols are read from beside its profile, for the same build only" {
    cp "$TRACES"/samply.json.* .
    run -0 fg-fold --all --srcline --addrs samply.json.gz
    # The two addresses in main share one entry, whose line may be either's.
    assert_contains "$output" ';[libc.so.6 <271d0>];main:/src/kiln.c;heavy:/src/kiln.c:4;mix:/src/kiln.c:3_[i] 10022'
    refute_contains "$output" 'saved without symbols'

    sed 's/\[4414,1\]/&,[4415,1]/' "$TRACES/samply.json.syms.json" >samply.json.syms.json
    assert_contains "$(fg-fold -q samply.json.gz)" ';main;heavy 10022'
    sed 's/202ef122/202ef123/' "$TRACES/samply.json.syms.json" >samply.json.syms.json
    assert_contains "$(fg-fold -q samply.json.gz)" ';[kiln];[kiln] 14860'
    head -c 100 "$TRACES/samply.json.syms.json" >samply.json.syms.json
    run -2 fg-fold samply.json.gz
    assert_contains "$output" 'samply.json.syms.json:1: the JSON is cut short'
    cp "$TRACES/samply.json.syms.json" .
    gzip -dk samply.json.gz
    assert_contains "$(fg-fold -q samply.json)" ';main;heavy;mix 10022'
    rm samply.json.syms.json
    assert_contains "$(fg-fold samply.json.gz 2>&1)" "record with samply's --unstable-presymbolicate"
}

@test "samply's tracks for the CPUs are not counted again" {
    run -0 fg-fold --weight samples "$TRACES/samply-cpus.json.gz"
    assert_contains "$output" 'mode=cpu event=cpu-clock unit=samples total=4 '
    assert_contains "$output" 'left out the tracks of the CPUs'
}
