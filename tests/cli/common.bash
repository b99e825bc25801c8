# shellcheck shell=bash
# Loaded by every command-line test: the programs under test come first on PATH, and each test
# starts in an empty folder of its own.
#
# Under `make test`, a test asserts only what is certain on a loaded machine. Tags select tests for
# other runs:
#   plain     is not repeated under the sanitizers, which would see no code that other tests miss
#   stress    `make test-stress` runs it too, with FG_STRESS_RUNS set, to repeat it or sweep further
#   accuracy  `make test-accuracy` runs it too, with FG_ACCURACY set, to check its shares and totals

bats_require_minimum_version 1.8.0

FG_ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
FG_BUILD=${FG_BUILD:-$FG_ROOT/build}
PATH=$FG_BUILD/bin:$PATH
export FG_ROOT FG_BUILD PATH
export FG_CASES=$FG_ROOT/tests/cases

# Profiles from other projects' test suites, which are not ours to ship.
export FG_CORPUS=${FG_CORPUS:-$FG_ROOT/../shared/corpus}

# shellcheck source=share.bash
source "$FG_ROOT/tests/cli/share.bash"
# shellcheck source=../accuracy/bounds.bash
source "$FG_ROOT/tests/accuracy/bounds.bash"
# shellcheck source=workloads.bash
source "$FG_ROOT/tests/cli/workloads.bash"

# Every setup calls this. To say where a test failed, bats saves the call stack before each command,
# which takes a third of a short test's time. Saving it only on failure gives the same report; bats
# prints the last stack but one, so it is saved twice.
begin_test() {
    cd "$BATS_TEST_TMPDIR" || return
    trap - DEBUG
    trap 'bats_check_status_from_trap; bats_debug_trap "$BASH_SOURCE"; bats_debug_trap "$BASH_SOURCE"' ERR
}

setup() {
    begin_test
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

# if_accuracy COMMAND...: a statistical claim about the recording that a test has just made.
if_accuracy() {
    [[ -z ${FG_ACCURACY-} ]] || "$@"
}

# sized SMALL LARGE: the size of a workload, which is LARGE in the accuracy and stress runs.
sized() {
    if [[ ${FG_ACCURACY-}${FG_STRESS_RUNS-} ]]; then echo "$2"; else echo "$1"; fi
}

# assert_stack FOLDED PATTERN [TRUTH [SAMPLES]]: some stack matches the extended pattern. TRUTH is
# the true percentage of those that do, which only the accuracy run checks.
assert_stack() {
    PATTERN=$2 awk '!/^# / { sub(/ [^ ]*$/, ""); if ($0 ~ ENVIRON["PATTERN"]) { found = 1; exit } }
        END { exit !found }' "$1" || fail "no stack matches: $2" "$(head -n 50 "$1" | cut -c -400)" || return
    [[ -z ${3-} ]] || if_accuracy assert_share "$@"
}

# wait_until COMMAND...: runs it, at growing intervals, until it succeeds. The limit only detects a hang.
wait_until() {
    local deadline=$((SECONDS + 120)) pause=10
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep "0.0$pause"
        pause=$((pause < 50 ? pause * 2 : 99))
    done
}
