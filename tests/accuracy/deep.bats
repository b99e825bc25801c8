#!/usr/bin/env bats
# Stacks that are deeper than perf's copy: no frame that was not there, and nearly all of them whole.
# bats file_tags=accuracy

load ../cli/common
load ../cli/record
load ../cli/tangle

# The percentage of whole stacks. The first are not, nor those where the reader did not get the CPU.
WHOLE=90..100

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload deep.c deep
    build_workload tangle.c tangle
}

setup() {
    need_perf
    begin_test
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# profile ARGUMENT...: leaves `folded`, and the command's own output in `truth`.
profile() {
    fg-record -q --backend=perf -F 999 -o stream "$@" >truth
    fg-fold -q stream >folded
}

# A whole stack goes from `tangle` through one root and the shared frames to that root's leaf.
assert_no_false_frame() {
    local path=';tangle;root_[0-3];large(;small|;medium|;large)*;bottom;leaf_[0-3][; ]'
    assert_equal "$(weight folded "$MISPLACED_LEAF")" 0
    grep -v '\[truncated\]' folded >whole
    assert_equal "$(weight whole ';leaf_')" "$(weight whole "$path")"
}

# assert_mostly_whole [PATTERN [SAMPLES]]: of the stacks that match. On a busy CPU the scheduler
# often puts the reader off, so the manual promises this only for an idle one.
assert_mostly_whole() {
    grep -E "${1:-;leaf_}" folded >part
    [[ ${FG_LOAD-} != loaded ]] || { echo "# whole: $(share part '^[^;]*;[^[]')%" >&3 && return; }
    assert_percent "$(share part '^[^;]*;[^[]')" "$WHOLE" "${2:-$(fact folded samples)}"
}

@test "random deep call graphs are whole, and have no frame that was not there" {
    local seed=0 place
    for place in main thread fiber; do
        profile tangle 2 $((seed += 1)) "$place"
        assert_no_false_frame
        assert_mostly_whole
    done
}

@test "reading deep stacks leaves each caller its share" {
    profile tangle 4 4
    grep ';leaf_' folded >leaves
    local leaf percent
    while read -r leaf percent; do
        assert_share leaves ";$leaf" "$percent" "$(total leaves)"
    done <truth
}

@test "callers that take turns in one deep recursion are not confused" {
    profile deep 1.5 2000 0.003
    assert_equal "$(weight folded ';left;.*for_right|;right;.*for_left')" 0
    assert_mostly_whole ';for_'
}

@test "a caller that only sleeps gets no CPU time" {
    profile tangle 1 5 main sleep
    assert_no_false_frame
    assert_mostly_whole
}

@test "more deep programs than CPUs have no frame that was not there" {
    # shellcheck disable=SC2016
    profile taskset -c "$(first_cpu)" sh -c 'for seed in 6 7 8; do tangle 1 $seed thread & done; wait'
    assert_no_false_frame
    assert_stack folded ';root_[0-3];.*;leaf_'
}

@test "readers that do not preempt give truncated stacks, and no false ones" {
    need chrt
    # The scheduler lets no batch thread preempt another on waking, and threads inherit the policy.
    chrt --batch 0 fg-record -q --backend=perf -F 999 -o stream chrt --other 0 tangle 2 12 >truth
    fg-fold -q stream >folded
    assert_no_false_frame
    assert_stack folded '\[truncated\].*;leaf_'
}

@test "a deep program that shares its CPU with another session is whole and right" {
    start_job taskset -c "$(first_cpu)" tangle 300 1 shallow
    local rival=$!
    profile taskset -c "$(first_cpu)" tangle 2 13
    kill "$rival"
    assert_no_false_frame
    assert_mostly_whole
}

@test "a deep program that is attached to, or sampled without the kernel, is whole and right" {
    start_job tangle 300 9 thread
    local target=$!
    profile -d 2 -p "$target"
    kill "$target"
    assert_no_false_frame
    assert_mostly_whole
    profile -e cpu-clock:u tangle 2 10
    assert_no_false_frame
    assert_mostly_whole
}

@test "--wall has whole and right stacks for deep work and for deep waits" {
    need_kernel_samples
    profile --wall tangle 1 11 thread sleep
    assert_no_false_frame
    assert_mostly_whole ';leaf_[0-3] ' 999
    assert_mostly_whole ';leaf_.*\[blocked\]'
}
