#!/usr/bin/env bats
# fg-fold on text that is written here or kept in tests/cases.

load common

# sample HEADER FRAME...: one sample, innermost frame first.
sample() {
    printf '%s\n' "$1"
    shift
    printf '\t            4a10 %s\n' "$@"
    echo
}

# stream RATE LOST: a whole recording of fg-record's, two seconds long.
stream() {
    echo '# ========'
    echo "# fg-record v=1 mode=cpu event=cpu-clock unit=samples rate=$1 backend=perf cpus=8" \
        'command=my%20kiln start=2026-03-01T12:00:00.000Z time=512.000000'
    sample 'kiln 4100/4101 512.250100: 1 cpu-clock:' 'glaze+0x1a (/kiln)' 'main+0x2 (/kiln)'
    echo '# fg-record time=513.000000 lost=1'
    sample 'kiln 4100/4102 513.250100: 3 cpu-clock:' 'trim+0x1 (/kiln)' '[stitched] ([unknown])' \
        'main+0x2 (/kiln)'
    echo "# fg-record time=514.000000 lost=$2 end=1"
}

# assert_facts FOLDED KEY=VALUE...
assert_facts() {
    local file=$1 pair
    shift
    for pair in "$@"; do
        assert_equal "${pair%%=*}=$(fact "$file" "${pair%%=*}")" "$pair"
    done
}

@test "every case folds to its expected stacks, or is refused" {
    local expected name option
    for expected in "$FG_CASES"/*.expected; do
        name=${expected%.expected}
        option=$(sed -n 's/^Run with \(--[a-z=:_-]*[a-z]\).*/\1/p' "$name.note" 2>/dev/null || true)
        run --separate-stderr fg-fold -q --plain ${option:+"$option"} "$name.in"
        assert_equal "$name: $output" "$name: $(cat "$expected")"
        assert_equal "$name: $status" "$name: $([ -s "$expected" ] && echo 0 || echo 2)"
    done
}

