# shellcheck shell=bash
# For the tests of names: load it after common.

setup_file() {
    build_workload names.c "$BATS_FILE_TMPDIR/kiln" -g
}

setup() {
    begin_test
    cp "$BATS_FILE_TMPDIR/kiln" .
    unset DEBUGINFOD_URLS
}

# Writes "samples", "summary" and "folded". The array RECORDER may hold a command to run it under.
profile() {
    rm -f samples
    timeout -k 1 150 "${RECORDER[@]}" fg-record -F 999 -o samples "$@" 2>summary ||
        fail "$(cat summary)"
    fg-fold samples >folded
}

# assert_hot_stack PATTERN: the stack in which the workload spends nearly all its time.
assert_hot_stack() {
    assert_stack folded "$1" 95..100 || fail "$(<summary)"
}

move_debug_information() {
    objcopy --only-keep-debug kiln kiln.debug
    strip kiln
    objcopy --add-gnu-debuglink=kiln.debug kiln
}

build_id_of() {
    readelf -n "$1" | awk '/Build ID/ { print $3 }'
}
