#!/usr/bin/env bats
# The claim of labs/aliasing: its task has five equal stages in every 10 ms of CPU time.
# bats file_tags=accuracy

load ../cli/common

STAGES=(read_input move_bodies find_collisions mix_sound draw_scene)

setup_file() {
    "$FG_ROOT/labs/aliasing/run"
}

setup() {
    cd "$FG_BUILD/labs/aliasing" || return
}

assert_fifths() {
    for stage in "${STAGES[@]}"; do
        assert_share "$1" ";$stage" 20 "$(total "$1")"
    done
}

@test "at a fixed 99 Hz every stage has its fifth" {
    assert_fifths fixed-99.folded
}

@test "at a fixed 100 Hz the two narrowest stages have less than chance can explain" {
    narrowest=$(for stage in "${STAGES[@]}"; do share fixed-100.folded ";$stage"; done |
        sort -n | awk 'NR <= 2 { sum += $1 } END { print sum }')
    run -1 assert_percent "$narrowest" 40..100 "$(total fixed-100.folded)"
}

@test "with fg-record at 100 Hz every stage has its fifth" {
    assert_fifths random-100.folded
}
