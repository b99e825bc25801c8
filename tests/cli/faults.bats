#!/usr/bin/env bats
# Every source, when processes are killed, are very numerous, or run out of a resource.
# shellcheck disable=SC2016,SC2154

load common
load record
load ways

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local name
    for name in split tall idlers turnover; do
        build_workload "$name.c" "$name"
    done
    # A starved recorder may miss any fixed amount of work.
    cat >work_until_written <<'END'
#!/bin/sh
# usage: work_until_written STREAM. It stops also once there is a file called "ended", or the
# recorder has failed and waits for it.
for round in $(seq 1000); do
    split 0.02 || exit
    gzip -dcf <"$1" 2>/dev/null | grep -q sixty || [ -e ended ] && exit
    grep -qs "recording has stopped" messages && exit
    sleep 0.1
done
exit 1
END
    chmod +x work_until_written
}

setup() {
    need fg-record prlimit
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# record STATUS ARGUMENT...: records in the present way, and expects that status.
record() {
    local status=0
    "${limits[@]}" fg-record "${way[@]}" "${@:2}" 2>messages || status=$?
    assert_equal "$status" "$1"
}

# assert_folds STREAM PARTIAL: it has split's stacks, and is marked partial (1) or not ("").
assert_folds() {
    fg-fold "$1" >folded
    assert_contains "$(<folded)" ";main;sixty"
    assert_equal "$(fact folded partial)" "$2"
}

threads_in() {
    awk -v name="$2" '/^[^#\t]/ && $1 == name && !seen[$2]++ { count++ } END { print count + 0 }' "$1"
}

kill_recorder() {
    record 137 -F 499 -o stream.gz sh -c 'work_until_written stream.gz
        (sleep 0.02; kill -KILL $PPID) & split 0.1 && wait && split 0.01 && touch survived'
    wait_until test -e survived
    assert_folds stream.gz 1
}

# bats test_tags=stress,plain
@test "when the recorder is killed, a busy command runs on, and a compressed stream folds" {
    in_some_ways kill_recorder perf timer+wall ptrace
}

kill_command() {
    record 137 -F 499 -o stream sh -c 'work_until_written stream
        (sleep 0.05; kill -KILL $$) & exec split 60'
    assert_folds stream ""
}

# bats test_tags=stress
@test "when the command is killed, the stream is complete" {
    in_some_ways kill_command perf+wall timer ptrace+wall
}

kill_target() {
    split 300 &
    local target=$!
    (wait_until grep -qs sixty stream || true; kill -KILL "$target") &
    record 0 -F 499 -o stream -p "$target"
    assert_folds stream ""
}

# bats test_tags=plain
@test "when an attached target is killed, the stream is complete" {
    in_ways kill_target perf ptrace perf+wall ptrace+wall
}

# The queue holds 64 MiB, which is about 65 of these stacks. A slow recorder takes dozens out before
# its first write, and gets others truncated, so there are many more than that.
stall_reader() {
    mkfifo pipe
    { timeout 120 sh -c 'until [ -e finished ]; do sleep 0.05; done' && cat >stream; } <pipe &
    # A full pipe stalls the first write.
    dd if=/dev/zero bs=4096 count=1000 oflag=nonblock 2>/dev/null >pipe || true
    record 0 -F 199 sh -c 'tall 1.6 1000; touch finished' >pipe
    wait "$!"
    tr -d '\0' <stream | fg-fold >folded
    assert_contains "$(<messages)" "lost because the output fell behind"
    assert_contains "$(<messages)" "or write to a file with -o"
    if_accuracy assert_total "$(($(total folded) + $(fact folded lost)))" 318.4 318
}

# bats test_tags=accuracy,plain
@test "a reader that stalls loses samples of the timer and ptrace, and they are all counted" {
    in_ways stall_reader timer ptrace
}

record_many_processes() {
    local count
    count=$(sized 600 5000)
    limits=(prlimit --nofile=200)
    record 0 -F 999 -o stream turnover "$count" 0 >milliseconds
    fg-fold stream >folded
    assert_stack folded '^turnover(;|$)' 99.9..100
    refute_contains "$(<messages)" descriptors
    # A process may be missing only if records were lost, and counted.
    [[ ${way[*]} != *perf*wall || $(fact folded lost) != 0 ]] ||
        assert_equal "$(threads_in stream turnover)" $((count + 1))
    if_accuracy assert_equal "$(fact folded lost)" 0
    if_accuracy assert_between "$(share folded ';main;.*work')" 1 100
    if_accuracy assert_share folded truncated 0..1
}

# bats test_tags=stress,accuracy
@test "short processes that outnumber the descriptors keep their names" {
    in_ways record_many_processes perf+wall timer ptrace
}

has_idlers() {
    [[ -s stream && $(fg-fold -q --tid stream | grep '^idlers-.*;idle;' | cut -d ';' -f 1 | uniq | wc -l) == "$1" ]]
}

record_many_threads() {
    limits=(prlimit --nofile=64)
    { wait_until has_idlers 1000 || true; kill "$(<pid)"; } &
    record 143 -o stream sh -c 'echo $$ >pid; exec idlers 1000 300'
    has_idlers 1000
    assert_equal "$(threads_in stream idlers)" 1001
}

@test "1,000 threads are all recorded with 64 descriptors" {
    in_ways record_many_threads perf+wall timer+wall ptrace+wall
}

sweep_descriptors() {
    local count
    for count in 8 12 16 24 32 40 48 64 $((64 + 10 * $(getconf _NPROCESSORS_CONF))); do
        prlimit --nofile="$count" fg-record "${way[@]}" -F 999 -o stream \
            sh -c 'work_until_written stream' 2>messages && break
        assert_contains "$(<messages)" "ulimit -"
        [[ ! -e stream ]]
    done
    ((count > 8))
    assert_folds stream ""
}

# bats test_tags=stress
@test "too few descriptors are refused by name, and the fewest that pass give whole stacks" {
    in_some_ways sweep_descriptors perf+wall timer ptrace+wall
}

@test "running out of descriptors during a recording gives a warning" {
    timeout 120 fg-record --backend=ptrace -o stream \
        sh -c 'work_until_written stream; prlimit --pid $PPID --nofile=8
            until grep -q "running out" messages; do sleep 0.05; done' 2>messages
    assert_contains "$(<messages)" "file descriptors are running out"
}

need_small_address_space() {
    [[ -z ${FG_SANITIZED:-} ]] || skip "the sanitizers reserve terabytes of address space"
}

sweep_memory() {
    local mebibytes status
    for mebibytes in 8 10 12 16 24 28 32 4096; do
        status=0
        rm -f started ended finished stream
        prlimit --as="$((mebibytes << 20)):" fg-record "${way[@]}" -F 999 -o stream \
            prlimit --as=unlimited sh -c 'touch started
                work_until_written stream && touch finished' 2>messages || status=$?
        touch ended
        [[ ! -e started ]] || wait_until test -e finished
        # The dynamic linker gives 127 when the libraries do not fit.
        [[ $status == 127 ]] && continue
        refute_contains "$(<messages)" "not ELF"
        if [[ $status == 0 && $(<messages) != *memory* ]]; then
            assert_folds stream ""
            return
        fi
        [[ $status == 0 ]] || assert_equal "$status" 125
        assert_contains "$(<messages)" memory
    done
    fail "it never had enough"
}

@test "too little memory is named as the cause, and the command runs on" {
    need_small_address_space
    in_ways sweep_memory perf ptrace perf+wall ptrace+wall
}

take_memory() {
    record 125 -F 499 -o stream.gz sh -c 'work_until_written stream.gz
        prlimit --pid $PPID --data=4096
        while kill -0 $PPID 2>/dev/null; do tall 0.05 500; done
        split 0.01 && touch survived'
    assert_contains "$(<messages)" "out of memory"
    wait_until test -e survived
    assert_folds stream.gz 1
}

@test "when memory runs out later, the command runs on and the stream folds" {
    need_small_address_space
    in_ways take_memory perf timer ptrace
}

fill_disk() {
    record 125 -F 499 -o stream.gz sh -c 'work_until_written stream.gz
        prlimit --pid $PPID --fsize=$(($(wc -c <stream.gz) + 100))
        until grep -q "cannot write" messages; do split 0.02; done'
    assert_contains "$(<messages)" "stream.gz: cannot write: File too large"
    assert_folds stream.gz 1
}

@test "reaching the limit on file size is an error, and what was written folds" {
    in_ways fill_disk perf timer ptrace
}

# bats test_tags=plain
@test "a second recording does not make the agent look replaced to the first" {
    local look=(fg-record -q --backend=timer -o stream sh -c 'stat -c "%i %y" "${LD_PRELOAD##*:}"')
    "${look[@]}" >first
    "${look[@]}" >second
    assert_equal "$(<second)" "$(<first)"
}

# without_proc ARGUMENT...
without_proc() {
    unshare --mount sh -c 'mount -t tmpfs none /proc && exec fg-record "$@"' sh "$@"
}

@test "a missing /proc is named as the cause" {
    [[ -z ${FG_SANITIZED:-} ]] || skip "the sanitizers need /proc"
    unshare --mount mount -t tmpfs none /proc 2>/dev/null || skip "mounting needs root"
    local source
    for source in timer ptrace; do
        run -125 without_proc --backend="$source" -o stream true
        assert_contains "$output" "mount /proc"
    done
    need_kernel_samples
    run -0 without_proc --wall -o stream sleep 0.05
    assert_contains "$output" "mount /proc"
    refute_contains "$output" "run as root"
}
