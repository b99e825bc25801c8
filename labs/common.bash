# shellcheck shell=bash
# Sourced by each lab's `run`. It moves to an empty BUILD/labs/NAME, with the programs on PATH.

set -euo pipefail

LAB=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=../tests/cli/share.bash
source "$LAB/../../tests/cli/share.bash"

FG_BUILD=${FG_BUILD:-$LAB/../../build}
FG_BUILD=$(cd "$FG_BUILD" && pwd)
export PATH=$FG_BUILD/bin:$PATH LC_ALL=C
if [[ ! -x $FG_BUILD/bin/fg-record ]]; then
    echo "The labs need fg-record, which is built only for Linux on x86-64." >&2
    exit 1
fi

rm -rf "$FG_BUILD/labs/${LAB##*/}"
mkdir -p "$FG_BUILD/labs/${LAB##*/}"
cd "$FG_BUILD/labs/${LAB##*/}"
printf '\n== %s, in %s\n== explained in %s\n' "${LAB##*/}" "$PWD" "$LAB/README.md"

# step 'SHELL TEXT': shows the command as a reader would type it, and runs it.
step() {
    echo "\$ $1"
    eval "$1"
}

# compile PROGRAM SOURCE FLAG...: SOURCE is relative to the lab's folder. Optimised, with no frame
# pointers unless a flag asks for them.
compile() {
    local compiler
    read -ra compiler <<<"${CC:-cc}"
    "${compiler[@]}" -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread -o "$1" "$LAB/$2" "${@:3}"
}

# expect FINDING VALUE LOW HIGH: says what was found, and ends the lab if it is out of bounds.
expect() {
    if awk -v n="$2" -v low="$3" -v high="$4" 'BEGIN { exit !(n != "" && n + 0 >= low && n + 0 <= high) }'; then
        echo "ok: $1: $2"
    else
        echo "not as expected: $1: '$2' is not from $3 to $4" >&2
        exit 1
    fi
}

skip_lab() {
    echo "skipped: $1"
    exit 0
}

# Builds ./cyclelab, the workload that labs share.
compile_cyclelab() {
    compile cyclelab ../cyclelab/main.c "$LAB/../cyclelab/options.c" "$LAB/../cyclelab/compute.c"
}
