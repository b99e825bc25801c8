#!/usr/bin/env bats
# What fg-record measures, and the stream that it writes.
# bats file_tags=accuracy

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split -g
    build_workload tall.c tall
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

@test "a program with no frame pointers has whole stacks" {
    fg-record -F 499 split 0.1 2>summary | fg-fold >folded
    for function in sixty thirty ten; do
        assert_stack folded "^split;_start;.*;main;$function(;|\$)"
    done
    assert_contains "$(<summary)" "samples (perf, 499 Hz), 0."
}

@test "the stream has a header, totals each second, an end, and times that never go back" {
    fg-record -q -g --call-graph dwarf -o stream \
        sh -c 'split 0.1 & split 0.1; wait; exec "$@"' sh "${UNTIL_WRITTEN[@]}" stream '^#.fg-record.time='
    assert_equal "$(head -n 1 stream)" "# ========"
    assert_contains "$(sed -n 2p stream)" "v=1 mode=cpu event=cpu-clock unit=samples rate=99 backend=perf"
    assert_equal "$(stream_fact stream command)" sh
    assert_between "$(grep -c '^# fg-record time=[0-9.]* lost=0$' stream)" 1 1e9
    assert_contains "$(tail -n 1 stream)" " lost=0 "
    assert_contains "$(tail -n 1 stream)" " end=1"
    if_accuracy assert_total "$(grep -c '^split ' stream)" 19.8 10
    sed -nE 's/^# fg-record.* time=([0-9.]+).*/\1/p; s/^[^#[:space:]]+ [0-9/]+ ([0-9.]+): .*/\1/p' stream |
        sort -c -n
}

@test "threads, brief threads, forks and execs are all followed" {
    build_workload family.c family
    fg-record -q -F "$(sized 499 1999)" --no-inline ./family "$(sized 0.05 0.4)" | fg-fold >folded
    assert_stack folded '^_odd_one_;.*;in_thread' 25
    assert_stack folded '^family;.*;in_brief_thread' 25
    assert_stack folded '^family;_start;.*;main;after_fork' 25
    assert_stack folded '^family;_start;.*;main;after_exec' 25
    if_accuracy assert_share folded truncated 0..1
}

@test "short-lived processes get whole, named stacks" {
    local count
    count=$(sized 10 40)
    # Three periods in sixty can pass without a sample that is kept, so it gets six.
    fg-record -q -F 1999 -o stream sh -c "for n in \$(seq $count); do split 0.005; done"
    fg-fold --pid stream >folded
    assert_equal "$(grep ';_start;.*;main;sixty' folded | cut -d ';' -f 1 | sort -u | wc -l)" "$count"
    if_accuracy assert_share folded truncated 0..1
}

@test "libraries loaded one after the other at one address keep their own names" {
    build_workload plugin.c first.so -shared -fPIC -DWORK=in_first
    build_workload plugin.c other.so -shared -fPIC -DWORK=in_other
    build_workload plugin_host.c host -ldl
    fg-record -q -F 999 -o stream ./host "$(sized 0.04 0.8)" ./first.so ./other.so >addresses
    assert_equal "$(sort -u addresses | wc -l)" 1
    fg-fold stream >folded
    assert_stack folded ';main;plugin_run;in_first' 50
    assert_stack folded ';main;plugin_run;in_other' 50
}

# bats test_tags=plain
@test "inlined frames are shown unless --no-inline, and --lines gives their places" {
    fg-record -q -F 499 split 0.1 | fg-fold >inlined
    assert_stack inlined ';sixty;burn;burn_until' 60
    fg-record -q -F 499 --no-inline split 0.1 | fg-fold >plain
    assert_stack plain ';main;sixty' 60
    refute_contains "$(<plain)" burn
    fg-record -q -F 499 --lines -o stream split 0.1
    assert_equal "$(stream_fact stream lines)" 1
    fg-fold stream >lines
    assert_stack lines ';main:split.c:[0-9]+;sixty:split.c:[0-9]+;burn:burn.h:' 60
}

