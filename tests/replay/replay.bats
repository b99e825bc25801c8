#!/usr/bin/env bats
# Recordings of program_*.c, replayed through the real loop. tests/replay/record makes them.

load ../cli/common

RECORDINGS=$FG_ROOT/tests/replay/$(uname -m)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local file name
    for file in "$RECORDINGS"/*.recording.gz; do
        name=${file##*/}
        [[ ! -e $file ]] || gzip -dc "$file" >"${name%.recording.gz}"
    done
}

setup() {
    need fg-record
    cd "$BATS_TEST_TMPDIR" || return
}

# replay NAME: checks the exact output, and leaves it folded in `stacks`, without kernel frames.
replay() {
    fg-record --replay "$BATS_FILE_TMPDIR/$1" -o samples 2>messages
    diff "$RECORDINGS/$1.samples" samples
    diff "$RECORDINGS/$1.messages" messages
    sed '/kernel.kallsyms/d' samples | fg-fold -q >stacks
}

# has_stack TEXT: some line of `stacks` starts so.
has_stack() {
    cut -c "1-${#1}" stacks | grep -qxF -- "$1" || fail "no stack starts with $1 in:" "$(<stacks)"
}

# What the program does, whatever samples it: it forks, executes, unloads one library and loads
# another in its place, runs generated code, and recurses past 64 KiB.
has_every_step() {
    has_stack 'first;_start;run_steps;compute;spin'
    has_stack 'first;_start;run_steps;fork_and_exec;in_child;spin'
    has_stack 'second;_start;run_steps;after_exec;spin'
    has_stack 'first;_start;run_steps;load_plugins;call_plugin;in_old_plugin;spin'
    has_stack 'first;_start;run_steps;load_plugins;call_plugin;in_new_plugin;spin'
    has_stack 'first;_start;run_steps;run_jit_code;JS:generated app.js:1:2'
    has_stack 'first;_start;run_steps;go_deep;descend;descend;descend;descend;descend;descend;spin'
}

has_both_waits() {
    has_stack 'first;_start;run_steps;take_nap;[blocked] '
    has_stack 'first;_start;run_steps;fork_and_exec;[blocked] '
}

@test "CPU time from each source replays exactly" {
    for source in perf timer ptrace; do
        replay "$source-cpu"
        has_every_step
        refute_contains "$(<stacks)" '[blocked]'
    done
}

@test "--wall from each source replays exactly" {
    for source in perf timer ptrace; do
        replay "$source-wall"
        has_every_step
        has_both_waits
    done
}

@test "--off-cpu from each source replays exactly" {
    for source in perf timer ptrace; do
        replay "$source-off-cpu"
        has_both_waits
        assert_equal "$(grep -cvE '^#|\[(blocked|runnable)\] [0-9]+$' stacks)" 0
    done
}

@test "a process that was attached to replays exactly" {
    for source in perf ptrace; do
        replay "$source-attached"
        has_stack 'first;_start;run_steps;take_nap;[blocked] '
        has_stack 'first;_start;run_steps;compute;spin'
    done
}

@test "a stack deeper than perf's copy is whole in the recording" {
    replay perf-cpu
    assert_stack stacks '^[^;]*;_start;run_steps;go_deep;descend'
}

@test "lost samples replay exactly" {
    replay perf-lost
    (($(fact stacks lost) > 0))
    assert_contains "$(<messages)" 'lost because the sample buffers overflowed'
}

@test "an event other than time replays exactly" {
    replay perf-event
    has_stack 'first;_start;run_steps;touch_pages 64'
}

@test "the options that were saved apply to the replay" {
    replay perf-lines
    has_stack 'first;_start;run_steps:program_'
    has_stack 'first;[truncated];descend:program_'
}

@test "every recording has a test" {
    assert_equal "$(cd "$BATS_FILE_TMPDIR" && echo *)" "$(printf '%s\n' \
        {perf,timer,ptrace}-{cpu,wall,off-cpu} {perf,ptrace}-attached perf-{lost,event,lines} | sort | xargs)"
}

