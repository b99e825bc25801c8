#!/usr/bin/env bats
# Recording what runs already, with the perf source: -p, -t and -G.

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
    cd "$BATS_TEST_TMPDIR" || return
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

# assert_marks PATTERN COUNT: there are exactly so many, unless a ring overflowed, which takes only a
# tenth of a second without a CPU.
assert_marks() {
    assert_between "$(weight folded "$1")" $(($2 - $(fact folded lost))) "$2" || fail "$(<summary)"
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

@test "an attached 60/30/10 split is within 3 points, in whole stacks, and ends with the target" {
    start split 1.5
    kill -STOP "$target"
    attach -F 1999 -p "$target"
    kill -CONT "$target"
    finish
    assert_equal "$(fact folded command)" split
    assert_between "$(total folded)" 2600 3600
    assert_between "$(share folded ';main;sixty(;|$)')" 57 63
    assert_between "$(share folded ';main;thirty(;|$)')" 27 33
    assert_between "$(share folded ';main;ten(;|$)')" 7 13
    assert_between "$(share folded '^split;_start;')" 99 100
}

@test "several pids may be given with commas, as words or as lines" {
    start split 20
    local first=$target
    start other 20
    fg-record -q -F 999 -d 150ms -p "$first,$target" -o commas
    fg-record -q -F 999 -p "$first" "$target" -d 150ms -o words
    fg-record -q -F 999 -p "$first"$'\n'"$target" -o lines -- sleep 0.15
    for form in commas words lines; do
        assert_equal "$(grep -oE '^(split|other) ' "$form" | sort -u | tr -d '\n')" "other split "
    done
}

@test "however the recording ends, the target gets no signal" {
    start sleep 20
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
    grep -q '^State:.S' "/proc/$target/status"
}

@test "the command that times a recording is ended when the target exits" {
    start sleep 0.4
    timeout 10 fg-record -q -p "$target" -o stream -- sleep 20
}

@test "present and later children are sampled" {
    mkfifo gate
    start sh -c 'split 20 & echo $! >child; read -r _ <gate; other 0.1; kill $!'
    wait_until test -s child
    attach -F 999 -p "$target"
    echo >gate
    finish
    assert_between "$(weight folded '^other;_start;')" 80 130
    assert_between "$(weight folded '^split;_start;')" 10 20000
}

@test "of threads that start while it attaches, none is missed or counted twice" {
    start relay 600
    attach -e page-faults -c 1 -p "$target"
    touch go
    finish
    assert_marks ';mark( |;)' 600
}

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

@test "rings shrink to fit the limit on locked memory" {
    need prlimit setpriv
    start split 20
    local drop=()
    ((EUID != 0)) || drop=(setpriv --bounding-set=-ipc_lock)
    "${drop[@]}" prlimit --memlock=1048576 fg-record -q --backend=perf -F 999 -d 200ms -p "$target" -o stream
    assert_between "$(sample_count stream)" 5 300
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
    assert_between "$(share folded '^late_loader;_start;.*;main;[^;]*cbrt')" 20 100
}

@test "a pid that is gone, a zombie or no pid at all is refused" {
    refused "there is no process 5000000" -p 5000000
    refused "there is no thread 5000000" -t 5000000
    refused "'-d' is not a process or thread id" -p -d 1
    refused "no id was given" -p ''
    start sh -c 'sleep 0.1 & echo $! >child; sleep 0.03; exec sleep 20'
    wait_until test -s child
    wait_until is_gone "$(<child)"
    refused "is a zombie" -p "$(<child)"
}

@test "someone else's process is refused, with its owner" {
    need_nobody
    start sleep 20
    run -125 as_nobody fg-record -p "$target"
    assert_contains "$output" "process $target belongs to user root"
}

@test "combinations that make no sense are refused" {
    start sleep 20
    refused "cannot be combined" -p "$target" -G nothing
    refused "the timer source cannot attach" --backend=timer -p "$target"
    refused "need the perf source" --backend=ptrace -G nothing
}

@test "-G samples a cgroup's members and those who join it, and nobody else" {
    make_cgroup
    start other 20
    start split 20
    kill -STOP "$target"
    attach -F 999 -G "${cgroup##*/}"
    echo "$target" >"$cgroup/cgroup.procs"
    kill -CONT "$target"
    cp "$BATS_FILE_TMPDIR/split" joiner
    in_cgroup ./joiner 0.2
    kill -TERM "$recorder"
    finish
    assert_between "$(weight folded '^joiner;_start;')" 170 240
    assert_between "$(weight folded '^split;_start;.*;sixty')" 10 20000
    assert_equal "$(weight folded '^other;')" 0

    fg-record -q -F 999 -G "$cgroup" -- sleep 0.2 | fg-fold >folded
    assert_between "$(share folded '^split;_start;')" 99 100
    refused "there is no cgroup 'fg-test-none'" -G fg-test-none
}

@test "-G follows a service that restarts in a new cgroup of the same name" {
    make_cgroup
    attach -F 999 -G "/${cgroup##*/}"
    in_cgroup split 0.1
    wait_until rmdir "$cgroup"
    mkdir "$cgroup"
    in_cgroup other 0.3
    kill -TERM "$recorder"
    finish
    assert_between "$(weight folded '^split;_start;')" 80 130
    assert_between "$(weight folded '^other;_start;')" 200 360
}

@test "when the time limit ends a command, its children end too" {
    # shellcheck disable=SC2016
    fg-record -q -d 300ms -o stream sh -c 'sleep 30 & echo $! >child; wait' 3>&-
    wait_until is_gone "$(<child)"
}

@test "a command that cannot be executed leaves an older recording alone" {
    echo old >stream
    echo '#!/no/such/shell' >script
    chmod +x script
    run -127 fg-record -o stream ./script
    assert_equal "$(<stream)" old
}
