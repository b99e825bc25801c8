#!/usr/bin/env bats
# Binary JFR recordings. The rules that they share with the text of jfr print are in fold-java.bats.

load common

JFR=$FG_CASES/jfr
FIRE='main;com.acme.Kiln.main;com.acme.Kiln.fire'
OPTION_SETS=('' '--tid --srcline --all' '--every 300ms' '--flamechart --tid' '--weight samples --modules'
    '--from 0.2 --to 1.9 --no-comm')

# write CASE...: makes a file named after each.
write() {
    need python3
    python3 "$FG_ROOT/tests/cli/write_jfr.py" "$@"
}

# folds OPTION...: leaves the result in `out`, and the messages in `messages`.
folds() {
    fg-fold "$@" >out 2>messages || fail "$(<messages)"
}

stacks_are() {
    assert_equal "$(grep -v '^# ' out)" "$(printf '%s\n' "$@")"
}

# refuses FILE CAUSE, from a file and from a pipe. ASan reserves terabytes, so there memory is not bounded.
refuses() {
    local command
    for command in "fg-fold $1" "cat $1 | fg-fold"; do
        run -2 --separate-stderr timeout 120 bash -c "${FG_SANITIZED:+:} ulimit -v 300000; $command"
        assert_equal "$output" ""
        assert_contains "${stderr:?}" "$2"
    done
}

# refuses_each CASE:CAUSE...
refuses_each() {
    local pair
    write "${@%%:*}"
    for pair; do
        refuses "${pair%%:*}" "${pair#*:}"
    done
}

# equals_text NAME TYPE...
equals_text() {
    local type options
    gzip -dc "$JFR/$1.jfr.gz" >binary
    gzip -dc "$JFR/$1.txt.gz" >text
    for type in "${@:2}"; do
        for options in "${OPTION_SETS[@]}"; do
            # shellcheck disable=SC2086
            fg-fold --strict -q --sample-type "$type" $options text >expected
            # shellcheck disable=SC2086
            folds --strict --sample-type "$type" $options binary
            [[ $1 != *-killed ]] || sed -i 's/ partial=1//' out
            diff out expected || fail "$1 $type $options"
        done
    done
}

@test "JDK 11: every type equals the text of jfr print" {
    equals_text jdk-11 cpu alloc lock park wait sleep
}

@test "JDK 21: every type equals the text of jfr print" {
    equals_text jdk-21 cpu alloc jdk.ObjectAllocationInNewTLAB lock park wait sleep
}

@test "JDK 25: every type equals the text of jfr print" {
    equals_text jdk-25 cpu jdk.ExecutionSample alloc jdk.ObjectAllocationInNewTLAB lock park wait sleep
}

@test "async-profiler: every type equals the text of jfr print, over two chunks" {
    equals_text async-profiler cpu wall alloc lock
}

@test "under --modules, the library of async-profiler's native frame is its module" {
    folds --sample-type wall --modules "$JFR/async-profiler.jfr.gz"
    assert_contains "$(<out)" ";libc.so.6\`libc.so.6.start_thread;libjvm.so\`libjvm.so.thread_native_entry;"
}

@test "the repository of a JVM that was killed is read up to its last flush" {
    equals_text jdk-17-killed cpu alloc lock
    folds binary
    assert_equal "$(fact out partial)" 1
    assert_contains "$(<messages)" 'chunk at byte 118620 was not finished by its recorder'

    grep -v '^# ' out >whole
    head -c 118620 binary >first.jfr
    tail -c +118621 binary >second.jfr
    folds first.jfr second.jfr
    stacks_are "$(<whole)"
    assert_equal "$(fact out partial)" 1
}

