#!/usr/bin/env bats
# The names that fg-record gives to frames.
# bats file_tags=accuracy

load common
load names

# bats test_tags=plain
@test "inlined calls are frames of their own" {
    profile ./kiln
    assert_hot_stack ';main;fire;glaze;dip(;|$)'
    grep -Eq $'^\t *[0-9a-f]+ dip\\+0x[0-9a-f]+ \\(inlined\\)$' samples
}

# bats test_tags=plain
@test "--no-inline leaves inlined calls out" {
    profile --no-inline ./kiln
    assert_hot_stack ';main;fire(;|$)'
    refute_contains "$(cat samples)" '(inlined)'
}

@test "--lines gives each outer frame the line of its call" {
    local source=$FG_ROOT/tests/workloads/names.c glaze dip
    glaze=$(grep -n 'the call of glaze' "$source" | cut -d: -f1)
    dip=$(grep -n 'the call of dip' "$source" | cut -d: -f1)
    profile --lines ./kiln
    fg-fold --srcline samples >folded
    assert_hot_stack ";fire:names.c:$glaze;glaze:names.c:$dip;dip:names.c:[0-9]+"
}

@test "a stripped function is one frame, named by its start" {
    local start
    start=$(nm kiln | sed -n 's/^0*\(.*\) t fire$/\1/p')
    strip kiln
    profile ./kiln
    assert_hot_stack ";[[]kiln@0x${start}[]](;|\$)"
}

@test "a debug link leads to the names" {
    move_debug_information
    profile ./kiln
    assert_hot_stack ';main;fire;glaze;dip(;|$)'
}

@test "the debug file of another build is ignored" {
    move_debug_information
    build_workload names.c kiln.debug -g -Dfire=impostor
    profile ./kiln
    assert_hot_stack ';[[]kiln@0x[0-9a-f]+[]](;|$)'
    refute_contains "$(cat samples)" impostor
}

@test "damaged DWARF costs only the inlined frames" {
    head -c 4096 /dev/zero | tr '\0' '\377' >rubbish
    objcopy --update-section .debug_info=rubbish kiln
    profile ./kiln
    assert_hot_stack ';main;fire(;|$)'
}

@test "libc's functions have their public names" {
    profile ./kiln libc
    assert_hot_stack ';allocate;(malloc|free)(@plt)?(;|$)'
    refute_contains "$(cat folded)" __GI_
}

# bats test_tags=plain
@test "libc's debug file is found by its build id" {
    local libc id
    libc=$(ldd kiln | awk '/libc\.so/ { print $3 }')
    id=$(build_id_of "$libc")
    [[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip "libc6-dbg is not installed"
    profile ./kiln libc
    assert_stack folded ';malloc;_int_malloc' 5..100
}

# bats test_tags=plain
@test "C++ names are demangled and qualified" {
    need g++
    build_workload names.cpp kiln -g
    profile ./kiln
    assert_hot_stack ';main;kiln::Shelf<int>::load;kiln::[(]anonymous namespace[)]::Pot::dry(;|$)'
}

@test "Rust names are demangled and have no hash" {
    need rustc
    build_workload names.rs kiln
    profile ./kiln
    assert_hot_stack '^kiln;_start;.*;names::main;names::kiln::fire;<?names::kiln::Pot>?::dry(;|$)'
}

@test "a stripped Go program has names, inlined calls and lines, however it was linked" {
    need go
    local source=$FG_ROOT/tests/workloads/names.go glaze dip mode
    glaze=$(grep -n 'the call of glaze' "$source" | cut -d: -f1)
    dip=$(grep -n 'the call of dip' "$source" | cut -d: -f1)
    for mode in exe:internal pie:internal pie:external; do
        build_workload names.go kiln -buildmode="${mode%:*}" -ldflags="-s -w -linkmode=${mode#*:}"
        profile --lines ./kiln
        fg-fold --srcline samples >folded
        assert_hot_stack ";main.fire:names.go:$glaze;main.glaze:names.go:$dip;main.[(][*]pot[)].dip:names.go:"
    done
}

@test "kernel frames are named" {
    grep -q '^f.* vfs_read$' /proc/kallsyms || skip "the kernel's addresses are hidden"
    profile ./kiln kernel
    grep -qF '[kernel.kallsyms]' samples || skip "sampling the kernel is not allowed"
    assert_hot_stack ';read_zeros;.*;vfs_read;'
}
