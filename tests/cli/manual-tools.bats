#!/usr/bin/env bats
# The examples of fg-tools(7) work as they are printed.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

@test "fg-tools.7: fg-record make" {
    write_makefile
    run_example
    assert_draws flame.svg sixty
}

@test "fg-tools.7: hot.svg" {
    attach_to "$SPLIT" 60
    run_example
    assert_prints sixty
    assert_draws hot.svg sixty
}

@test "fg-tools.7: hot.txt" {
    folded hot.folded 'main;glaze 300' 'main;trim 100'
    attach_to "$SPLIT" 60
    run_example
    assert_prints sixty
    grep -qF 'glaze 75.00%' hot.txt
}

@test "fg-tools.7: lock.folded" {
    need_wakers
    build_workload deadlock.c deadlock
    attach_to ./deadlock
    wait_until grep -q stuck target.text
    run_example
    assert_prints 'deadlock] > '
    assert_prints 'was still going on'
}

@test "fg-tools.7: when.svg" {
    attach_to "$SPLIT" 60
    run_example
    assert_prints sixty
    assert_draws when.svg sixty
}

@test "fg-tools.7: --list glaze" {
    build_workload split.c split -g
    cp "$WORKLOADS/split.c" .
    attach_to ./split 60
    run_example glaze sixty
    assert_prints 'burn(0.6 * seconds);'
}

@test "fg-tools.7: --by module" {
    attach_to "$SPLIT" 60
    run_example
    grep -qE '% +split$' out.text
    assert_prints '[args: split 60]'
}

@test "fg-tools.7: warm.svg" {
    need fg-record
    write_program server "exec '$SPLIT' 60"
    run_example 'delay 20' 'delay 0.1'
    assert_draws warm.svg sixty
}

@test "fg-tools.7: calls.svg" {
    need dot
    folded hot.folded 'main;glaze 300' 'main;trim 100'
    run_example
    grep -qF '| `glaze` |' hot.md
    assert_draws calls.svg glaze
}

@test "fg-tools.7: waits.svg" {
    build_workload deadlock.c deadlock
    attach_to ./deadlock
    wait_until grep -q stuck target.text
    run_example
    assert_prints 'waits for'
    assert_draws waits.svg kiln_first
    assert_draws waits.svg "[blocked]"
}

@test "fg-tools.7: --peek malloc" {
    build_workload allocator.c allocator
    attach_to ./allocator 60
    run_example
    assert_prints make_scraps
}

@test "fg-tools.7: change.svg" {
    need fg-record
    fg-record -F 997 "$SPLIT" 0.05 | fg-fold -o old.folded
    attach_to "$SPLIT" 60
    run_example
    assert_prints thirty
    assert_draws change.svg sixty
}

@test "fg-tools.7: container.svg" {
    need fg-record pgrep
    need_container
    cp "$SPLIT" .
    stand_in docker "the container is made with unshare" 'cat inner'
    # The first process of a namespace ignores SIGTERM, so it is ended with unshare itself.
    "${CONTAINER[0]}" --kill-child "${CONTAINER[@]:1}" ./split 300 3>&- &
    local runtime=$! status=0
    wait_until pgrep -x -P "$runtime" split >inner
    run_example || status=$?
    kill -KILL "$runtime"
    wait "$runtime" || true
    assert_equal "$status" 0
    assert_draws container.svg sixty
}

@test "fg-tools.7: java.svg" {
    need fg-record
    need_java
    KEEPS_STREAM=1 run_example "-jar app.jar" "Split 30000" \
        < <(exec 3>&-; wait_until_written out.stream 'Split\.[a-z]*[+(]'; echo)
    assert_draws java.svg "Split."
}

@test "fg-tools.7: node.svg" {
    need fg-record node
    cp "$WORKLOADS/split.js" .
    KEEPS_STREAM=1 run_example app.js "split.js 300"
    assert_draws node.svg "JS:heavy"
}

@test "fg-tools.7: python.svg" {
    need fg-record
    need_python
    cp "$WORKLOADS/split.py" .
    KEEPS_STREAM=1 run_example app.py "split.py 300" python3 "'$PYTHON'"
    assert_draws python.svg "py::heavy"
}

@test "fg-tools.7: go.svg" {
    need fg-record go
    build_workload stacks.go app -ldflags='-s -w'
    run_example
    assert_draws go.svg main.leaf
}

@test "fg-tools.7: perf.svg" {
    need fg-record
    record_with_perf
    run_example
    assert_draws perf.svg sixty
}

@test "fg-tools.7: text.svg" {
    record_with_perf
    run_example
    assert_draws text.svg sixty
}

@test "fg-tools.7: mac.svg" {
    cp "$FG_CASES/text/sample.txt" .
    run_example
    assert_draws mac.svg "Oven fire:"
}
