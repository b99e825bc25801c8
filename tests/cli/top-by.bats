#!/usr/bin/env bats
# fg-fold --modules, fg-top --by, and what the other programs make of a name with a module.
# shellcheck disable=SC2016
load common
load top

# folded_sample OPTION... : folds one sample of perf script, whose frames are on standard input.
folded_sample() {
    { echo 'kiln 7 1.5: 1 cpu-clock:'; sed 's/^/\t/'; } | fg-fold -q --plain --input-format perf "$@"
}

kiln() {
    lines 'kiln;libc.so.6`start;kiln`main;libc.so.6`qsort;kiln`compare 50' \
        'kiln;libc.so.6`start;kiln`main;libc.so.6`read;kernel`vfs_read 30' \
        'kiln;libc.so.6`start;kiln`main;[libz.so.1@0x4a10] 15' 'kiln;[unsampled] 5'
}

@test "--modules names the program, libraries, the kernel and JIT code" {
    assert_equal "$(folded_sample --modules <<'END'
ffffffffc0000010 ext4_read+0x1 ([ext4])
ffffffff81000020 [unknown] ([kernel.kallsyms])
ffffffff81000010 vfs_read+0x1 ([kernel.kallsyms])
7f10 __vdso_time+0x1 ([vdso])
7f20 read+0x1 (/usr/lib/libc.so.6)
7f30 [unknown] (/usr/lib/libz.so.1)
7f40 Lcom/acme/Oven;::heat->Lcom/acme/Tray;::get+0x1 (/tmp/perf-7.map)
7f50 read+0x1 (/srv/my kiln (deleted))
7f60 lost+0x1 ([unknown])
END
    )" 'kiln;lost;my kiln`read;jit`com/acme/Oven:::heat;jit`com/acme/Tray:::get_[i];[libz.so.1];libc.so.6`read;vdso`__vdso_time;kernel`vfs_read;[kernel];ext4`ext4_read 1'
}

@test "an inlined frame has the module of the frame at its address, and otherwise none" {
    assert_equal "$(folded_sample --modules <<'END'
7f20 __GI___libc_read+0x1 (inlined)
1010 mix+0x4 (inlined)
1010 stir+0x4 (inlined)
1010 glaze+0x4 (/srv/kiln)
7f30 mix+0x4 (inlined)
7f30 fire+0x4 (/usr/lib/liboven.so)
END
    )" 'kiln;liboven.so`fire;liboven.so`mix;kiln`glaze;kiln`stir;kiln`mix;__GI___libc_read 1'
}

@test "marks and scripts keep their names, and a script's module is its language" {
    folded_sample --modules >out <<'END'
0 [blocked] ([unknown])
0 com.acme.Oven.heat+0x0 ([jvm])
0 py::glaze:/srv/kiln.py+0x0 ([python])
0 [truncated] ([unknown])
END
    assert_equal "$(<out)" 'kiln;[truncated];py::glaze:/srv/kiln.py;jvm`com.acme.Oven.heat;[blocked] 1'
    assert_equal "$(rows --by module out | awk '{ print $1, $3, $NF }' | xargs)" '1 1 jvm 0 1 Python 0 1 [truncated]'
}

@test "in every format, --modules changes nothing but the modules" {
    local input with=0
    unqualified() { sed -E 's/(^|;)[^;`]*`/\1/g; s/\[[^;]*\]/[]/g' | fg-fold -q --plain --no-diff; }
    for input in "$FG_CASES"/{bcc,bpftrace,dtrace,jfr,sample,perf,inlined,srcline,dso,java}*.in; do
        fg-fold -q --plain "$input" >plain 2>/dev/null || continue
        fg-fold -q --plain --modules "$input" >qualified
        diff <(unqualified <plain) <(unqualified <qualified)
        cmp -s plain qualified || with=$((with + 1))
    done
    assert_between "$with" 5 1000
}

@test "--modules says when the input has none" {
    run -0 fg-fold --modules "$FG_CASES/no-dso-column.in"
    assert_contains "$output" '--modules: the input has no modules; perf script prints them with -F +dso'
    assert_contains "$(echo 'a;b 1' | fg-fold --modules 2>&1)" 'already folded'
}

@test "a module counts once in a stack, and the selves add up to the whole" {
    assert_equal "$(kiln | rows --by module | awk '{ print $1, $3, $5 }')" "$(lines '50 95 kiln' \
        '30 30 kernel' '15 15 libz.so.1' '5 5 [unsampled]' '0 95 libc.so.6')"
    assert_contains "$(kiln | fg-top --by module -n 2)" '# Showing 2 of 5 modules'
}

@test "a wait is self weight of the last module before the kernel" {
    assert_equal "$(echo 'a;a`main;libc.so.6`read;kernel`do_syscall_64;kernel`schedule;[blocked];--;b`f;b 9' |
        rows --by module | awk '{ print $1, $3, $5, $7 }' | xargs)" '9 9 9 libc.so.6 0 9 9 a 0 9 9 kernel'
}

@test "a profile without modules or files is refused, with the command that gives them" {
    lines 'kiln;main;[libz.so.1] 1' 'kiln;main;List`1.Add 1' >in
    run -2 fg-top --by module in
    assert_equal "$output" 'fg-top: --by module: the frames have no modules; fold the samples again with fg-fold --modules'
    run -2 fg-top --by file in
    assert_contains "$output" 'fg-record --lines'
    assert_contains "$(echo 'kiln;[unsampled] 1' | rows --by module)" '[unsampled]'
}

