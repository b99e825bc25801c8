#!/usr/bin/env bats
# Java's thread dumps, and the text of jfr print.
# shellcheck disable=SC2016

load common

JAVA=$FG_CASES/java
DUMPS=$FG_CASES/text/jstack.txt
RECORDING=$JAVA/recording.txt

teardown() {
    [[ -z ${jvm:-} ]] || kill "$jvm" 2>/dev/null || true
}

# folds OPTION...: leaves the result in `out`, and the messages in `messages`.
folds() {
    fg-fold --strict "$@" >out 2>messages || fail "$(<messages)"
}

stacks_are() {
    assert_equal "$(grep -v '^# ' out)" "$(printf '%s\n' "$@")"
}

# facts_are KEY=VALUE...
facts_are() {
    local pair
    for pair in "$@"; do
        assert_equal "${pair%%=*}=$(fact out "${pair%%=*}")" "$pair"
    done
}

# refuses CAUSE OPTION...
refuses() {
    run -2 --separate-stderr fg-fold "${@:2}"
    assert_equal "$output" ""
    assert_contains "${stderr:?}" "$1"
}

# thread NAME LINE...: a running thread of a dump.
thread() {
    printf '"%s" #1 prio=5 os_prio=0 cpu=1.00ms tid=0x00007f01 nid=0x10 runnable  [0x00007f02]\n' "$1"
    echo '   java.lang.Thread.State: RUNNABLE'
    printf '\t%s\n' "${@:2}"
    echo
}

# carrier LINE...: the lines are those of its virtual thread.
carrier() {
    echo '"worker" #28 [4117] daemon prio=5 os_prio=0 allocated=632B defined_classes=1 tid=0x00007f01  [0x00007f02]'
    printf '   %s\n\t%s\n' 'Carrying virtual thread #27' 'at Pool.carry(Pool.java:1)'
    echo '   Mounted virtual thread #27'
    printf '\t%s\n' "$@"
    echo
}

