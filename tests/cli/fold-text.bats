#!/usr/bin/env bats
# Other profilers' reports: sample, DTrace, bpftrace, bcc, thread dumps, JFR and node's log.

load common

CASES=$FG_CASES/text

# assert_stacks FOLDED LINE...
assert_stacks() {
    local file=$1
    shift
    assert_equal "$(grep -v '^# ' "$file")" "$(printf '%s\n' "$@")"
}

measure() {
    echo "$(fact "$1" mode)/$(fact "$1" unit)/$(fact "$1" rate)/$(fact "$1" samples)"
}

teardown() {
    [[ -z ${jvm:-} ]] || kill "$jvm" 2>/dev/null || true
}

@test "sample: a frame weighs its count less its children's, under a thread without its number" {
    fg-fold --strict "$CASES/sample.txt" >out
    assert_stacks out 'com.apple.main-thread;main 1' 'com.apple.main-thread;main;-[Oven fire:] 4' \
        'com.apple.main-thread;main;-[Oven fire:];[libglaze.dylib] 2' \
        'com.apple.main-thread;main;Clay::dip 3' 'kiln;wait 10' 'wet_worker;read 10'
    assert_equal "$(measure out)" wall/samples/500/30
    assert_equal "$(fact out start)" 2026-03-01T12:00:00.000Z
    assert_contains "$(fg-fold --tid "$CASES/sample.txt")" 'kiln-4100/73;wait 10'
}

@test "sample: a cut graph gives only the frames whose children are all known" {
    head -n 10 "$CASES/sample.txt" | fg-fold >out
    assert_equal "$(total out) $(fact out partial)" "6 1"
}

@test "sample: a frame heavier than its caller is a bad line, and the total holds" {
    sed 's/+   6 -/+   60 -/' "$CASES/sample.txt" >in
    fg-fold in >out 2>messages
    assert_contains "$(<messages)" 'in:8: a frame has more samples than its caller'
    assert_equal "$(total out)" 30
    run -2 fg-fold --strict in
}

@test "sample: a real report keeps every sample of its three threads" {
    need_corpus
    fg-fold --strict "$FG_CORPUS/macos-sample/ripgrep.txt" >out
    assert_equal "$(total out)" $((3 * 825))
    refute_contains "$(<out)" .llvm.
    assert_equal "$(share out ';rg::main;rg::try_main;.*;__ulock_wait$')" 33.33
}

@test "dtrace: kernel frames go inside user frames in either order, and other keys are the root" {
    fg-fold --strict --kernel "$CASES/dtrace.txt" >out
    # shellcheck disable=SC2016 # the backticks are DTrace's
    assert_stacks out '[unknown] 1' 'kiln-4100;kiln`Clay::dip;[kiln] 4' \
        'kiln`main;libc.so.1`__read;unix`sys_syscall_[k];genunix`read_[k] 5' 'potter;kiln`main 15'
    assert_equal "$(measure out)" ///
}

