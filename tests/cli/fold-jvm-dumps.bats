#!/usr/bin/env bats
# The JVM's thread dumps that Java code prints: ThreadInfo, and jcmd Thread.dump_to_file.
# shellcheck disable=SC2016

load common
load reports

DUMPS=$FG_CASES/java-dumps

teardown() {
    [[ -z ${jvm:-} ]] || kill "$jvm" 2>/dev/null || true
}

# folds OPTION...: leaves the result in `out`, and the messages in `messages`.
folds() {
    fg-fold --strict "$@" >out 2>messages || fail "$(<messages)"
}

# leaves STATE FILE: the name and the innermost frame of the workload's threads in that state.
leaves() {
    fg-fold -q --thread-state "$1" "$2" |
        awk -F '[; ]' '/^kiln-/ { n[$1 " " $(NF - 1)] += $NF } END { for (k in n) print k, n[k] }' | sort
}

# assert_states FILE
assert_states() {
    assert_equal "$(leaves BLOCKED "$1")" 'kiln-queue States.enter 2'
    assert_equal "$(leaves WAITING "$1")" 'kiln-deep jdk.internal.misc.Unsafe.park 1'
    assert_equal "$(leaves TIMED_WAITING "$1")" 'kiln-holder jdk.internal.misc.Unsafe.park 1'
}

# numbered ID NAME FRAME...: a thread of JDK 25's Thread.dump_to_file.
numbered() {
    printf '#%s "%s" WAITING 2026-03-01T12:00:00.5Z\n' "$1" "$2"
    printf '    at %s\n' "${@:3}"
    echo
}

@test "a real JVM's ThreadInfo agrees with jstack, and is marked where it stops at eight frames" {
    need java javac jstack
    build_workload States.java States.class
    java States 0 >info 3>&- &
    jvm=$!
    wait_until grep -qx ready info
    jstack "$jvm" >dump
    assert_states info
    assert_states dump
    diff <(fg-fold -q --srcline info | grep -E '^kiln-(holder|queue)') \
        <(fg-fold -q --srcline dump | grep -E '^kiln-(holder|queue)')
    folds info
    assert_equal "$(total out)/$(fact out partial)" "$(grep -A1 '^"' info | grep -c $'^\tat ')/"
    assert_equal "$(grep -F '[truncated]' out | total -)" "$(grep -c $'^\t[.][.][.]$' info)"
    assert_stack out '^kiln-deep;\[truncated\];States.descend;'
}

@test "every form of one process has the same threads in each state" {
    for file in "$DUMPS"/25{.txt,.json,-info.txt,-jstack.txt}; do
        assert_states "$file"
        # A running virtual thread counts once, as itself or as its carrier.
        folds --thread-state RUNNABLE "$file"
        assert_equal "$(grep -E '^(kiln-virtual|ForkJoinPool)' out | total -)" 1
    done
    folds "$DUMPS/25-info.txt"
    assert_contains "$(<messages)" '1 of 11 stacks end where a virtual thread begins'
}

@test "dump_to_file: text and JSON give the same stacks, one for each thread that has frames" {
    for version in 21 25; do
        for form in txt json; do
            folds --tid --srcline "$DUMPS/$version.$form"
            assert_equal "$(<messages)" ''
            grep -v ^Attach_Listener out >"$form"
        done
        diff txt json
        # The signal dispatcher and the notification thread run no Java code.
        assert_equal "$(total out)" \
            "$(awk -F '"' '$2 == "threadCount" { n += $4 } END { print n - 2 }' "$DUMPS/$version.json")"
        assert_stack out "^main-$(head -n 1 "$DUMPS/$version.txt")/[13];States.main:States.java:[0-9]+;"
        folds "$DUMPS/$version.txt"
        assert_equal "$(grep '^java.lang.VirtualThread.run;States.nap;' out | total -)" 3
        assert_stack out '^kiln-virtual;java.lang.VirtualThread.run;States.spin$'
    done
}