@test "time in the kernel has kernel frames on top of the user's" {
    need_kernel_samples
    fg-record -q -F 999 dd if=/dev/zero of=/dev/null bs=1M count=2000 | fg-fold --kernel >folded
    assert_stack folded '^dd;.*read;.*_\[k\]$' 90..100
}

@test "a thread that is exiting has kernel frames alone, and is not called truncated" {
    need_kernel_samples
    # shellcheck disable=SC2016
    fg-record -F 9999 -o stream sh -c 'for n in $(seq 40); do split 0.0001; done' 2>summary
    fg-fold --kernel stream >folded
    assert_stack folded '^split;[^;]*_\[k\]' 1..80
    if_accuracy assert_share folded truncated 0..1
    assert_contains "$(<summary)" "have kernel frames alone"
}

@test "the summary names the module that lacks symbols" {
    build_workload split.c bare -s
    fg-record -F 499 -o stream ./bare 0.1 2>summary
    assert_contains "$(<summary)" "of frames unnamed in $(pwd -P)/bare; install its debug symbols"
    assert_contains "$(<stream)" " [bare@0x"
}

@test "a stack that does not reach its root is marked, and the summary says why" {
    fg-record --no-stitch -F 499 tall 0.1 200 2>summary | fg-fold >folded
    assert_stack folded '^tall;\[truncated\];main;at_the_top' 95..100
    assert_contains "$(<summary)" "truncated where the copy of the stack ended"
}

# bats test_tags=plain
@test "the summary reports CPU time that no sample covers" {
    # shellcheck disable=SC2016
    # With no environment, the program does not load the agent.
    fg-record --backend=timer -o stream sh -c 'env -i "$(command -v split)" 0.2; true' 2>summary
    assert_contains "$(<summary)" "of the CPU time was not sampled"
}

@test "a reader that stalls does not stall the command, and lost samples are counted" {
    # The second program starts while samples are being dropped, and is sampled once they no longer are.
    # shellcheck disable=SC2016,SC2094
    fg-record -F 9999 sh -c 'tall 0.25 56; touch finished; exec "$@"' sh \
        "${UNTIL_WRITTEN[@]}" stream sixty+ split 300 2>summary |
        { wait_until test -e finished && cat >stream; }
    assert_between "$(stream_fact stream lost)" 1 1e9
    assert_contains "$(<summary)" "lost because the output fell behind"
    fg-fold stream >folded
    assert_stack folded '^split;_start;.*;main;'
}

@test "samples that overflow the kernel's rings are counted" {
    # The command stops the recorder for as long as it works. It stays on one CPU, whose ring holds
    # 512 samples; two rings could hold them all.
    need taskset
    # shellcheck disable=SC2016
    fg-record -F 3999 -o stream taskset -c "$(first_cpu)" sh -c 'kill -STOP $PPID
        until grep -q "^State:.T" /proc/$PPID/status; do sleep 0.01; done
        split 0.2; kill -CONT $PPID' 2>summary
    local lost
    lost=$(stream_fact stream lost)
    assert_between "$lost" 1 1e9
    # The instants are random, so their number is an estimate.
    if_accuracy assert_estimate estimated "$((lost + $(sample_count stream)))" 800 800
    assert_contains "$(<summary)" "lost because the sample buffers overflowed"
}

# bats test_tags=plain
@test "the rings shrink to fit the limit on locked memory" {
    local unprivileged=()
    if ((EUID == 0)); then
        need setpriv
        unprivileged=(setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock)
    fi
    (ulimit -l 4096 2>/dev/null || true
     "${unprivileged[@]}" fg-record -q --backend=perf -F 999 split 0.05) | fg-fold >folded
    assert_contains "$(<folded)" ";main;sixty"
}

@test "a compressed stream folds" {
    fg-record -q -F 499 -o stream.gz split 0.05
    gzip -t stream.gz
    assert_contains "$(fg-fold stream.gz)" ";main;sixty"
}
