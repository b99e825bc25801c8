#!/usr/bin/env bats
# bpftrace -f json. The inputs for versions after 0.17 follow their printing code.

load common
load reports

MAPS=$FG_CASES/bpftrace/maps

# map ENTRIES [NAME]: a message, with the JSON between the braces of the map.
map() {
    printf '{"type": "map", "data": {"@%s": {%s}}}\n' "${2-}" "$1"
}

# assert_folds OPTIONS LINE...: `in` has no bad line, and gives these stacks.
assert_folds() {
    # shellcheck disable=SC2086
    fg-fold --strict $1 in >out 2>messages || fail "$(<messages)"
    assert_stacks out "${@:2}"
}

# assert_same_as_text FILE: every map gives what the text of the same run gives, with the same notes.
assert_same_as_text() {
    local name
    for name in user named sum avg empty interval both reversed; do
        fg-fold --strict --all --addrs --modules --event "$name" <"$MAPS.txt" >expected 2>&1
        fg-fold --strict --all --addrs --modules --event "$name" <"$1" 2>&1 | diff expected -
    done
}

@test "a real run gives what its text gives, and the workload's own counts" {
    assert_same_as_text "$MAPS.json"
    diff <(fg-fold <"$MAPS.txt" 2>&1) <(grep -v @stats "$MAPS.json" | fg-fold 2>&1)
    cp "$MAPS.json" in
    for name in user named empty interval; do
        assert_equal "$name $(fg-fold -q --event "$name" in | total -)" "$name 18"
    done
    assert_folds '--event sum' 'café;[unknown];[unknown];[unknown] 200' \
        'four_"x"-y;[unknown];[unknown];[unknown] 200' 'kiln;deep;deep;mark 1' \
        'kiln;main;(anonymous namespace)::cool;mark 7' \
        'kiln;main;Oven<int, unsigned long>::heat;mark 60' 'kiln;main;glaze;mark 900'
    fg-fold -q --event user in >out
    assert_stack out '^\[truncated\];deep;.*;mark$'
    fg-fold -q --kernel --event reversed in >out
    assert_stack out ';main;glaze;syscall;entry_SYSCALL_64_after_hwframe_\[k\];'
}

@test "versions 0.22 and 0.23 escape keys twice" {
    sed 's/\\/\\\\/g; s/\\\\"/\\\\\\"/g' "$MAPS.json" >twice
    assert_same_as_text twice
    map '"a\\\\n\\tb,\\n    fire+1\\n": 3' >in
    assert_folds '' 'a\n_b;fire 3'
}

@test "a backslash in a key that is escaped once stays" {
    map '"C:\\new,\n    fire+1\n": 3' >in
    assert_folds '' 'C:\new;fire 3'
}

@test "from version 0.24 on, keys have no spaces" {
    map '"\nvfs_read+9\ndo_syscall_64+3\n,\nadd+18\n(anonymousnamespace)::cool(unsignedint)+4\n0x4a10\n,cat,7": 3' >in
    assert_folds --kernel 'cat-7;[unknown];(anonymous namespace)::cool;add;do_syscall_64_[k];vfs_read_[k] 3'
    map '"\n[inlined]peek@io/peek.h:3\nread+18@io/read.c:26\n<unwindfailure>\n": 2' >in
    assert_folds '--all --srcline' '[truncated];read:read.c:26;peek:peek.h:3_[i] 2'
    map '"{.comm=cat,.stack=\nread+18\n}": 2, "{.comm=dd,.stack=\n}": 1' >in
    assert_folds '' 'cat;read 2' 'dd 1'

    local id=5e1f00000000000000000000000000000000a9c2
    printf '%s\n' '@[' "$id 0xe4992" '7f31c0a14992' ']: 2' | fg-fold -q --addrs >expected
    map "\"\\n${id}0xe4992\\n7f31c0a14992\\n\": 2" | fg-fold -q --addrs | diff expected -
}

@test "with no spaces, an address is told from a name that starts with hexadecimal digits, or refused" {
    local kernel='\n\tffffffff81a01234do_syscall_64+89\n'
    local user='\n\t7f31c0a14992add(inlined)\n\t7f31c0a14992accept+18(/lib/libc.so.6)\n'
    user+='\t401136glaze(int)+4(/kiln)\n\t4a100x4a10([unknown])\n'
    map "\"$user,$kernel\": 5" >in
    assert_folds '--all --addrs' '[unknown <4a10>];glaze;accept;add_[i];do_syscall_64_[k] 5'

    map '"\n\t401136add+4(/kiln)\n": 5' perf >>in
    assert_folds '' '[unknown];glaze;accept;add;do_syscall_64 5'
    run -2 fg-fold --event perf in
    assert_contains "$output" 'in:2: this version of bpftrace leaves out the space between an address and a name'
}

@test "a large number is a string, and a negative one is a bad line" {
    map '"\nfire+1\n": "9007199254740993", "\ncool+1\n": -4' >in
    run -0 --separate-stderr fg-fold in
    assert_equal "$output" 'fire 9007199254740993'
    assert_contains "${stderr:?}" 'in:1: the value of this stack is negative'
}

@test "a full map is reported, and other messages and text are not" {
    {
        echo '{"type": "attached_probes", "count": 1, "data": {"probes": 1}}'
        echo '{"type": "lost_events", "count": 1f, "data": {"events": 1f}}'
        printf '%s\n' '{"type": "printf", "data": "@[\n    trim+1\n]: 9\n"}'
        echo '{"type": "helper_error", "helper": "map_delete_elem", "retcode": -2, "line": 1, "col": 9}'
        echo 'output of the traced command'
        printf '^C' && map '"\n    fire+1\n": 3'
    } >in
    assert_folds '' 'fire 3'
    assert_equal "$(<messages)" ''
    echo '{"type": "helper_error", "helper": "map_update_elem", "retcode": -7, "line": 1, "col": 26}' >>in
    assert_folds '' 'fire 3'
    assert_contains "$(<messages)" 'in:7: the tracer lost data: Map full'
}

@test "a last line with no line end counts in full" {
    { map '"\n    fire+1\n": 30' && map '"\n    cool+1\n": 2' | tr -d '\n'; } >in
    assert_folds '' 'cool 2' 'fire 30'
    assert_equal "$(<messages)" ''
}

@test "a map that is cut short or damaged keeps its whole entries, marked partial" {
    local cut
    map '"\n    fire+1\n": 3, "\n    cool+1\n": 45' >whole
    for cut in 5 6 12 20; do
        head -c "-$cut" whole >in
        fg-fold -q in >out
        assert_stacks out 'fire 3'
        assert_equal "$(fact out partial)" 1
    done
    { head -c -12 whole && echo && map '"\n    trim+1\n": 1'; } >in
    fg-fold in >out 2>messages
    assert_stacks out 'fire 3' 'trim 1'
    assert_equal "$(fact out partial)" 1
    assert_contains "$(<messages)" 'in:1: the JSON of this map is damaged'
}

@test "output with no counts by stack says so" {
    echo '{"type": "attached_probes", "data": {"probes": 1}}' >in
    map '"kiln": 7' >>in
    run -2 fg-fold in
    assert_contains "$output" 'has no map keyed by a stack'
    grep -E '"@(hist|stats)"' "$MAPS.json" >in
    run -2 fg-fold in
    assert_contains "$output" "the values of bpftrace's @hist, @stats are not single numbers"
}

@test "a stack past the limit on depth is refused" {
    map "\"$(yes '\nf+1' | head -n 1100000 | tr -d '\n')\\n\": 1" >in
    run -2 fg-fold in
    assert_contains "$output" limit
}
