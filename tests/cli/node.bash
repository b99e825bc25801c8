# shellcheck shell=bash disable=SC2034
# For the tests of V8's frames: load it after jit.

# Sets NODES to the list in $FG_NODES, or else to $FG_NODE or the one on PATH. NODE is the first.
need_nodes() {
    local node
    NODES=()
    for node in ${FG_NODES:-${FG_NODE:-node}}; do
        [[ ! $("$node" --version 2>/dev/null) =~ ^v(18|20|22|24|25|26)\. ]] || NODES+=("$node")
    done
    ((${#NODES[@]} > 0)) || skip "there is no node 18, 20, 22, 24, 25 or 26; set FG_NODE"
    NODE=${NODES[0]}
    cp "$WORKLOADS"/{calls,kinds,split}.js .
}

node_major() {
    "$NODE" -p 'process.versions.node.split(".")[0]'
}

# The flag that turns Maglev off; or a harmless one, for a node that lacks it.
no_maglev() {
    (($(node_major) < 20)) && echo --no-warnings || echo --no-maglev
}

# js_stack FUNCTION...: a pattern for those functions of a workload, each called by the last. A
# builtin may lie between two.
js_stack() {
    printf '(;(Builtins_|\\[[^ut])[^;]*)*;JS:%s /[^;]*\\.js:[0-9]+:[0-9]+' "$@"
}

# Every call that calls.js makes of its own functions.
NODE_CALLS='main:oat main:rye oat:OatGrain oat:oatCallback oatCallback:oatMiddle oatMiddle:oatLeaf
    rye:RyeGrain rye:ryeCallback ryeCallback:ryeMiddle ryeMiddle:ryeLeaf'

# assert_js_calls_are_real FOLDED: no function of calls.js has a caller there that never calls it.
assert_js_calls_are_real() {
    CALLS=$NODE_CALLS awk -F ';' '
        BEGIN { for (at = split(ENVIRON["CALLS"], calls, " "); at > 0; at--) real[calls[at]] }
        /^# / { next }
        {
            caller = ""
            for (at = 2; at <= NF; at++) {
                if ($at ~ /^(\[unknown\]|Builtins_InterpreterEntry)/) caller = ""
                if ($at !~ /^JS:[a-zA-Z]* [^ ]*calls\.js/) continue
                callee = substr($at, 4, index($at, " ") - 4)
                if (caller != "" && !((caller ":" callee) in real)) {
                    print caller " never calls " callee ": " $0
                    wrong = 1
                }
                caller = callee
            }
        }
        END { exit wrong }' "$1" >&2
}

# Copies NODE, or its library, and has the copy claim to compress its pointers. Sets UNKNOWN_NODE to
# the command that runs it.
make_unknown_node() {
    need nm readelf
    local file address offset
    file=$("$NODE" -p 'fs.readFileSync("/proc/self/maps", "utf8")
        .match(/\/.*libnode\.so.*/)?.[0] ?? process.execPath')
    address=0x$(nm -D "$file" | awk '$3 == "v8dbg_TaggedSize" { print $1 }')
    while read -r _ start base _ size _; do
        ((address < base || address >= base + size)) || offset=$((address - base + start))
    done < <(readelf -lW "$file" | grep '^ *LOAD')
    mkdir unknown
    cp "$file" unknown/
    printf '\x04' | dd of="unknown/${file##*/}" bs=1 seek="$offset" conv=notrunc status=none
    UNKNOWN_NODE=("unknown/${file##*/}")
    [[ $file != *libnode* ]] || UNKNOWN_NODE=(env "LD_PRELOAD=$PWD/unknown/${file##*/}" "$NODE")
}
