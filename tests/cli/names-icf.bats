#!/usr/bin/env bats
# Identical functions, which a linker or compiler has folded into one.

load common
load record
load names

SOURCE=$WORKLOADS/identical.c
CALLERS='direct_rye+ direct_oat+ nested_rye+ nested_oat+ tail_rye+ tail_oat+ tail_either+ by_pointer+'
MARK='[[]or identical[]]'
LLD=(-fuse-ld=lld '-Wl,--icf=all')
GOLD=(-fno-ipa-icf -fuse-ld=gold '-Wl,--icf=all')

# build COMPILER FLAG...
build() {
    "$1" -O2 -ffunction-sections "${@:2}" -o mill "$SOURCE"
}

build_in_parts() {
    local part
    for part in 1 2; do
        "$1" -O2 -ffunction-sections -w "${@:2}" -DPART=$part -c -o $part.o "$SOURCE"
    done
    "$@" -o mill 1.o 2.o
}

profile_mill() {
    assert_equal "$(nm mill | awk '/ grind_/ { print $1 }' | uniq | wc -l)" 1
    profile "$@" "${UNTIL_WRITTEN[@]}" samples "$CALLERS" ./mill
}

# No unmarked frame is of the other grain, and where nothing tells the grain none is unmarked.
assert_no_wrong_grain() {
    sed -E "s/;[^;]*$MARK//g" folded >unmarked
    assert_equal "$(grep -E '_rye.*_oat|_oat.*_rye|(either|pointer).*;(grind|crush)' unmarked)" ''
    assert_stack folded ";tail_either[^;]*;grind_(oat|rye)$MARK"
    assert_stack folded ";by_pointer[^;]*;grind_(oat|rye)$MARK"
}

# assert_both_grains PATTERN: in which GRAIN stands for each in turn.
assert_both_grains() {
    assert_stack folded "${1//GRAIN/rye}"
    assert_stack folded "${1//GRAIN/oat}"
}

assert_named_by_callers() {
    assert_no_wrong_grain
    assert_both_grains ';direct_GRAIN;grind_GRAIN(;|$)'
    assert_both_grains ';nested_GRAIN;mill_GRAIN;grind_GRAIN(;|$)'
    assert_both_grains ';tail_GRAIN;grind_GRAIN(;|$)'
}

line_of() {
    grep -n "in $1 " "$SOURCE" | cut -d: -f1
}

# bats test_tags=plain
@test "functions that lld has folded are named by their callers" {
    need clang ld.lld
    local version
    for version in 4 5; do
        build clang -gdwarf-$version "${LLD[@]}"
        profile_mill
        assert_named_by_callers
        assert_stack folded ';direct_rye;grind_rye;crush_rye|;direct_oat;grind_oat;crush_oat'
    done
}

# bats test_tags=plain
@test "functions that gold has folded keep their own inlined calls and lines" {
    need ld.gold
    build gcc -g "${GOLD[@]}"
    profile_mill --lines
    sed -Ei 's/:[^;:]*:[0-9]+//g' folded
    assert_named_by_callers
    fg-fold --srcline samples >folded
    local grain line
    for grain in rye oat; do
        line=$(line_of crush_$grain)
        assert_stack folded ";grind_$grain:identical.c:$(line_of grind_$grain);crush_$grain:identical.c:"
        assert_equal "$(grep -oE ";crush_$grain:identical.c:[0-9]+" folded |
            grep -vE ":($line|$((line - 1)))\$")" ''
    done
}

@test "functions that are folded in one file are named by their callers in another" {
    need ld.gold
    build_in_parts gcc -gdwarf-4 "${GOLD[@]}"
    profile_mill
    assert_named_by_callers
    assert_both_grains ';direct_GRAIN;grind_GRAIN;crush_GRAIN(;|$)'
}

@test "functions that gcc has folded are named by their callers, with --no-inline too" {
    build gcc -g
    profile_mill --no-inline
    assert_no_wrong_grain
    assert_both_grains ';direct_GRAIN;grind_GRAIN(;|$)'
}

@test "without debug information a folded function is marked, and the other programs keep the mark" {
    need clang ld.lld
    build clang "${LLD[@]}"
    profile_mill
    assert_no_wrong_grain
    local stack=";nested_rye;mill_oat$MARK;grind_oat$MARK(;|\$)"
    assert_stack folded "$stack"
    fg-filter folded >filtered
    assert_stack filtered "$stack"
    assert_contains "$(fg-diff -g folded filtered)" ';mill_oat[or identical];grind_oat[or identical] '
    fg-pprof folded >profile.pb.gz
    assert_contains "$(gzip -dc profile.pb.gz | tr -d '\0')" 'grind_oat[or identical]'
}
