#!/usr/bin/env bats
# Code that a program has moved to other memory at the same address, as for huge pages.

load common
load record
load jit

WHOLE='^[^;]*;_start;.*;main;bake;knead'

@test "remapped text has whole, named stacks, on any source" {
    need_perf
    build_workload huge_text_x86_64.c huge
    local source way
    for way in perf:part perf:hugetlbfs perf:whole timer:part ptrace:whole; do
        source=${way%:*}
        record_until_named knead --backend="$source" ./huge "${way#*:}"
        assert_stack out.folded "$WHOLE"
    done
}

@test "text that was remapped before attaching is found from the program's other mappings" {
    need_perf
    build_workload huge_text_x86_64.c huge
    build_workload huge_text_x86_64.c fixed -fno-pie -no-pie
    local way
    for way in 'perf ./huge part' 'ptrace ./huge whole' 'perf ./fixed hugetlbfs'; do
        # shellcheck disable=SC2086
        start_busy_target ${way#* }
        record_target knead --backend="${way%% *}"
        stop_target
        assert_stack out.folded "$WHOLE"
        refute_stack 'truncated.;.unknown'
    done
}

@test "other code in the place of a program's own does not get its names" {
    need_perf
    build_workload huge_text_x86_64.c huge
    record_until_named bake ./huge other
    assert_stack out.folded ';main;bake;.unknown.'
    refute_stack knead
}
