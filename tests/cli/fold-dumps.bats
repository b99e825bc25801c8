#!/usr/bin/env bats
# The thread dumps of gdb, eu-stack, pstack, Go and py-spy.

load common
load reports

CASES=$FG_CASES/text
DUMPS=$FG_CASES/dumps

teardown() {
    [[ -z ${pid-} ]] || kill "$pid"
}

# start COMMAND...: sets `pid`, and waits until the program has made the file "ready".
start() {
    "$@" >/dev/null 2>&1 3>&- &
    pid=$!
    wait_until test -e ready
}

# sleepers COUNT PID: that many of its threads are in a system call.
sleepers() {
    (($(cat "/proc/$2"/task/*/status | grep -c '^State:.S') == $1))
}

start_parked() {
    need g++ "$@"
    build_workload parked.cpp parked -O0 -g
    start ./parked
    wait_until sleepers 4 "$pid"
}

debug() {
    gdb -nx -batch -iex 'set debuginfod enabled off' "$@" 2>&1
}

# folds_to STACK...: standard input, with no bad line.
folds_to() {
    fg-fold -q --strict >out
    assert_stacks out "$@"
}

@test "each thread of each dump is a wall-clock sample" {
    folds_to 'kiln;main;glaze 1' 'stoker;[libc.so.6];[libc.so.6];Kiln::stoke;Kiln::wait;poll 1' <"$CASES/gdb.txt"
    folds_to '[libc.so.6];[libc.so.6];Kiln::stoke<int>;[[vdso]] 1' \
        '_start;__libc_start_main;main;glaze 1' <"$CASES/eu-stack.txt"
    folds_to '[truncated];[unknown];glaze 1' '[unknown];main;Kiln::stoke;[unknown] 1' <"$CASES/pstack.txt"
    folds_to 'main.(*Oven).fire;main.wait;goroutine: chan receive nil chan;[blocked] 1' \
        'main.glaze;goroutine: runnable;[runnable] 1' 'main.main 1' <"$CASES/goroutines.txt"
    folds_to 'main.(*Oven).fire 3' 'runtime.main;main.main 1' <"$CASES/goroutine-profile.txt"
    folds_to 'MainThread;py::<module>:kiln.py;py::glaze:kiln.py 1' \
        'ThreadPoolExecutor-0;py::_bootstrap:threading.py;py::pack:Program Files (x86)/kiln;deflate 1' \
        'Thread_(fire);py::_bootstrap:threading.py;py::fire:kiln.py;[blocked] 1' <"$CASES/py-spy.txt"
    for dump in gdb:2 eu-stack:2 pstack:2 goroutines:3 goroutine-profile:4 py-spy:3; do
        file=$CASES/${dump%:*}.txt
        cat "$file" "$file" "$file" | fg-fold -q --strict >out
        assert_equal "$dump $(measure out) $(fact out partial)" "$dump wall/samples//$((3 * ${dump#*:})) "
    done
}

@test "ids, lines, modules and inlined frames are kept" {
    assert_contains "$(fg-fold -q --tid --srcline --all "$CASES/gdb.txt")" \
        'stoker-4100/4101;[libc.so.6];[libc.so.6];Kiln::stoke:kiln.cc:15;Kiln::wait:kiln.cc:10_[i];poll 1'
    assert_contains "$(fg-fold -q --addrs "$CASES/gdb.txt")" 'stoker;[libc.so.6 <7f0000004000>];'
    assert_contains "$(fg-fold -q --tid --modules "$CASES/eu-stack.txt")" '4100/4100;kiln`_start;libc.so.6'
    assert_contains "$(fg-fold -q --pid "$CASES/pstack.txt")" '4100;[unknown];main;'
    assert_contains "$(fg-fold -q --tid --srcline --all "$CASES/goroutines.txt")" \
        '?/7;main.(*Oven).fire:kiln.go:22;main.wait:kiln.go:12_[i];'
    assert_contains "$(fg-fold -q --no-comm --srcline "$CASES/goroutine-profile.txt")" \
        $'\nmain.(*Oven).fire:kiln.go:22 3'
    assert_contains "$(fg-fold -q --tid --srcline "$CASES/py-spy.txt")" \
        'Thread-1_(fire)-4100/4101;py::_bootstrap:threading.py:1002;py::fire:kiln.py:5;[blocked] 1'
    run -2 fg-fold --every 1s "$CASES/gdb.txt"
    assert_contains "$output" 'needs timestamps'
}

@test "a dump is read from a log, with a prefix on each line, or quoted, or in colour" {
    for file in "$CASES"/{gdb,eu-stack,goroutines,goroutine-profile,py-spy}.txt; do
        fg-fold -q "$file" >expected
        { echo 'INFO ready' && awk '{ print "Mar  1 12:00:" NR " host kiln[4100]: " $0 }' "$file"; } |
            fg-fold -q --strict | cmp - expected
        for script in 's/^/> /' 's/^/    /' 's/ /\xc2\xa0/g' 's/[[:alpha:]]\+/\x1b[1;33m&\x1b[m/g'; do
            sed "$script" "$file" | fg-fold -q --strict | cmp - expected
        done
        { sed 's/^/# /' "$file" && echo 'main 1'; } | folds_to 'main 1'
    done
}

@test "a dump that is cut at any byte gives no frame that it did not have" {
    for file in "$CASES"/{gdb,eu-stack,goroutines,goroutine-profile,py-spy}.txt; do
        format=$(basename "$file" .txt)
        text=$(<"$file")
        mkdir "$format"
        for ((length = 1; length <= ${#text}; length++)); do
            printf %s "${text:0:length}" >"$format/$length"
        done
        # The whole dump is read too, so that its names are among these.
        fg-fold -q --no-comm --plain --input-format "${format/-profile/s}" "$format"/* >out
        fg-fold -q --no-comm --plain "$file" >whole
        comm -23 <(sed 's/ [0-9]*$//' out | tr ';' '\n' | sort -u) \
            <(sed 's/ [0-9]*$//' whole | tr ';' '\n' | sort -u) >new
        assert_equal "$format $(<new)" "$format [truncated]"
    done
}

@test "--thread-state chooses goroutines and Python's threads" {
    for choice in running:1 RUNNABLE,running:2 waiting:1 'chan receive (nil chan):1'; do
        fg-fold --thread-state "${choice%:*}" "$CASES/goroutines.txt" >out
        assert_equal "$choice $(total out) $(fact out of)" "$choice ${choice#*:} 3"
    done
    for choice in active:2 gil:1 idle:1 gil,idle:2; do
        fg-fold --thread-state "${choice%:*}" "$CASES/py-spy.txt" >out
        assert_equal "$choice $(total out) $(fact out of)" "$choice ${choice#*:} 3"
    done
    run -2 fg-fold --thread-state slect "$CASES/goroutines.txt"
    assert_contains "$output" 'no thread is shown as slect; the states in it are running, waiting, chan'
    run -0 fg-fold --thread-state running,slect "$CASES/goroutines.txt"
    assert_contains "$output" 'no thread is shown as slect'
    run -2 fg-fold --thread-state running "$CASES/goroutine-profile.txt"
    assert_contains "$output" 'get it with debug=2'
    run -2 fg-fold --thread-state RUNNABLE "$CASES/py-spy.txt"
    assert_contains "$output" 'choose from active, gil and idle'
    run -0 fg-fold --thread-state RUNNABLE "$CASES/gdb.txt"
    assert_contains "$output" '--thread-state does not apply'
}

@test "a dump with no states is not shown as running time, nor added to one that has states" {
    for file in "$CASES"/{gdb,eu-stack,pstack,goroutine-profile}.txt "$FG_CASES/java-dumps/21.txt"; do
        fg-fold -q "$file" >out
        fg-top --explain out >findings
        assert_contains "$(<findings)" 'wall-clock time with no thread states'
        refute_contains "$(<findings)" 'runs for'
        refute_contains "$(fg-top out)" BLOCKED
        fg-svg -q out >picture
        assert_contains "$(<picture)" 'Wall-clock time'
        refute_contains "$(<picture)" 'each box is divided by state'
        for other in goroutines py-spy; do
            run -2 fg-fold -q "$file" "$CASES/$other.txt"
            assert_contains "$output" 'event=thread-states differs from event=thread-dump'
        done
    done
    run -2 fg-fold <(cat "$CASES"/{goroutine-profile,goroutines}.txt)
    assert_contains "$output" 'some of these dumps say which threads run and others do not'

    fg-fold "$CASES"/{goroutines,py-spy}.txt >out
    assert_contains "$(fg-top --explain out)" '50.00% (3 samples) was running'
    assert_contains "$(fg-svg -q out)" 'each box is divided by state'
    fg-fold --thread-state active "$CASES/py-spy.txt" >out
    assert_contains "$(fg-top --explain out)" '(2 samples) was running'
}

@test "the hint for a frame in no module is about the tool that printed it" {
    run -0 fg-fold <<<$'#0  0x00401000 in ?? ()\n#1  0x00401001 in main ()'
    assert_contains "$output" 'gdb names no module for the program itself'
    run -0 fg-fold "$CASES/pstack.txt"
    assert_contains "$output" 'this pstack prints no modules'
    run -0 fg-fold <<<$'TID 1:\n#0  0x00401000\n#1  0x00401001 main'
    assert_contains "$output" 'only with -m'
    run -0 fg-fold <<<$'TID 1:\n#0  0x00401000\n#1  0x00401001 main - kiln'
    assert_contains "$output" 'most often JIT code'
}

@test "gdb: the frames are those of its Python interface, however they are printed" {
    start_parked gdb
    cat >frames.py <<'END'
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, names = gdb.newest_frame(), []
    while frame:
        is_signal = frame.type() == gdb.SIGTRAMP_FRAME
        name = "<signal handler called>" if is_signal else frame.name()
        names.insert(0, name.split(">(int")[0] + ">" if ">(int" in name else name)
        frame = frame.older()
    print("stack", ";".join([thread.name.replace(" ", "_")] + names), 1)
END
    debug -p "$pid" -x frames.py | sed -n 's/^stack //p' | LC_ALL=C sort >expected
    assert_equal "$(wc -l <expected)" 4
    assert_stack expected '^a_"b"\):;.*;call<int \(\*\)\(int, char\)>;.*::operator<;.*::operator\(\);park;'
    debug -p "$pid" -ex bt -ex 'thread apply all bt' >plain
    TERM=xterm debug -p "$pid" -ex 'set width 40' -ex 'set print frame-arguments all' \
        -ex 'set print pretty on' -ex 'thread apply all bt full' >full
    debug -p "$pid" -ex 'set print address off' -ex 'thread apply all bt' | grep -E '^(#|Thread)' >pstack
    for file in plain full pstack; do
        fg-fold -q --strict --plain "$file" | LC_ALL=C sort | diff - expected
        refute_contains "$(fg-fold --tid --srcline --modules "$file" 2>&1)" SECRET
    done
    grep -q SECRET plain
    assert_contains "$(fg-fold -q --all --pid plain)" "parked-$pid;main;park;"
    assert_contains "$(fg-fold -q --all plain)" ';recurse;dive_[i];descend;'
    debug -p "$pid" -ex 'thread apply all bt 2' | fg-fold -q --no-comm >out
    assert_equal "$(grep -c . out) $(total out)" '2 4'
    assert_stack out '^\[truncated\];park;[^;]*pause$'
}

@test "gdb and eu-stack: each thread of a core file counts once" {
    start_parked gdb eu-stack
    debug -p "$pid" -ex 'gcore core' -ex 'thread apply all bt' | fg-fold -q --no-comm >expected
    debug parked core -ex bt -ex 'bt full' -ex 'thread 2' -ex up -ex 'thread apply all bt' \
        -ex 'thread apply all bt full' >dump
    fg-fold -q --strict --no-comm dump | cmp - expected
    cat dump dump | fg-fold -q >out
    assert_equal "$(total out)" 8
    debug parked core -ex bt | fg-fold -q >out
    assert_equal "$(total out)" 1
    debug parked core >dump
    run -2 fg-fold dump
    assert_contains "$output" 'no thread in it has a stack'
    eu-stack -n 0 -e parked --core core | fg-fold -q --pid >out
    eu-stack -n 0 -p "$pid" | fg-fold -q --pid | cmp - out
}

@test "gdb: wrapped lines, prompts, gaps and stacks that stop" {
    folds_to '[truncated];main;(anonymous namespace)::f<int>;g;std::function<void ()>::operator() 1' \
        '[truncated];stoke 1' 'clone;start_thread;[truncated];fire;[truncated] 1' 'main 1' <<'END'
(gdb) frame 0
#0  0x0000000000401000 in selected ()
(gdb) bt
#0  0x0000000000401000 in std::function<void ()>::operator()() const
    (this=0x1) at k.cc:1
#1  0x0000000000401001 in g (Python Exception <class 'gdb.error'> SECRET
s="SECRET (a=") at k.cc:2
--Type <RET> for more, q to quit, c to continue without paging--c
#2  0x0000000000401002 in decltype (h({parm#1})) (anonymous namespace)::f<int>(int) ()
    #0 0x55d0a4a1b2c3 in sanitized /k.c:3:4
#3  0x0000000000401003 in main ()
Backtrace stopped: previous frame inner to this frame (corrupt stack?)
(gdb) (gdb) #0  0x00401000 in stoke ()
(More stack frames follow...)
Thread 1.2 (Thread 4100.4101):
#7  0x0000000000401001 in fire ()
#10 0x0000000000401002 in start_thread ()
#11 0x0000000000401003 in clone ()
#12 0x0000000000000000 in ?? ()
#0  main () at k.cc:9
END
    printf '%s\n' '#0  0x00401000 in stoke ()' '#1  0x004 garbled' '#2  0x00401000 in main ()' >in
    run -2 fg-fold --strict in
    assert_contains "$output" 'in:2: not a frame of gdb'
    assert_equal "$(fg-fold -q --plain in)" 'main;[truncated];stoke 1'
}

@test "gdb: the frame that finish prints is not a backtrace" {
    folds_to 'main;glaze 1' <<'END'
(gdb) bt
#0  0x0000000000401000 in glaze ()
#1  0x0000000000401001 in main ()
(gdb) finish
Run till exit from #0  0x0000000000401000 in glaze ()
0x0000000000401001 in main ()
END
}

@test "the backtraces of sanitizers and PHP are not taken for gdb's" {
    run -2 fg-fold <<<$'    #0 0x55d0a4a1b2c3 in glaze /k.c:3:4\n    #1 0x55d0a4a1b2c4 in main /k.c:9:4'
    assert_contains "$output" 'unknown format'
    run -2 fg-fold <<<$'Stack trace:\n#0 /srv/k.php(12): glaze()\n#1 {main}'
    assert_contains "$output" 'unknown format'
}

@test "eu-stack: every option gives each thread with the frames that were printed" {
    start_parked eu-stack
    for options in '' -a -b -d -i -m -r -s -q -v '-v -b -l'; do
        # shellcheck disable=SC2086
        eu-stack -n 0 $options -p "$pid" >dump
        fg-fold -q --strict --plain --tid dump >out
        assert_equal "$options $(total out) $(tr -cd ';' <out | wc -c)" "$options 4 $(grep -c '^#' dump)"
        [[ $options == -q ]] || assert_stack out "^$pid/$pid;_start;__libc_start_main.*;main;park;[^;]*pause\$"
    done
    assert_contains "$(fg-fold -q --all --srcline dump)" ';recurse:parked.cpp:75;dive:parked.cpp:70_[i];descend:'
    eu-stack -n 0 -p "$pid" | fg-fold -q >out
    assert_stack out ';compare;call<int \(\*\)\(int, char\)>;\(anonymous namespace\)::Kiln::operator<;'
    eu-stack -n 0 -r -p "$pid" | fg-fold -q | cmp - out
}

@test "eu-stack: a stack at the limit is truncated, with or without the message" {
    start_parked eu-stack
    for options in :1 -q:1 '-n 2:4'; do
        # shellcheck disable=SC2086
        eu-stack ${options%:*} -p "$pid" 2>/dev/null | fg-fold -q --plain | grep '^\[truncated\]' >out
        assert_equal "$options $(total out)" "$options ${options#*:}"
    done
    eu-stack -q -n 2 -p "$pid" 2>&1 | folds_to '[truncated];[unknown];[unknown] 4'
}

# The stacks without the runtime's frames, which each form hides differently; and without the one
# that takes the dump, and the deep one.
own_frames() {
    fg-fold -q --strict --no-comm "$1" | grep -v '^# \|main\.descend\|main\.main[; ]' |
        sed -E 's/;goroutine: .*\]//; s/\[[^]]*\]//g; s/(^|;)(runtime\.[^; ]*|main\.main\.gowrap[0-9])//g; s/^;//' |
        grep -v '^ ' | sort
}

@test "Go: each form has the goroutines of the pprof profile" {
    need go
    build_workload parked.go parked
    run -2 --separate-stderr env GOTRACEBACK=all ./parked panic
    count=$output
    printf '%s\n' "${stderr:?}" >panic
    own_frames debug0 >expected
    assert_equal "$(total expected)" $((count - 2))
    for file in debug1 debug2 panic; do
        own_frames "$file" | diff - expected
        fg-fold --strict "$file" >out
        assert_equal "$file $(total out) $(fact out partial)" "$file $count "
        assert_stack out '(^|;)\[truncated\];(main.descend;)+time.Sleep'
        assert_stack out 'main.cool;runtime.gopanic;main.cool.func1'
    done
    fg-fold debug0 | grep truncated >out
    assert_equal "$(total out)" 1
    assert_stack out '^\[truncated\];(main.descend;)+time.Sleep'
    assert_contains "$(fg-fold debug1)" $'\nruntime/pprof.Do;'

    for level in single:quit system:panic; do
        run -2 --separate-stderr env "GOTRACEBACK=${level%:*}" ./parked "${level#*:}"
        fg-fold --strict <<<"$stderr" >out
        assert_equal "$(total out) $(fact out partial)" "$(grep -c '^goroutine [1-9]' <<<"$stderr") "
        assert_stack out 'main.glaze;main.wait.*;runtime.gopark;goroutine: chan receive;.blocked.$'
    done
}

@test "Go 1.26: labels, elided frames, and a crash on each thread" {
    own_frames "$DUMPS/go-1.26-debug1.gz" >expected
    # The runtime's own goroutines are in a crash too, and one that has a thread may be there twice.
    ids=$(zgrep -o '^goroutine [1-9][0-9]*' "$DUMPS/go-1.26-crash.gz" | sort -u | wc -l)
    for form in debug1:9 debug2:9 "crash:$ids"; do
        file=$DUMPS/go-1.26-${form%:*}.gz
        own_frames "$file" | diff - expected
        fg-fold --strict "$file" >out
        assert_equal "$form $(total out) $(fact out partial)" "$form ${form#*:} "
        refute_contains "$(<out)" user=
    done
    assert_stack out '^main.main.gowrap3;(main.descend;)+\[truncated\];(main.descend;)+time.Sleep;'
}

@test "Go: a running goroutine counts once, whether or not its thread prints it later" {
    creator=$'created by main.main in goroutine 1\n\t/k.go:9 +0x1'
    folds_to '[truncated] 1' 'main.glaze;main._Cfunc_dip;[unknown];dip;goroutine: syscall;[blocked] 1' \
        'main.spin 1' <<END
goroutine 4 [syscall]:
dip
	dip.c:3 pc=0x401000
non-Go function at pc=0x401001
main._Cfunc_dip()
2026/03/01 12:00:00 served (SECRET)
	_cgo_gotypes.go:39 +0x45
main.glaze()
	/k.go:4 +0x1
$creator
[originating from goroutine 1]:
main.main(...)
	/k.go:9 +0x1

goroutine 5 [running]:
	goroutine running on other thread; stack unavailable
$creator

goroutine 6 [running]:
	goroutine running on other thread; stack unavailable
$creator

-----

SIGQUIT: quit
PC=0x401000 m=2 sigcode=0

goroutine 5 [running]:
main.spin()
	/k.go:5 +0x1
$creator

-----

SIGQUIT: quit
PC=0x401000 m=3 sigcode=0

goroutine 4 [syscall]:
main.glaze()
	/k.go:4 +0x1
$creator
END
}

@test "Go: a dump that stops short is marked partial" {
    for cut in goroutines:7:2 goroutine-profile:5:3 goroutine-profile:7:4; do
        IFS=: read -r name lines count <<<"$cut"
        head -n "$lines" "$CASES/$name.txt" | fg-fold -q >out
        assert_equal "$cut $(total out) $(fact out partial)" "$cut $count 1"
    done
    assert_stack out '^\[truncated\];main.main$'
    run -2 fg-fold --strict <(sed 5d "$CASES/goroutines.txt")
    assert_contains "$output" ':9: the end of a goroutine that has no header'
}

# Whether py-spy finds both processes where they stay.
python_is_parked() {
    py-spy dump --subprocesses -p "$pid" >listing &&
        (($(grep -c '(idle)' listing) == 3)) && grep -q 'parked.py:26' listing &&
        grep -q 'fire (parked.py:9)' listing && grep -q 'spin (parked.py:1[56])' listing
}

# After a dump, the threads run for a moment to restart their system calls.
dump_python() {
    wait_until sleepers 2 "$pid"
    py-spy dump "$@" -p "$pid"
}

@test "py-spy: the text has the threads and frames of the JSON" {
    local python=${FG_PYTHON:-$(command -v python3)}
    PATH=$PATH:${python%/*}
    need py-spy "${python:-python3}"
    cp "$WORKLOADS/parked.py" .
    start "$python" parked.py
    wait_until python_is_parked
    fg-fold --strict --pid listing >out
    assert_equal "$(total out) $(grep -c '^MainThread-[0-9]*;py::<module>:parked.py;.blocked. 1' out)" '4 2'
    assert_stack out '^a_"b":_c-[0-9]+;py::_bootstrap:threading.py;.*;py::spin:parked.py$'

    for options in '' --locals --native; do
        # shellcheck disable=SC2086
        dump_python $options --full-filenames >text && dump_python $options --json >json
        cat json json | fg-fold -q --strict --tid --srcline --thread-state idle >out
        assert_equal "$(total out) $(fact out of)" '4 6'
        cat text text | fg-fold -q --strict --tid --srcline --thread-state idle | diff - out
        refute_contains "$(<out)" SECRET
    done
    assert_stack out ";py::fire:$PWD/parked.py:9;([^;]*;)*[^;]*read[^;]*;.blocked.\$"
    tr -d '\n' <json | tr -s ' ' | sed 's/^\[ { /[{/' | fg-fold -q >out
    assert_equal "$(total out)" 3
    head -n -4 json | fg-fold -q >out
    assert_equal "$(total out) $(fact out partial)" '2 1'
    sed 's/"frames":/"frames"/; 2,/"frames"/s/"frames"/&:/' json >in
    run -2 fg-fold in
    assert_contains "$output" 'not valid JSON'
}

@test "py-spy: a core file says only which thread has the GIL" {
    printf '%s\n' 'Signal 6: core' 'Process 4100: python3 -c def f():' '    g (1)' 'Python v3.11.2' '' \
        'Thread 0x7F00 (gil)' '    f (<string>:2)' 'Thread 0x7F01' '    g (k.py:1)' >in
    folds_to 'py::f:<string> 1' 'py::g:k.py 1' <in
    assert_equal "$(fg-fold -q --plain --thread-state gil in)" 'py::f:<string> 1'
    run -2 fg-fold --thread-state active in
    assert_contains "$output" 'does not say which threads are active'
}

@test "a stack past the limit on depth, and a dump in JSON past that on size, are refused" {
    seq -f '#%-2g 0x00401000 in glaze ()' 0 100001 >gdb
    { echo 'TID 1:' && seq -f '#%-2g 0x00401000 glaze' 0 100001; } >eu-stack
    { echo '1: kiln' && yes '0x00401000: glaze' | head -n 100002; } >pstack
    { echo 'goroutine 2 [select]:' && yes $'main.glaze()\n\t/k.go:1' | head -n 200004; } >go
    { echo 'Thread 1 (idle)' && yes '    glaze (k.py:1)' | head -n 100002; } >py-spy
    for file in gdb eu-stack pstack go py-spy; do
        run -2 fg-fold "$file"
        assert_contains "$output" 'limit of 100'
    done
    [[ -z ${FG_SANITIZED-} ]] || return 0
    run -2 bash -c "ulimit -v 600000; { echo [ && yes '$(printf %999s 1,)'; } | fg-fold --input-format py-spy"
    assert_contains "$output" 'limit of 128 MiB'
}
