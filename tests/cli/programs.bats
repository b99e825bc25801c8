#!/usr/bin/env bats
# What all the programs have in common.

load common

programs() {
    (cd "$FG_BUILD/bin" && echo fg-*)
}

trouble_status() {
    [[ $1 == fg-record ]] && echo 125 || echo 2
}

@test "every program has help with examples, and a version" {
    for program in $(programs); do
        run -0 --separate-stderr "$program" --help
        assert_contains "$output" "usage: $program "
        assert_contains "$output" "Examples:"
        assert_equal "$("$program" -h)" "$output"
        assert_equal "$(awk 'length > 80' <<<"$output")" ""
        run -0 "$program" --version
        [[ $output =~ ^$program\ \(fg-tools\)\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
    done
}

@test "a mistake on the command line is named" {
    for program in $(programs); do
        run "-$(trouble_status "$program")" "$program" --nonsense=1
        assert_equal "$output" "$program: unknown option --nonsense; see $program --help"
        run "-$(trouble_status "$program")" "$program" -o
        assert_contains "$output" "-o: a value must follow"
    done
    run -2 fg-fold --no
    assert_contains "$output" "--no could be --no-"
    run -2 fg-svg --width=wide
    assert_contains "$output" "--width: 'wide' is not"
}

@test "with a terminal as its input a program shows its usage and does not wait" {
    need script
    for program in $(programs); do
        run "-$(trouble_status "$program")" timeout 120 script -qec "$program" /dev/null
        assert_contains "$output" "$program --help"
    done
}

@test "a missing file and a folder are named" {
    run -2 fg-fold absent
    assert_equal "$output" "fg-fold: absent: cannot open: No such file or directory"
    run -2 fg-svg .
    assert_equal "$output" "fg-svg: .: cannot read: Is a directory"
}

@test "a failure leaves the old output, and no stray file" {
    mkdir out
    echo old >out/result
    seq -f 'a;%g 1' 20000 >large.folded
    run -2 fg-fold -o out/result /dev/null
    ln -s out/absent link
    run -2 fg-fold -o link /dev/null
    run -2 bash -c "trap '' XFSZ; ulimit -f 8; fg-fold -o out/result large.folded"
    assert_contains "$output" "out/result: cannot write: File too large"
    assert_equal "$(ls -A out) $(cat out/result)" "result old"
}

@test "a file can be replaced by its own result, and gzip and zstd read ours" {
    need gzip zstd
    printf 'a;b 1\na;b 2\n' >profile
    fg-fold -o profile profile
    fg-fold -o profile.gz profile
    fg-fold -o profile.zst profile
    assert_equal "$(gzip -dc profile.gz) $(zstd -dc profile.zst)" "a;b 3 a;b 3"
    assert_equal "$(cat profile.gz profile.gz | fg-fold)" "a;b 6"
    assert_equal "$({ cat profile.gz && head -c 512 /dev/zero; } | fg-fold)" "a;b 3"
    assert_equal "$(cat profile.zst profile.zst | fg-fold)" "a;b 6"
}

@test "a closed pipe ends a program quietly, whether or not SIGPIPE is ignored" {
    seq -f 'a;%g 1' 200000 >large.folded
    assert_equal "$({ fg-fold large.folded | head -n 1; } 2>&1)" "a;1 1"
    assert_equal "$(trap '' PIPE && { fg-fold large.folded | head -n 1; } 2>&1)" "a;1 1"
}

# bats test_tags=plain
@test "the programs that read profiles link none of the recorder's libraries" {
    need readelf
    for program in $(programs); do
        [[ $program == fg-record ]] && continue
        needed=$(readelf -d "$FG_BUILD/bin/$program")
        assert_contains "$needed" "libzstd"
        refute_contains "$needed" "libdw"
        refute_contains "$needed" "libunwind"
    done
}

# bats test_tags=plain
@test "only the programs that take over the terminal link ncurses" {
    need readelf
    for program in $(programs); do
        if readelf -d "$FG_BUILD/bin/$program" | grep -qE 'libncurses|libtinfo'; then
            echo "$program"
        fi
    done >linked
    assert_equal "$(<linked)" $'fg-top\nfg-view'
}

# bats test_tags=plain
@test "a build without its libraries names their packages" {
    run -2 env MAKEFLAGS= make -s -C "$FG_ROOT" BUILD="$PWD/build" CPPFLAGS=-nostdinc
    assert_contains "$output" "libzstd-dev"
    assert_contains "$output" "libncurses-dev"
    assert_contains "$output" "scripts/bootstrap"
}

@test "CPU time that was never sampled reaches the picture" {
    printf '%s\n' '# fg-record v=1 mode=cpu event=cpu-clock unit=samples time=1.0' \
        'kiln 1/1 1.5: 1 cpu-clock:' $'\t10 [unknown] (/bin/kiln)' '' \
        '# fg-record time=2.0 lost=0 unsampled=3 end=1' >samples
    run -0 fg-fold -o folded samples
    assert_equal "$output" ""
    assert_equal "$(fact folded unsampled)" 3
    assert_contains "$(fg-svg folded)" "of the CPU time was not sampled"
}