@test "the counts are those of jfr summary, and the totals those of async-profiler's converter" {
    while read -r name type key figure; do
        folds --sample-type "$type" "$JFR/$name.jfr.gz"
        assert_equal "$name $type $(fact out "$key")" "$name $type $figure"
    done <<'END'
jdk-11 cpu samples 122
jdk-11 alloc samples 110
jdk-17-killed cpu samples 193
jdk-21 cpu samples 123
jdk-21 lock samples 41
jdk-25 cpu samples 125
jdk-25 jdk.ObjectAllocationInNewTLAB samples 115
async-profiler cpu total 127
async-profiler wall total 1431
async-profiler alloc total 76546048
async-profiler lock total 2164278420
END
}

# bats test_tags=plain
@test "a recording by the installed JDK equals its own jfr print" {
    need java javac jfr
    build_workload Recorded.java Recorded.class
    java -XX:TLABSize=64k -XX:-ResizeTLAB -XX:StartFlightRecording=filename=app.jfr,settings="$JFR/kiln.jfc" Recorded
    jfr print --stack-depth 2048 app.jfr >text
    for options in '--tid --srcline' --flamechart; do
        for file in app.jfr text; do
            # shellcheck disable=SC2086
            folds --sample-type jdk.ObjectAllocationInNewTLAB --weight samples $options "$file"
            grep '^# fg \|;Recorded.main' out >"$file.folded"
        done
        diff app.jfr.folded text.folded
        grep -q ';Recorded.mix' text.folded
    done
}

@test "a file, a pipe and gzip give the same, and joined recordings add up" {
    for name in jdk-11 async-profiler jdk-17-killed; do
        gzip -dc "$JFR/$name.jfr.gz" >"$name"
        fg-fold -q --plain "$name" >expected
        fg-fold -q --plain "$JFR/$name.jfr.gz" | diff - expected
        dd bs=61 status=none <"$name" | fg-fold -q --plain | diff - expected
    done
    gzip -dc "$JFR/jdk-21.jfr.gz" >jdk-21
    fg-fold -q --plain jdk-11 jdk-17-killed jdk-21 >expected
    cat jdk-11 jdk-17-killed jdk-21 | fg-fold -q --plain | diff - expected
}

@test "a file cut anywhere gives no stack that the whole one lacks, and is marked partial" {
    gzip -dc "$JFR/jdk-25.jfr.gz" >whole
    fg-fold -q --plain whole | sed 's/ [0-9]*$//' >stacks
    local size totals=()
    size=$(stat -c %s whole)
    for length in 4 67 68 69 $(seq 1000 4999 "$size") $((size - 1)); do
        head -c "$length" whole >part
        if fg-fold part >out 2>messages; then
            assert_equal "$(fact out partial)" 1
            assert_equal "$(sed '/^# /d; s/ [0-9]*$//' out | grep -vxFf stacks)" ""
            gzip <part | fg-fold -q | diff - out
            totals+=("$(fact out samples)")
        else
            assert_equal "${#totals[@]}" 0
            assert_contains "$(<messages)" 'is cut short, and lacks the stacks of its events'
        fi
    done
    printf '%s\n' "${totals[@]}" | sort -nc
    assert_between "${totals[0]}" 1 $((totals[-1] - 1))
}

@test "async-profiler writes a chunk's stacks last, so a chunk that is cut is left out" {
    gzip -dc "$JFR/async-profiler.jfr.gz" | head -c -1 >part
    folds part
    assert_contains "$(<messages)" 'is cut short, so it is left out and the profile is marked partial'
    head -c "$(od -An -j8 -N8 -tu8 --endian=big part | tr -d ' ')" part >first
    stacks_are "$(fg-fold -q --plain first)"
}

@test "events after the last flush are left out, and a chunk joined after them is found" {
    write killed cut never-flushed plain
    for name in killed cut; do
        folds "$name"
        stacks_are "$FIRE 2"
        assert_equal "$(fact out partial)" 1
    done
    cat killed never-flushed plain | folds
    stacks_are 'main;com.acme.Kiln.main 1' "$FIRE 4"
    refuses never-flushed 'was not finished by its recorder, and lacks the stacks of its events'
}

