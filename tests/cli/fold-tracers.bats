#!/usr/bin/env bats
# The text of DTrace, bpftrace, bcc and libbpf-tools. The inputs follow their printing code.
# shellcheck disable=SC2016 # the backticks are DTrace's

load common
load reports

CASES=$FG_CASES/text

# Writes its arguments to the file `in`, one to a line.
given() {
    printf '%s\n' "$@" >in
}

# assert_folds OPTIONS LINE...: `in` has no bad line, and gives these stacks.
assert_folds() {
    # shellcheck disable=SC2086
    fg-fold --strict $1 in >out 2>messages || fail "$(<messages)"
    assert_stacks out "${@:2}"
}

assert_refused() {
    run -2 fg-fold in
    assert_contains "$output" "$1"
}

# The parts of an entry, as DTrace prints them by default.
stack() { echo && { (($# == 0)) || printf '              %s\n' "$@"; }; }
string() { printf '  %-50s' "$1"; }
int32() { printf ' %8d' "$1"; }
int64() { printf ' %16d' "$1"; }
value() { int64 "$1" && echo; }
heading() { printf '%3s %6s %32s\n%3d %6d %32s \n\n' CPU ID FUNCTION:NAME 0 7 :END; }

@test "dtrace: kernel frames go inside user frames in either order, and other keys are the root" {
    fg-fold --strict --kernel "$CASES/dtrace.txt" >out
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

@test "dtrace: other keys are found before, between and after stacks that may be empty" {
    local kernel=('zfs`read+0x2' 'unix`trap') user=('kiln`main+0x4') key layout
    for key in string int32 int64; do
        for layout in 'key one two' 'one key two' 'one two key' 'key two one' 'two key one'; do
            {
                heading
                for entry in 1:: 2::user 3:kernel: 4:kernel:user 5::user; do
                    IFS=: read -r count has_kernel has_user <<<"$entry"
                    for part in $layout; do
                        case $part in
                        key) "$key" "4$count" ;;
                        one) stack ${has_kernel:+"${kernel[@]}"} ;;
                        two) stack ${has_user:+"${user[@]}"} ;;
                        esac
                    done
                    value "$count"
                done
            } >in
            assert_folds '' '41 1' '42;kiln`main 2' '43;unix`trap;zfs`read 3' \
                '44;kiln`main;unix`trap;zfs`read 4' '45;kiln`main 5'
        done
    done
}

@test "dtrace: each system's kernel is known, in a stack that stops short of its root too" {
    for kernel in genunix kernel zfs.ko mach_kernel kernel.release.t8103 kernel.development vmlinux; do
        { stack 'kiln`glaze+0x1' && stack "$kernel\`read+0x1" 'driver`io+0x1' && value 2; } >in
        assert_folds --kernel "kiln\`glaze;driver\`io_[k];$kernel\`read_[k] 2"
    done
}

@test "dtrace: printa's %k, stackindent and text without blank lines" {
    for indent in '' '  ' '    '; do
        for count in 2 3; do
            printf '\n%s\n%s\n %d\n' "${indent}kiln\`glaze+0x1" "${indent}kiln\`main+0x9" "$count"
        done >in
        assert_folds '' 'kiln`main;kiln`glaze 5'
    done
    printf '%s\nkiln`main+0x9\n%d\n' kiln 2 oven 3 >in
    assert_folds '' 'kiln;kiln`main 2' 'oven;kiln`main 3'
    for count in 1 2 3; do stack 'kiln`main+0x9' && value "$count"; done | grep . >in
    assert_folds '' 'kiln`main 6'
}

@test "dtrace: a helper's frames and annotations, Oracle's noresolve, and a key from func()" {
    { stack 'java/lang/Thread.sleep(J)V' '(anon) at kiln.js line 12' 'python`eval+0x1' \
        '  [ kiln.py:3 (fire) ]' 'libc.so.6:0xe4992' && value 2; } >in
    assert_folds '' '[libc.so.6];python`eval;kiln.py:3 (fire);(anon) at kiln.js line 12;java/lang/Thread.sleep 2'
    for count in 1 2; do string 'unix`copy' && stack 'unix`trap+0x1' && value "$count"; done >in
    assert_folds '' 'unix`copy;unix`trap 3'
}

@test "dtrace: other aggregations and traced stacks are shown, and join no entry" {
    entries() { stack 'kiln`main+0x1' && value 2 && stack 'kiln`fire+0x1' && value 3; }
    { heading && string kiln && value 70 && entries && value 900; } | fg-fold >out 2>messages
    assert_stacks out 'kiln`fire 3' 'kiln`main 2'
    assert_contains "$(<messages)" ':4: this line belongs to no stack'
    assert_contains "$(<messages)" ':11: this line belongs to no stack'
    { stack 'kiln`traced+0x1' && echo && entries; } | fg-fold >out 2>messages
    assert_stacks out 'kiln`fire 3' 'kiln`main 2'
    assert_contains "$(<messages)" ':4: the stack above has no value'
}

@test "dtrace: histograms, output without stacks, JSON and XML are refused by name" {
    { stack 'kiln`main+0x1' && printf '%s\n' '' '           value  ------------- Distribution ------------- count' \
        '               1 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@ 5'; } >in
    assert_refused 'aggregate with count() or sum()'
    { heading && stack 'kiln`main+0x1' && echo ' |@@@@@@@@@@                               5'; } >in
    assert_refused 'agghist'
    { heading && string 'unix`copy' && value 5 && value 5; } >in
    assert_refused 'has no stack with a value'
    for text in $'{\n  "dtrace": {\n    "probes": [' '<dtrace><probes><cpu>0</cpu>'; do
        given "$text"
        assert_refused 'without the option oformat'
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
    assert_contains "$(<messages)" 'in:3: the value of this stack is negative'
    assert_equal "$(share out '^\[truncated\];f127;')" 100.00
}

@test "bpftrace: each stack mode" {
    given '@[' '        [inlined] dip@/go/mod/clay@v1/clay.go:7' '        fire+16@/src/kiln.c:30' \
        '        memcpy@@GLIBC_2.14+3' '        JS:run /app/@oven/a.js:12+8' '        0x4a10' ']: 3'
    assert_folds '--all --srcline' \
        '[unknown];JS:run /app/@oven/a.js:12;memcpy@@GLIBC_2.14;fire:kiln.c:30;dip:clay.go:7_[i] 3'
    given '@[' $'\t4a10 dip (inlined)' $'\t4a10 fire(int)+1 (/srv/my kiln (deleted))' \
        $'\t7f10 spin+2 (/tmp/perf-7.map)' $'\t4b10 0x4b10 ([unknown])' $'\t4c10 main+2 (kiln)' ']: 3'
    assert_folds --all 'main;[unknown];spin_[j];fire;dip_[i] 3'
    given '@[' '    fire' '    main' ']: 3'
    assert_folds '' 'main;fire 3'
    given '@[' 401136 ', ' ffffffff81000010 ']: 3'
    assert_folds '--addrs --kernel' '[unknown <401136>];[unknown <ffffffff81000010>]_[k] 3'
    id=$(printf '5e%.0s' {1..20})
    given '@[' "$id 0x1140" 7f31c0a14992 ']: 3'
    assert_folds --addrs "[unknown <7f31c0a14992>];[$id <1140>] 3"
}

@test "bpftrace: a failed unwind is truncated, and inlined frames do not count toward the limit" {
    given '@[' '        fire+1' '        <unwind failure>' ']: 3'
    assert_folds '' '[truncated];fire 3'
    for depth in 126:0 127:1; do
        { echo '@[' && echo '    [inlined] dip' && seq -f '    f%g+0' "${depth%:*}" && echo ']: 2'; } >in
        assert_equal "$(fg-fold in | grep -c truncated || true)" "${depth#*:}"
    done
}

@test "bpftrace: stacks in tuples and records, and empty ones as each version prints them" {
    given '@[(kiln, (' '    fire+1' ', 7))]: 1' '@[{ .comm = (sd-pam), .stack = ' '    fire+1' ' }]: 2' \
        '@[' ', ' ', idle]: 3' '@[, , idle]: 4'
    assert_folds '' '(sd-pam);fire 2' 'idle 7' 'kiln-7;fire 1'
}

@test "bpftrace: stacks cut short by a limit take the order of the entries that show it" {
    given '@[' '    glaze+1' ', ' '    copy+1' ']: 1'
    assert_folds '' 'copy;glaze 1'
    assert_contains "$(<messages)" "no frame shows which of a key's two stacks is the kernel's"
    printf '%s\n' '@[' '    main+1' ', ' '    copy+1' ']: 2' '@[' '    dip+1' ', ' '    copy+1' ']: 3' >>in
    assert_folds --kernel 'dip;copy_[k] 3' 'glaze;copy_[k] 1' 'main;copy_[k] 2'
    assert_equal "$(<messages)" ''
}

@test "bpftrace: a map of histograms or statistics is named, and hides no map of counts" {
    given '@a[' '    fire+1' ']:' '[1]     3 |@@@@|' '' '@b[' '    fire+1' ']: count 3, average 4, total 12'
    assert_refused "the values of bpftrace's @a, @b are not single numbers"
    printf '%s\n' '@c[' '    fire+1' ']: 3' >>in
    assert_folds '' 'fire 3'
    assert_contains "$(<messages)" 'left out @a, @b, whose values are not counts or sums'
}

@test "bpftrace: output with no map of stacks is refused by name" {
    given '@calls[kiln]: 7' '@calls[oven]: 9'
    assert_refused 'has no map keyed by a stack'
    given 'Attaching 1 probe...' '' '        fire+1' '        main+2'
    assert_refused 'has no map keyed by a stack'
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

@test "bcc: every form of a frame gives the same stack" {
    while IFS='|' read -r kernel user; do
        given 'Sampling at 49 Hertz of all threads by user + kernel for 5 secs.' \
            "    $kernel" '    --' "    $user" '    -                kiln (4100)' '        2'
        assert_folds --kernel 'kiln;Clay::dip;vfs_read_[k] 2'
    done <<'END'
vfs_read|Clay::dip(int)
b'vfs_read'|b'Clay::dip(int)'
vfs_read+0x9d|Clay::dip(int) const+0x4
vfs_read+0x9d [ext4]|Clay::dip(int)+0x4 [my kiln (deleted)]
0xffffffff81000010 vfs_read+0x9d [kernel]|0x0000000000401136 Clay::dip(int)+0x4 [kiln]
ffffffff81000010 vfs_read|0000000000401136 Clay::dip(int)
0xffffffff81000010 vfs_read+0x9d|0x0000000000401136 Clay::dip(int)+0x4 (/srv/kiln+0x1136)
#0  0xffffffff81000010 vfs_read+0x9d|#10 0x0000000000401136 Clay::dip(int)+0x4 (/srv/kiln+0x1136)
END
}

@test "bcc: frames with no name, missed stacks, and where the kernel's frames end" {
    given 'Tracing off-CPU time (us) of PID [4100] for 5 secs.' '^C    unknown' \
        '    #1  0xffffffff81000010 schedule+0x1' '    #2  0x0000000000401136 (/srv/kiln+0x1136)' \
        '    #3  0xffffffffffffffff' '    -                kiln (4100)' '        2' '' \
        '    [Missed Kernel Stack]' '    spin+0x1 [perf-7.map]' '    -                kiln (4100)' '        3'
    assert_folds --all 'kiln;[unknown];[kiln];schedule_[k];[unknown]_[k] 2' \
        'kiln;spin_[j];[Missed Kernel Stack]_[k] 3'
    assert_equal "$(measure out)" off-cpu/us//
    given 'Sampling at every 1000 events of all threads by kernel stack... Hit Ctrl-C to end.' \
        '    copy' '    -                kiln (4100)' '        3'
    assert_folds --kernel 'kiln;copy_[k] 3'
    assert_equal "$(measure out)" cpu/samples//3
}

@test "bcc: a stack at the limit is marked, whether or not its frames have addresses" {
    for address in '' '0xffffffff81000010 '; do
        { seq -f "    ${address}f%g+0x1 [kernel]" 127 &&
            printf '%s\n' '    main+0x1 [kiln]' '    -                kiln (1)' '        2'; } | fg-fold >out
        assert_equal "$(share out '^kiln;main;\[truncated\];f127;')" 100.00
    done
}

@test "bcc: stackcount's intervals add up, with or without threads" {
    given 'Tracing 1 functions for "t:sched:sched_switch"... Hit Ctrl-C to end.' '' '12:00:01' \
        '  ffffffff81000010 schedule+0x1' '    --' '  401136           main+0x2' '    3' '' '' '12:00:02' \
        '  schedule' '    --' '  main' '    4' '' '  main' "    b'wet worker' [41]" '    5' '' \
        '    kiln [42]' '  main' '    6' '' 'Detaching...'
    assert_folds --kernel 'kiln;main 6' 'main;schedule_[k] 7' 'wet_worker;main 5'
    assert_equal "$(measure out) $(fact out event)" 'event/events// t:sched:sched_switch'
}

@test "bcc: offwaketime and wakeuptime fold as their own -f does" {
    given 'Tracing blocked time (us) by user + kernel off-CPU and waker stack for 5 secs.' '' \
        '    waker:           wet worker 7' '    main' '    write' '    -' '    vfs_write' '    pipe_write' \
        '    --               --' '    schedule' '    pipe_read' '    -' '    read' \
        '    target:          kiln 4100' '        9' '' \
        '    waker:           swapper/0 0' '    --               --' '    [Missed User Stack] -17' \
        '    target:          kiln 4100' '        10'
    assert_folds --kernel 'kiln;[Missed User Stack];--;swapper/0 10' \
        'kiln;read;pipe_read_[k];schedule_[k];--;pipe_write_[k];vfs_write_[k];write;main;wet_worker 9'
    assert_equal "$(measure out)" off-cpu/us//
    for indent in '    ' $'\t'; do
        given 'Tracing blocked time (us) by kernel stack' '' "${indent}target:          worker 2" \
            "${indent}ffffffff81000010 try_to_wake_up+0x1" "${indent}ffffffff81000020 Unknown" \
            "$indent          waker: oven 3" "${indent}9"
        assert_folds '' 'oven_3;[unknown];try_to_wake_up;worker_2 9'
    done
}

@test "bcc: a compiler's warnings join no stack" {
    { printf '%s\n' 'main.c:3: warning: unused' '    int x;' '' && sed 1,2d "$CASES/bcc.txt"; } >in
    fg-fold -q in | cmp - <(sed 1,2d "$CASES/bcc.txt" | fg-fold -q)
    run -2 fg-fold --strict in
}

@test "bcc: tools whose output has no count for each stack are refused by name" {
    given 'Tracing 1 functions for "read"... Hit Ctrl-C to end.' 'FUNC           COUNT' 'read      3'
    assert_refused funccount
    given 'Tracing lock events... Hit Ctrl-C to end.' '       fire+0x1   10   2   15   20'
    assert_refused klockstat
    given 'Tracing block I/O with init stacks. Hit Ctrl-C to end.' 'kiln    4100   sda'
    assert_refused biostacks
}

@test "memleak: the last report is read, in bytes" {
    given 'Attaching to pid 4100, Ctrl+C to quit.' '[11:16:33] Top 10 stacks with outstanding allocations:' \
        $'\t80 bytes in 5 allocations from stack' $'\t\tmain+0x6d [kiln]' \
        '[11:16:38] Top 10 stacks with outstanding allocations:' $'\taddr = 948cd0 size = 16' \
        $'\t16 bytes in 1 allocations from stack' $'\t\tstack information lost' \
        $'\t160 bytes in 10 allocations from stack' $'\t\t0x0000000000401136\tfire+0x1 [kiln]' \
        $'\t\t0x0000000000401146\tmain+0x6d [kiln]'
    assert_folds '' '[unknown] 16' 'main;fire 160'
    assert_equal "$(measure out)" /bytes//
    assert_contains "$(<messages)" 'read the last of 2 reports'
    refute_contains "$(<messages)" 'others may hold'
    given '[9:5:3] Top 1 stacks with outstanding allocations:' '48 bytes in 3 allocations from stack' \
        $'\t0 [<0000000000401136>] fire+0x1 /src/kiln.c:12' $'\t1 [<0000000000401146>] main+0x2 /srv/kiln:0' \
        $'\t2 [<00007f31c0a14992>] [/lib/libc.so.6]' $'\t3 [<0000000000000001>] <null sym>'
    assert_folds --srcline '[unknown];[libc.so.6];main;fire:kiln.c:12 48'
    assert_contains "$(<messages)" 'others may hold memory too'
}

@test "a tracer's own warning that it lost data is repeated" {
    for case in 'dtrace:dtrace: 12 aggregation drops on CPU 0' \
        "bpftrace:stdin:1:9-20: WARNING: Map full; can't update element." \
        'bcc:WARNING: 3 stack traces could not be displayed.'; do
        { cat "$CASES/${case%%:*}.txt" && echo "${case#*:}"; } | fg-fold --strict >out 2>messages
        assert_contains "$(<messages)" "the tracer lost data: ${case#*:}"
    done
}

@test "a tracer's text cut within a stack gives the stacks before it, marked partial" {
    for cut in dtrace:15:3 dtrace:17:3 bpftrace:12:3 bcc:9:1; do
        IFS=: read -r format lines weight <<<"$cut"
        head -n "$lines" "$CASES/$format.txt" | fg-fold --strict >out 2>messages
        assert_equal "$format $(total out) $(fact out partial)" "$format $weight 1"
    done
}

@test "memleak: a cut line is no frame, and a stray line loses no caller" {
    local start=$'[11:16:33] Top 10 stacks with outstanding allocations:\n\t80 bytes in 5 allocations from stack\n\t\tfire+0x6d [kiln]\n'
    printf %s "$start"$'\t\tmain+0x6 [kiln]\n\t160 bytes in 5 alloc' | fg-fold -q >out
    assert_stacks out 'main;fire 80'
    assert_equal "$(fact out partial)" 1
    printf %s "$start"$'\t\tmain+0x6 [ki' | fg-fold -q >out
    assert_stacks out '[truncated];fire 80'
    printf %s "$start"$'the kiln is hot\n\t\tmain+0x6 [kiln]\n' | fg-fold -q >out
    assert_stacks out 'main;fire 80'
}

@test "bpftrace: an entry may follow Ctrl-C, and one that lost its start is a bad line" {
    given 'Attaching 1 probe...' '^C@[' '    read+1' ', .NET a = b]: 12' '@[' '    write+1' ', kiln]: 13'
    assert_folds '' '.NET_a_=_b;read 12' 'kiln;write 13'
    given 'Attaching 1 probe...' '    read+1' ']: 12' '@[' '    write+1' ']: 13'
    run -2 fg-fold --strict in
    assert_contains "$output" 'in:3: the end of an entry that has no start'
}

@test "source code, logs, JSON and prose are not taken for a tracer's text" {
    for text in $'NSArray *names =\n@[\n    @"kiln",\n];' $'profile:hz:99 {\n@[comm,\n  kstack] = count();\n}' \
        $'Run it with\n    the`make`command\n    12\nthreads.' $'registers:\n    0x10\n    12\nend.' \
        $'todo:\n    -   glaze the pots (3)\ndone.' $'Sampling at dawn, by the stack of pots.'; do
        given "$text"
        assert_refused 'unknown format'
    done
    given '{"type": "map", "data": {"kiln": "oven"}}'
    assert_refused 'JSON in a format that is not read'
}