@test "frames with no module among others are counted, with a caution" {
    run -0 fg-top --by module <(kiln) <(echo 'kiln;main;glaze 100')
    assert_contains "$output" '# Caution: 50.00% ends in frames whose module is not known'
    assert_contains "$output" '100  50.00%    100  50.00%  [unknown]'
}

@test "by file, lines and functions are merged" {
    assert_equal "$(lines 'a;main:kiln.c:3;mix:pot.h:9;glaze:kiln.c:7 3' 'a;main:kiln.c:4;py::f:/srv/a.py 2' \
        'a;main:kiln.c:4;JS:f /srv/a.js:1:2 1' | rows --by file | awk '{ print $1, $3, $5 }' | xargs)" \
        '3 6 kiln.c 2 2 /srv/a.py 1 1 /srv/a.js 0 3 pot.h'
}

@test "by thread, each first frame has all its stacks" {
    assert_equal "$(lines 'reader;main;reader 3' 'reader;f;[blocked] 4' 'writer;reader 2' '[runnable] 1' |
        rows --by thread | awk '{ print $1, $3, $5, $6, $7 }')" \
        "$(lines '7 7 4 0 reader' '2 2 0 0 writer' '1 1 0 1 [nameless]')"
}

@test "by process, each command line has the stacks of all its threads" {
    lines 'py;[args: py a.py];f 3' 'pool;[args: py a.py];f;[blocked];--;g;[args: py b.py];py 4' \
        'py;[args: py b.py];f 2' 'py;[args unknown];f 1' 'py;[unsampled] 5' >in
    assert_equal "$(rows --by process in | cut -d ' ' -f 1,3,5,7-)" \
        "$(lines '7 7 4 [args: py a.py]' '6 6 0 [args unknown]' '2 2 0 [args: py b.py]')"
    run -2 fg-top --by process <(kiln)
    assert_contains "$output" 'fg-record --args'
}

@test "arguments are no unnamed code, module or package" {
    lines 'py;[args: py /srv/a.py:8 x.y];lib`f 3' >in
    refute_contains "$(fg-top in)" 'no name'
    assert_equal "$(rows --by module in | awk '{ print $5 }')" lib
    assert_equal "$(fg-filter --plain --packages in)" 'py;[args: py /srv/a.py:8 x.y];lib 3'
}

@test "--by follows a live stream, and refuses reversed stacks" {
    assert_equal "$(lines '# fg v=1 total=1 0' 't;a`f 1' '# fg v=1 total=0 0' '# fg v=1 total=2 0' 't;b`f 2' |
        rows --live --by module | awk '{ print $5 }' | xargs)" 'a b'
    run -2 fg-top --by thread <(kiln | fg-filter --reverse)
    assert_contains "$output" '--by: the stacks are reversed'
}

@test "a pattern matches a name with its module or without" {
    assert_equal "$(kiln | rows --peek '^read$' | head -n 1)" 'function 30 30.00% 100% libc.so.6`read'
    assert_equal "$(kiln | rows --peek '^kernel`' | head -n 1)" 'function 30 30.00% 100% kernel`vfs_read'
}

@test "a function's package is its own, or else its module" {
    assert_equal "$(echo 'jvm`com.acme.Oven.heat;libc.so.6`read;kiln`std::sort 1' | fg-filter --plain --packages)" \
        'com.acme;libc.so.6;std 1'
}

@test "names with modules and lines survive pprof" {
    lines 'kiln`main:kiln.c:3;jit`LazyCompile:*f /a.js:1:2;jvm`com.acme.Oven.heat:41 1' >in
    assert_equal "$(fg-pprof in | fg-fold --plain --modules -q)" "$(<in)"
}

@test "fg-diff drops modules that would keep a function from matching itself" {
    lines '# fg v=1 command=old 0' 'old`main;libc.so.6`read 2' >old
    lines '# fg v=1 command=new 0' 'new`main;libc.so.6`read 3' >new
    run -0 --separate-stderr fg-diff --plain old new
    assert_equal "$output" 'main;read 2 3'
    # shellcheck disable=SC2154
    assert_contains "$stderr" 'old and new are of different commands; comparing functions without their modules'
    assert_equal "$(fg-diff -q --plain <(echo 'main;read 2') new)" 'main;read 2 3'
    assert_equal "$(fg-diff -q --plain new <(cat new))" 'new`main;libc.so.6`read 3 3'
}

@test "an inlined frame keeps its host's module among many lines, and beside a source line" {
    awk 'BEGIN { for (i = 4096; i < 10000; i++)
        printf "kiln 7 1.5: 1 cpu-clock:\n\t%x mix+0x4 (inlined)\n\t%x glaze+0x4 (/srv/kiln)\n\n", i, i }' >many
    assert_equal "$(fg-fold -q --plain --modules many)" 'kiln;kiln`glaze;kiln`mix 5904'
    printf 'kiln 7 1.5: 1 cpu-clock:\n\t10 mix+0x4\n  a.h:1 (inlined)\n\t10 glaze+0x4 (/srv/kiln)\n  a.c:2\n' >lines
    assert_equal "$(fg-fold -q --plain --modules --input-format perf lines)" 'kiln;kiln`glaze;kiln`mix 1'
}

@test "a palette colours a name with a module as it does the name alone" {
    legend() { echo "$1 1" | fg-svg -q --colors java | grep -oE '>(Java|C\+\+|native)[^<]*<' | xargs; }
    assert_equal "$(legend 'jvm`com.acme.Oven.heat')" "$(legend com.acme.Oven.heat)"
    [[ $(legend com.acme.Oven.heat) != "$(legend heat)" ]]
}
