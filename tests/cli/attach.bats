#!/usr/bin/env bats
# Recording what runs already, with the perf source: -p, -t and -G.
# bats file_tags=accuracy

load common
load record
load scope

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    build_workload relay.c relay
    cp split other
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
    started=()
    cgroup=
}

teardown() {
    local pid
    for pid in $(jobs -p); do
        [[ " ${started[*]} " == *" $pid "* ]] || continue
        kill -KILL "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    [[ ! -d $cgroup ]] || wait_until rmdir "$cgroup"
}

# start PROGRAM ARGUMENT...: returns once it has been executed; $target is its pid.
start() {
    "$@" 3>&- &
    target=$!
    started+=("$target")
    wait_until grep -qx "$1" "/proc/$target/comm"
}

# attach ARGUMENT...: returns once the recording to `stream` has begun; $recorder is its pid.
attach() {
    rm -f stream
    start_job fg-record --backend=perf -o stream "$@" 2>summary
    recorder=$!
    started+=("$recorder")
    wait_until test -s stream
}

finish() {
    wait "$recorder"
    assert_contains "$(tail -n 1 stream)" " end=1"
    fg-fold stream >folded
}

# assert_marks PATTERN COUNT: each page fault is either in the profile or counted as lost. A ring
# overflows if the recorder gets no CPU for a tenth of a second.
assert_marks() {
    assert_between "$(weight folded "$1")" $(($2 - $(fact folded lost))) "$2" || fail "$(<summary)"
    if_accuracy assert_equal "$(weight folded "$1")" "$2"
}

