#!/usr/bin/env bats
# The forms that debug information comes in, and the places that it comes from.
# bats file_tags=accuracy

load common
load record
load names

teardown() {
    [[ -z ${server:-} ]] || kill "$server"
}

@test "sections compressed with zlib, in either form, or with zstd are read" {
    local method
    for method in zlib-gabi zlib-gnu zstd; do
        objcopy --compress-debug-sections=$method "$BATS_FILE_TMPDIR/kiln" kiln ||
            skip "objcopy lacks $method"
        profile ./kiln
        assert_hot_stack ';main;fire;glaze;dip(;|$)'
    done
}

@test "MiniDebugInfo names static functions" {
    need xz
    objcopy --only-keep-debug kiln mini
    objcopy --strip-debug mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz kiln
    profile ./kiln
    assert_hot_stack ';main;fire(;|$)'
}

@test "what dwz has moved out is found, and a FIFO in its place is not opened" {
    need dwz
    cp kiln twin
    dwz -m common kiln twin
    move_debug_information
    profile ./kiln
    assert_hot_stack ';main;fire;glaze;dip(;|$)'
    rm common
    mkfifo common
    profile ./kiln
    assert_hot_stack ';main;fire(;|$)'
}

@test "a FIFO in place of a debug file or a .dwo is not opened" {
    move_debug_information
    rm kiln.debug
    mkfifo kiln.debug
    profile ./kiln
    assert_hot_stack ';[[]kiln@0x[0-9a-f]+[]](;|$)'

    gcc -O2 -g -gsplit-dwarf -o kiln "$WORKLOADS/names.c"
    local split=(*.dwo)
    rm "${split[0]}"
    mkfifo "${split[0]}"
    profile ./kiln
    assert_hot_stack ';main;fire(;|$)'
}

# build_split COMPILER FLAG...: the unit of names.c comes after another, so none of its parts is first.
build_split() {
    rm -f ./*.dw[op]
    "$@" -O2 -g -gsplit-dwarf -D_GNU_SOURCE -c -Dmain=unused -o first.o "$WORKLOADS/identical.c"
    "$@" -O2 -g -gsplit-dwarf -D_GNU_SOURCE -c "$WORKLOADS/names.c"
    "$@" -o kiln first.o names.o
}

# pack PACKER
pack() {
    "$1" -e kiln -o kiln.dwp
    rm ./*.dwo
}

assert_inlined_with_lines() {
    local glaze dip
    glaze=$(grep -n 'the call of glaze' "$WORKLOADS/names.c" | cut -d: -f1)
    dip=$(grep -n 'the call of dip' "$WORKLOADS/names.c" | cut -d: -f1)
    profile --lines ./kiln
    assert_hot_stack ";fire:names.c:$glaze;glaze:names.c:$dip;dip:names.c:[0-9]+"
}

# bats test_tags=plain
@test "a .dwp from GNU dwp gives inlined calls and lines" {
    need dwp
    build_split gcc -gdwarf-4
    pack dwp
    assert_inlined_with_lines
}

# bats test_tags=plain
@test "a .dwp from llvm-dwp gives inlined calls and lines, of DWARF 4 and 5" {
    need clang llvm-dwp
    local flags
    for flags in -gdwarf-5 -gdwarf-4 '-gdwarf-4 -fsplit-dwarf-inlining'; do
        # shellcheck disable=SC2086 # a list of words
        build_split clang $flags
        pack llvm-dwp
        assert_inlined_with_lines
    done
}

@test "a .dwp is found beside the debug file, past one of another build" {
    need dwp
    build_split gcc -gdwarf-4 -Dglaze=impostor
    pack dwp
    mv kiln.dwp stale
    build_split gcc -gdwarf-4
    pack dwp
    move_debug_information
    mkdir .debug
    mv kiln.debug kiln.dwp .debug
    mv stale kiln.dwp
    assert_inlined_with_lines
}

@test "a .dwo is found beside a program that has been moved" {
    mkdir build
    (cd build && build_split gcc)
    mv build/{kiln,*.dwo} .
    assert_inlined_with_lines
}

@test "root reads no debug file for a program whose owner may not read it" {
    need_nobody
    mkdir -m 700 private
    (cd private && build_split gcc)
    install -o 65534 private/kiln kiln
    profile ./kiln
    assert_hot_stack ';main;fire(;|$)'
    refute_contains "$(<folded)" glaze
    chmod -R a+rX private
    assert_inlined_with_lines
}

@test "Rust's packed debug information gives inlined calls" {
    need rustc
    rustc -O -g -C split-debuginfo=packed -o kiln "$WORKLOADS/names.rs"
    profile ./kiln
    assert_hot_stack ';names::main;names::kiln::fire;<?names::kiln::Pot>?::dry(;|$)'
}

# serve FILE: offers it, on loopback, as the debug file of kiln. Requests are listed in "requests".
serve() {
    need python3
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libdebuginfod.so.1* ]] || skip "libdebuginfod is missing"
    mkdir -p "site/buildid/$(build_id_of kiln)"
    cp "$1" "site/buildid/$(build_id_of kiln)/debuginfo"
    python3 -u -m http.server -b 127.0.0.1 -d site 0 >port 2>requests 3>&- &
    server=$!
    wait_until grep -q ' port ' port
    DEBUGINFOD_URLS=http://127.0.0.1:$(sed 's/.* port \([0-9]*\).*/\1/' port)
    export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
}

@test "debug files are downloaded with --debuginfod, and never without" {
    serve kiln
    strip kiln
    profile ./kiln
    assert_hot_stack ';[[]kiln@0x[0-9a-f]+[]](;|$)'
    assert_equal "$(cat requests)" ''
    profile --debuginfod ./kiln
    assert_hot_stack ';main;fire;glaze;dip(;|$)'
}

@test "a download that is of another build is ignored" {
    build_workload names.c impostor -g -Dfire=impostor
    serve impostor
    strip kiln
    profile --debuginfod ./kiln
    assert_contains "$(cat requests)" "$(build_id_of kiln)"
    assert_hot_stack ';[[]kiln@0x[0-9a-f]+[]](;|$)'
}

@test "--debuginfod with no server says so, and still records" {
    profile --debuginfod ./kiln
    assert_contains "$(cat summary)" 'DEBUGINFOD_URLS names no server'
    assert_hot_stack ';main;fire;glaze;dip(;|$)'
}
