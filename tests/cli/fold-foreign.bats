#!/usr/bin/env bats
# Input that is no profile of ours is refused, and named where it can be.

load common

# refused CAUSE: of standard input, with nothing written.
refused() {
    cat >in
    run -2 --separate-stderr fg-fold in
    assert_equal "$output" ""
    assert_contains "${stderr:?}" "$1"
}

@test "text whose lines end in numbers is not folded stacks for that alone" {
    printf '%s\n' 'name     calls   self' 'glaze       12     70' 'trim         3     30' |
        refused 'unknown format'
    printf '%s\n' 'main 100' '  glaze 70' '  trim 30' | refused 'unknown format'
    printf '%s\n' 'cpu0 512 0 41 9000 7' 'cpu1 498 0 39 9100 2' | refused 'unknown format'
    printf '%s\n' 'Dear reader,' 'The kiln is hot.' 'Page 1' | refused 'unknown format'
    { seq -f 'int x%g;' 20 && echo 'for (i=0;i<n;i++) // 5'; } | refused 'unknown format'
}

@test "stacks of one frame are folded text, and so are stacks below a long log" {
    assert_equal "$(printf '%s\n' '$ cat out' 'glaze 7' 'trim 3' | fg-fold -q)" $'glaze 7\ntrim 3'
    { seq -f 'request %g is done' 2000 && seq -f 'kiln;glaze %g' 1000; } >log
    assert_equal "$(fg-fold -q log)" 'kiln;glaze 500500'
}

@test "a log whose lines end in numbers does not hide the profile below it" {
    for file in "$FG_CASES"/text/{bpftrace,jstack}.txt "$FG_CASES/deleted-binary.in"; do
        { echo 'cached [Kiln;@4a10 12' && seq -f 'read by pid %g' 20000 && sleep 0.05 && cat "$file"; } |
            fg-fold -q | cmp - <(fg-fold -q "$file")
    done
}

@test "stacks outweigh the comments of the report that they were made from" {
    for comment in '# tracer: kiln' "# Samples: 1K of event 'cycles'"; do
        assert_equal "$({ echo "$comment" && sleep 0.05 && echo 'main;glaze 3'; } | fg-fold)" 'main;glaze 3'
    done
}

@test "a line or two like perf's do not make other text a recording" {
    { echo '{"table": [' && seq -f '                "%g",' 30 && echo '              1e3' && echo ']}'; } >json
    run -2 fg-fold json
    { seq -f 'int x%g;' 20 && printf '\t%s\n' 'add (x, y)' 'face (z)'; } | refused 'unknown format'
    printf '%s\n' '4100123 kiln: fix the door' '4a10b2c Vent (again)' '9c0ffee Fire' | refused 'unknown format'
    printf '%-10s%17s %s\n' /dev/kiln 264212084 '23483200 24% /' tmpfs 12340592 '0 0% /run' |
        refused 'unknown format'
    yes '4100123 cpu-clock: ' | head -n 50 | refused 'unknown format'
    printf '%s\n' '0.231: [GC: 1024K->512K, 0.002 secs]' 'worker 12 4.125: done' |
        refused 'unknown format'
    printf '%s\n' '   kiln-4100    [001] d..2.   512.250100: sched_switch: prev_comm=kiln' |
        refused 'unknown format'
}

@test "other profilers' reports are named" {
    refused 'report of GHC' <"$FG_CASES/ghc-taken-for-diff.in"
    { printf '%s\n' '# callgrind format' 'events: Ir' 'fn=main' && seq -f '+%g 3' 99; } | refused callgrind
    printf '%s\n' 'version: 1' 'creator: xdebug 3.1.0 (PHP 8.2.0)' 'part: 1' | refused Xdebug
    printf '%s\n' '# tracer: nop' ' kiln-41 [001] 512.250100: sched_switch: a=1' | refused ftrace
    printf '%s\n' 'Function Stack,CPU Time:Self,Module' 'Total,0.0,[Unknown]' | refused VTune
    printf '%s\n' 'Level,Function Name,Number of Calls,Module Name,' | refused 'Visual Studio'
    printf '%s\n' '<?xml version="1.0"?>' '<trace-query-result>' | refused xctrace
    printf 'Weight\tSelf Weight\t\tSymbol Name\n1 s\t0 s\t \tmain\n' | refused Instruments
    printf '%s\n' '@ cycles [7 samples]' '' '100.0%  [7]  glaze @ /kiln' | refused pmcstat
    printf '%s\n' 'heap profile: 1: 8 [1: 8] @ heap/1048576' '1: 8 [1: 8] @ 0x4a11' '#	0x4a10	main.main+0x1	/k.go:3' |
        refused 'Go profile as text'
    printf 'SIMPLEPERF\1\0X\0\0\0' | refused simpleperf
    printf '*version\n3\nclock=dual\n' | refused 'Android method trace'
    fg-svg "$FG_CASES/folded-crlf.in" | refused 'an SVG'
    refused 'a program' <"$BASH"
}

@test "gprof's file and its report are named" {
    need gcc gprof
    gcc -pg -x c -o kiln - <<<'void glaze(void) {} int main(void) { glaze(); }' && ./kiln
    refused gprof <gmon.out
    gprof kiln | refused gprof
}

