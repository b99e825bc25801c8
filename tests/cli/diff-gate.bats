#!/usr/bin/env bats
# What fg-diff's gate makes of one run a side, and whom it names.
# shellcheck disable=SC2154

load common
load diff

# four FILE A B C D [FACTS]: the weights of four functions.
four() {
    profile "$1" "unit=samples ${6:-}" "p;main;load;a $2" "p;main;b $3" "p;main;c $4" "p;main;d $5"
}

# offenders ARGUMENT...: what a 5% gate names, one a line, without the figures.
offenders() {
    fg-diff -q -o report --fail-above 5 "$@" 2>&1 |
        sed -nE 's/^fg-diff: regression: (.*) grew by [^)]*\)/\1/p'
}

# twice OLD NEW: the same for two like runs a side.
twice() {
    cp "$1" "$1.2"
    cp "$2" "$2.2"
    offenders --before="$1"{,.2} --after="$2"{,.2}
}

@test "a function that grew against the rest fails the gate by as much at any speed" {
    four old 2000 4000 3000 1000
    for speed in 7 10 14; do
        four new $((380 * speed)) $((400 * speed)) $((300 * speed)) $((100 * speed))
        run -1 fg-diff --fail-above 5 old new
        assert_contains "$output" "regression: the self weight of a grew by 18.00% of the baseline"
        assert_contains "$output" "which took $((speed / 10)).$((speed % 10))0 times as much"
        run -0 fg-diff --fail-above 19 old <(four /dev/stdout 2660 2800 2100 700)
    done
}

@test "a function that shrank does not make offenders of the others, however large it was" {
    four old 2000 7000 600 400
    four small 500 7000 600 400
    four large 2000 2800 600 400
    four gone 2000 0 600 400
    four busy 2600 3640 780 520
    for new in small large gone; do
        run -0 fg-diff --fail-above 5 old "$new"
    done
    run -2 fg-diff --fail-above 5 old busy
}

@test "an improvement does not hide a regression beside it" {
    four old 2000 4000 3000 1000
    four new 3500 1000 3000 1000
    assert_equal "$(offenders old new)" "the self weight of a in p;main;load;a"
}

@test "of two parts, one is blamed only if its own amount grew" {
    counted old 2000 8000
    counted faster 2000 4250
    counted unclear 2150 4570
    counted slower 3760 8000
    counted doubled 2000 16000
    run -0 fg-diff --fail-above 5 old faster
    run -2 fg-diff --fail-above 5 old unclear
    assert_equal "$(offenders old slower)" "the self weight of hot in main;hot"
    assert_equal "$(offenders old doubled)" "the self weight of cold in main;cold"
}

@test "a dominant function that got faster is no regression of the rest, and one that doubled is" {
    counted old 9000 1000
    counted faster 4500 1000
    run -0 fg-diff --fail-above 5 old faster
    counted busy 4500 1100
    counted tenth 900 1200
    for new in busy tenth; do
        assert_equal "$(offenders old "$new")" ""
    done
    counted doubled 18000 1000
    counted tenfold 90000 1000
    for new in doubled tenfold; do
        assert_equal "$(offenders old "$new")" "the self weight of hot in main;hot"
    done
    counted unclear 9450 700
    run -2 fg-diff --fail-above 5 old unclear
    counted other 9000 2000
    assert_equal "$(offenders old other)" "the self weight of cold in main;cold"
}

@test "a growth within the margin is put to its function, not to the whole" {
    four old 2000 4000 3000 1000
    { cat old && echo 'p;main;new 690'; } >new
    run -2 fg-diff --fail-above 5 old new
    assert_contains "$output" "the self weight of new grew by 6.90%"
}

@test "where the other functions scatter, a growth must stand further out" {
    four old 2000 3000 3000 2000
    four calm 2900 3000 3000 2000
    four restless 2900 2600 3400 2000
    run -1 fg-diff --fail-above 5 old calm
    run -2 fg-diff --fail-above 5 old restless
    assert_contains "$output" "a burst of load"
}