@test "fields are found by the last metadata, and other fields, events and hidden frames are skipped" {
    write plain
    folds --strict --tid --srcline plain
    stacks_are 'main-?/5;com.acme.Kiln.main:7 1' 'main-?/5;com.acme.Kiln.main:7;com.acme.Kiln.fire:7 2'
    write new-metadata
    folds --strict new-metadata
    stacks_are "$FIRE 1"
}

@test "strings are read in Latin-1, UTF-16, modified UTF-8 and from the pool" {
    write strings
    folds strings
    stacks_are {a🔥,b🔥,für,pooled}';com.acme.Kiln.main 1'
}

@test "a stack, a method or a thread that the chunk lacks costs no sample" {
    write missing-constants
    folds missing-constants
    stacks_are 'com.acme.Kiln.main;[unknown] 1' 'main;[unknown] 1'
}

@test "only the stacks that the JVM flags are marked as truncated" {
    write truncated
    folds truncated
    assert_equal "$(grep -c '^main;\[truncated\];' out) $(grep -c '^main;com' out)" '1 1'
    assert_contains "$(<messages)" "1 of 2 stacks are marked [truncated]; the limit is the recorder's"
}

@test "a stack that async-profiler cut is put down to its limit, and not the JVM's" {
    write async-profiler-depth
    folds async-profiler-depth
    assert_contains "$(<out)" 'main;[truncated];'
    assert_contains "$(<messages)" "the limit is async-profiler's"
}

@test "durations are exact, in the unit that the metadata gives" {
    write durations
    folds --sample-type park durations
    stacks_are 'com.acme.Kiln.main 1234567'
    folds --sample-type sleep durations
    stacks_are 'com.acme.Kiln.main 3000000'
    write negative
    folds negative
    stacks_are 'com.acme.Kiln.main 1'
    assert_contains "$(<messages)" '1 JFR event has a weight that is missing or negative'
    run -2 fg-fold --strict negative
}

@test "a batch of wall-clock samples is spread over its time span" {
    write batches
    folds --sample-type wall batches
    assert_equal "$(fact out total) $(fact out duration)" '30 0.5'
    folds --sample-type wall --to 0.25 batches
    assert_equal "$(fact out total)" 15
}

@test "a thread's first allocation is the earliest, wherever it lies in the file" {
    write unordered
    folds unordered
    stacks_are "${FIRE#main;} 300"
    assert_contains "$(<messages)" 'left out, 1,000,000,000 bytes in all'
}

@test "a thread keeps its name through a recording, but not into another" {
    write renamed
    folds renamed
    stacks_are "first;${FIRE#main;} 2"
    write unrelated
    folds unrelated
    stacks_are {first,second}";${FIRE#main;} 1"
}

@test "a chunk file that lacks the chosen type fails alone, and is passed over among others" {
    write plain durations
    run -2 fg-fold --sample-type park plain
    assert_contains "$output" "no JFR samples of type 'park'; --sample-type can be cpu"
    folds --sample-type park plain durations
    stacks_are 'com.acme.Kiln.main 1234567'
    assert_contains "$(<messages)" "plain: no JFR samples of type 'park'"
}

@test "the chunk files of one recording are read as that recording, even if some are idle" {
    local chunks=(0-idle 1-busy 2-idle 3-busy) options
    write "${chunks[@]}"
    folds "${chunks[@]}"
    stacks_are 'main;com.acme.Kiln.main 1' "$FIRE 1"
    assert_equal "$(<messages)" \
        'fg-fold: 0-idle and 3 more: folded cpu (jdk.ExecutionSample); --sample-type can also be alloc'
    for options in '' '--sample-type alloc' '--from 1' '--every 1' --flamechart; do
        # shellcheck disable=SC2086
        cat "${chunks[@]}" | fg-fold -q $options >expected
        # shellcheck disable=SC2086
        folds $options "${chunks[@]}"
        diff out expected
    done
    run -2 fg-fold --sample-type lock "${chunks[@]}"
    assert_contains "$output" "0-idle and 3 more: no JFR samples of type 'lock'"
}

