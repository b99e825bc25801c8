#!/usr/bin/env bats
# fg-record against a program that lies in its shared memory, or whose files are traps.

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload forger.c forger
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
    timeout -k 1 60 fg-record --backend=timer -F 999 -o stream "$@" 2>summary || fail "$(<summary)"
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

unused_pid() {
    sh -c 'echo $$'
}

@test "a process that the command did not start is not looked at, and the refusal is counted" {
    start_bystander
    record forger sample "$bystander" "$bystander" "$address"
    refute_contains "$(<stream)" private-program
    refute_contains "$(<stream)" forged
    assert_contains "$(<summary)" "refused 1 report about processes that the command did not start"
    assert_between "$(share folded ';main;work_honestly')" 80 100
}

@test "nor is it when it is passed off as a thread, of the command or of a process that has gone" {
    start_bystander
    for pid in 0 "$(unused_pid)"; do
        record forger sample "$pid" "$bystander" "$address"
        refute_contains "$(<stream)" forged
        assert_contains "$(<summary)" "refused 1 report about"
    done
}

@test "nor is fg-record itself, or a child that a shell left it" {
    # shellcheck disable=SC2016
    run -0 bash -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >left; exec fg-record --backend=timer -o stream \
        sh -c "forger sample $! $! 0; forger sample $$ $$ 0"'
    bystander=$(<left)
    assert_contains "$output" "refused 2 reports about"
}

@test "an orphan is still one of the family" {
    record sh -c '( (sleep 0.05; exec split 0.2) & ) | cat'
    refute_contains "$(<summary)" refused
    assert_between "$(share folded '^split;_start;.*;main;')" 75 100
}

@test "a file that the command's user cannot read is not read for it, alive or gone" {
    need_nobody
    make_private_library
    for pid in 0 "$(unused_pid)"; do
        record "${AS_NOBODY[@]}" forger file "$pid" "${claim[@]}"
        refute_contains "$(<stream)" private_name
        assert_contains "$(<summary)" "refused 2 reports of a file"
    done
    chmod 644 private.so
    record "${AS_NOBODY[@]}" forger file 0 "${claim[@]}"
    assert_equal "$(grep -c private_name stream)" 2
    refute_contains "$(<summary)" refused
}

@test "beside such a user, root's own private program keeps its names" {
    need_nobody
    install -m 700 "$BATS_FILE_TMPDIR/split" private
    record sh -c "${AS_NOBODY[*]} true; ./private 0.3"
    assert_between "$(share folded '^private;_start;.*;main;sixty')" 40 70
}

@test "the shared memory cannot be resized" {
    record forger resize
    assert_between "$(share folded ';main;work_honestly')" 80 100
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