@test "dump_to_file: JDK 21 prints no states, so --thread-state is refused" {
    for file in "$DUMPS"/21.{txt,json}; do
        run -2 fg-fold --thread-state RUNNABLE "$file"
        assert_contains "$output" 'this dump has no thread states'
    done
}

@test "dump_to_file: joined dumps keep their own process and time" {
    {
        printf '%s\n' 4100 2026-03-01T12:00:00.123456789Z 25+36 '' && numbered 3 main 'K.fire(K.java:1)'
        printf '%s\n' 4200 2026-03-01T12:00:05Z 25+36 '' && numbered 3 main 'K.cool(K.java:1)'
    } >in
    folds --pid in
    assert_stacks out 'main-4100;K.fire 1' 'main-4200;K.cool 1'
    folds --from 1s in
    assert_stacks out 'main;K.cool 1'
}

@test "1,024 frames are the limit of dump_to_file, and not of ThreadInfo" {
    local frames
    mapfile -t frames < <(yes 'K.f(K.java:1)' | head -n 1024)
    { numbered 1 cut "${frames[@]}" && numbered 2 whole "${frames[@]:1}"; } >in
    printf '{"threadDump":{"threadContainers":[{"threads":[{"name":"json","stack":[%s"K.f(K.java:1)"]}]}]}}' \
        "$(printf '"%s",' "${frames[@]:1}")" >json
    { echo '"info" - Thread t@1' && printf '\tat %s\n' "${frames[@]}" && echo; } >info
    folds in json info
    assert_equal "$(grep -v '^#' out | cut -d ';' -f 1,2 | xargs)" \
        'cut;[truncated] info;K.f json;[truncated] whole;K.f'
}

@test "a name may hold quotes, line ends or what follows a name" {
    {
        numbered 1 plain 'K.f(K.java:1)' && numbered 2 $'a" virtual\tb "c\nd' 'K.f(K.java:1)'
        printf '%s\n' '#3 "e' '' 'f" virtual' '      K.f(K.java:1)' ''
        printf '%s\n' '"g" Id=3 h' 'i" prio=5 Id=4 BLOCKED on K@1a owned by "j" Id=5' $'\tat K.f(K.java:1)' ''
    } >in
    folds --tid in
    assert_stacks out 'a"_virtual_b_"c_d-?/2;K.f 1' 'e__f-?/3;K.f 1' 'g"_Id=3_h_i-?/4;K.f 1' 'plain-?/1;K.f 1'
}

@test "ThreadInfo as Spring Boot, VisualVM, Dropwizard and JDK 8 print it" {
    local frames=($'\tat app//kiln.Oven.fire(Oven.java:10)' $'\tat java.base@17.0.9/java.lang.Thread.run(Thread.java:840)')
    printf '%s\n' '2026-03-01 12:00:00' 'Full thread dump OpenJDK 64-Bit Server VM (17.0.9+9 mixed mode):' '' \
        '"http-1" - Thread t@21' '   java.lang.Thread.State: BLOCKED' "${frames[0]}" \
        $'\t- waiting to lock <1a2b> (a kiln.Oven) owned by "main" t@1' "${frames[1]}" '' \
        '   Locked ownable synchronizers:' $'\t- None' '' >spring
    printf '%s\n' '"http-1" id=21 state=BLOCKED' '    - waiting to lock <0x00001a2b> (a kiln.Oven)' \
        '     owned by main id=1' "${frames[@]}" '' '    Locked synchronizers: count = 1' \
        '      - kiln.Latch@3c4d' '' >dropwizard
    printf '%s\n' '12:00:00 WARN stuck: "http-1" Id=21 BLOCKED on kiln.Oven@1a2b owned by "main" Id=1 (in native)' \
        "${frames[@]}" '' $'\tNumber of locked synchronizers = 1' $'\t- kiln.Latch@3c4d' '' \
        '12:00:01 ERROR java.lang.Error' $'\tat K.other(K.java:1)' >logged
    local stack='"stackTrace":[{"methodName":"fire","fileName":"Oven.java","lineNumber":10,"className":"kiln.Oven"},
        {"className":"java.lang.Thread","methodName":"run","fileName":"Thread.java","lineNumber":840,"moduleName":null}]'
    echo "[{\"lockedMonitors\":[{\"className\":\"kiln.Latch\"}],$stack,\"threadId\":21,\"threadName\":\"http-1\",
        \"threadState\":\"BLOCKED\"},{\"threadName\":\"idle\",\"threadState\":\"BLOCKED\",\"stackTrace\":[]}]" >array
    echo "{\"threads\":$(<array)}" >object
    for file in spring dropwizard logged array object; do
        folds --tid --srcline --thread-state BLOCKED "$file"
        assert_stacks out 'http-1-?/21;java.lang.Thread.run:Thread.java:840;kiln.Oven.fire:Oven.java:10 1'
        assert_equal "$(<messages)$(fact out partial)" ''
    done
}