@test "dtrace: real aggregations keep their totals" {
    need_corpus
    for file in "$FG_CORPUS"/dtrace/*.txt; do
        fg-fold --strict "$file" >out
        assert_equal "$(total out)" "$(grep -E '^ +[0-9]+$' "$file" | total -)"
    done
}

@test "bpftrace: stacks are joined in either order, and one map is read" {
    fg-fold --strict --kernel "$CASES/bpftrace.txt" >out 2>messages
    assert_stacks out 'idle 1' 'kiln;[libglaze.so];Clay::dip 14' \
        'kiln;main;read;entry_SYSCALL_64_after_hwframe_[k];vfs_read_[k] 5'
    assert_contains "$(<messages)" 'kept the map @ and left out @bytes; choose with --event'
    assert_equal "$(fg-fold --plain --event @bytes "$CASES/bpftrace.txt")" 'malloc 4096'
    run -2 fg-fold --event other "$CASES/bpftrace.txt"
    assert_contains "$output" 'these do: @, @bytes'
}

@test "bpftrace: a value that is no weight is a bad line, and a stack at the limit is marked" {
    { printf '@[\n    a+1\n]: -3\n@[\n' && seq -f '    f%g+0' 127 && echo ']: 2'; } >in
    fg-fold in >out 2>messages
    assert_contains "$(<messages)" 'in:3: the value of this stack is not a count or a sum'
    assert_equal "$(share out '^\[truncated\];f127;')" 100.00
}

@test "bcc: profile counts samples and offcputime microseconds" {
    fg-fold --strict --kernel --pid "$CASES/bcc.txt" >out
    assert_stacks out 'kiln-4100;[unknown];read;entry_SYSCALL_64_after_hwframe_[k];vfs_read_[k] 12' \
        'wet_worker-4200;[Missed User Stack] 1'
    assert_equal "$(measure out)" cpu/samples/49/13
    sed '1s/.* of/Tracing off-CPU time (us) of/' "$CASES/bcc.txt" | fg-fold >out
    assert_equal "$(measure out) $(total out)" 'off-cpu/us// 13'
    sed 1d "$CASES/bcc.txt" | fg-fold >out
    assert_equal "$(measure out) $(total out)" '/// 13'
}

@test "jstack: each thread of each dump is one sample, and a deadlock's report is none" {
    fg-fold --strict "$CASES/jstack.txt" >out
    assert_stacks out 'carrier;jdk.internal.vm.Continuation.run;Kiln.dip 1' \
        'main;Kiln.main;Kiln.fire 1' 'pool;Kiln.wait 2'
    assert_equal "$(measure out) $(fact out duration)" 'wall/samples//4 3'
}

@test "jstack: --thread-state keeps some threads and says of how many" {
    fg-fold --thread-state blocked,WAITING --tid "$CASES/jstack.txt" >out
    assert_stacks out 'pool-1-4100/17;Kiln.wait 1' 'pool-2-4100/19;Kiln.wait 1'
    assert_equal "$(fact out of)" 4
    run -2 fg-fold --thread-state asleep "$CASES/jstack.txt"
    assert_contains "$output" 'no state is called "asleep"'
}

@test "jfr print: a stack cut by --stack-depth is marked" {
    fg-fold --strict "$CASES/jfr.txt" >out
    assert_stacks out 'main;Kiln.main;Kiln.fire 1' 'main;[truncated];Kiln.fire 1'
}

@test "text cut within a stack gives the stacks before it, marked partial" {
    for cut in dtrace:15:3 bpftrace:12:3 bcc:9:1 jstack:16:1 jfr:14:1; do
        IFS=: read -r format lines weight <<<"$cut"
        head -n "$lines" "$CASES/$format.txt" | fg-fold >out 2>messages
        assert_equal "$format $(total out) $(fact out partial)" "$format $weight 1"
        assert_contains "$(<messages)" 'stops short'
    done
}

@test "a report is told apart when its lines come one at a time" {
    for file in "$CASES"/*.txt; do
        head -n 8 "$file" | while IFS= read -r line; do
            printf '%s\n' "$line"
            sleep 0.005
        done | cat - <(tail -n +9 "$file") | fg-fold -q >out
        fg-fold -q "$file" | cmp - out
    done
}

@test "a real JVM's dumps, from jstack and jcmd, with a stack deeper than they show" {
    need java javac jstack jcmd
    javac -J-XX:TieredStopAtLevel=1 -d . "$FG_ROOT/tests/workloads/Dumped.java"
    java Dumped >ready 3>&- &
    jvm=$!
    timeout 30 sh -c 'until [ -s ready ]; do sleep 0.05; done'
    { jstack -l "$jvm" && jcmd "$jvm" Thread.print; } >dumps
    fg-fold --strict dumps >out
    assert_equal "$(total out)" "$(grep -A1 Thread.State dumps | grep -c $'^\tat ')"
    assert_equal "$(grep '^main;\[truncated\];Dumped.descend;' out | total -)" 2
}

@test "a JFR recording is answered with the command that converts it" {
    printf 'FLR\0\0\2\0\1' >in
    run -2 fg-fold in
    assert_contains "$output" 'jfr print --events jdk.ExecutionSample'
}

@test "the command offered for node's log converts it" {
    need node
    node --prof --no-logfile-per-isolate --logfile=FILE \
        -e 'function glaze() { let s = 1; for (let i = 0; i < 1e8; i++) s = (s * 3 + i) % 1009; return s; } glaze()'
    run -2 fg-fold FILE
    sh -c "${output#*convert it: }" >out 2>messages
    assert_between "$(share out glaze)" 20 100
}
