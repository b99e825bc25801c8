#!/usr/bin/env bats
# fg-fold on what the real perf prints.

load common

# record OPTION...: records a busy thread with an awkward name into perf.data.
record() {
    need perf gcc
    gcc -g -fno-omit-frame-pointer -x c -o busy - <<'END'
#include <sys/prctl.h>
#include <time.h>
void spin(void) { for (volatile int i = 0; i < 1000000; i++) {} }
int main(void) { prctl(PR_SET_NAME, "# a: 1.5 [2] 3"); while (clock() < 40000) spin(); }
END
    perf record -q -N -e cpu-clock:u -F 999 "$@" ./busy || skip "perf cannot record here"
    samples=$(perf script -G -F tid | wc -l)
}

# check STACK OPTION...: perf script's text gives every sample, and the stack, with no bad line.
check() {
    local stack=$1
    shift
    perf script "$@" >text
    fg-fold -q --strict --weight=samples text >out || fail "with $*"
    assert_equal "$(fact out samples) with $*" "$samples with $*"
    grep -qE "$stack [0-9]+\$" out || fail "no $stack with $*" "$(cat out)"
}

@test "call chains fold with any choice of fields and records" {
    record -g
    local fields
    for fields in +pid +misc +insn comm,tid,ip,sym comm,tid,period,event,ip,sym,dso; do
        check '^#_a:_1.5_\[2\]_3;.*main;spin' -F "$fields"
    done
    check ';main;spin' -F ip,sym
    check ';main;spin' --header --show-task-events --show-mmap-events --show-round-events
    fg-fold -q text >out
    assert_equal "$(fact out unit) $(fact out rate)" 'ns 999'
}

@test "samples with no call chain fold with any choice of fields" {
    record
    check '^#_a:_1.5_\[2\]_3;spin' -F +pid
    check '^#_a:_1.5_\[2\]_3;spin' -F comm,tid,ip,sym
    check '^spin' -F ip,sym
    check '^spin' -F tid,ip,sym
    check '^spin' -F event,ip,sym
    check '^spin' -F period,event,ip,sym,dso
}

# bats test_tags=plain
@test "call chains fold the same once their indentation is lost, with times or without" {
    record -g
    local fields
    for fields in +pid comm,tid,event,ip,sym,dso comm,tid,ip,sym,dso comm,tid,time,event,ip,sym \
        comm,tid,event,ip,sym; do
        perf script -F "$fields" >text
        sed 's/^[ \t]*//' text | fg-fold -q --strict | cmp - <(fg-fold -q text) || fail "$fields"
    done
}

@test "among very many addresses, --addrs still shows each innermost one" {
    awk 'BEGIN { for (i = 1; i <= 9000; i++)
                     printf "kiln 1 5.000000: cs:\n\t%x [unknown] (/kiln)\n\t10 main+0x1 (/kiln)\n\n", i }' >many
    assert_equal "$(fg-fold -q --plain many)" "kiln;main;[kiln] 9000"
    assert_equal "$(fg-fold -q --plain --addrs many | grep -c '> *] 1$')" 9000
}

# bats test_tags=plain
@test "perf's report and its raw dump are refused, with the command that folds its samples" {
    record -g
    for options in --header '-g folded' '-n -g none'; do
        # shellcheck disable=SC2086
        perf report --stdio $options >text
        run -2 fg-fold text
        assert_contains "$output" 'perf script --header | fg-fold'
    done
    run -2 fg-fold <(perf script -D)
    assert_contains "$output" 'leave out -D'
}
