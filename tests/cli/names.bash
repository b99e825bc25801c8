# shellcheck shell=bash
# For the tests of names: load it after common.

setup_file() {
    build_workload names.c "$BATS_FILE_TMPDIR/kiln" -g
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/kiln" .
    unset DEBUGINFOD_URLS
}

# Writes "samples", "summary" and "folded". The array RECORDER may hold a command to run it under.
profile() {
    timeout -k 1 60 "${RECORDER[@]}" fg-record -F 999 -o samples "$@" 2>summary ||
        fail "$(cat summary)"
    fg-fold samples >folded
}

# mostly PATTERN: most of the profile is in stacks that match.
mostly() {
    assert_between "$(share folded "$1")" 70 100 || fail "for: $1" "$(cat summary folded)"
}

move_debug_information() {
    objcopy --only-keep-debug kiln kiln.debug
    strip kiln
    objcopy --add-gnu-debuglink=kiln.debug kiln
}

build_id_of() {
    readelf -n "$1" | awk '/Build ID/ { print $3 }'
}