@test "Valgrind's files and reports are named" {
    need valgrind callgrind_annotate cg_annotate ms_print
    for tool in callgrind cachegrind massif; do
        valgrind -q --tool=$tool --$tool-out-file=$tool.out true
    done
    refused "in callgrind's format; it holds callers and callees but not whole stacks" <callgrind.out
    refused 'a profile of cachegrind; it holds no callers' <cachegrind.out
    refused 'a heap profile of massif' <massif.out
    callgrind_annotate callgrind.out | refused 'a report of callgrind_annotate'
    cg_annotate cachegrind.out | refused 'a report of cg_annotate'
    ms_print massif.out | refused "a report of massif's ms_print"
}

@test "cProfile's file and its report are named" {
    need python3
    echo 'len("kiln")' >kiln.py
    python3 -m cProfile -o stats kiln.py
    refused 'cProfile (pstats)' <stats
    python3 -m cProfile kiln.py | refused "a report of Python's cProfile"
}

@test "the text of other profilers is named by its first lines, and not folded for the numbers in it" {
    { printf '%s\n' 'v 10400 3' 'X ./kiln' && seq -f 't 4 %g' 999; } | refused 'heaptrack_print in -F'
    { printf '%s\n' 'positions: line' 'events: Ticks' '' 'fl=kiln.rb' && seq -f '%g 3' 99; } |
        refused "callgrind's format"
    printf '%s\n' 'Version: 3.2.0' 'File format: 4' 'TRACE START [2026-03-01 12:00:00.594240]' \
        $'1\t0\t0\t0.000083\t397168\t{main}\t1\t\t/kiln.php\t0\t0' $'1\t0\t1\t0.000108\t397168' |
        refused 'stackcollapse-xdebug.php in | fg-fold'
    printf '%s\n' 'TRACE START [2026-03-01 12:00:00.586541]' '    0.0001     397168   -> {main}() /kiln.php:0' |
        refused 'xdebug.trace_format=1'
    echo "<table style='hyphens: auto;' class='xdebug-trace' dir='ltr'>" | refused 'xdebug.trace_format=1'
    printf '%s\n' heap_v2/524288 '  t*: 1: 112 [0: 0]' '@ 0x4a10' | refused 'jeprof --collapsed'
    printf '%s\n' 'heap profile:      1:      100 [     1:      100] @ heapprofile' |
        refused 'a heap profile of gperftools'
    printf '%s\n' 'reading file "kiln.zst"' '' 'MOST CALLS TO ALLOCATION FUNCTIONS' | refused heaptrack_print
}

@test "binary formats are named, whatever text is in them" {
    # after START CAUSE: a heap dump, for one, holds any text that its program did.
    after() {
        { printf '%b\n' "$1" && cat "$FG_CASES/text/jstack.txt"; } | refused "$2"
    }
    printf 'PERFILE2h\0\0\0' | refused 'fg-record -i in | fg-fold'
    after 'JAVA PROFILE 1.0.2\0' 'a Java heap dump'
    after 'Nettrace\x14\0\0\0!FastSerialization.1' 'dotnet-trace convert --format speedscope'
    after 'Nettrace\0\0\0\0\x06\0\0\0' 'dotnet-trace convert --format speedscope'
    after "$(printf '\\0%.0s' {1..72})"'\x02\0\x02\xc0\x86\x01\0\0' 'a Windows event trace'
    after "$(printf '\\n\\x07@\\x01P\\x02Z\\x01\\0%.0s' {1..70})" 'a Perfetto trace'
    after 'go 1.22 trace\0\0\0' 'go tool trace -pprof'
    after 'memray\0\x0c\0\0\0' 'memray flamegraph'
    after 'NYTProf 5 0' nytprofcalls
    after '\x17\x08Dtracing6\0' trace-cmd
    after '\0\0\0\0\0\0\0\0\x03'"$(printf '\\0%.0s' {1..15})" 'a CPU profile of gperftools'
}

@test "stacks that only start like another format are folded" {
    for stack in 'Nettrace;read 3' 'memray;run 3' 'go 1.22 trace;run 3' 'v 10400 3' 'events: Ir 3'; do
        assert_equal "$(echo "$stack" | fg-fold)" "$stack"
    done
}

@test "an archive is not read for the profile in it" {
    need tar gzip
    tar -C "$FG_CASES" -cz deleted-binary.in | refused 'a tar archive'
    printf 'PK\3\4\0\0\nkiln;glaze 1\n' | refused 'a zip archive'
}

@test "a backtrace in a log does not hide the profile below it" {
    { head -n 3 "$FG_CASES/gdb-pstack.in" && echo && cat "$FG_CASES/deleted-binary.in"; } |
        fg-fold -q --plain | cmp - "$FG_CASES/deleted-binary.expected"
}

@test "the table in fg-formats(7) has every format that is read" {
    fg-fold --list-formats | cut -d ' ' -f 1 | grep -vx 'perf\|folded' | sort >expected
    sed -n '1,/^\.El/s/^\.It Cm \([^ ]*\) Ta .*/\1/p' "$FG_ROOT/man/fg-formats.7" | sort | diff - expected
}
