#!/usr/bin/env bats
# shellcheck disable=SC2016 # dollar signs in single quotes are fg-filter's own

load common

# turns INPUT OUTPUT ARGUMENT...: in both texts, "|" is a line end.
turns() {
    local actual
    actual=$(tr '|' '\n' <<<"$1" | fg-filter "${@:3}" 2>messages | paste -sd '|')
    assert_equal "$actual" "$2"
}

@test "each step does what the manual shows" {
    stack='main;a;b;a;c 1'
    turns "$stack" 'a;b;a;c 1' --show-from '^a'
    turns "$stack" 'main;a;b;a 1' --prune-from '^a' --plain
    turns "$stack" 'main;b;c 1' --hide '^a'
    turns "$stack" 'a;a 1' --show '^a'
    turns "$stack" 'main;a;c 1' --collapse '^[ab]'
    turns "$stack" 'main;xa;xb;xa;c 1' --rename '^[ab]=x$0'
    turns 'a;b;b;b;c 1|a;b;c 2' 'a;b;c 3' --no-recursion
    turns 'a;b 1|a;c 2' 'a;b 1' --focus b --plain
    turns 'a;b 1|a;c 2' 'a;c 2' --ignore b --plain
}

@test "steps apply in order, and -i and -F wherever they stand" {
    turns 'a;b;c 1' 'c;b 1' --reverse --depth 2 --plain
    turns 'a;b;c 1' 'b;a 1' --depth 2 --reverse --plain
    turns 'A.b;axb;c 1' 'axb;c 1' --hide a.B -i -F
}

@test "--min gives narrow frames to their callers, and keeps one that is just wide enough" {
    turns 'a;b 89|a;c 5|a;d;e 4|f;g 1|h 1' '[other] 2|a 4|a;b 89|a;c 5' --min 5% --plain
    assert_contains "$(<messages)" "cut 3 stacks (weight 6, 6.00%) short"
    turns 'a;b 18446744073709551614|a;c 1' 'a 18446744073709551615' --min 100 --plain
    turns 'a;b 9 0|a;c 1 1|a;d 0 99' 'a 1 1|a;b 9 0|a;d 0 99' --min 50 --plain
}

@test "--rename has groups, replaces every match, and allows = on either side" {
    turns 'pool-1-thread-2;f 1|pool-3-thread-14;f 2' 'pool-N-thread-N;f 3' --rename '\d+=N'
    turns 'ab 1' 'b-a-a0-$1 1' --rename '(?<first>a)(x)?(b)=\3-${first}$2-${1}0-$$1'
    turns 'operator== 1' 'equals 1' --rename 'operator===equals'
    turns 'ab;ac 1' 'x=b;ac 1' --rename 'a(?=b)=x\='
    turns 'ab 1' 'x 1' --rename '.*=x'
    turns 'é 1' '-é- 1' --rename 'x*=-'
    turns $'a\xffa 1' $'b\xffb 1' --rename 'a=b'
    turns 'a.b 1' 'a$1b 1' -F --rename '.=$1'
    turns 'a;b;c 1' 'a;c 1' --rename 'b='
    turns 'F$$Lambda$12/0x00007f.run 1' 'F$$Lambda.run 1' --rename 'Lambda\K[$/.][\dxa-f/]+='
}

@test "--packages merges neighbours of one package" {
    stack='java;com.acme.db.Pool.get;com.acme.web.Page.show;std::map<a::b>::at;[libc.so.6@0x10];f;f 1'
    turns "$stack" 'java;com.acme.db;com.acme.web;std;[libc.so.6];f;f 1' --packages
    turns "$stack" 'java;com.acme;std;[libc.so.6];f;f 1' --packages=2
}

@test "marks stay unless they are removed on purpose" {
    stack='t;[truncated];a;[libc];[blocked] 1'
    turns "$stack" '[truncated];a;[blocked] 1' --show '^a'
    turns "$stack" 't;[truncated];a;[blocked] 1' --depth 2 --plain
    turns "$stack" 't;[truncated];a;[blocked] 1' --hide '^\['
    assert_contains "$(<messages)" "the mark [blocked] stays"
    turns "$stack" 't;a;[libc];[blocked] 1' -F --hide '[truncated]'
    turns "$stack" 't;a;[libc] 1' --drop-marks
    turns "$stack|t;b 2" 't;b 2' --ignore '^\[b' --plain
    turns '[unsampled] 1|a;b 2' '[unsampled] 1|a 2' --hide b
}

