#!/usr/bin/env bats
# fg-diff: the differential, the report and the gate.

load common
load diff

# finding MEASURE NAME ARGUMENT...
finding() {
    fg-diff -q --format=csv "${@:3}" | awk -F, -v of="$1" -v name="$2" '$7 == of && $8 == name { print $6 }'
}

@test "every stack of either side gets two weights, from files, pipes or standard input" {
    printf 'a;gone 3\na;kept 1.5\n' >old
    run -0 --separate-stderr fg-diff --plain - <(printf 'a;new 2\na;kept 2\n') <old
    assert_equal "$output" $'a;gone 3 0\na;kept 1.5 2\na;new 0 2'
}

@test "the facts of both sides reach fg-svg, which finds nothing amiss" {
    counted old 100 200 'rate=99 lost=3'
    counted new 500 200 rate=99
    fg-diff -n old new >both
    assert_equal "$(fact both diff) $(fact both before.total) $(fact both before.samples)" "1 700 300"
    assert_equal "$(fact both before.lost) $(grep hot both)" "7 main;hot 233.333 500"
    run -0 fg-svg -o picture both
    assert_equal "$output" ""
}

@test "the differential is the same whichever run comes first, in time order or not" {
    profile old 'unit=samples rate=100' 'a;b 1' 'a;c 5' 'd;b 2'
    profile timed 'unit=samples rate=100 order=time' 'a;c 2' 'a;b 1' 'd;b 2' 'a;c 3'
    profile new 'unit=samples rate=200' 'a;b 4' 'd;c 3' 'd;b 9'
    for before in old timed; do
        fg-diff -q --before "$before" --after new >one
        fg-diff -q --after new --before "$before" >other
        assert_equal "$(tail -n +2 one)" $'a;b 2 4\na;c 10 0\nd;b 4 9\nd;c 0 3'
        assert_equal "$(fact one before.total) $(fact one total)" "16 16"
        cmp one other
    done
}

@test "rates are converted, runs are averaged, and unlike totals get a hint" {
    counted old 100 200 rate=100
    counted older 3000 2000 rate=1000
    counted new 2000 2000 rate=1000
    run -0 fg-diff --before old --before older --after new
    assert_contains "$output" "old was sampled at 100 Hz; converted to 1000 Hz"
    assert_contains "$output" $'main;cold 2000 2000\nmain;hot 2000 2000'
    refute_contains "$output" "with -n"
    counted long 9000 9000 rate=1000
    assert_contains "$(fg-diff new long 2>&1)" "4.5 times that before"
}

