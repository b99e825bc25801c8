#!/usr/bin/env bats
# Running out of memory, disk or descriptors gives a message, and leaves the old output and no other.
# bats file_tags=stress

load common

setup() {
    begin_test
    seq 8000 | awk '{ print "kiln;fire" $1 % 97 ";glaze" $1 * 7919 % 10007, $1 }' >folded
    seq 4000 | awk '{ printf "kiln 1 %.6f: cs:\n\t10 glaze%d (/kiln)\n\n", 1 + $1 / 2000, $1 }' >samples
    mkdir out
}

COMMANDS=(
    'fg-fold -o out/result.zst samples'
    'fg-svg --highlight glaze1 -o out/result folded'
    'fg-filter --hide fire1 --reverse --rename a=b -o out/result.gz folded'
    'fg-top --peek glaze -o out/result folded'
    'fg-view --invert --search glaze1 --functions 1000 -o out/result folded'
    'fg-diff --report -o out/result folded folded'
    'fg-pprof -o out/result folded'
)

# bounded LIMIT VALUE COMMAND...: runs under that ulimit, without the descriptors of bats.
bounded() (
    exec 2>&1 3>&- 4>&-
    ulimit "$1" "$2" && exec "${@:3}"
)

# sweep LIMIT FIRST STEP CAUSE COMMAND: raises ulimit's LIMIT until the command succeeds. Until then
# it must fail with CAUSE, at least once; and then give what it gives with no limit.
sweep() (
    local limit=$1 value=$2 step=$3 cause=$4 command=$5 refusals=0 status result
    rm -f out/*
    $command -q
    result=$(echo out/*)
    mv "$result" expected
    echo old >"$result"
    for (( ; ; value += step)); do
        status=0
        # shellcheck disable=SC2086
        message=$(bounded "$limit" "$value" $command -q) || status=$?
        [[ $(ls -A out) == "${result#out/}" ]] || fail "$command left a file at $value"
        ((status != 0)) || break
        # The dynamic loader's own failure.
        ((status != 127)) || continue
        [[ $status == 2 && $message == *"$cause"* && $(<"$result") == old ]] ||
            fail "$command at $limit $value: status $status: $message"
        refusals=$((refusals + 1))
    done
    cmp "$result" expected
    ((refusals > 0)) || fail "$command never met the limit"
)

need_memory_limits() {
    [[ -z ${FG_SANITIZED:-} ]] || skip "ASan cannot run under ulimit -v"
}

@test "running out of memory is reported by every program" {
    need_memory_limits
    for command in "${COMMANDS[@]}"; do
        sweep -v 3000 "$(sized 500 250)" "out of memory" "$command"
    done
}

@test "running out of memory within a library is reported" {
    need_memory_limits
    fg-fold -o folded.zst folded
    fg-pprof -o profile folded
    seq 1500 | awk 'BEGIN { printf "{\"head\":{\"id\":0,\"functionName\":\"f\",\"children\":[" }
        { printf "%s{\"id\":%d,\"functionName\":\"f%d\",\"hitCount\":1}", (NR > 1 ? "," : ""), $1, $1 }
        END { print "]}}" }' >json
    for file in folded.zst profile json; do
        sweep -v 3000 "$(sized 300 150)" "out of memory" "fg-fold -o out/result $file"
    done
}

# bats test_tags=plain
@test "reaching the limit on file size is reported" {
    for command in "${COMMANDS[@]}"; do
        sweep -f 1 400 "cannot write: File too large" "$command"
    done
}

@test "a full disk is reported" {
    for command in "${COMMANDS[@]}" 'fg-fold --every 1 samples' 'fg-top --live folded'; do
        run -2 bash -c "$command -q -o - >/dev/full"
        assert_contains "$output" "standard output: cannot write: No space left on device"
    done
}

@test "running out of descriptors is reported" {
    [[ -z ${FG_SANITIZED:-} ]] || skip "the sanitizers need descriptors of their own"
    for command in "${COMMANDS[@]:1}"; do
        sweep -n 3 1 "Too many open files" "$command"
    done
}

@test "fg-fold --every leaves only whole windows" {
    need_memory_limits
    for limit in '-f 1' '-n 4' '-v '{4000..9000..250}; do
        rm -rf out
        status=0
        # shellcheck disable=SC2086
        output=$(bounded $limit fg-fold -q --every 1 -o out/window.gz samples) || status=$?
        [[ $status == @(0|127) || $status == 2 && $output == *@(memory|"too large"|"open files")* ]] ||
            fail "$limit: status $status: $output"
        [[ $limit == -v* || $status == 2 ]]
        assert_equal "$(find . -name '.fg-*')" ""
        find . -name 'window*' -exec gzip -t {} +
    done
}
