#!/usr/bin/env bats
# Every caller that is drawn was there, in random call graphs whose parts are built with and without
# frame pointers and unwind tables. FG_SEEDS gives other graphs.

load common
load record
load jit

BLOCKED_THREADS=60

# start_graph SEED COMPILER FLAG...: leaves the graph in graph.c, and each thread's walk in `walks`.
start_graph() {
    local part compile=("${@:2}" -O2 -D_GNU_SOURCE -I"$WORKLOADS")
    local pointers=(-f{,no-}omit-frame-pointer) tables=(-f{,no-}asynchronous-unwind-tables)
    awk -v seed="$1" -f "$WORKLOADS/gen_callers.awk" >graph.c
    for part in 0 1 2 3; do
        "${compile[@]}" "${pointers[part % 2]}" "${tables[part / 2]}" -DPART=$part -c -o part$part.o graph.c
    done
    "${@:2}" -O2 -D_GNU_SOURCE -pthread -o callers "$WORKLOADS/callers.c" part?.o
    start_target ./callers $BLOCKED_THREADS
    mv target.text walks
}

# Prints each stack that is wrong, or is truncated though it need not be. Only in a blocked thread,
# at a frame whose size varies, can the caller be in doubt.
judge() {
    awk 'FILENAME == "graph.c" {
            if ($1 ~ /^CALL/)
                calls[$(NF - 1)]
            if ($1 ~ /^(ARRAY|ALLOCA|ALIGNED)/)
                varies[$(NF - 1)]
            next
        }
        FILENAME == "walks" { split($0, part, ";"); walk[part[1]] = substr($0, length(part[1]) + 1); next }
        /^# / { next }
        {
            count = split(substr($0, 1, length($0) - length($NF) - 1), frame, ";")
            is_whole = frame[2] != "[truncated]"
            drawn = ""
            for (n = 3; n <= count; n++) {
                if (frame[n] !~ /^f[0-9]+$/)
                    continue
                drawn = drawn ";" frame[n]
                is_first = frame[n - 1] == "take_walk" && substr(frame[n], 2) + 0 < 8
                if (!is_first && frame[n - 1] != "[truncated]" && !((frame[n - 1] ";" frame[n]) in calls))
                    print "no such call:", $0
            }
            if (drawn == "")
                next
            if (is_whole && $0 !~ /;(main|start_thread;walk_and_block);take_walk;/)
                print "no such root:", $0
            if (!is_whole && !(frame[1] in walk && frame[3] in varies))
                print "needlessly truncated:", $0
            truth = frame[1] in walk ? walk[frame[1]] : drawn
            if (drawn != (is_whole ? truth : substr(truth, length(truth) - length(drawn) + 1)))
                print "the walk was " truth ":", $0
        }' graph.c walks folded
}

# assert_true_callers SEED COMPILER FLAG...
assert_true_callers() {
    start_graph "$@"
    rm -f out.stream
    fg-record -q --wall --backend=ptrace -F 999 -p "$TARGET" -o out.stream -- \
        "${UNTIL_WRITTEN[@]}" out.stream "$(seq -f '^t%g_' $BLOCKED_THREADS | xargs) main+"
    kill "$TARGET"
    TARGET=
    fg-fold -q out.stream >folded
    assert_equal "$(judge)" "" || fail "with seed $1" || return
    assert_stack folded '^t[0-9]+_;.*;take_walk;f[0-9]+;f[0-9]+;.*pause'
    assert_stack folded ';main;take_walk;f[0-9]'
}

# bats test_tags=plain
@test "no call is drawn that a graph from gcc lacks, in running or in blocked threads" {
    need fg-record
    for seed in ${FG_SEEDS:-1}; do
        assert_true_callers "$seed" gcc
    done
}

# bats test_tags=plain
@test "nor with the hardening that distributions turn on" {
    need fg-record
    for seed in ${FG_SEEDS:-2}; do
        assert_true_callers "$seed" gcc -fstack-clash-protection -fstack-protector-strong -fcf-protection
    done
}

# bats test_tags=plain
@test "nor in a graph from clang that is not position-independent" {
    need fg-record clang
    for seed in ${FG_SEEDS:-3}; do
        assert_true_callers "$seed" clang -fno-pie -no-pie -Qunused-arguments
    done
}

# record_chains FLAG...: leaves in `stacks` each stack that has a leaf, cut down to its outermost
# frame and its methods. Any method but the leaf may be interpreted. The JVM's memory is not read.
record_chains() {
    build_workload Chains.java Chains.class
    start_target "${FUTURE_JAVA[@]}" -XX:CompileCommand=quiet "$@" -Xcomp -XX:-TieredCompilation \
        '-XX:CompileCommand=compileonly,Chains::*' '-XX:CompileCommand=dontinline,Chains::*' Chains
    record_target 'Chains.leafA Chains.leafB [vi]table.[cs]'
    sed -En 's/^[^;]*;(.*Chains.leaf.).*/\1/p' out.folded |
        sed -E 's/^_*clone3?;.*;(call_stub|StubRoutines[^;]*);/root;/; s/Chains\.//g' | sort -u >stacks
    grep -q 'midA;leafA' stacks
    assert_stack out.folded 'dispatch;[vi]table'
    assert_equal "$(grep -E '(topC|main);[vi]table' out.folded)" ""
}

MAIN='(main|Interpreter);' TOP='(top.|Interpreter);' MID='(mid.|Interpreter);'

# bats test_tags=plain
@test "a JVM without frame pointers has no caller skipped" {
    need_perf
    need_java
    record_chains -XX:-PreserveFramePointer
    assert_equal "$(grep -vE "^(root;$MAIN$TOP$MID|.truncated.;((($MAIN)?$TOP)?$MID)?)leaf.\$" stacks)" ""
}

# bats test_tags=plain
@test "it has whole stacks where interpreted and compiled methods call each other" {
    need_perf
    need_java
    record_chains -XX:-PreserveFramePointer -XX:CompileCommand=exclude,Chains::{main,topA,midB}
    assert_stack out.folded '^java;_*clone3?;.*[^r];Interpreter;Interpreter;Chains.midA;Chains.leafA'
    assert_stack out.folded '^java;_*clone3?;.*[^r];Interpreter;Chains.topB;Interpreter;Chains.leafB'
    assert_equal "$(grep ^root stacks | grep -vE "^root;$MAIN$TOP${MID}leaf.\$")" ""
}

# bats test_tags=plain
@test "a JVM with frame pointers has whole stacks, in its stubs too" {
    need_perf
    need_java
    record_chains -XX:+PreserveFramePointer
    assert_equal "$(grep -vE "^root;$MAIN$TOP${MID}leaf.\$" stacks)" ""
}
