#!/usr/bin/env bats
# fg-record against a program that lies in its channel, goes after those of others,
# or whose files are traps.

load common
load record

# For sh -c: runs its arguments, which have ended by the time that fg-record hears of them.
# shellcheck disable=SC2016
WHILE_STOPPED='kill -STOP $PPID; "$@"; kill -CONT $PPID'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload forger.c forger
    build_workload intruder.c intruder
    build_workload split.c split
}

setup() {
    need fg-record
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

teardown() {
    [[ -z ${bystander:-} ]] || kill "$bystander"
}

# Writes "stream", "summary" and "folded".
record() {
    timeout -k 1 60 fg-record --backend=timer -F "${RATE:-999}" -o stream "$@" 2>summary || fail "$(<summary)"
    fg-fold stream >folded
}

# Sets $bystander, and $address to one in its code.
start_bystander() {
    cp "$(command -v sleep)" private-program
    start_job bash -c 'exec -a sleep ./private-program 60'
    bystander=$!
    wait_until grep -q 'r-xp.*private-program' "/proc/$bystander/maps"
    address=0x$(awk -F- '/r-xp.*private-program/ { print $1; exit }' "/proc/$bystander/maps")
}

# Makes a library that only its owner can read, and sets $claim to the forger's words for it.
make_private_library() {
    build_workload plugin.c private.so -shared -fPIC -DWORK=private_name
    chmod 600 private.so
    claim=("$PWD/private.so" "$(stat -c %d private.so)" "$(stat -c %i private.so)"
        "0x$(nm private.so | awk '$3 == "private_name" { print $1 }')")
}

# assert_weight PATTERN LEAST MOST
assert_weight() {
    assert_between "$(awk "/$1/"' { sum += $NF } END { print sum + 0 }' folded)" "$2" "$3"
}

@test "a child that has become nobody finds nothing of root's stack, however it was made" {
    need_nobody
    for RATE in 99 4999; do
        for way in fork clone daemon exec; do
            assert_equal "$way: $(record intruder read $way)" "$way: 0"
            assert_contains "$(<folded)" ";work_with_marker"
        done
    done
}

@test "a process that has become nobody finds nothing in the samples that it gave as root" {
    need_nobody
    for RATE in 99 4999; do
        assert_equal "$(record intruder recall)" 0
        assert_contains "$(<folded)" ";work_with_marker"
    done
}

@test "a child can neither spoil its parent's samples nor alter them" {
    for RATE in 99 4999; do
        for attack in spoil rename; do
            record intruder $attack
            # It works for 150 ms.
            assert_weight '^victim;_start;.*;work_honestly' $((RATE / 10)) $((RATE / 5))
            refute_contains "$(<folded)" forged
        done
    done
}

@test "a process of fg-record's own user cannot open its descriptors or its memory" {
    need_nobody
    # shellcheck disable=SC2016
    run -0 as_nobody fg-record -q --backend=timer -o /dev/null sh -c 'for file in mem fd/2; do
        if true 2>/dev/null >>/proc/$PPID/$file; then echo $file; fi; done'
    assert_equal "$output" ""
}

@test "a process that takes every slot loses only its own samples, and the loss is counted" {
    record sh -c 'forger fill; split 0.1'
    assert_between "$(stream_fact stream lost)" 80 120
    assert_weight '^split;_start;' 80 120
}

@test "descriptors that are no channel are refused, and hold up nothing even if closing them blocks" {
    { wait_until grep -qas work_honestly stream || touch late; touch enough; } 3>&- &
    record forger send
    [[ ! -e late ]]
    assert_contains "$(<summary)" "5 processes were not sampled: the memory sent"
}

@test "connections that are held open keep nobody out" {
    ulimit -Sn 1024
    ulimit -Hn 1024
    record forger hold
    assert_weight ';main;work_honestly' 80 120
}

@test "a process that the command did not start is refused, even with the secret" {
    mkfifo variables finished
    # shellcheck disable=SC2016
    { xargs -0 sh -c 'exec env "$@" forger await' sh <variables; : >finished; } 3>&- &
    # shellcheck disable=SC2016
    record sh -c 'printf "%s\0" "LD_PRELOAD=$LD_PRELOAD" "FG_AGENT=$FG_AGENT" >variables
        cat finished; split 0.02'
    refute_contains "$(<stream)" forger
    assert_contains "$(<summary)" "refused 1 report about processes that the command did not start"
}

@test "a process that is passed off as a thread is not looked at, and the refusal is counted" {
    start_bystander
    record forger sample "$bystander" "$address"
    refute_contains "$(<stream)" private-program
    refute_contains "$(<stream)" forged
    assert_contains "$(<summary)" "refused 1 report about processes that the command did not start"
    assert_between "$(share folded ';main;work_honestly')" 80 100
}

@test "nor is it when the process that names it has gone" {
    start_bystander
    record sh -c "$WHILE_STOPPED" sh forger sample "$bystander" "$address"
    refute_contains "$(<stream)" forged
    assert_contains "$(<summary)" "refused 1 report about"
}

@test "nor is fg-record itself, a child that a shell left it, or the forger's parent" {
    # shellcheck disable=SC2016
    run -0 bash -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >left; exec fg-record --backend=timer -o stream \
        sh -c "forger sample $! 0; forger sample $$ 0; forger sample \$\$ 0; true"'
    bystander=$(<left)
    assert_contains "$output" "refused 3 reports about"
}

@test "an orphan is still one of the family" {
    record sh -c '( (sleep 0.05; exec split 0.2) & ) | cat'
    refute_contains "$(<summary)" refused
    assert_between "$(share folded '^split;_start;.*;main;')" 75 100
}

@test "a file that the command's user cannot read is not read for it, alive or gone" {
    need_nobody
    make_private_library
    # shellcheck disable=SC2016
    for script in '"$@"' "$WHILE_STOPPED"; do
        record sh -c "$script" sh "${AS_NOBODY[@]}" forger file "${claim[@]}"
        refute_contains "$(<stream)" private_name
        assert_contains "$(<summary)" "refused 2 reports of a file"
    done
    chmod 644 private.so
    record "${AS_NOBODY[@]}" forger file "${claim[@]}"
    assert_equal "$(grep -c private_name stream)" 2
    refute_contains "$(<summary)" refused
}

@test "nor is one that root cannot read once it has given up its capabilities" {
    need_nobody
    make_private_library
    chown 65534 private.so
    record setpriv --bounding-set=-all forger file "${claim[@]}"
    refute_contains "$(<stream)" private_name
    record forger file "${claim[@]}"
    assert_contains "$(<stream)" private_name
}

@test "beside such a user, root's own private program keeps its names" {
    need_nobody
    install -m 700 "$BATS_FILE_TMPDIR/split" private
    record sh -c "${AS_NOBODY[*]} true; ./private 0.3"
    assert_between "$(share folded '^private;_start;.*;main;sixty')" 40 70
}

@test "shared memory full of noise is survived, and counted" {
    # The noise wipes out its mappings, which can be read again only while it lives.
    { wait_until grep -qas work_honestly stream || true; touch enough; } 3>&- &
    record forger scribble
    assert_equal "$(stream_fact stream end)" 1
    assert_contains "$(<folded)" ";main;work_honestly"
    assert_contains "$(<summary)" "lost"
}

@test "an unwind entry that would crash, hang or swell an unwinder costs only its own callers" {
    local far_register='.cfi_escape 9, 16, 255, 255, 255, 127' endless='.cfi_escape 15, 3, 47, 253, 255'
    local overflowing='.cfi_escape 15, 12, 14, 0, 0, 0, 0, 0, 0, 0, 128, 9, 255, 27'
    local swelling='.rept 100000; .cfi_remember_state; .endr' directives method
    for directives in "$far_register" "$endless" "$overflowing" "$swelling" ".cfi_signal_frame; $endless"; do
        build_workload bad_table_x86_64.c bad "-DDIRECTIVES=\"$directives\""
        for method in auto libunwind; do
            record --unwind=$method ./bad
            assert_between "$(share folded '^bad;\[truncated\];described')" 60 100
        done
    done
    build_workload bad_table_x86_64.c good '-DDIRECTIVES=".cfi_escape 15, 2, 119, 8"'
    record ./good
    assert_between "$(share folded ';main;described')" 60 100
}
