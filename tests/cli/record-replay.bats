#!/usr/bin/env bats
# Whatever a live run samples, its recording replays to the same bytes.

load common
load record
load jit
load ways

# save ARGUMENT...
save() {
    fg-record --save recording -F 997 -o live "$@" >/dev/null 2>messages
    (($(sample_count live) > 0))
}

# replays_alike [RUNNER...]
replays_alike() {
    "$@" fg-record --replay recording >replayed 2>replayed-messages
    cmp live replayed
    assert_equal "$(head -n 1 replayed-messages)" "$(grep -m 1 '% lost' messages)"
}

check_family() {
    cp ../kiln .
    # shellcheck disable=SC2154
    save "${way[@]}" sh -c './kiln; sleep 0.05; ./kiln'
    rm kiln
    replays_alike
    assert_contains "$(<replayed)" fire
}

@test "every source and mode replays to the same bytes, after the program has been deleted" {
    build_workload names.c kiln -g
    in_ways check_family "${ALL_WAYS[@]}"
}

@test "another user, with no access to perf events, replays kernel frames alike" {
    need_kernel_samples
    need_nobody
    save --backend=perf --off-cpu sleep 0.05
    assert_contains "$(<live)" '[kernel.kallsyms]'
    assert_equal "$(stat -c %a recording)" 600
    run -125 as_nobody fg-record --replay recording
    chown 65534 recording
    replays_alike as_nobody
}

@test "a JVM that was asked for its names replays to the same bytes" {
    need fg-record
    need_java
    save --no-inline "${FUTURE_JAVA[@]}" -XX:+PreserveFramePointer Split 30000 \
        < <(exec 3>&-; wait_until_written live 'Split\.[a-z]*('; echo)
    replays_alike
    assert_contains "$(<replayed)" 'Split.'
}

@test "a replay needs no file of split DWARF" {
    need fg-record dwp
    gcc -O2 -gdwarf-4 -gsplit-dwarf -o kiln "$FG_ROOT/tests/workloads/names.c"
    dwp -e kiln -o package
    for _ in dwo dwp; do
        save ./kiln
        rm -f ./*.dwo kiln.dwp
        replays_alike
        assert_contains "$(<replayed)" ' dip+'
        rm recording live replayed
        [[ ! -e package ]] || mv package kiln.dwp
    done
}

@test "a replay needs no separate debug file" {
    need fg-record objcopy strip
    build_workload names.c kiln -g
    objcopy --only-keep-debug kiln kiln.debug
    strip kiln
    objcopy --add-gnu-debuglink=kiln.debug kiln
    save --lines ./kiln
    rm kiln kiln.debug
    replays_alike
    assert_contains "$(<replayed)" 'names.c:'
}

@test "the samples are never written over the replay file, and a failed start leaves none" {
    need fg-record
    for name in recording missing/samples; do
        run -125 fg-record -q --save recording -o "$name" true
        [[ ! -e recording ]]
    done
    fg-record -q --save recording -o live true
    cp recording copy
    ln -s recording link
    run -125 fg-record --replay recording -o link
    assert_equal "$output" 'fg-record: link is the replay file; give -o another name'
    cmp recording copy
}

@test "--save overwrites nothing, and the command is then not run" {
    need fg-record
    echo old | tee recording >samples
    run -125 fg-record -q --save recording -o samples touch ran
    assert_equal "$output" 'fg-record: cannot create recording: File exists'
    assert_equal "$(cat recording samples)" $'old\nold'
    [[ ! -e ran ]]
}

@test "a recording that cannot be written is an error, and costs no sample" {
    need fg-record
    build_workload names.c kiln
    run -125 --separate-stderr bash -o pipefail -c \
        '(ulimit -f 512; exec fg-record -q --backend=ptrace --save recording ./kiln linger) | tee live' \
        < <(exec 3>&-; wait_until_written live fire+; echo)
    # shellcheck disable=SC2154
    assert_contains "$stderr" 'fg-record: recording: File too large'
    assert_contains "$output" fire
    assert_contains "${lines[-1]}" 'end=1'
}