@test "addresses and generated suffixes can be merged, and names of one's own stay" {
    # shellcheck disable=SC2016
    local pairs=(
        'f.cold' f 'f.isra.0.cold.1_[k]' 'f_[k]' 'f.part.3.llvm.123' f 'f(int) [clone .cold]' 'f(int)'
        'A$$Lambda$14/0x0000000800c03000.run' 'A$$Lambda.run' 'A.lambda$main$0' 'A.lambda$main'
        'f::{lambda(int)#2}::operator()' 'f::{lambda(int)}::operator()' main.run.func2 main.run.func
        f.cold.isra.0 f f.cold.part.0 f main.f.func1.2 main.f.func main.f.deferwrap1 main.f.deferwrap
        'x::{lambda#1}::run' 'x::{lambda}::run'
        'a::b::h0123456789abcdef' a::b '[x@0x4a10]' '[x@0x...]'
        Pool.coldStart Pool.coldStart Pool.cold.drain Pool.cold.drain 'A$1.run' 'A$1.run' a::head a::head
    ) given='' wanted=''
    for ((i = 0; i < ${#pairs[@]}; i += 2)); do
        given+="${pairs[i]};"
        wanted+="${pairs[i + 1]};"
    done
    echo "${given}end 1" >old
    assert_equal "$(fg-diff --plain -gs old old)" "${wanted}end 1 1"
    assert_equal "$(fg-diff --plain old old)" "${given}end 1 1"
}

@test "a function counts once in a stack, even under two names, and states are not functions" {
    echo 'f;f.part.0;g;f;[blocked] 10' >old
    run -0 fg-diff -qg --format=csv old old
    assert_contains "$output" "10,10,0,,,unknown,total,f"
    assert_contains "$output" "10,10,0,,,unknown,self,f"
    refute_contains "$output" blocked
}

@test "mismatched or missing input is named" {
    counted old 1 2
    profile waits unit=us 'a 5'
    run -2 fg-diff old waits
    assert_contains "$output" "cannot compare old, which has unit=samples, with waits, which has unit=us"
    fg-diff old old >both
    run -2 fg-diff old both
    assert_contains "$output" "both: this is already a differential"
    run -2 fg-diff old absent
    assert_contains "$output" "absent: cannot open"
    run -2 fg-diff --before old --before old --after old
    assert_contains "$output" "old is given twice"
    run -2 fg-diff --before old
    assert_contains "$output" "give two profiles"
}

@test "the gate fails a real growth above its limit, and only that" {
    counted old 6000 24000
    counted new 8700 24000
    run -1 --separate-stderr fg-diff -q --fail-above 5% old new
    # shellcheck disable=SC2154
    assert_contains "$stderr" "the self weight of hot grew by 9.00%"
    refute_contains "$stderr" cold
    fg-diff --fail-above 9.5 old new
    fg-diff --report old new
    counted moved 8100 21900
    assert_equal "$(finding self cold old moved) $(finding total main old moved)" "shrank noise"
}

@test "a slowdown of everything takes several runs to judge, and never shows in shares" {
    for run in 1 2; do
        counted "old$run" 6000 24000
        counted "new$run" 7200 28800
    done
    run -2 fg-diff --fail-above 18 old1 new1
    assert_contains "$output" "cannot judge: the whole profile grew by 20.00%"
    assert_contains "$output" "cannot tell a uniform slowdown from a slower machine"
    run -1 --separate-stderr fg-diff --fail-above 5 --before=old{1,2} --after=new{1,2}
    assert_equal "${stderr% (*}" "fg-diff: regression: the whole profile grew by 20.00% of the baseline"
    fg-diff --fail-above 21 old1 new1
    fg-diff --fail-above 5 new1 old1
    fg-diff -n --fail-above 2 old1 new1
}

@test "a new function is real only with enough samples" {
    counted old 0 3000
    counted few 3 3000
    counted many 60 3000
    assert_equal "$(finding self hot old few) $(finding self hot old many)" "noise grew"
    assert_equal "$(finding self hot many old)" shrank
}

@test "the gate cannot judge too few samples, or a growth that may be noise" {
    counted tiny 0 5
    run -2 fg-diff -n --fail-above 5 tiny tiny
    assert_contains "$output" "cannot judge: too few samples"
    counted old 600 2400
    run -2 fg-diff --fail-above 1 old old
    counted new 690 2470
    run -2 fg-diff --fail-above 5 old new
    assert_contains "$output" "but that may be noise"
}

@test "without sample counts nothing is claimed" {
    printf '%s\n' 'a 30000' 'b 30000' >old
    printf '%s\n' 'a 45000' 'b 30000' >new
    run -0 fg-diff --report old new
    assert_contains "$output" "No significance is claimed: the sample count of old is unknown"
    run -2 fg-diff --fail-above 5 old new
    run -1 fg-diff --counts --fail-above 5 old new
    profile timer 'unit=samples backend=timer' 'a 30000'
    run -2 fg-diff --fail-above 5 timer timer
    assert_contains "$output" "its facts line needs samples=N"
    run -2 fg-diff -n --fail-above 5 old <(counted /dev/stdout 30000 30000)
    assert_contains "$output" "give --counts"
    profile periods 'unit=ns total=60000 samples=6000' 'a 30000' 'b 30000'
    fg-filter -q --ignore b periods >filtered
    run -2 fg-diff --fail-above 5 filtered filtered
    assert_contains "$output" "compare the unfiltered profiles"
}

@test "lost, partial or one-sidedly filtered input neither passes nor invents a change" {
    counted whole 30000 30000
    counted lossy 20000 30000 lost=10000
    counted filtered 20000 30000 of=60000
    counted cut 30000 30000 partial=1
    for file in lossy filtered cut; do
        run -2 fg-diff --fail-above 5 whole "$file"
        assert_contains "$output" "cannot judge"
        run -2 fg-diff --fail-above 5 "$file" whole
    done
    fg-diff --fail-above 5 filtered filtered
}

@test "timed waits need several runs, and are judged by how those vary" {
    for run in 1 2 3; do
        local facts='mode=off-cpu unit=us samples=5 rate=99'
        profile "old$run" "$facts" "main;read;[blocked] 100${run}000"
        profile "new$run" "$facts" "main;read;[blocked] 120${run}000"
        profile "wild$run" "$facts" "main;read;[blocked] $((run * 600000))"
    done
    run -2 fg-diff --fail-above 5 old1 new1
    assert_contains "$output" "waits are timed, not sampled"
    run -1 fg-diff --fail-above 5 --before=old{1,2,3} --after=new{1,2,3}
    run -2 fg-diff --fail-above 5 --before=old{1,2,3} --after=wild{1,2,3}
}

@test "runs that agree exactly still have the noise of sampling" {
    for run in 1 2 3; do
        counted "old$run" 100 900
        counted "new$run" 105 900
    done
    assert_equal "$(finding self hot --before=old{1,2,3} --after=new{1,2,3})" noise
}

@test "JSON has the rows, and text says when it leaves some out" {
    need python3
    counted old 600 2400
    counted new 810 2190
    run -0 python3 -c 'import json, sys; print(*json.load(sys.stdin)["rows"][1].values())' \
        < <(fg-diff --format=json old new)
    assert_contains "$output" "600 810 7 3."
    assert_contains "$output" "grew self hot"
    assert_contains "$(fg-diff --rows 2 old new)" "The first 2 rows of 4"
}

@test "a file that lost lines is not judged, whether before a filter or after it" {
    profile old 'unit=samples total=30000' 'a 10000' 'idle 10000' 'z 10000'
    fg-filter -q --ignore idle old >kept
    head -n -1 kept >after
    head -n -1 old | fg-filter -q --ignore idle >before
    assert_equal "$(fact before missing)" 10000
    assert_contains "$(fg-top before)" 'Caution: 50.00% missing'
    assert_equal "$(fg-filter kept before before | fact /dev/stdin missing)" 20000
    for cut in before after; do
        run -2 fg-diff -q --fail-above 5 kept "$cut"
        assert_contains "$output" "cannot judge: stacks are missing from $cut"
    done
    run -0 fg-diff --fail-above 5 kept kept
}

@test "the gate neither skips a line nor guesses a rate" {
    counted old 10000 20000 rate=999
    { cat old && echo 'main;slow 9,000'; } >damaged
    run -0 fg-diff --report old damaged
    run -2 fg-diff --fail-above 5 old damaged
    counted bare 1000 2000
    run -2 fg-diff -q --fail-above 5 old bare
    assert_contains "$output" 'the rate of bare is unknown'
    run -0 fg-diff -n --fail-above 5 old bare
}

@test "addresses that moved are not offenders, but one that grew is" {
    profile old unit=samples '[w@0x10];[w@0x20] 6000' '[w@0x10];[w@0x30] 4000'
    profile moved unit=samples '[w@0x10];[w@0x20] 6000' '[w@0x10];[w@0x38] 4000'
    profile grown unit=samples '[w@0x10];[w@0x20] 4000' '[w@0x10];[w@0x30] 6000'
    run -2 fg-diff -n --fail-above 5 old moved
    assert_contains "$output" 'cannot judge: addresses moved'
    run -0 fg-diff -n -s --fail-above 5 old moved
    run -1 fg-diff -n --fail-above 5 old grown
    assert_contains "$output" 'give several runs'
}

@test "a change in truncation is no regression, but could hide one" {
    profile whole unit=samples 'main;a 20000' 'main;z 10000'
    profile cut unit=samples 'main;a 20000' '[truncated];z 10000'
    profile slow unit=samples 'main;a 20000' '[truncated];z 15000'
    run -2 fg-diff --fail-above 5 cut whole
    run -2 fg-diff --fail-above 5 whole cut
    run -0 fg-diff --fail-above 5 cut cut
    run -1 fg-diff --fail-above 5 cut slow
    assert_contains "$output" 'regression: the self weight of z'
    refute_contains "$output" 'of [truncated] grew'
}

@test "a differential of single windows has none of a window's own facts" {
    printf '# fg v=1 mode=wall unit=us total=5 duration=1 window=0 elapsed=1 ticks=3 0\na 5\n' >in
    assert_equal "$(fg-diff in in | sed -n 1p)" \
        '# fg v=1 diff=1 mode=wall unit=us total=5 duration=1 before.total=5 before.duration=1 0 0'
}