@test "the recordings hold no environment, and no file but the program's" {
    cd "$BATS_FILE_TMPDIR"
    # The timer source sets these two itself.
    assert_equal "$(grep -aohE '[A-Z_]{4,}=[[:print:]]{4}' ./* | cut -d = -f 1 | sort -u | xargs)" 'FG_AGENT LD_PRELOAD'
    need python3
    for recording in *; do
        "$FG_ROOT/tests/replay/strip-files.py" <"$recording" >"$BATS_TEST_TMPDIR/stripped"
        cmp "$recording" "$BATS_TEST_TMPDIR/stripped"
    done
}

@test "a replay reads no process, no file of a process and nothing of the kernel" {
    need strace
    for name in perf-wall timer-cpu; do
        cp "$BATS_FILE_TMPDIR/$name" recording
        # LeakSanitizer cannot run under strace.
        ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -f -o calls fg-record -q --replay recording -o samples
        cmp samples "$RECORDINGS/$name.samples"
        sed -n '/open.*"recording"/,$p' calls >later-calls
        assert_contains "$(<later-calls)" '"samples"'
        # libdw resolves a link in its own folder of /proc.
        assert_equal "$(grep -v readlink later-calls |
            grep -E '"/(proc|sys|tmp|usr|lib)|process_vm|ptrace\(|perf_event|bpf\(|kill\(|socket\(|sleep\(' |
            grep -v '"/proc/self/')" ''
    done
}

@test "a recording that is cut short gives the samples so far, and fails" {
    size=$(wc -c <"$BATS_FILE_TMPDIR/perf-cpu")
    for length in 30 200 $((size / 2)) $((size - 1)); do
        head -c "$length" "$BATS_FILE_TMPDIR/perf-cpu" >short
        run -125 fg-record --replay short -o samples
        assert_contains "$output" 'fg-record: short: the replay file is damaged or cut short'
        refute_contains "$(<samples)" 'end=1'
        ((length > 200)) || continue
        grep -v '^#' samples >whole-samples
        [[ -s whole-samples ]]
        cmp whole-samples <(grep -v '^#' "$RECORDINGS/perf-cpu.samples" | head -c "$(wc -c <whole-samples)")
    done
}

@test "a replay that lacks the memory which it asks for says so" {
    need python3
    # Changes the thread id in every answer about memory.
    python3 -c 'import struct, sys
source, sink = sys.stdin.buffer, sys.stdout.buffer
sink.write(source.readline())
while header := source.read(32):
    kind, subject, detail, length = struct.unpack("<4Q", header)
    sink.write(struct.pack("<4Q", kind, subject + (kind == 5), detail, length) + source.read(length))
' <"$BATS_FILE_TMPDIR/perf-cpu" >other
    run -0 fg-record --replay other -o samples
    assert_contains "$output" 'other lacks some memory that was asked for'
}

@test "a file that is no recording is refused, and the output is left alone" {
    echo old >samples
    for file in "$RECORDINGS/perf-cpu.samples" "$RECORDINGS/perf-cpu.recording.gz" /dev/null; do
        run -125 fg-record --replay "$file" -o samples
        assert_equal "$output" "fg-record: $file is not a replay file from this version's --save"
    done
    run -125 fg-record --replay missing -o samples
    assert_equal "$output" 'fg-record: cannot read missing: No such file or directory'
    run -125 fg-record --replay . -o samples
    assert_equal "$output" 'fg-record: cannot read .: Is a directory'
    assert_equal "$(<samples)" old
}

@test "a replay takes no command and no sampling option" {
    for extra in true --lines --wall -F9 -a --save=other; do
        run -125 fg-record --replay "$BATS_FILE_TMPDIR/perf-cpu" "$extra"
        assert_contains "$output" 'only -o and -q go with it'
    done
}
