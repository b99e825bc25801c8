#!/usr/bin/env bats
# --symbols in a live recording.

load common
load record

setup() {
    need gcc objcopy
    need_perf
    begin_test
    mkdir -p symbols/deep
    unset DEBUGINFOD_URLS
}

# Writes "folded", with the workload's page faults.
profile() {
    timeout -k 1 150 fg-record -q -e page-faults:u -c 1 "$@" ./app | fg-fold -q >folded
}

assert_found() {
    profile
    refute_contains "$(<folded)" "$1"
    profile --symbols symbols
    assert_contains "$(<folded)" "$1"
}

@test "a debug file is found by its build id, and another build's is not used" {
    build_workload page_toucher.c app -g -Wl,--build-id
    build_workload page_toucher.c other -g -Wl,--build-id -DTOUCH=impostor
    objcopy --only-keep-debug app symbols/deep/any-name
    objcopy --only-keep-debug other symbols/app.debug
    strip app
    assert_found ';touch'
    refute_contains "$(<folded)" impostor
}

@test "a debug file with no build id is found by its link and checksum" {
    build_workload page_toucher.c app -g -Wl,--build-id=none
    build_workload page_toucher.c other -g -Wl,--build-id=none -DTOUCH=impostor
    objcopy --only-keep-debug app symbols/deep/app.debug
    objcopy --only-keep-debug other symbols/app.debug
    strip app
    objcopy --add-gnu-debuglink=symbols/deep/app.debug app
    assert_found ';touch'
    refute_contains "$(<folded)" impostor
}

@test "split DWARF is found as a .dwo or a .dwp" {
    need dwp
    gcc -O2 -gdwarf-4 -gsplit-dwarf -c -o app.o -x c - <<'END'
static volatile char pages[1 << 20];
static inline void inlined(int page) { pages[page << 12] = 1; }
int main(void) { for (int page = 0; page < 256; page++) inlined(page); }
END
    gcc -o app app.o
    dwp -e app -o app.dwp
    mv app.dwp packed
    mv app.dwo symbols/deep
    assert_found ';main;inlined '
    rm symbols/deep/app.dwo
    mv packed symbols/deep/app.dwp
    assert_found ';main;inlined '
}

@test "a folder that is not there is refused before the command runs" {
    run -125 fg-record --symbols missing touch ran
    assert_contains "$output" '--symbols: missing: No such file or directory'
    [[ ! -e ran ]]
}
