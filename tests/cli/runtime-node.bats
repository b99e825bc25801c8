#!/usr/bin/env bats
# V8's frames, named from node's memory with no flag. FG_NODES lists other programs to try.
# shellcheck disable=SC2030,SC2031,SC2153

load common
load record
load jit
load node

setup() {
    begin_test
    need fg-record
    need_nodes
}

# until_stacks ARGUMENTS PATTERN...: records node, with the options in `way`, until each matches.
until_stacks() {
    local pattern arguments
    read -ra arguments <<<"$1"
    rm -f out.stream
    "${RECORD_AS[@]}" fg-record -F 997 -o out.stream "${way[@]}" -- \
        "${PREFIX[@]}" "$NODE" "${arguments[@]}" >out.text 2>out.log 3>&- &
    TARGET=$!
    for pattern in "${@:2}"; do
        wait_until has_stack out.stream "$pattern" || fail "$(<out.log)" || return
    done
    kill "$TARGET"
    wait "$TARGET" || true
    TARGET=
    fg-fold -q out.stream >out.folded
}

# all_calls [FLAGS]
all_calls() {
    local start='^[^;]*;_start;.*;JS:processImmediate node:internal/timers:[0-9:]*'
    until_stacks "${1-} calls.js 200000" \
        "$start$(js_stack main oat oatCallback oatMiddle oatLeaf)" \
        "$start$(js_stack main rye ryeCallback ryeMiddle ryeLeaf)" \
        "$start$(js_stack main oat OatGrain)"
    assert_js_calls_are_real out.folded
    refute_stack 'Builtins_[A-Za-z]*Handler|Builtins_JSEntry'
    refute_contains "$(<out.log)" 'start node'
}

@test "node: the interpreter's and Sparkplug's functions are whole under perf" {
    need_perf
    way=(--backend=perf)
    for NODE in "${NODES[@]}"; do
        all_calls --jitless
        all_calls "--always-sparkplug --no-opt $(no_maglev)"
    done
}

@test "node: they are under ptrace and the timer too" {
    for source in ptrace timer; do
        way=("--backend=$source")
        for NODE in "${NODES[@]}"; do
            all_calls "--no-opt $(no_maglev)"
        done
    done
}

# optimize OPTIMISER: runs outer, which has inlined middle and inner, with inner in a call.
optimize() {
    cat >inlined.js <<END
function called() { for (;;) if (globalThis.isQuick) return 1; }
function inner() { return called() + 1; }
function middle() { return inner() + 1; }
function outer() { return middle() + 1; }
%NeverOptimizeFunction(called);
for (const each of [inner, middle, outer]) %PrepareFunctionForOptimization(each);
globalThis.isQuick = 1;
for (let round = 0; round < 100; round++) { globalThis.isQuick++; outer(); }
%$1OnNextCall(outer);
outer();
globalThis.isQuick = 0;
outer();
END
    way=(--lines --interpreter-frames)
    until_stacks '--allow-natives-syntax inlined.js' \
        ';JS:outer [^;]*:4:15:inlined.js:4;JS:middle [^;]*:3:16:inlined.js:3;JS:inner [^;]*:2:15:inlined.js:2;.*JS:called '
}

@test "node: what TurboFan has inlined has its frames and lines" {
    for NODE in "${NODES[@]}"; do
        optimize OptimizeFunction
    done
}

@test "node: what Maglev has inlined has them too" {
    for NODE in "${NODES[@]}"; do
        (($(node_major) < 24)) || optimize OptimizeMaglev
    done
    [[ -f out.folded ]] || skip "Maglev needs node 24 or later; set FG_NODE"
}

@test "node: methods, generators, resumed functions, callbacks from C++ and WebAssembly are named" {
    for NODE in "${NODES[@]}"; do
        until_stacks 'kinds.js names resumed json regexp wasm' \
            "$(js_stack run names Pot.stir spin)" "$(js_stack names 'get level' spin)" \
            "$(js_stack names grains spin)" "$(js_stack resumed spin)" \
            "$(js_stack names);JS:米 odd.name\.js:105:14$(js_stack spin)" \
            "$(js_stack json);.*$(js_stack spin)" "$(js_stack wasm);(.*;)?\[wasm\]" \
            "$(js_stack regexp);(.*;)?RegExp:\(oat\)\+rye"
    done
}

@test "node: a worker thread has its frames" {
    for NODE in "${NODES[@]}"; do
        until_stacks 'kinds.js worker' "start_thread;.*$(js_stack work spin)"
    done
}

@test "node: a function is named while the collector moves it" {
    until_stacks 'kinds.js garbage' "$(js_stack run garbage);.*Scaveng"
}

@test "node: a stack of 2,000 frames is whole" {
    until_stacks "--no-opt $(no_maglev) kinds.js deep" "^[^;]*;_start;.*$(js_stack deep descend).*$(js_stack spin)"
    assert_equal "$(grep -m 1 "_start;.*$(js_stack deep descend).*JS:spin" -E out.folded | grep -o JS:descend | wc -l)" 2001
}

