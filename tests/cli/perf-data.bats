#!/usr/bin/env bats
# fg-record -i on what the real perf writes.

load common
load record

FAULTS=(-e page-faults:u -c 1)

# build PROGRAM FLAG...: it is static, since a perf elsewhere may link the C library into its cache.
build() {
    build_workload page_toucher.c "$1" -g -static -fno-omit-frame-pointer -fno-toplevel-reorder \
        -Wl,--build-id "${@:2}"
}

setup() {
    need perf gcc
    need_perf
    begin_test
    build app
    export HOME=$PWD/home
    mkdir home
    unset DEBUGINFOD_URLS
}

# record OPTION... COMMAND: leaves nothing in perf's cache. Without -o, perf would write to a pipe.
record() {
    perf record -q -N --no-bpf-event -o perf.data "$@"
}

# read_recording [FILE [OPTION...]]: writes "samples", "summary" and "folded".
read_recording() {
    timeout 120 fg-record -i "${1:-perf.data}" -o samples "${@:2}" 2>summary || fail "$(<summary)" || return
    fg-fold -q samples >folded
}

# weight_of PATTERN: of the stacks that match.
weight_of() {
    PATTERN=$1 awk '!/^# / && $1 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }' folded
}

assert_named() {
    [[ $(weight_of '^app;[^[]*;main;fill;touch$') == 40 ]] || fail "$(cat summary folded)"
}

# assert_unnamed CAUSE
assert_unnamed() {
    refute_contains "$(<folded)" ';fill'
    assert_contains "$(<summary)" "$1"
}

# reported FILE [NUMBER]: the samples and the event count that perf report has for that event.
reported() {
    perf report -i "$1" --stdio --no-group --no-children -g none -F sample,period,comm 2>/dev/null |
        awk -v wanted="${2:-1}" '/^# Samples:/ { number++ }
            number == wanted && /^ *[0-9]/ { samples += $1; count += $2 }
            END { printf "%d %.0f\n", samples, count }'
}

assert_totals() {
    assert_equal "$(sample_count samples) $(total folded)" "$(reported "$@")"
}

@test "frame-pointer and dwarf recordings have perf's totals, and whole stacks" {
    local graph
    for graph in fp dwarf,2048; do
        record "${FAULTS[@]}" --call-graph $graph ./app
        read_recording
        assert_named
        assert_totals perf.data
    done
}

@test "a clock at a frequency is counted in samples" {
    record -e cpu-clock:u -F 999 -g ./app 60
    read_recording
    assert_equal "$(fact folded unit) $(fact folded rate)" 'samples 999'
    assert_equal "$(total folded)" "$(reported perf.data | cut -d ' ' -f 1)"
    assert_stack folded ';main;spin$'
}

@test "compressed records, and a folder of --threads, give the same" {
    local options
    [[ $(perf record -h 2>&1) == *--compression-level*--threads* ]] || skip "this perf lacks -z or --threads"
    for options in -z --threads '--threads -z'; do
        rm -rf perf.data
        # shellcheck disable=SC2086
        record "${FAULTS[@]}" -g $options ./app
        read_recording
        assert_named
        assert_totals perf.data
    done
}

@test "a file may be compressed as a whole, or come through a pipe" {
    record "${FAULTS[@]}" -g ./app
    gzip -k perf.data
    read_recording perf.data.gz
    assert_named
    assert_totals perf.data
    # shellcheck disable=SC2002
    cat perf.data | read_recording -
    assert_named
}

@test "perf's stream is read from a pipe, and has build ids after perf inject -b" {
    record "${FAULTS[@]}" -g -o - ./app | tee stream | read_recording -
    assert_named
    assert_totals - <stream
    perf inject -b <stream >injected
    mkdir symbols
    mv app symbols
    read_recording injected --symbols symbols
    assert_named
    read_recording stream --symbols symbols
    assert_unnamed 'the recording has no build id for it'
}

@test "-e chooses among several events" {
    record -e cpu-clock/period=1000000/u -e page-faults/period=1/u -g ./app 20
    read_recording
    assert_totals perf.data 1
    assert_contains "$(<summary)" 'choose another event with -e'
    read_recording perf.data -e page-faults
    assert_named
    assert_totals perf.data 2
    run -125 fg-record -i perf.data -e cycles
    assert_contains "$output" "it has no event 'cycles'"
}

@test "each member of a group that the leader samples has perf's count" {
    record -e '{page-faults,task-clock}:uS' -c 1 -g ./app
    read_recording
    assert_named
    assert_totals perf.data 1
    read_recording perf.data -e task-clock
    assert_totals perf.data 2
}

@test "a process that perf attached to is named" {
    ./app 600000 3>&- &
    local pid=$!
    wait_until test "/proc/$pid/exe" -ef app
    record -e cpu-clock:u -F 999 -g -m 2 -o - -p $pid -- "${UNTIL_WRITTEN[@]}" samples spin |
        fg-record -q -i - -o samples
    kill $pid
    fg-fold -q samples >folded
    assert_stack folded '^app;.*;main;spin$'
}

@test "kernel frames are named, with and without the kernel's build id" {
    need_kernel_samples
    grep -q -m 1 '^ffff.* schedule$' /proc/kallsyms || skip "the kernel hides its addresses"
    local option
    for option in -g -B; do
        record -e context-switches -c 1 -g $option sleep 0.01
        read_recording
        assert_stack folded ';schedule(;|$)'
        assert_totals perf.data
    done
}

