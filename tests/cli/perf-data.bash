# shellcheck shell=bash disable=SC2119,SC2120
# For the tests of fg-record -i on recordings that are written by hand: load it after common.

setup() {
    need fg-record python3 gcc objdump
    begin_test
    build_workload chains_x86_64.c chains -Wl,--build-id
    export HOME=$PWD/home
    unset DEBUGINFOD_URLS
}

# write [FILE]: the script on standard input is that of write_perf_data.py.
write() {
    python3 "$FG_ROOT/tests/cli/write_perf_data.py" "${1:-perf.data}"
}

# read_recording OPTION...: writes "samples", "summary" and "folded".
read_recording() {
    timeout 120 fg-record -i perf.data -o samples "$@" 2>summary || fail "$(<summary)" || return
    fg-fold -q samples >folded
}

# assert_stacks LINE...: these are all the stacks of "folded", in any order.
assert_stacks() {
    assert_equal "$(grep -v '^# ' folded | sort)" "$(printf '%s\n' "$@" | sort)"
}

# gives LINE...: the script on standard input gives these stacks.
gives() {
    write && read_recording && assert_stacks "$@"
}
