#!/usr/bin/env bats
# Recordings of tests/workloads/Mill.java and Virtual.java under each version of HotSpot. A replay
# reads the JVM's tables, code and methods again from the memory that was saved. Each was made by
#     tests/replay/record-runtime build java-VERSION --backend=ptrace --lines -F RATE -d TIME -p PID
# from a JVM that had warmed up: Mill with KEEP_CALLS and -XX:CompileCommand=exclude,Mill::*_a. A
# replay cannot unwind libjvm.so, and so may read a method at a later sample than the run did. Keep
# only a recording whose replay does not say that it lacks memory.

load ../cli/common
load ../cli/java
load runtime

check() {
    replay_runtime "java-$1" --srcline
    local at=':Mill\.java'
    local turn="^the-miller-with-a-long-name;.*;call_stub;Mill.main$at:155;Mill.turn$at"
    assert_stack stacks "$turn:112;Mill.turn_tiny$at:35;Mill.turn_tiny_a$at:29"
    assert_stack stacks "$turn:113;Mill.turn_many$at:49;Mill.turn_many_a$at:43"
    sed -i 's/:Mill\.java:[0-9]*//g' stacks
    assert_equal "$(impossible_mill_stacks stacks)" ""
}

check_virtual() {
    replay_runtime "java-$1-virtual"
    local continuation='jdk.internal.vm.Continuation'
    sed -Ei 's/:[A-Za-z]*\.java:[0-9]+//g; s/(Virtual.descend;){101}/101-descents;/' stacks
    assert_stack stacks "^ForkJoinPool-1-worker-1;.*;$continuation.run;$continuation.enterSpecial;$continuation.enter;.*;Virtual.serve;Virtual.oat;101-descents;Virtual.grindOat"
}

@test "Java 11 replays exactly" { check 11; }
@test "Java 17 replays exactly" { check 17; }
@test "Java 20 replays exactly" { check 20; }
@test "Java 21 replays exactly" { check 21; }
@test "Java 22 replays exactly" { check 22; }
@test "Java 23 replays exactly" { check 23; }
@test "Java 24 replays exactly" { check 24; }
@test "Java 25 replays exactly" { check 25; }
@test "Java 21 with virtual threads replays exactly" { check_virtual 21; }
@test "Java 25 with virtual threads replays exactly" { check_virtual 25; }