@test "dropped stacks are counted, and of= keeps the first total" {
    printf '%s\n' '# fg v=1 unit=samples total=10 samples=10 lost=5 colour=red 0' \
        'a;b 2' 'a;c 4' '[truncated];d 4' >in
    fg-filter --show '^[abc]' in 2>messages | fg-filter --focus b >out
    assert_equal "$(head -n 1 out)" '# fg v=1 unit=samples total=2 of=10 samples=2 lost=1 colour=red 0'
    assert_contains "$(<messages)" "dropped 1 stack (4 samples, 40.00%) left with no frames"
    assert_contains "$(<messages)" "may have held a match"
}

@test "differentials and time order pass through" {
    turns 'a;b 1 2|c 3 4' '# fg v=1 diff=1 total=2 of=6 before.total=1 before.of=4 0 0|a;b 1 2' \
        --focus a
    turns '# fg v=1 order=time 0|z;x 1|z;y 2|a 3|z 4' '# fg v=1 total=10 order=time shortened=3 0|z 3|a 3|z 4' \
        --depth 1
}

@test "what is written reads back with the same weights" {
    turns 'a;# b 1|a;# 2|a;#;c 4' '#;c 4|_# 2|_# b 1' --hide a
    turns 'a;# b 1|a;_ 1|a;Z 1' 'Z;a 1|_# b;a 1|_;a 1' --reverse --plain
    turns 'worker 1;f 5' '# fg v=1 total=5 reversed=1 0|f;worker 1 5' --reverse
    turns 'worker 1;f 5' '# fg v=1 total=5 0|worker 1 5' --hide f
}

@test "a pattern that matches nothing is reported, and only an empty result exits 1" {
    echo 'a;b 1' >in
    run -0 --separate-stderr fg-filter --hide b --ignore b in
    assert_equal "$output" 'a 1'
    run -0 fg-filter --hide b --ignore b in
    assert_contains "$output" "--ignore 'b': matches no frame that the steps before it left"
    run -1 fg-filter --focus z -o in in
    assert_contains "$output" "--focus 'z': matches no frame"
    assert_equal "$(<in)" 'a;b 1'
    run -1 fg-filter -q --ignore a in
    assert_equal "$output" ''
}

@test "a bad step or file is named, before any input is read" {
    while IFS='|' read -r argument message; do
        run -2 fg-filter "$argument" missing
        assert_contains "$output" "$message"
    done <<'END'
--hide=(|--hide: bad pattern '('
--rename=a|'a' has no '='
--rename=a=b;c|cannot hold a ';'
--rename=(a)=$2|has no group '2'
--rename=a=${b}|has no group 'b'
--min=101|--min: '101'
--depth=0|--depth: '0'
--reverse|missing
END
    run -2 fg-filter --rename $'a=b\nc' missing
    assert_contains "$output" "or a line end"
}

@test "the deepest stack is filtered" {
    { yes 'f;' | head -n 99999 | tr -d '\n' && echo 'g 1'; } >in
    assert_equal "$(fg-filter --plain --reverse --prune-from f --no-recursion in)" 'g;f 1'
}

@test "a step after --reverse gives what it gives in a second run" {
    for order in '' 'order=time '; do
        printf '%s\n' "# fg v=1 ${order}unit=us total=15 0" 'kiln;fire;dip 1' 'kiln;fire;trim 2' \
            '[truncated];dip;[blocked] 4' 'fire;fire 8' >in
        for step in --{focus,ignore,show,hide,show-from,prune-from,collapse}=fire --rename=dip=trim \
            --drop-marks --depth=2; do
            assert_equal "$(fg-filter -q --reverse "$step" in)" \
                "$(fg-filter --reverse in | fg-filter -q "$step")"
        done
    done
}

@test "a waker's frames are no callees, and never stay without their divider" {
    stack='app;a;b;[blocked];--;wake;a;worker 1'
    turns "$stack" 'app;a;[blocked];--;wake;a;worker 1' --plain --prune-from '^a$'
    turns "$stack" "$stack" --prune-from wake
    turns "$stack" 'app;[blocked];--;wake;a;worker 1' --plain --depth 1
    turns "$stack" 'b;[blocked];--;wake;a;worker 1' --show-from '^b'
    turns "$stack" 'a;[blocked];--;a 1' --show '^a$'
    turns "$stack" 'b;[blocked] 1' --show '^b$'
    turns "$stack" 'app;a;b;[blocked];--;a 1' --hide '^[w-]'
    turns "$stack" 'app;a;b;[blocked] 1' --hide '^--$'
    turns "$stack" 'app;a;b;[blocked] 1' --prune-from '^--$'
    turns "$stack" 'app;a;b;--;wake;a;worker 1' --drop-marks
    turns "$stack|app;c 1" "$stack" --plain --focus worker
    turns "$stack|app;wake 1" 'wake 1' --plain --show-from wake
    turns "$stack|app;wake 1" 'wake 1' --plain --show wake
    turns "$stack|app;c 99" 'app;[blocked] 1|app;c 99' --plain --min 5
}