@test "the chunk files of one second may come in the order of any locale" {
    write 0-idle 1-busy 2-idle 3-busy
    local name=2026_03_01_04_07
    mkdir one two
    mv 0-idle "one/${name}_00.jfr"
    mv 1-busy "one/${name}_01.jfr"
    cp 2-idle "one/${name}_01_01.jfr"
    mv 3-busy "one/${name}_03.jfr"
    touch "one/${name}_01_02.jfr"
    folds "one/$name"_{00,01_01,01_02,01,03}.jfr
    stacks_are 'main;com.acme.Kiln.main 1' "$FIRE 1"
    assert_equal "$(fact out duration)" 2

    mv 2-idle "two/${name}_01_01.jfr"
    run -2 fg-fold "one/${name}_03.jfr" two/*
    assert_contains "$output" 'cannot add'
}

@test "a file that does not go on from the one before is an input of its own" {
    write 0-idle 1-busy 3-busy
    folds --to 0.5 1-busy 3-busy
    stacks_are 'main;com.acme.Kiln.main 1' "$FIRE 1"
    folds --label-files --sample-type alloc --weight samples 0-idle 1-busy
    stacks_are "0-idle;${FIRE#main;} 1" "1-busy;${FIRE#main;} 2"
    echo 'other 5' | folds 0-idle 1-busy -
    stacks_are "$FIRE 1" 'other 5'
    run -2 fg-fold 1-busy missing
    assert_contains "$output" 'missing: cannot open'
}

@test "refused: a damaged or foreign recording, by its cause" {
    refuses_each 'version-0:version 0.9' 'no-samples:these JFR events are not read: Class' \
        'far-metadata:header points outside' 'no-clock:no frequency' 'no-metadata:has no metadata' \
        'garbage-after:does not start with FLR' {empty,long}'-record:a record does not fit' \
        'short-event:runs past the end' 'unknown-encoding:unknown encoding' \
        'unknown-pool:pool has an unknown type' 'unknown-type:a type that it lacks' \
        'empty-type:a type with no fields' 'cyclic-string:refers to itself'
}

@test "refused: cycles, huge counts and what expands past the limits, in bounded memory" {
    refuses_each huge-{string-table,pool,array,string}':runs past the end' \
        'huge-metadata:limit of 16 MiB' 'huge-checkpoint:limit of 1 GiB' \
        'many-constants:limit of 16,000,000 constants' 'cyclic-type:objects nested past the limit of 32' \
        'deep-metadata:metadata nested past the limit of 32' 'deep-stack:limit of 100,000 frames' \
        'long-stack:limit of 64 MiB' one-{name,stack}'-many-times:times the size of the input'
}

# bats test_tags=plain
@test "refused: names and samples that multiply, even if padding makes the input large" {
    write padded-names one-sample-many-times
    gzip padded-names
    run -2 bash -c "ulimit -v 800000; fg-fold padded-names.gz"
    assert_contains "$output" 'distinct frames pass the limit of 256 MiB'
    folds one-sample-many-times
    run -2 timeout 120 fg-fold --flamechart one-sample-many-times
    assert_contains "$output" 'times the size of the input'
}

# bats test_tags=plain
@test "batches of a hundred million samples keep their total, in bounded memory" {
    write many-batches
    ulimit -v 300000
    folds --flamechart many-batches
    assert_equal "$(fact out total) $(fact out duration)" '100000000 1'
    folds --to 0.5 many-batches
    assert_equal "$(fact out total)" 50000000
    assert_contains "$(<messages)" 'placed in time 100 at once'
}

# bats test_tags=plain
@test "the events of a chunk are not held in memory" {
    write many-events
    (ulimit -v 60000 && folds many-events)
    stacks_are "$FIRE 4000000"
}
