#!/usr/bin/env bats
# fg-record against a program that forges data in its shared memory, attacks that of other
# processes, or has malformed files.
# bats file_tags=accuracy

load common
load record

# For sh -c: runs its arguments, which have ended by the time that fg-record hears of them.
# shellcheck disable=SC2016
WHILE_STOPPED='kill -STOP $PPID; "$@"; kill -CONT $PPID'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload forger.c forger -I"$FG_ROOT/include"
    build_workload intruder.c intruder
    build_workload split.c split
}

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

teardown() {
    [[ -z ${bystander:-} ]] || kill "$bystander"
}

# Writes "stream", "summary" and "folded". Workloads that await their ticks are certain to be sampled
# by those alone. In a test of accuracy they do not, and may miss every tick on a loaded machine.
record() {
    local instants=(--no-ptrace)
    [[ -z ${FG_ACCURACY-} ]] || instants=()
    timeout -k 1 150 fg-record --backend=timer "${instants[@]}" -F "${RATE:-999}" -o stream "$@" \
        2>summary || fail "$(<summary)"
    fg-fold stream >folded
}

# Sets $bystander, and $address to one in its code.
start_bystander() {
    cp "$(command -v sleep)" private-program
    start_job bash -c 'exec -a sleep ./private-program 300'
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

# assert_sampled PATTERN TRUE_WEIGHT
assert_sampled() {
    assert_stack folded "$1"
    if_accuracy assert_weight folded "$1" "$2"
}

# bats test_tags=plain
@test "a child that has become nobody finds nothing of root's stack, however it was made" {
    need_nobody
    for RATE in 99 4999; do
        for way in fork clone daemon exec; do
            assert_equal "$way: $(record intruder read $way)" "$way: 0"
            assert_contains "$(<folded)" ";work_with_marker"
        done
    done
}

# bats test_tags=plain
@test "a process that has become nobody finds nothing in the samples that it gave as root" {
    need_nobody
    for RATE in 99 4999; do
        assert_equal "$(record intruder recall)" 0
        assert_contains "$(<folded)" ";work_with_marker"
    done
}

@test "a child can neither spoil its parent's samples nor alter them" {
    for RATE in 99 4999; do
        # Random instants may miss a thread's last periods, which must be a small part of its time.
        local milliseconds=150
        [[ -z ${FG_ACCURACY-} ]] || milliseconds=$((RATE < 999 ? 3000 : 300))
        for attack in spoil rename; do
            record intruder $attack $milliseconds
            assert_sampled '^victim;_start;.*;work_honestly' $((RATE * milliseconds / 1000))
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
    assert_between "$(stream_fact stream lost)" 1 1e9
    if_accuracy assert_total "$(stream_fact stream lost)" 100 25
    assert_sampled '^split;_start;' 100
}

@test "descriptors that are not the agent's shared memory are refused, even if closing them blocks" {
    { wait_until grep -qas work_honestly stream || touch late; touch enough; } 3>&- &
    record forger send
    [[ ! -e late ]]
    assert_contains "$(<summary)" "5 processes were not sampled: the memory sent"
}

@test "idle connections do not keep other processes from being sampled" {
    ulimit -Sn 1024
    ulimit -Hn 1024
    record forger hold
    assert_sampled ';main;work_honestly' 100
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
    assert_stack folded ';main;work_honestly' 95..100
}

@test "a process that is passed off as a thread is refused after the forger has exited too" {
    start_bystander
    record sh -c "$WHILE_STOPPED" sh forger sample "$bystander" "$address"
    refute_contains "$(<stream)" forged
    assert_contains "$(<summary)" "refused 1 report about"
}

@test "fg-record itself, a child inherited from a shell, and the forger's parent cannot be passed off as threads" {
    # shellcheck disable=SC2016
    run -0 bash -c 'sleep 300 >/dev/null 2>&1 3>&- & echo $! >left; exec fg-record --backend=timer -o stream \
        sh -c "forger sample $! 0; forger sample $$ 0; forger sample \$\$ 0; true"'
    bystander=$(<left)
    assert_contains "$output" "refused 3 reports about"
}

@test "an orphan still counts as a descendant of the command" {
    record sh -c '( (sleep 0.05; exec split 0.1) & ) | cat'
    refute_contains "$(<summary)" refused
    assert_stack folded '^split;_start;.*;main;' 90..100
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

@test "a file that root cannot read without its capabilities is not read for a command that dropped them" {
    need_nobody
    make_private_library
    chown 65534 private.so
    record setpriv --bounding-set=-all forger file "${claim[@]}"
    refute_contains "$(<stream)" private_name
    record forger file "${claim[@]}"
    assert_contains "$(<stream)" private_name
}

@test "root's private program keeps its names when another process of the command is nobody's" {
    need_nobody
    install -m 700 "$BATS_FILE_TMPDIR/split" private
    record sh -c "${AS_NOBODY[*]} true; ./private 0.1"
    assert_stack folded '^private;_start;.*;main;sixty' 60
}

@test "random bytes in the shared memory are survived, and counted as lost" {
    # The noise wipes out its mappings, which can be read again only while it lives.
    { wait_until grep -qas work_honestly stream || true; touch enough; } 3>&- &
    record forger scribble
    assert_equal "$(stream_fact stream end)" 1
    assert_contains "$(<folded)" ";main;work_honestly"
    assert_contains "$(<summary)" "lost"
}

@test "an unwind entry that would crash an unwinder, hang it or exhaust its memory only truncates that stack" {
    local far_register='.cfi_escape 9, 16, 255, 255, 255, 127' endless='.cfi_escape 15, 3, 47, 253, 255'
    local overflowing='.cfi_escape 15, 12, 14, 0, 0, 0, 0, 0, 0, 0, 128, 9, 255, 27'
    local swelling='.rept 100000; .cfi_remember_state; .endr' directives method
    for directives in "$far_register" "$endless" "$overflowing" "$swelling" ".cfi_signal_frame; $endless"; do
        build_workload bad_table_x86_64.c bad "-DDIRECTIVES=\"$directives\""
        for method in auto libunwind; do
            record --unwind=$method ./bad
            assert_stack folded '^bad;\[truncated\];described' 95..100
        done
    done
    build_workload bad_table_x86_64.c good '-DDIRECTIVES=".cfi_escape 15, 2, 119, 8"'
    record ./good
    assert_stack folded ';main;described' 95..100
}