@test "a thread whose text is cut short is left out, and JSON that is cut short is refused" {
    for file in "$DUMPS"/{21,25,25-info}.txt; do
        sed '/"kiln-deep"/,$ { /States.descend/q }' "$file" >in
        fg-fold -q in >out
        assert_equal "$(fact out partial)" 1
        assert_stack out '^kiln-holder;'
        refute_contains "$(<out)" kiln-deep
    done
    sed '/"name": "kiln-deep"/q' "$DUMPS/25.json" >in
    run -2 fg-fold --thread-state WAITING in
    assert_contains "$output" 'the JSON is cut short'
}

@test "a thread whose header cannot be read is reported" {
    for file in "$DUMPS"/{21,25,25-info}.txt; do
        sed '/"kiln-deep"/s/" */"? /2' "$file" >in
        run -2 fg-fold --strict in
        assert_contains "$output" 'a frame of no thread'
    done
}

@test "the text forms are read alike however they were saved" {
    for file in "$DUMPS"/{21,25,25-info}.txt; do
        fg-fold -q --tid --srcline "$file" >expected
        for edit in 's/$/\r/' 's/$/  /' 's/\t/    /g' 's/^[ \t]*//' G '1i $ cat dump'; do
            sed "$edit" "$file" | fg-fold -q --tid --srcline | diff - expected || fail "$file with $edit"
        done
    done
}

@test "memory does not grow with the number of virtual threads" {
    local bound="${FG_SANITIZED:+:} ulimit -v 50000;"
    seq -f '#%.0f "" virtual|      K.nap(K.java:1)|      java.base/java.lang.VirtualThread.run(V.java:1)|' 500000 |
        tr '|' '\n' | bash -c "$bound exec fg-fold" >out
    assert_stacks out 'java.lang.VirtualThread.run;K.nap 500000'
    {
        echo '{"threadDump":{"threadContainers":[{"threads":['
        seq -f '{"tid":"%.0f","name":"","stack":["K.nap(K.java:1)","java.base\/java.lang.VirtualThread.run(V.java:1)"]},' 500000
        echo '{}]}]}}'
    } | bash -c "$bound exec fg-fold" >out
    assert_stacks out 'java.lang.VirtualThread.run;K.nap 500000'
}

@test "a dump may have a web page's no-break spaces, or a terminal's colours" {
    for file in "$FG_CASES"/java-dumps/*.txt; do
        fg-fold -q "$file" >expected
        for script in 's/\t/    /; s/ /\xc2\xa0/g' 's/.*/\x1b[0m&\x1b[m/'; do
            sed "$script" "$file" | fg-fold -q --strict | cmp - expected
        done
    done
}

@test "a ThreadInfo dump is read from a log with a prefix on each line, or on the first" {
    file=$FG_CASES/java-dumps/25-info.txt
    fg-fold -q "$file" >expected
    awk '{ print "Mar  1 12:00:" NR " host kiln[4100]: " $0 }' "$file" | fg-fold -q --strict | cmp - expected
    sed '1s/^/12:00:00 WARN /' "$file" | fg-fold -q --strict | cmp - expected
}