@test "node: waits have their frames under every source" {
    for options in --off-cpu '--wall --backend=ptrace' '--wall --backend=timer'; do
        read -ra way <<<"$options"
        until_stacks 'kinds.js wait' "^[^;]*;_start;.*$(js_stack run wait);.*\[blocked\]"
    done
}

@test "node: a wait that began before the attach has its frames" {
    start_busy_target "$NODE" kinds.js block
    wait_until grep -qs pipe "/proc/$TARGET/wchan"
    for source in auto ptrace; do
        record_target JS:block --wall "--backend=$source"
        assert_stack out.folded "^[^;]*;_start;.*$(js_stack run block);JS:readSync node:fs:.*\[blocked\]"
    done
}

@test "node: attached without privileges" {
    need_nobody
    need_attaching_as_nobody
    as_nobody "$NODE" --version || skip "nobody cannot run node"
    start_target "${AS_NOBODY[@]}" "$NODE" split.js 200000
    record_as_nobody
    record_target 'JS:heavy JS:light'
    assert_named "$(js_stack main heavy)" "$(js_stack main light)"
}

@test "node: attached in a container" {
    need_perf
    need_container
    unshare --pid --fork --kill-child "$NODE" split.js 200000 >target.text 3>&- &
    local outer=$!
    wait_until grep -qs ready target.text
    record_folded -p "$outer" -- "${UNTIL_WRITTEN[@]}" out.stream 'JS:heavy JS:light'
    kill -KILL "$outer"
    assert_named "$(js_stack main heavy)" "$(js_stack main light)"
}

@test "node: --lines gives each call's line in every tier" {
    way=(--lines)
    for NODE in "${NODES[@]}"; do
        for flags in --jitless "--always-sparkplug --no-opt $(no_maglev)" "$(no_maglev)"; do
            until_stacks "$flags calls.js 200000" \
                'JS:main [^;]*:calls.js:66;JS:oat [^;]*:calls.js:27;.*JS:oatCallback [^;]*:calls.js:21;JS:oatMiddle [^;]*:calls.js:17;JS:oatLeaf [^;]*:calls.js:13'
            refute_stack 'JS:oatMiddle [^;]*:calls.js:([0-9]|1[0-59]|[2-9][0-9])[; ]'
        done
    done
}

@test "node: a function far into a large script has its line" {
    { seq -f '// %060g' 100000 && cat split.js; } >large.js
    until_stacks 'large.js 200000' ';JS:main [^;]*large.js:100014:14;JS:heavy [^;]*large.js:100004:15'
}

@test "node: --interpreter-frames keeps the interpreter and its handlers" {
    way=(--interpreter-frames)
    until_stacks '--jitless split.js 200000' \
        'Builtins_JSEntry;.*JS:main [^;]*;Builtins_InterpreterEntryTrampoline;JS:heavy [^;]*;Builtins_[A-Za-z]*Handler'
}

@test "node: with a perf map each function is named once, and as the map names it" {
    (($(node_major) >= 20)) || skip "the map of node 18 has no columns"
    until_stacks "${NODE_FLAGS[*]} split.js 200000" "$(js_stack main heavy)" "$(js_stack main light)"
    grep -q ' JS:heavy .*(\[v8\])' out.stream
    assert_equal "$(grep -o 'JS:heavy [^;]*:[0-9]*' out.folded | sort -u)" \
        "$(sed -n 's/.* JS:[^h]*heavy /JS:heavy /p' "/tmp/perf-$(recorded_pids).map" | sort -u)"
    refute_stack 'JS:heavy .*JS:heavy '
}

@test "node: a V8 that cannot be read has its perf map, and one line says why" {
    need_perf
    make_unknown_node
    record_folded "${UNKNOWN_NODE[@]}" split.js 200
    assert_equal "$(grep -c 'because its V8 compresses pointers' out.log)" 1
    assert_equal "$(grep -c -e 'start node with --perf-basic-prof' out.log)" 1
    refute_stack JS:
    record_folded "${UNKNOWN_NODE[@]}" "${NODE_FLAGS[@]}" split.js 200
    assert_named 'JS:main .*;JS:heavy [^;]*split.js' 'JS:main .*;JS:light [^;]*split.js'
    assert_equal "$(grep -o '[^;]*heavy [^; ]*' out.folded | sort -u | wc -l)" 1
    refute_contains "$(<out.log)" 'start node'
}

@test "node: memory that may not be read gives the perf map, and one line says why" {
    need_perf
    need setpriv
    ((EUID == 0)) || skip "running node as another user needs root"
    need_nobody
    as_nobody "$NODE" --version || skip "nobody cannot run node"
    start_target "${AS_NOBODY[@]}" "$NODE" "${NODE_FLAGS[@]}" split.js 200000
    RECORD_AS=(setpriv --bounding-set=-sys_ptrace)
    record_target 'JS:heavy JS:light' --backend=perf
    assert_equal "$(grep -c 'its memory may not be read' out.log)" 1
}