@test "the corpus folds as stackcollapse-perf.pl and inferno agree that it should" {
    need_corpus
    local expected name option
    for expected in "$FG_CORPUS"/perf/*.folded; do
        IFS=. read -r name option <<<"$(basename "$expected" .folded)"
        fg-fold -q --strict --plain --no-demangle ${option:+"--$option"} \
            "$FG_CORPUS/perf/$name.txt" | cmp - "$expected"
    done
}

@test "a stream's facts come from its header, its totals and its samples" {
    stream 99 5 | fg-fold --strict >out 2>err
    assert_facts out mode=cpu event=cpu-clock unit=samples total=4 samples=2 rate=99 lost=5 \
        stitched=3 cpus=8 command=my%20kiln start=2026-03-01T12:00:00.000Z partial= time=
    assert_between "$(fact out duration)" 2 2
    assert_equal "$(tail -n +2 out)" $'kiln;main;glaze 1\nkiln;main;trim 3'
    assert_equal "$(cat err)" ''
    assert_contains "$(stream 99 5 | fg-fold --all)" 'kiln;main;[stitched];trim 3'
}

@test "streams merge alike from several files, concatenated, or folded first" {
    stream 99 5 >one
    stream 99 2 >two
    fg-fold one two >out
    assert_facts out total=8 samples=4 lost=7 stitched=6
    assert_between "$(fact out duration)" 4 4
    cat one two | fg-fold | cmp - out
    fg-fold one | fg-fold - two | cmp - out
}

@test "samples taken at different rates are not added up" {
    stream 99 0 >one
    stream 999 0 >two
    run -2 fg-fold one two
    assert_contains "$output" 999
}

@test "a stream that was cut is partial, even with another after it" {
    { stream 99 0 | head -n 4 && printf '\t4a10 ma' && stream 99 0; } | fg-fold >out 2>err
    assert_facts out partial=1 total=5
    assert_contains "$(cat out)" 'kiln;[truncated];glaze 1'
    assert_contains "$(cat err)" 'stops short'
}

@test "a stream with lines=1 shows its source rows unasked" {
    printf '%s\n' '# fg-record v=1 unit=samples lines=1' 'kiln 1/1 5.000000: 1 cpu-clock:' \
        $'\t4a10 dip+0x1 (inlined)' '  dip.h:7' $'\t4a10 main+0x1 (/kiln)' '  [unknown][4a10]' '' \
        '# fg-record time=6.000000 lost=0 end=1' >in
    assert_equal "$(fg-fold --strict --plain --all in)" 'kiln;main;dip:dip.h:7_[i] 1'
}

@test "periods carry their real unit, and --weight=samples counts instead" {
    fg-fold "$FG_CASES/period-weights.in" >out
    assert_facts out unit=cycles total=5000000002 samples=3
    fg-fold --weight=samples "$FG_CASES/period-weights.in" >out
    assert_facts out unit=samples event=cycles total=3
}

@test "perf's header and lost records reach the facts" {
    {
        echo '# nrcpus online : 4'
        echo '# cmdline : /usr/bin/perf record -g -- /opt/kiln --key secret'
        echo '# event : name = cycles:P, , { sample_period, sample_freq } = 500, freq = 1, task = 1'
        sample 'kiln 41 5.000000: 100 cycles:P:' 'glaze (/kiln)'
        echo 'kiln 41 5.100000: PERF_RECORD_LOST lost 3'
        sample 'kiln 41 7.500000: 300 cycles:P:' 'glaze (/kiln)'
    } | fg-fold -q --strict >out
    assert_facts out event=cycles rate=500 cpus=4 command=kiln lost=600 total=400
    assert_between "$(fact out duration)" 2.5 2.5
}

@test "thread names take ids, or are left out" {
    stream 99 0 >in
    assert_contains "$(fg-fold --pid in)" 'kiln-4100;main;glaze 1'
    assert_contains "$(fg-fold --tid in)" 'kiln-4100/4102;main;trim 3'
    assert_equal "$(fg-fold --plain --no-comm in)" $'main;glaze 1\nmain;trim 3'
    run -0 fg-fold --pid "$FG_CASES/comm-spaces.in"
    assert_contains "$output" '-F +pid'
}

@test "what was dropped, unnamed or never recorded is said" {
    run -0 fg-fold "$FG_CASES/two-events.in"
    assert_contains "$output" 'kept cycles and dropped 1 page-faults sample'
    run -0 fg-fold "$FG_CASES/unknown-symbols.in"
    assert_contains "$output" 'libslip.so.2 25.0%'
    run -0 fg-fold "$FG_CASES/no-callgraph.in"
    assert_contains "$output" 'no call chains; record with -g'
    run -0 fg-fold --plain "$FG_CASES/srcline-rows.in"
    assert_equal "$output" 'kiln;main;glaze 1'
}

@test "--event-filter takes a bare name or an exact one" {
    assert_equal "$(fg-fold --plain --event-filter=cycles "$FG_CASES/hybrid-pmu.in" | wc -l)" 2
    run -0 fg-fold -q --plain --event-filter=cpu_atom/cycles/P "$FG_CASES/hybrid-pmu.in"
    assert_equal "$output" 'kiln;main;glaze 2'
    run -2 fg-fold --event-filter=cs "$FG_CASES/two-events.in"
    assert_contains "$output" 'no samples of cs, only 1 cycles sample, 1 page-faults sample'
}

@test "banners and prompts are skipped by line number, or refused with --strict" {
    {
        printf '%s\n' 'Last login: Sun Mar 1 12:00:00 2026' 'me@host:~$ perf script'
        cat "$FG_CASES/header-shapes.in"
        printf 'me@host:~$ '
    } >in
    run -0 --separate-stderr fg-fold --plain in
    assert_equal "$output" 'kiln;main;glaze 3'
    run -2 fg-fold --strict in
    assert_contains "$output" 'in:1:'
}

@test "a call chain that lost its header joins no other sample" {
    tail -n +2 "$FG_CASES/comm-ends-in-number.in" >in
    assert_equal "$(fg-fold -q --plain in)" 'oven_4;main;glaze 1'
}

@test "a header whose spaces became no-break spaces is a bad line, not a thread's name" {
    run -2 fg-fold --strict < <(sed $'1s/ /\xc2\xa0/g' "$FG_CASES/comm-spaces.in")
    assert_contains "$output" ':1: it has no-break spaces'
}

@test "text folds the same compressed, as UTF-16, or pasted with spaces for tabs" {
    need gzip iconv
    local input=$FG_CASES/deleted-binary.in
    fg-fold -q "$input" >out
    gzip <"$input" | fg-fold -q | cmp - out
    iconv -t UTF-16 "$input" | fg-fold -q | cmp - out
    expand "$input" | fg-fold -q --strict | cmp - out
    printf '%s' "$(cat "$input")" | fg-fold -q --strict | cmp - out
}

@test "input with no stacks gets its cause" {
    run -2 fg-fold "$FG_CASES/empty-input.in"
    assert_contains "$output" 'is empty'
    run -2 fg-fold <(stream 99 0 | grep '^#')
    assert_contains "$output" 'no samples'
    run -2 fg-fold <(printf 'PERFILE2h\0\0\0')
    assert_contains "$output" 'fg-record -i FILE | fg-fold'
    printf 'PERFILE2h\0\0\0' >perf.data
    run -2 fg-fold perf.data
    assert_contains "$output" 'fg-record -i perf.data | fg-fold'
    run -2 fg-fold <(printf 'int x; // 5\nand\nmore\n')
    assert_contains "$output" 'unknown format'
    run -2 fg-fold <(printf 'a;b 1\ra;c 2\r')
    assert_contains "$output" 'CR alone'
}

@test "one empty file among several is only a warning" {
    run -0 fg-fold --plain "$FG_CASES/empty-input.in" "$FG_CASES/folded-crlf.in"
    assert_contains "$output" 'is empty'
    assert_contains "$output" 'kiln;glaze 300'
}

@test "two columns are a differential unless --no-diff" {
    run -0 fg-fold "$FG_CASES/two-column-ambiguous.in"
    assert_contains "$output" 'differential'
    run -0 fg-fold --no-diff "$FG_CASES/two-column-ambiguous.in"
    refute_contains "$output" 'differential'
}

@test "limits are refused by line, and the old output stays" {
    echo old >out
    run -2 fg-fold -o out "$FG_CASES/count-overflow.in"
    assert_contains "$output" 'count-overflow.in:2:'
    { echo 'kiln 1 5.000000: cs:' && yes $'\t4a10 spin (/kiln)' | head -n 100001; } >deep
    run -2 fg-fold -o out deep
    assert_contains "$output" 'deep:1:'
    assert_equal "$(cat out)" old
}
