#!/usr/bin/env bats
# What the timer source measures, and what it says of programs that cannot load its agent.
# bats file_tags=accuracy

load common
load record

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    build_workload split.c static -static
    build_workload refuse.c refuse
    build_workload split.c sanitized -fsanitize=address
}

setup() {
    need fg-record
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

record() {
    fg-record --backend=timer -F 999 "$@"
}

assert_whole_stacks() {
    local function
    for function in sixty thirty ten; do
        assert_stack folded "^split;_start;.*;main;$function(;|\$)"
    done
    assert_contains "$(<summary)" "(timer, 999 Hz), 0."
}

# assert_refused CAUSE ARGUMENT...
assert_refused() {
    run -125 fg-record --backend=timer -o stream "${@:2}"
    assert_contains "$output" "$1"
}

@test "a program has whole stacks, at a rate above the tick" {
    record split 0.3 2>summary | fg-fold >folded
    assert_whole_stacks
}

# bats test_tags=plain
@test "a copy of fg-record alone gives whole stacks without privileges" {
    need_nobody
    as_nobody bin/fg-record --backend=timer -F 999 split 0.3 2>summary | fg-fold >folded
    assert_whole_stacks
}

@test "where ptrace is refused, the tick alone gives whole stacks" {
    refuse ptrace fg-record --backend=timer -F 999 split 0.3 2>summary | fg-fold >folded
    if [[ ${FG_ACCURACY-} ]]; then
        # The workload does not await its ticks. Time that meets none must be counted as unsampled.
        assert_stack folded '^split;_start;.*;main;sixty(;|$)'
        assert_equal "$(weight folded truncated)" 0
        assert_total $(($(total folded) + $(fact folded unsampled))) 300 "$(fact folded samples)"
    else
        assert_whole_stacks
    fi
}

# bats test_tags=plain
@test "without perf events ptrace is chosen, and the timer if that is refused too" {
    need_nobody
    need_preemption
    as_nobody fg-record -q -o chosen true
    [[ $(stream_fact chosen backend) != perf ]] || skip "any user may use perf events here"
    assert_equal "$(stream_fact chosen backend)" ptrace
    run -7 as_nobody refuse ptrace fg-record -o stream sh -c 'exit 7'
    assert_contains "$output" "using the timer source"
    assert_contains "$output" "ptrace is blocked"
}

@test "--no-ptrace starts no tracer, and rules out the ptrace source" {
    # shellcheck disable=SC2016
    run -0 record -q --no-ptrace -o stream sh -c 'cat /proc/$PPID/task/*/children; echo $$'
    read -ra pids <<<"$output"
    assert_equal "${pids[*]}" "${pids[0]} ${pids[0]}"
    run -125 fg-record --backend=ptrace --no-ptrace true
    assert_contains "$output" "cannot be used with --no-ptrace"
}

# bats test_tags=plain
@test "under a low limit on processes the timer is chosen, and starts no tracer" {
    need_nobody
    need prlimit
    as_nobody fg-record -q -o chosen true
    [[ $(stream_fact chosen backend) != perf ]] || skip "any user may use perf events here"
    prlimit --nproc=8 setpriv --reuid=64990 --regid=64990 --clear-groups \
        fg-record -q -F 999 split 0.3 | fg-fold >folded
    assert_equal "$(fact folded backend)" timer
    assert_stack folded ';main;sixty'
}

@test "a thread that runs only between ticks is sampled" {
    need_preemption
    build_workload between_ticks.c between-ticks
    record -q ./between-ticks 200 | fg-fold >folded
    assert_stack folded ';main;work'
}

@test "threads, their names, forks and execs are followed" {
    build_workload family.c family
    record -q --no-inline ./family "$(sized 0.1 1.5)" | fg-fold >folded
    assert_stack folded '^_odd_one_;[^;]*;[^;]*;in_thread' 25
    assert_stack folded '^family;.*;in_brief_thread' 25
    assert_stack folded '^family;_start;.*;main;after_fork' 25
    assert_stack folded '^family;_start;.*;main;after_exec' 25
}

@test "processes that are gone before they can be looked at get whole, named stacks" {
    # shellcheck disable=SC2016
    record -q sh -c 'for n in $(seq 15); do split 0.01; done' | fg-fold >folded
    assert_stack folded '^split;_start;.*;main;(sixty|thirty|ten)' 80..100
}

@test "libraries loaded briefly at one address keep their own names" {
    build_workload plugin.c first.so -shared -fPIC -DWORK=in_first
    build_workload plugin.c other.so -shared -fPIC -DWORK=in_other
    build_workload plugin_host.c host -ldl
    local libraries=()
    for _ in $(seq "$(sized 3 100)"); do
        libraries+=(./first.so ./other.so ./other.so)
    done
    record -q -o stream ./host 0.015 "${libraries[@]}" >/dev/null
    fg-fold stream >folded
    assert_stack folded ';main;plugin_run;in_first' 33.3
    assert_stack folded ';main;plugin_run;in_other' 66.7
}

# bats test_tags=plain
@test "a child that changes its user is still sampled" {
    need_nobody
    record -q "${AS_NOBODY[@]}" split 0.2 | fg-fold >folded
    assert_stack folded '^split;_start;.*;main;' 95..100
}

# bats test_tags=plain
@test "while fg-record is stopped the command runs on, and is sampled after 3,300 forks" {
    # shellcheck disable=SC2016
    run -0 record -o stream sh -c 'kill -STOP $PPID
        for n in $(seq 3300); do (:); done; split 0.2; kill -CONT $PPID'
    assert_equal "$(stream_fact stream lost)" 0
    fg-fold stream >folded
    assert_stack folded '^split;_start;'
    if_accuracy assert_weight folded '^split;_start;' 200
}

@test "while an unprivileged fg-record is stopped, forks that exceed the limit on descriptors in flight are sampled" {
    need_nobody
    # shellcheck disable=SC2016
    as_nobody bin/fg-record -q --backend=timer -F 999 sh -c 'ulimit -n 256; kill -STOP $PPID
        for n in $(seq 200); do (:); done; split 0.1; kill -CONT $PPID' | fg-fold >folded
    assert_stack folded '^split;_start;'
    if_accuracy assert_weight folded '^split;_start;' 100
}

@test "options that need another source are refused" {
    assert_refused "need the perf source" -e page-faults true
    assert_refused "need the perf source" -c 100000 true
    start_job sleep 300
    local sleeper=$!
    assert_refused "the timer source" -p "$sleeper"
    kill "$sleeper"
}

@test "a command that cannot preload the agent is refused with the cause, behind #! too" {
    assert_refused "static, which is statically linked" static 0.01
    assert_refused "is built with a sanitizer" sanitized 0.01
    printf '#! %s 0.01\n' "$BATS_FILE_TMPDIR/static" >inner
    printf '#!%s\n' "$PWD/inner" >outer
    printf '\177ELF\001%064d' 0 >narrow
    chmod +x inner outer narrow
    assert_refused "static, which is statically linked" ./outer
    assert_refused "is a 32-bit program" ./narrow
    build_workload split.c foreign -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1
    assert_refused "another C library" ./foreign 0.01
    gcc -nostdlib -pie -fPIE -o bare -x c - <<<'void _start(void) {}'
    assert_refused "or none" ./bare
}

@test "a setuid command is refused" {
    need_nobody
    grep -q 'NoNewPrivs:.0' /proc/self/status || skip "setuid has no effect in this process"
    findmnt -no OPTIONS -T . | grep -qv nosuid || skip "setuid has no effect in this folder"
    install -o 65534 -m 4700 "$BATS_FILE_TMPDIR/split" privileged
    assert_refused "is setuid" ./privileged 0.01
}

@test "descendants that cannot load the agent run normally, are named once, and count as CPU time" {
    run -0 record -o stream sh -ec "static 0.1; static 0.1; ASAN_OPTIONS=detect_leaks=0 sanitized 0.01
        env -i '$BATS_FILE_TMPDIR/split' 0.01"
    assert_equal "$(grep -c 'static is not sampled, because it is statically linked' <<<"$output")" 1
    assert_contains "$output" "sanitized is not sampled, because it is built with a sanitizer"
    assert_contains "$output" "split is not sampled, because it was started without LD_PRELOAD"
    assert_contains "$output" "of the CPU time was not sampled"
}

@test "a descendant with little address space keeps all of it, and is named" {
    run -1 record -o stream sh -ec 'ulimit -v 60000; exec grep -Hc fg-agent /proc/self/maps'
    assert_contains "$output" "maps:0"
    assert_contains "$output" "grep is not sampled, because it has less than 1 GiB"
}

# bats test_tags=plain
@test "a musl descendant runs unharmed" {
    need musl-gcc
    WORKLOAD_CC=musl-gcc build_workload split.c other
    run -0 record -o stream sh -c './other 0.01'
    assert_contains "$output" "other is not sampled, because it uses another C library"
}

@test "a descendant in another pid namespace is reported" {
    unshare --pid --fork true 2>/dev/null || skip "making a pid namespace needs root"
    run -0 record -o stream unshare --pid --fork split 0.01
    assert_contains "$output" "runs in another pid namespace"
}

@test "the agent goes elsewhere when /tmp is mounted noexec" {
    unshare --mount true 2>/dev/null || skip "making a mount namespace needs root"
    # shellcheck disable=SC2016
    run -0 unshare --mount sh -ec 'exec 5<"$(command -v fg-record)"
        mount -t tmpfs -o noexec none /tmp
        mount -t tmpfs none /var/tmp
        /proc/self/fd/5 -q --backend=timer -o /dev/null /bin/grep -m1 fg-agent /proc/self/maps'
    assert_contains "$output" " /var/tmp/.fg-agent-"
}

# bats test_tags=plain
@test "the agent needs no library but libc" {
    need readelf
    readelf -d "$FG_BUILD/agent/fg-agent.so" >dynamic
    assert_equal "$(grep NEEDED dynamic | grep -cvE 'lib(c|dl|pthread)\.so|ld-linux')" 0
}

@test "JIT code that is mapped late, and is only ever a caller, does not truncate stacks" {
    build_workload late_caller_x86_64.c late
    record -q ./late | fg-fold -q >folded
    assert_stack folded ';main;[^;]*;work' 80
    if_accuracy assert_share folded '\[truncated\]' 0..1
}

@test "a command that cannot be executed brings no report on other processes" {
    printf '#!/nonexistent\n' >script
    chmod +x script
    run -127 record -o stream ./script
    refute_contains "$output" "not sampled"
}