has_threads() {
    local threads=("/proc/$1/task"/*)
    ((${#threads[@]} >= $2))
}

make_cgroup() {
    local mount
    mount=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { found = $2; exit }
                 $3 == "cgroup2" && !found { found = $2 } END { print found }' /proc/mounts)
    [[ $mount && -w $mount ]] || skip "cgroups cannot be made"
    cgroup=$(mktemp -d "$mount/fg-test-XXXXXX")
}

in_cgroup() {
    sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" "$@"
}

# bats test_tags=plain
@test "an attached process has whole stacks, and the recording ends with it" {
    start split 300
    attach -F 499 -p "$target"
    wait_until_written stream sixty+
    kill "$target"
    finish
    assert_equal "$(fact folded command)" split
    assert_stack folded '^split;_start;.*;main;sixty(;|$)'
}

# bats test_tags=plain
@test "several pids may be given with commas, as words or as lines" {
    start split 300
    local first=$target
    start other 300
    fg-record -q -p "$first,$target" -o commas -- "${UNTIL_WRITTEN[@]}" commas '^split ^other'
    fg-record -q -p "$first" "$target" -o words -- "${UNTIL_WRITTEN[@]}" words '^split ^other'
    fg-record -q -p "$first"$'\n'"$target" -o lines -- "${UNTIL_WRITTEN[@]}" lines '^split ^other'
    for form in commas words lines; do
        assert_equal "$(grep -oE '^(split|other) ' "$form" | sort -u | tr -d '\n')" "other split "
    done
}

@test "however the recording ends, the target gets no signal" {
    start sleep 300
    fg-record -q -d 50ms -p "$target" -o stream
    run -7 fg-record -q -p "$target" -o stream -- sh -c 'exit 7'
    attach -p "$target"
    kill -TERM "$recorder"
    wait "$recorder"
    assert_contains "$(tail -n 1 stream)" " end=1"
    attach -p "$target"
    kill -INT "$recorder"
    wait "$recorder" || assert_equal $? 130
    assert_contains "$(tail -n 1 stream)" " end=1"
    wait_until grep -q '^State:.S' "/proc/$target/status"
}

@test "the command that times a recording is ended when the target exits" {
    start sleep 300
    timeout 120 fg-record -q -p "$target" -o stream -- sh -c "kill $target; exec sleep 300"
}

# bats test_tags=plain
@test "present and later children are sampled" {
    mkfifo gate
    start sh -c 'split 300 & echo $! >child; read -r _ <gate; other 0.1; kill $!'
    wait_until test -s child
    attach -F 999 -p "$target"
    wait_until_written stream sixty+
    echo >gate
    finish
    assert_stack folded '^split;_start;'
    assert_stack folded '^other;_start;'
    if_accuracy assert_weight folded '^other;_start;' 100
}

@test "of threads that start while it attaches, none is missed or counted twice" {
    start relay 600
    attach -e page-faults -c 1 -p "$target"
    touch go
    finish
    assert_marks ';mark( |;)' 600
}

# bats test_tags=plain
@test "1,000 threads fit in few descriptors, and too few are an error that says so" {
    need prlimit
    start relay 1000
    wait_until has_threads "$target" 1001
    run -125 prlimit --nofile=512 fg-record --backend=perf -p "$target"
    assert_contains "$output" "each of 1001 threads"
    ulimit -n $((1001 * $(getconf _NPROCESSORS_ONLN) + 600)) || skip "ulimit -Hn is too low"
    attach -e page-faults -c 1 -p "$target"
    touch go
    finish
    assert_marks '^relay;.*clone.*;mark( |;)' 1000
}

# bats test_tags=plain
@test "ring buffers shrink to fit the limit on locked memory" {
    need prlimit setpriv
    start split 300
    local drop=()
    ((EUID != 0)) || drop=(setpriv --bounding-set=-ipc_lock)
    "${drop[@]}" prlimit --memlock=1048576 fg-record -q --backend=perf -F 999 -p "$target" -o stream \
        -- "${UNTIL_WRITTEN[@]}" stream sixty+
    assert_has_samples stream 5
}

@test "-t samples that thread alone, and -p refuses its id" {
    start relay 5
    wait_until has_threads "$target" 6
    local thread
    thread=$(find "/proc/$target/task" -mindepth 1 -maxdepth 1 ! -name "$target" -printf '%f\n' -quit)
    refused "$thread is a thread of process $target; use -t" -p "$thread"
    attach -e page-faults -c 1 -t "$thread"
    touch go
    finish
    assert_equal "$(weight folded ';mark( |;)')" 1
    assert_equal "$(awk '/^relay / { print $2 }' stream | sort -u)" "$target/$thread"
}

@test "-t names code that another thread loads later" {
    build_workload late_loader.c late_loader -ldl
    PATH=$PWD:$PATH
    start late_loader
    attach -F 999 -t "$target"
    touch go
    finish
    assert_stack folded '^late_loader;_start;.*;main;[^;]*cbrt' 50..100
}

@test "a pid that is gone, a zombie or no pid at all is refused" {
    refused "there is no process 5000000" -p 5000000
    refused "there is no thread 5000000" -t 5000000
    refused "'-d' is not a process or thread id" -p -d 1
    refused "no id was given" -p ''
    # Once the shell has become sleep, nothing reaps its child.
    sh -c 'sleep 300 & echo $! >child; exec sleep 300' 3>&- &
    started+=("$!")
    wait_until grep -qx sleep "/proc/$!/comm"
    kill "$(<child)"
    wait_until is_gone "$(<child)"
    refused "is a zombie" -p "$(<child)"
}

@test "someone else's process is refused, with its owner" {
    need_nobody
    start sleep 300
    run -125 as_nobody fg-record -p "$target"
    assert_contains "$output" "process $target belongs to user root"
}

@test "combinations that make no sense are refused" {
    start sleep 300
    refused "cannot be combined" -p "$target" -G nothing
    refused "the timer source cannot attach" --backend=timer -p "$target"
    refused "need the perf source" --backend=ptrace -G nothing
}

@test "-G samples a cgroup's members and those who join it, and nobody else" {
    make_cgroup
    start other 300
    start split 300
    kill -STOP "$target"
    attach -F 999 -G "${cgroup##*/}"
    echo "$target" >"$cgroup/cgroup.procs"
    kill -CONT "$target"
    cp "$BATS_FILE_TMPDIR/split" joiner
    in_cgroup ./joiner 0.1
    wait_until_written stream '^split ^joiner'
    kill -TERM "$recorder"
    finish
    assert_stack folded '^joiner;_start;'
    if_accuracy assert_weight folded '^joiner;_start;' 100
    assert_stack folded '^split;_start;.*;sixty'
    assert_equal "$(weight folded '^other;')" 0

    fg-record -q -F 999 -G "$cgroup" -o again -- "${UNTIL_WRITTEN[@]}" again sixty+
    fg-fold again >folded
    assert_stack folded '^split;_start;' 99..100
    refused "there is no cgroup 'fg-test-none'" -G fg-test-none
}

@test "-G follows a service that restarts in a new cgroup of the same name" {
    make_cgroup
    attach -F 999 -G "/${cgroup##*/}"
    in_cgroup split 0.1
    wait_until rmdir "$cgroup"
    mkdir "$cgroup"
    if_accuracy in_cgroup other 0.3
    cp "$BATS_FILE_TMPDIR/split" restarted
    in_cgroup "${UNTIL_WRITTEN[@]}" stream ^restarted ./restarted 300
    kill -TERM "$recorder"
    finish
    assert_stack folded '^split;_start;'
    assert_stack folded '^restarted;'
    if_accuracy assert_weight folded '^split;_start;' 100
    # Up to a tenth of a second passes before the new cgroup is noticed.
    if_accuracy assert_weight folded '^other;_start;' 200..300
}

@test "when the time limit ends a command, its children end too" {
    # shellcheck disable=SC2016
    fg-record -q -d 2 -o stream sh -c 'sleep 300 & echo $! >child; wait' 3>&-
    wait_until is_gone "$(<child)"
}

@test "a command that cannot be executed leaves an older recording alone" {
    echo old >stream
    echo '#!/no/such/shell' >script
    chmod +x script
    run -127 fg-record -o stream ./script
    assert_equal "$(<stream)" old
}