# event NAME FIELDS FRAME...: the fields are separated by "|".
event() {
    printf '%s {\n  startTime = %s\n' "$1" "${at:-12:00:00.100}"
    tr '|' '\n' <<<"$2" | sed 's/^/  /'
    if (($# > 2)); then
        echo '  stackTrace = ['
        printf '    %s\n' "${@:3}"
        echo '  ]'
    fi
    printf '}\n\n'
}

MAIN='"main" (javaThreadId = 1)'

# sample STATE FRAME...
sample() {
    event jdk.ExecutionSample "sampledThread = $MAIN|state = \"STATE_$1\"" "${@:2}"
}

# wall_samples STATE COUNT SPAN FRAME
wall_samples() {
    event profiler.WallClockSample \
        "sampledThread = $MAIN|state = \"STATE_$1\"|samples = $2|timeSpan = $3" "$4"
}

allocation() {
    event jdk.ObjectAllocationSample "weight = $1|eventThread = ${3:-$MAIN}" "$2"
}

@test "jstack: each thread of each dump is one sample, and a deadlock's report is none" {
    folds "$DUMPS"
    stacks_are 'carrier;jdk.internal.vm.Continuation.run;Kiln.dip 1' \
        'main;Kiln.main;Kiln.fire 1' 'pool;Kiln.wait 2'
    facts_are mode=wall unit=samples rate= samples=4 duration=3
}

@test "jstack: --thread-state keeps some threads and says of how many" {
    folds --thread-state blocked,WAITING --tid "$DUMPS"
    stacks_are 'pool-1-4100/17;Kiln.wait 1' 'pool-2-4100/19;Kiln.wait 1'
    facts_are of=4
    refuses 'no state is called "asleep"' --thread-state asleep "$DUMPS"
    refuses 'no thread is shown as NEW' --thread-state NEW "$DUMPS"
}

@test "jstack: a carrier has its system id, and is not running while it is pinned" {
    folds --tid "$FG_CASES/jstack-carrier-tid.in"
    stacks_are "$(<"$FG_CASES/jstack-carrier-tid.expected")"
    assert_contains "$(<messages)" '1 of 1 stacks end where a virtual thread begins'

    local park='at java.lang.VirtualThread.parkOnCarrierThread(VirtualThread.java:1)'
    { carrier 'at K.run(K.java:1)' &&
        carrier 'at K.enter(K.java:1)' '- waiting to lock <0x1> (a K)' &&
        carrier "$park" 'at K.park(K.java:1)' &&
        carrier "$park" 'at java.lang.VirtualThread.parkNanos(VirtualThread.java:2)'; } >dump
    for pair in RUNNABLE:K.run BLOCKED:K.enter WAITING:K.park TIMED_WAITING:parkNanos; do
        folds --thread-state "${pair%:*}" dump
        facts_are total=1 of=4
        assert_contains "$(<out)" "${pair#*:}"
        assert_equal "$(<messages)" ''
    done
}

@test "jstack: a virtual thread that is too deep is marked above its carrier" {
    mapfile -t frames < <(yes 'at K.deep(K.java:1)' | head -n 1024)
    carrier "${frames[@]}" | folds
    assert_contains "$(<out)" 'worker;Pool.carry;[truncated];K.deep;'
    carrier "${frames[@]:1}" | folds
    refute_contains "$(<out)" truncated
}

@test "jstack: a thread's name may hold quotes, line ends or what follows a name" {
    for name in a 'b "c" #7 tid=0x1' $'d\ne' $'f\n\n"g' $'h"i\nj' ''; do
        thread "$name" 'at K.f(K.java:1)'
    done | folds
    stacks_are 'K.f 1' 'a;K.f 1' 'b_"c"_#7_tid=0x1;K.f 1' 'd_e;K.f 1' 'f__"g;K.f 1' 'h"i_j;K.f 1'
    { echo '"Hot," said the log' && thread a 'at K.f(K.java:1)'; } | folds
    stacks_are 'a;K.f 1'
}

@test "jstack: modules and loaders are left out of names, and hidden classes stay whole" {
    thread t 'at java.lang.Object.wait(java.base@17/Native Method)' \
        'at java.base@17.0.9/java.lang.Object.wait(Object.java:338)' \
        'at Loop$$Lambda/0x00007f01.run(Unknown Source)' 'at app//kiln.Oven.heats up(Oven.kt:7)' \
        'at java.lang.Thread.run(java.base@17/Thread.java:840)' | folds --srcline
    stacks_are 't;java.lang.Thread.run:Thread.java:840;kiln.Oven.heats up:Oven.kt:7;Loop$$Lambda/0x00007f01.run;java.lang.Object.wait:Object.java:338;java.lang.Object.wait 1'
}

@test "jstack: dumps are read from logs that put something before each line" {
    fg-fold --tid "$DUMPS" >expected
    for prefix in '2026-03-01T12:00:00.%dZ ' 'Mar 01 12:00:00 host java[4100]: ' \
        'INFO   | jvm 1    | 2026/03/01 12:00:%02d | ' '[pod/kiln-7/app] '; do
        awk -v prefix="$prefix" '{ printf prefix, NR; print }' "$DUMPS" >log
        fg-fold --strict --tid log | cmp - expected
        sed 's/ *$//; s/\t/#011/' log | fg-fold --strict --tid | cmp - expected
    done
}

@test "jstack: a logged exception never becomes part of a stack" {
    local trace=$'java.lang.IllegalStateException: cold\n\tat Log.write(Log.java:1)'
    { echo "$trace" && thread a 'at K.f(K.java:1)' && echo "$trace" && cat "$DUMPS" &&
        echo "$trace"; } | folds
    facts_are total=5 partial=
    refute_contains "$(<out)" Log.write

    awk -v trace="$trace" '{ print } /Kiln.fire/ { print trace }' "$DUMPS" | fg-fold >out 2>messages
    assert_equal "$(grep ^main out)" 'main;[truncated];Kiln.fire 1'
    assert_contains "$(<messages)" 'a frame of no thread'
}

@test "jstack: other text within a stack is shown, and costs no frame" {
    sed '/Thread.State\|Kiln.fire/a [info][gc] Pause Young' "$DUMPS" >log
    fg-fold log 2>messages | cmp - <(fg-fold "$DUMPS")
    assert_contains "$(<messages)" "log:7: not a line of a Java thread's stack"
}

@test "jstack: a thread that is pasted alone counts if it is whole" {
    thread t 'at K.f(K.java:1)' 'at java.lang.Thread.run(Thread.java:1)' | head -n 4 >pasted
    folds pasted
    facts_are total=1 partial=
    head -n 3 pasted >short
    refuses 'no thread in it has a whole stack' short
}

@test "jhsdb jstack: frames are read, and a walk that failed is marked" {
    folds --tid --srcline "$JAVA/agent.txt"
    stacks_are 'glazer-4100/4102;[truncated];Kiln.glaze:6 1' \
        'main-4100/4101;Kiln.main:24;Kiln.cool:8;java.lang.Thread.sleep 1' \
        'stoker-4100/4103;java.lang.Thread.run:840;Kiln.stoke:30 1'
}

@test "jstack -F: threads have no names, and one state for every wait" {
    folds --tid "$JAVA/agent-8.txt"
    stacks_are '4100/4101;Kiln.main;java.lang.Thread.sleep 1' '4100/4102;java.lang.Thread.run;Kiln.glaze 1'
    folds --thread-state RUNNABLE "$JAVA/agent-8.txt"
    stacks_are 'java.lang.Thread.run;Kiln.glaze 1'
    folds --thread-state BLOCKED,WAITING,TIMED_WAITING "$JAVA/agent-8.txt"
    stacks_are 'Kiln.main;java.lang.Thread.sleep 1'
    refuses 'does not tell BLOCKED, WAITING and TIMED_WAITING apart' --thread-state BLOCKED "$JAVA/agent-8.txt"
}

@test "jhsdb jstack --mixed: a stack that does not reach its thread's start is marked" {
    folds --jit "$JAVA/mixed.txt"
    stacks_are '[truncated];__futex_abstimed_wait_common 1' \
        'glazer;thread_native_entry;JavaCalls::call_helper;<StubRoutines>;Kiln.run_[j];Kiln.glaze_[j];Kiln.dip_[j];Java_Kiln_dip;[unknown] 1' \
        'java_start;VMThread::loop 1'
}

# bats test_tags=plain
@test "a real JVM's dumps, from jstack, jcmd and SIGQUIT, with a stack deeper than they show" {
    need java javac jstack jcmd
    build_workload Dumped.java Dumped.class
    java Dumped >log 3>&- &
    jvm=$!
    wait_until test -s log
    { jstack -l "$jvm" && jcmd "$jvm" Thread.print; } >dumps
    kill -QUIT "$jvm"
    wait_until grep -q "JNI global" log
    cat log >>dumps
    folds dumps
    assert_equal "$(total out)" "$(grep -A1 Thread.State dumps | grep -c $'^\tat ')"
    assert_equal "$(grep '^main;\[truncated\];Dumped.descend;' out | total -)" 3
}

@test "jfr: CPU-time samples weigh their periods, and failed and lost ones are kept count of" {
    folds "$RECORDING"
    stacks_are 'main;Kiln.main;Kiln.glaze 3' 'main;[unknown] 1'
    facts_are mode=cpu event=jdk.CPUTimeSample unit=samples rate=100 samples=2 lost=2 duration=1 partial=
    folds --weight samples "$RECORDING"
    facts_are total=2 rate=
}

@test "jfr: each type that the message offers is read alone, in its own unit" {
    folds "$RECORDING"
    assert_equal "$(sed 's/.*: folded/folded/' messages)" "folded cpu (jdk.CPUTimeSample); --sample-type \
can also be jdk.ExecutionSample, alloc, jdk.ObjectAllocationInNewTLAB, lock, park, native"
    while read -r type mode unit stacks; do
        folds --sample-type "$type" "$RECORDING"
        assert_equal "$(tail -n +2 out | xargs)" "$stacks"
        facts_are "mode=${mode#-}" "unit=$unit" lost=
        assert_equal "$(<messages)" ''
    done <<'END'
jdk.ExecutionSample cpu samples main;Kiln.main;Kiln.fire 1
alloc - bytes main;Kiln.mix 1572864
jdk.ObjectAllocationInNewTLAB - bytes main;Kiln.load 2097152 main;Kiln.mix 524288
lock off-cpu ns stoker-1;Kiln.stoke 40100000
park off-cpu ns idler;Kiln.idle 65000000000
native - samples door;sun.nio.ch.Net.accept 1
END
    folds --sample-type lock --weight samples "$RECORDING"
    facts_are total=1 unit=samples
    refuses "no JFR samples of type 'heap'; --sample-type can be cpu, " --sample-type heap "$RECORDING"
}

@test "jfr: sleeping threads are wall-clock time, which the JVM's own samples cannot give" {
    folds "$FG_CASES/jfr-sleeping-as-cpu.in"
    facts_are mode=cpu total=1
    assert_contains "$(<messages)" '--mode wall keeps them'
    for option in --mode --sample-type; do
        folds "$option" wall "$FG_CASES/jfr-sleeping-as-cpu.in"
        stacks_are 'main;kiln.Main.main;kiln.Oven.fire 1' 'stoker;kiln.Stoker.run;java.lang.Object.wait 3'
        facts_are mode=wall
    done
    refuses 'no JFR samples for --mode=wall' --mode wall "$RECORDING"
}

@test "jfr: async-profiler's two samplers are not added up, and its batches count in full" {
    { sample DEFAULT 'K.cpu()' && sample RUNNABLE 'K.run()' && sample SLEEPING 'K.nap()'; } >both
    folds both
    stacks_are 'main;K.cpu 1'
    folds --mode wall both
    stacks_are 'main;K.nap 1' 'main;K.run 1'

    { wall_samples RUNNABLE 1 '0 s' 'K.run()' && wall_samples SLEEPING 30 '2.90 s' 'K.nap()'; } >wall
    folds wall
    stacks_are 'main;K.nap 30' 'main;K.run 1'
    facts_are mode=wall samples=31 duration=2.9
    folds --from 1 --to 2 wall
    stacks_are 'main;K.nap 10'
    folds --mode cpu wall
    stacks_are 'main;K.run 1'
    { cat wall && sample DEFAULT 'K.cpu()'; } | folds
    stacks_are 'main;K.cpu 1'
}

@test "jfr: samples of a counter are not called CPU time" {
    for pair in 'page-faults/' 'itimer/cpu'; do
        { event jdk.ActiveSetting "name = \"event\"|value = \"${pair%/*}\"" && sample DEFAULT 'K.f()'; } | folds
        facts_are "mode=${pair#*/}" total=1
    done
}

@test "jfr: amounts are read as every version and locale prints them" {
    for pair in '1 byte=1' '1016 bytes=1016' '511,5 kB=523776' '2.0 GB=2147483648' '21195663440 bytes=21195663440'; do
        allocation "${pair%=*}" 'K.f()' | folds
        stacks_are "main;K.f ${pair#*=}"
    done
    for pair in '34.551 us=34551' '0,000120 ms=120' '1.234567891 s=1234567891' '1 h 2 m=3720000000000'; do
        event jdk.ThreadSleep "duration = ${pair%=*}|eventThread = $MAIN" 'K.f()' | folds
        stacks_are "main;K.f ${pair#*=}"
    done
    for amount in N/A '-8 bytes' '3 furlongs' '99999999999 PB'; do
        allocation "$amount" 'K.f()' >bad
        refuses 'whose weight cannot be read' --strict bad
    done
}

@test "jfr: what a thread allocated before the recording is not charged to its first sample" {
    { allocation '2.0 GB' 'K.first()' && allocation '1.0 kB' 'K.later()' &&
        allocation '2.0 kB' 'K.only()' '"new" (javaThreadId = 2)'; } | folds
    stacks_are 'main;K.later 1024' 'new;K.only 2048'
    assert_contains "$(<messages)" 'the first sample of 1 thread is left out, 2,147,483,648 bytes'
}

@test "jfr: the first sample of a thread that started during the recording is kept, however heavy" {
    local big='"big" (javaThreadId = 2)'
    { allocation '1.0 kB' 'K.first()' && allocation '1.0 kB' 'K.later()' && allocation '1.0 GB' 'K.fill()' "$big" &&
        event jdk.ThreadStart "thread = $big|eventThread = \"main\" (javaThreadId = 1)"; } | folds
    stacks_are 'big;K.fill 1073741824' 'main;K.first 1024' 'main;K.later 1024'
    refute_contains "$(<messages)" 'left out'
}

@test "jfr: a stack cut by --stack-depth is marked, whether or not jfr says so" {
    folds "$FG_CASES/text/jfr.txt"
    stacks_are 'main;Kiln.main;Kiln.fire 1' 'main;[truncated];Kiln.fire 1'

    { sample RUNNABLE K.{a,b,c,d,e}'()' && sample RUNNABLE K.{a,b,c,d,main}'()' && sample RUNNABLE 'K.a()'; } >five
    folds five
    stacks_are 'main;K.a 1' 'main;K.main;K.d;K.c;K.b;K.a 1' 'main;[truncated];K.e;K.d;K.c;K.b;K.a 1'
    assert_contains "$(<messages)" '1 of 3 stacks are marked [truncated]; jfr print shows 5 frames'

    { cat five && sample RUNNABLE K.{a,b,c,d,e,run}'()'; } | folds
    refute_contains "$(cat out messages)" truncated
    { cat five && sample RUNNABLE K.{a,b,c,d,e,f}'()'; } | folds
    assert_equal "$(grep truncated out)" 'main;[truncated];K.f;K.e;K.d;K.c;K.b;K.a 1'
    { sample RUNNABLE K.{a,b}'()' && sample RUNNABLE K.{c,d}'()' ...; } | folds
    stacks_are 'main;[truncated];K.b;K.a 1' 'main;[truncated];K.d;K.c 1'
}

@test "jfr: async-profiler's native and kernel frames keep their names" {
    sample DEFAULT '.clear_page(k) line: 0' 'libjvm.so.Copy<(Barrier)0, false>::operator()() line: 0' \
        '.vtable stub() line: 0' 'a.b(k) line: 7' 'K.f()' '.unknown() line: 0' | folds --all --srcline
    stacks_are 'main;[unknown];K.f_[j];a.b:7_[j];vtable stub;libjvm.so.Copy<(Barrier)0, false>::operator();clear_page_[k] 1'
}

@test "jfr: threads are named whatever their names hold" {
    for name in '"GC Thread#0" (osThreadId = 986)' '"a" (javaThreadId = 9)" (javaThreadId = 2)' \
        '"two|lines" (javaThreadId = 3)' '"v" (javaThreadId = 4, virtual)' N/A; do
        event jdk.ExecutionSample "sampledThread = $name" 'K.f()'
    done | folds --tid
    stacks_are '?/?;K.f 1' 'GC_Thread#0-?/986;K.f 1' 'a"_(javaThreadId_=_9)-?/2;K.f 1' \
        'two_lines-?/3;K.f 1' 'v-?/4;K.f 1'
}

@test "jfr: times with no date run on past midnight" {
    { at=23:59:59.000 sample RUNNABLE 'K.b()' && at=00:00:01.000 sample RUNNABLE 'K.a()' &&
        at=23:59:59.500 sample RUNNABLE 'K.c()'; } >night
    folds --flamechart night
    stacks_are 'main;K.b 1' 'main;K.c 1' 'main;K.a 1'
    facts_are duration=2
}

@test "jfr: events that are not read are named, and thread dumps among them can be read" {
    event profiler.Malloc "size = 648 bytes|eventThread = $MAIN" 'K.f()' >malloc
    refuses 'these JFR events are not read: profiler.Malloc' malloc
    sed '/^jdk.ExecutionSample/,$d' "$RECORDING" >dumped
    refuses '--input-format=jstack reads the dumps' dumped
    folds --input-format=jstack dumped
    stacks_are 'main;Kiln.main 1'
}

@test "jfr: a line that cannot be read is shown" {
    for pair in '3:not a field' '6:not a frame' '10:not part'; do
        sed "${pair%:*}i Picked up JAVA_TOOL_OPTIONS" "$FG_CASES/text/jfr.txt" >noisy
        refuses "noisy:${pair%:*}: ${pair#*:}" --strict noisy
        fg-fold -q noisy | cmp - <(fg-fold -q "$FG_CASES/text/jfr.txt")
    done
}

# bats test_tags=plain
@test "a real recording: the file and its text are read whole, and its JSON and XML are refused" {
    need java javac jfr
    build_workload Recorded.java Recorded.class
    local outside=jdk.ObjectAllocationOutsideTLAB
    echo "<configuration version='2.0'><event name='$outside'><setting name='enabled'>true</setting>
        <setting name='stackTrace'>true</setting></event></configuration>" >only.jfc
    java -XX:TLABSize=64k -XX:-ResizeTLAB -XX:StartFlightRecording=filename=FILE.jfr,settings=./only.jfc Recorded
    jfr print --json FILE.jfr >json
    jfr print --xml FILE.jfr >xml
    refuses 'jfr print --json; give the .jfr file itself' json
    refuses 'jfr print --xml; give the .jfr file itself' xml
    folds FILE.jfr
    assert_equal "$(grep '^main;Recorded.main;.*;Recorded.mix ' out | total -)" $((20 * ((4 << 20) + 16)))
    jfr print --stack-depth 2048 FILE.jfr | folds
    facts_are unit=bytes partial=
    assert_equal "$(grep '^main;Recorded.main;.*;Recorded.mix ' out | total -)" $((80 << 20))
    jfr print FILE.jfr | folds
    assert_equal "$(grep '^main;\[truncated\];.*;Recorded.mix ' out | total -)" $((80 << 20))
}

@test "text cut anywhere within a stack gives the stacks before it, marked partial" {
    for cut in jstack:16 jfr:14; do
        head -n "${cut#*:}" "$FG_CASES/text/${cut%:*}.txt" >lines
        for drop in 0 1 5; do
            head -c "-$drop" lines | fg-fold >out 2>messages
            facts_are total=1 partial=1
            assert_contains "$(<messages)" 'stops short'
        done
    done
}

@test "every form is read alike however it was saved" {
    for file in "$JAVA"/*.txt; do
        fg-fold -q --tid --srcline "$file" >expected
        for edit in 's/$/\r/' 's/$/  /' 's/\t/    /g' 's/^[ \t]*//' G '/^$/d' '1i $ jstack 4100'; do
            sed "$edit" "$file" | fg-fold -q --tid --srcline | diff - expected || fail "$file with $edit"
        done
    done
}

@test "OpenJ9's javacore is refused by name" {
    printf '%s\n' '0SECTION       TITLE subcomponent dump routine' '1TICHARSET     UTF-8' >javacore
    refuses 'an OpenJ9 javacore' javacore
}

@test "source code, exceptions, JSON and prose are not taken for Java's reports" {
    printf '%s\n' 'Exception in thread "main" java.lang.Error' $'\tat K.f(K.java:1)' >trace
    printf '%s\n' 'Full thread dump of the JVM (see below):' 'It has lines like' \
        '"main" #1 prio=5, then tid=0x7f01 and nid=0x10.' 'jdk.ExecutionSample {' 'starts an event.' >prose
    printf '%s\n' 'Timer {' '  startTime = now()' '}' >code
    sed 's/^/ * /' "$DUMPS" "$RECORDING" >comment
    sed 's/"/\\"/g; s/\t/\\t/; s/.*/{"log":"&\\n"}/' "$DUMPS" >json
    for file in trace prose code comment json; do
        run -2 fg-fold "$file"
        [[ $output == *'unknown format'* || $file == json && $output == *JSON* ]] || fail "$output"
    done
}
