# shellcheck shell=bash
# Loaded by every command-line test: the programs under test come first on PATH, and each test
# starts in an empty folder of its own.

bats_require_minimum_version 1.5.0

FG_ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
FG_BUILD=${FG_BUILD:-$FG_ROOT/build}
PATH=$FG_BUILD/bin:$PATH
export FG_ROOT FG_BUILD PATH
export FG_CASES=$FG_ROOT/tests/cases

# Profiles from other projects' test suites, which are not ours to ship.
export FG_CORPUS=${FG_CORPUS:-$FG_ROOT/../shared/corpus}

# shellcheck source=share.bash
source "$FG_ROOT/tests/cli/share.bash"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# Skips the test unless every program named is on PATH.
need() {
    local program
    for program in "$@"; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

need_corpus() {
    [[ -d $FG_CORPUS ]] || skip "no corpus of real profiles; set FG_CORPUS"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "  actual: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

refute_contains() {
    [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# assert_between NUMBER LOW HIGH
assert_between() {
    awk -v n="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(n != "" && n + 0 >= low && n + 0 <= high) }' ||
        fail "expected $1 to lie between $2 and $3"
}

# total FOLDED: the sum of the weights.
total() {
    awk '{ sum += $NF } END { printf "%.0f\n", sum }' "$1"
}

# fact FOLDED KEY: a value from the facts line.
fact() {
    sed -n "/^# fg /s/.* $2=\([^ ]*\).*/\1/p" "$1" | head -n 1
}

# build_workload SOURCE PROGRAM FLAG...: compiles tests/workloads/SOURCE, optimised and with no frame
# pointers unless a flag says otherwise, and never with the sanitizers of the programs under test.
build_workload() {
    local source=$1 program=$2 compiler=gcc
    shift 2
    [[ $source == *.cpp ]] && compiler=g++
    "$compiler" -O2 -fomit-frame-pointer -D_GNU_SOURCE -pthread -o "$program" \
        "$FG_ROOT/tests/workloads/$source" "$@"
}
