#!/usr/bin/env bats
# fg-fold on many files, and on the folded text of other profilers.

load common

# bats test_tags=plain
@test "any order and grouping of files gives the same bytes" {
    awk 'BEGIN { srand(7); for (host = 0; host < 12; host++) {
        file = "host" host
        printf "# fg v=1 unit=us duration=%.3f lost=%d cpus=%d start=2026-03-%02dT00:00:00.000Z%s 0\n",
            rand() * 60, rand() * 9, 2 + rand() * 2, 1 + rand() * 28, rand() < 0.3 ? " partial=1 of=9000" : "" >file
        for (line = 0; line < 9; line++)
            printf "main;f%d;worker %d %.4f\n", rand() * 4, rand() * 3, 1 + rand() * 99 >file } }'
    fg-fold host* >expected
    for seed in {1..8}; do
        RANDOM=$seed
        local files=(host*) step=0 picked index
        while ((${#files[@]} > 1)); do
            picked=()
            for ((left = 2 + RANDOM % 4; left > 0 && ${#files[@]} > 0; left--)); do
                index=$((RANDOM % ${#files[@]}))
                picked+=("${files[index]}")
                files=("${files[@]:0:index}" "${files[@]:index+1}")
            done
            step=$((step + 1))
            fg-fold "${picked[@]}" >"group$step"
            files+=("group$step")
        done
        cmp expected "${files[0]}"
    done
}

# bats test_tags=plain
@test "10,000 files need only a few descriptors" {
    awk 'BEGIN { for (i = 0; i < 10000; i++) { print "main;work 2" >(i ".folded"); close(i ".folded") } }'
    assert_equal "$(ulimit -n 32 && fg-fold ./*.folded)" 'main;work 20000'
}

@test "--label-files roots each stack in its file's name" {
    printf 'pool 1 5\nmain;pool 2 6\nmain;work 7\n' >'a;b'
    printf 'kiln 1 5.000000: 1 cpu-clock:\n\t10 mix (/kiln)\n\n' >samples
    assert_equal "$(fg-fold -q --plain --label-files 'a;b' samples)" \
        $'a:b;main;pool 2 6\na:b;main;work 7\na:b;pool 1 5\nsamples;kiln;mix 1'
}

@test "names from py-spy, async-profiler and bcc pass through" {
    local stack
    for stack in 'process 41:"python a.py 3";thread (0x7F10): MainThread;<module> (a.py:3) 12' \
        '[C2 CompilerThread0 tid=77];java/lang/Thread.run_[j];itable stub 4' \
        'kworker/u8:2;ret_from_fork;-;schedule 5012'; do
        assert_equal "$(fg-fold <<<"$stack")" "$stack"
    done
}

@test "--unit and --mode supply facts, and never contradict them" {
    fg-fold --unit us --mode off-cpu <<<'main;nap 9' >waits
    assert_equal "$(head -n 1 waits)" '# fg v=1 mode=off-cpu unit=us total=9 0'
    fg-fold --unit us waits | cmp - waits
    run -2 fg-fold --mode cpu waits
    assert_contains "$output" 'waits: it has mode=off-cpu, which --mode=cpu contradicts'
}

@test "--input-format overrides what the content looks like" {
    assert_contains "$(fg-fold --list-formats)" 'folded        folded stacks'
    printf 'one\ntwo\nmain 3\n' >doubtful
    run -2 fg-fold doubtful
    assert_equal "$(fg-fold -q --input-format folded doubtful)" 'main 3'
    run -2 fg-fold --input-format clay doubtful
    assert_contains "$output" "no format is called 'clay'"
}

@test "idle windows merge, alone or in a group of their own" {
    echo '# fg v=1 unit=samples total=0 samples=0 duration=60 0' >idle
    printf '# fg v=1 unit=samples total=3 samples=3 duration=60 0\nmain 3\n' >busy
    fg-fold -q idle >same
    cmp idle same
    fg-fold -q idle idle >night
    fg-fold -q night busy >grouped
    fg-fold -q idle idle busy | cmp - grouped
    assert_contains "$(<grouped)" duration=180
}

@test "a window that has lost all its stacks is not idle" {
    echo '# fg v=1 unit=samples total=3 samples=3 duration=60 0' >beheaded
    run -2 fg-fold beheaded
    run -2 fg-fold beheaded beheaded
}

@test "an option that selects says when it cannot" {
    echo 'main;work 3' >stacks
    run -0 fg-fold --thread-state RUNNABLE stacks stacks
    assert_equal "$(grep -c 'thread-state does not apply' <<<"$output")" 1
    run -0 fg-fold --sample-type alloc_space stacks
    assert_contains "$output" '--sample-type does not apply'
    echo '{"shared":{"frames":[{"name":"a"}]},"profiles":[{"type":"sampled","name":"p",
        "unit":"seconds","samples":[[0]],"weights":[1]}]}' >timed.json
    run -0 fg-fold --event-filter cycles timed.json
    assert_contains "$output" '--event-filter does not apply'
    run -2 fg-fold --sample-type bytes timed.json
    assert_contains "$output" "no profile measures 'bytes'"
}