@test "several runs on a machine whose speed varies still show the function that grew" {
    for speed in 7 10 14; do
        four "old$speed" $((200 * speed)) $((400 * speed)) $((300 * speed)) $((100 * speed))
        four "new$speed" $((380 * speed)) $((400 * speed)) $((300 * speed)) $((100 * speed))
    done
    assert_equal "$(offenders --before=old{7,10,14} --after=new{7,10,14})" \
        "the self weight of a in p;main;load;a"
}

@test "one cause has one offender, whether a function got slower or is called more often" {
    local chain='p;_start;main;serve;handle;parse'
    profile old unit=samples "$chain;scan 1000" "$chain;lex;next 700" "$chain;lex 300" \
        'p;_start;main;serve;handle 500' 'p;_start;main;draw 4000' 'p;_start;main;save 3500'
    sed 's/scan 1000/scan 3000/' old >slower
    sed 's/scan 1000/scan 3000/; s/next 700/next 2100/; s/lex 300/lex 900/' old >oftener
    sed 's/scan 1000/scan 3000/; s/save 3500/save 6000/' old >both
    for judge in offenders twice; do
        assert_equal "$("$judge" old slower)" "the self weight of scan in $chain;scan"
        assert_equal "$("$judge" old oftener)" "the total of parse in $chain"
        assert_equal "$("$judge" old both | sort)" \
            "the self weight of save in p;_start;main;save"$'\n'"the self weight of scan in $chain;scan"
    done
    assert_equal "$(offenders -n old slower)" "the self weight of scan in $chain;scan"
    fg-filter --reverse old >old.reversed
    fg-filter --reverse slower >slower.reversed
    assert_equal "$(offenders old.reversed slower.reversed)" "the self weight of scan in $chain;scan"
}

@test "an offender with several callers is named once, and a long path is shortened" {
    profile old unit=samples 'p;a;malloc 500' 'p;b;malloc 500' 'p;a 4000' 'p;b 5000'
    profile new unit=samples 'p;a;malloc 2000' 'p;b;malloc 1000' 'p;a 4000' 'p;b 5000'
    assert_equal "$(offenders old new)" "the self weight of malloc, 75% of that in p;a;malloc"
    profile old unit=samples "p;$(seq -s ';' -f f%g 40) 2000" 'p;a 4000' 'p;b 4000'
    sed 's/ 2000$/ 4000/' old >new
    assert_equal "$(offenders old new)" "the self weight of f40 in p;...;$(seq -s ';' -f f%g 27 40)"
}

@test "a wait is blamed on the function that entered the kernel" {
    local facts='mode=wall unit=us samples=500 rate=99' wait='do_syscall_64;schedule;[blocked]'
    profile old "$facts" "p;get;read;$wait 1000000" "p;nap;poll;$wait 1000000"
    profile new "$facts" "p;get;read;$wait 2000000" "p;nap;poll;$wait 1000000"
    assert_equal "$(twice old new)" "the self weight of read in p;get;read"
}

@test "new weight with no stack is not taken for functions whose changes scatter" {
    profile old unit=samples 'p;main;work 6000'
    profile new unit=samples 'p;main;work 6000' 'p;thread;brief 600' 'p;[unsampled] 100'
    assert_equal "$(offenders old new)" "the self weight of brief in p;thread;brief"
}

@test "CPU time that was not sampled counts in the whole" {
    four old 2000 4000 3000 1000 unsampled=20
    four new 2000 4000 3000 1000 unsampled=850
    run -2 fg-diff --fail-above 5 old new
    assert_contains "$output" "the CPU time grew by 8.28% of the baseline, mostly in time that was not sampled"
    assert_equal "$(twice old new)" "the whole profile, mostly in CPU time that was not sampled"
    run -0 fg-diff --fail-above 5 new new
    run -0 fg-diff -n --fail-above 5 new new
    run -0 fg-diff --fail-above 5 new old
    four unknown 2000 4000 3000 1000
    run -2 fg-diff --fail-above 5 unknown new
    assert_contains "$output" "could hide a further growth of 8.50%"
}
