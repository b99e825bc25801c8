# shellcheck shell=bash
# Builds the programs of tests/workloads. Each is compiled once, into a cache that all tests share,
# and copied from there. None is built with the sanitizers of the programs under test.

WORKLOADS=$FG_ROOT/tests/workloads
WORKLOAD_CACHE=${FG_WORKLOAD_CACHE:-$FG_BUILD/workloads}
export GOCACHE=${GOCACHE:-${TMPDIR:-/tmp}/fg-go-cache-$EUID}

# build_cached SOURCE OUTPUT COMPILE ARGUMENT...: COMPILE is called with a file to write, the
# source's path and the arguments.
build_cached() {
    local source=$WORKLOADS/$1 output=$2 key cached input is_stale=0
    key=$(cksum <<<"$1 ${*:3}")
    cached=$WORKLOAD_CACHE/${1##*/}-${key% *}
    for input in "$source" "$WORKLOADS"/*.h "$FG_ROOT"/include/fg/agent/*.h; do
        [[ $cached -nt $input ]] || is_stale=1
    done
    if ((is_stale)); then
        mkdir -p "$WORKLOAD_CACHE"
        "$3" "$cached.$BASHPID" "$source" "${@:4}" && mv "$cached.$BASHPID" "$cached" || return
    fi
    cp "$cached" "$output"
}

compile_c() {
    "$3" -O2 -fomit-frame-pointer -D_GNU_SOURCE -pthread -o "$1" "$2" "${@:4}"
}

compile_go() {
    go build -o "$1" "${@:3}" "$2"
}

compile_rust() {
    rustc -O -g --out-dir . "$2" && mv "$(basename "$2" .rs)" "$1"
}

compile_java() {
    javac -J-XX:TieredStopAtLevel=1 -d . "$2" && mv "$(basename "$2" .java).class" "$1"
}

# build_workload SOURCE PROGRAM FLAG...: C and C++ are optimised, and have no frame pointers unless
# a flag asks for them. WORKLOAD_CC names another C compiler. A Java source must have one class.
build_workload() {
    local ticks=(-DAWAIT_TICKS)
    [[ -z ${FG_ACCURACY-} ]] || ticks=()
    case $1 in
    *.c) build_cached "$1" "$2" compile_c "${WORKLOAD_CC:-gcc}" "${ticks[@]}" "${@:3}" ;;
    *.cpp) build_cached "$1" "$2" compile_c g++ "${ticks[@]}" "${@:3}" ;;
    *.go) build_cached "$1" "$2" compile_go "${@:3}" ;;
    *.rs) build_cached "$1" "$2" compile_rust ;;
    *.java) build_cached "$1" "$2" compile_java ;;
    esac
}