@test "kernel frames whose callers perf did not record are not put on a user's stack" {
    need dd
    ((EUID == 0)) || skip "sampling the kernel needs root"
    perf record -q -N -g --user-callchains -e page-faults:k -c 1 -o perf.data \
        dd if=/dev/zero of=/dev/null bs=1M count=1 status=none
    fg-record -q -i perf.data | fg-fold -q | grep -v '^# ' >folded
    assert_stack folded 'read;\[truncated\];[^;]+$'
    assert_equal "$(grep -vE '\[truncated\];[^;]+ [0-9]+$' folded)" ''
}

@test "a program that has gone is found in perf's cache, and in what perf archive packs" {
    need bzip2
    perf record -q --no-bpf-event -o perf.data "${FAULTS[@]}" -g ./app
    rm app
    read_recording
    assert_named
    perf archive perf.data
    rm -r home/.debug
    mkdir theirs
    tar -xf perf.data.tar.bz2 -C theirs
    read_recording
    assert_unnamed 'no file here has its build id'
    read_recording perf.data --symbols theirs
    assert_named
}

@test "a program is found under --symbols by its build id, whatever the names" {
    record "${FAULTS[@]}" --call-graph dwarf,2048 ./app
    mkdir -p first second/deep
    mv app second/deep/renamed
    build first/app -DTOUCH=impostor
    read_recording perf.data --symbols first
    assert_unnamed 'no file here has its build id'
    read_recording perf.data --symbols first --symbols second
    assert_named
}

@test "a debug file alone gives names, and completes a stripped program" {
    mkdir symbols
    objcopy --only-keep-debug app symbols/app.debug
    strip app
    record "${FAULTS[@]}" -g ./app
    read_recording perf.data --symbols symbols
    assert_named
    rm app
    read_recording perf.data --symbols symbols
    assert_equal "$(weight_of ';main;\[truncated\];touch$')" 40
}

@test "a program that was rebuilt or overwritten afterwards is not used" {
    build impostor -DTOUCH=impostor
    touch -d 2001-01-01 impostor
    local option change
    for option in -g -B --buildid-mmap; do
        for change in 'cp impostor new && mv new app' 'cp impostor app' 'cp -p impostor app && ln app cached'; do
            rm -f app cached
            build app
            record "${FAULTS[@]}" -g $option ./app
            eval "$change"
            read_recording
            assert_unnamed "of frames unnamed in $PWD/app"
        done
    done
}

@test "a program that was replaced while perf recorded is not named from its successor" {
    [[ $(stat -c %W app) != 0 ]] || skip "this file system has no times of birth"
    build impostor -DTOUCH=impostor
    local change
    for change in 'cp impostor new && mv new app' 'rm app && cp impostor app' 'cp impostor app'; do
        rm -f app perf.data
        build app
        # The times of files move in ticks, which these runs outlast.
        ./app 30
        record "${FAULTS[@]}" -g sh -c "./app 30; $change; ./app"
        read_recording
        (($(weight_of impostor) <= 40)) || fail "after $change" "$(<folded)"
        assert_contains "$(<summary)" "of frames unnamed in $PWD/app"
    done
}

@test "a program that was made while perf recorded is named" {
    mv app original
    record "${FAULTS[@]}" -g sh -c 'cp original app && ./app'
    read_recording
    assert_named
}

@test "the recording of a perf that was killed is partial" {
    # shellcheck disable=SC2016
    run -137 record "${FAULTS[@]}" -g -m 16 sh -c './app
        for _ in $(seq 5000); do [ "$(stat -c %s perf.data)" -lt 300000 ] || break; done
        kill -KILL $PPID'
    read_recording
    assert_contains "$(<summary)" 'marked partial'
    assert_stack folded '^app;.*;main;fill;touch$'
}

@test "another user reads a recording with no privilege" {
    need_nobody
    record "${FAULTS[@]}" -g ./app
    run -125 as_nobody fg-record -i perf.data
    assert_contains "$output" 'Permission denied'
    chmod a+r perf.data
    as_nobody fg-record -i perf.data 2>summary | fg-fold -q >folded
    assert_named
}

@test "JavaScript is named from a perf map, a jitdump file, and perf inject --jit" {
    need node
    echo 'function heat() { let s = 0; for (let i = 0; i < 1e6; i++) s += i % 7; return s }
        const start = process.cpuUsage(); while (process.cpuUsage(start).user < 1e5) heat()' >heat.js
    local pid
    mkdir symbols
    record -e cpu-clock:u -F 499 -k mono -g node --perf-basic-prof --perf-prof heat.js
    pid=$(basename jit-*.dump .dump)
    pid=${pid#jit-}
    mv "jit-$pid.dump" dump
    read_recording
    mv "/tmp/perf-$pid.map" map
    assert_stack folded 'node::Start;.*heat '
    read_recording
    refute_contains "$(<folded)" 'heat '
    mv dump "jit-$pid.dump"
    read_recording
    assert_stack folded 'node::Start;.*heat '
    perf inject --jit -i perf.data -o injected
    rm "jit-$pid.dump"
    read_recording injected
    assert_stack folded 'node::Start;.*heat '
}
