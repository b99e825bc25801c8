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
    refused 'backtrace of gdb' <"$FG_CASES/gdb-pstack.in"
    { printf '%s\n' '# callgrind format' 'events: Ir' 'fn=main' && seq -f '+%g 3' 99; } | refused callgrind
    printf '%s\n' 'version: 1' 'creator: xdebug 3.1.0 (PHP 8.2.0)' 'part: 1' | refused Xdebug
    printf '%s\n' '# tracer: nop' ' kiln-41 [001] 512.250100: sched_switch: a=1' | refused ftrace
    printf '%s\n' 'Function Stack,CPU Time:Self,Module' 'Total,0.0,[Unknown]' | refused VTune
    printf '%s\n' 'Level,Function Name,Number of Calls,Module Name,' | refused 'Visual Studio'
    printf '%s\n' '<?xml version="1.0"?>' '<trace-query-result>' | refused xctrace
    printf 'Weight\tSelf Weight\t\tSymbol Name\n1 s\t0 s\t \tmain\n' | refused Instruments
    printf '%s\n' '@ cycles [7 samples]' '' '100.0%  [7]  glaze @ /kiln' | refused pmcstat
    printf '%s\n' 'goroutine 1 [running]:' 'main.main()' | refused 'dump of goroutines'
    printf '%s\n' 'goroutine profile: total 1' '1 @ 0x4a10' '#	0x4a10	main.main+0x1	/k.go:3' |
        refused 'Go profile as text'
    printf '%s\n' 'Process 41: python3 kiln.py' 'Python v3.11.2 (/usr/bin/python3)' | refused py-spy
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

@test "an archive is not read for the profile in it" {
    need tar gzip
    tar -C "$FG_CASES" -cz deleted-binary.in | refused 'a tar archive'
    printf 'PK\3\4\0\0\nkiln;glaze 1\n' | refused 'a zip archive'
}

@test "a backtrace in a log does not hide the profile below it" {
    { head -n 3 "$FG_CASES/gdb-pstack.in" && echo && cat "$FG_CASES/deleted-binary.in"; } |
        fg-fold -q --plain | cmp - "$FG_CASES/deleted-binary.expected"
}
