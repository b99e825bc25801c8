#!/usr/bin/env bats
# The manual agrees with the programs, and each of its examples and the README's works as it is
# printed. The longer pages have files of their own, manual-*.bats. manual.bash says how a test
# finds its example; `not_run` and `stand_in` list what cannot run here.
# shellcheck disable=SC2016,SC2153
# bats file_tags=plain

load common
load record
load jit
load manual

# The pages whose examples another file takes out and runs.
TESTED_ELSEWHERE=(fg-diff.1)

# help_options PROGRAM: a line for each option, and one more for each letter with its long name.
help_options() {
    "$1" --help | sed -nE 's/^  (-[[:alnum:]]), (--[[:alnum:]-]+).*/\1\n\2\n\1 \2/p
                           s/^ {2,6}(--?[[:alnum:]][[:alnum:]-]*).*/\1/p' | sort -u
}

# page_options PAGE: the same, from the tags of its lists.
page_options() {
    sed 's/\\-/-/g' "$1" | awk '$1 == ".It" && $2 == "Fl" {
        letter = ""
        for (i = 2; i < NF; i++) {
            if ($i != "Fl") continue
            option = "-" $(i + 1)
            print option
            if (letter != "" && option ~ /^--/) print letter, option
            letter = option ~ /^--/ ? "" : option
        }
    }' | sort -u
}

@test "--help and the man page give the same options and letters" {
    for path in "$FG_BUILD"/bin/fg-*; do
        program=${path##*/}
        help_options "$program" >help
        page_options "$MANUAL/$program.1" >page
        grep -qx -e '-h --help' help
        diff help page || fail "$program: < is only in --help, > only in the page"
    done
}

@test "every program's page has EXAMPLES and EXIT STATUS" {
    for source in "$FG_ROOT"/tools/*.c; do
        page=$MANUAL/$(basename "$source" .c).1
        for section in EXAMPLES "EXIT STATUS"; do
            grep -qx "\.Sh $section" "$page" || fail "$page lacks $section"
        done
    done
}

@test "every reference to a page of ours resolves, and fg-tools(7) leads to them all" {
    references() { grep -ohE '\<Xr fg-[a-z-]+ [0-9]' "$@" | awk '{ print $2 "." $3 }' | sort -u; }
    pages=$(cd "$MANUAL" && printf '%s\n' fg-* | sort)
    assert_equal "$(references "$MANUAL"/fg-*)" "$pages"
    assert_equal "$({ references "$MANUAL/fg-tools.7" && echo fg-tools.7; } | sort -u)" "$pages"
}

@test "every example has a test, and every such test has one example" {
    local page text name names count problems=()
    for page in README.md $(cd "$MANUAL" && echo fg-*); do
        [[ " ${TESTED_ELSEWHERE[*]} " != *" $page "* ]] || continue
        mapfile -t names < <(sed -n "s/^@test \"$page: \(.*\)\" {\$/\1/p" \
            "$BATS_TEST_DIRNAME"/manual*.bats)
        mapfile -d '' texts < <(examples "$page")
        for text in "${texts[@]}"; do
            count=0
            for name in "${names[@]}"; do
                [[ $text != *"$name"* ]] || count=$((count + 1))
            done
            ((count == 1)) || problems+=("$page: $count tests for: $text")
        done
        ((${#names[@]} == ${#texts[@]})) ||
            problems+=("$page: ${#names[@]} tests for ${#texts[@]} examples")
    done
    ((${#problems[@]} == 0)) || fail "${problems[@]}"
}

@test "README.md: scripts/bootstrap demo" {
    mkdir -p scripts tests/browser
    cp "$FG_ROOT/scripts/bootstrap" scripts
    for program in apt-get sudo micromamba npm; do
        stand_in "$program" "a test installs nothing" true
    done
    stand_in make "it would run this test again" 'for last; do :; done; echo "$last" >>targets'
    run_example
    grep -qx demo targets
    grep -qx test targets
    while read -r target; do
        grep -qE "^$target:" "$FG_ROOT"/{Makefile,tests/*.mk} || fail "there is no target $target"
    done <targets
}

@test "README.md: where the CPU goes" {
    write_big_cpp
    folded before.folded 'main;glaze 300' 'main;trim 100'
    folded after.folded 'main;glaze 300' 'main;trim 400'
    record_with_perf
    attach_to "$SPLIT" 60
    run_example PID "$TARGET"
    assert_draws flame.svg cc1plus
    assert_prints 'was running'
    assert_draws change.svg trim
    assert_draws perf.svg sixty
}

@test "fg-changes.7: fg-record -d 5 ./server" {
    need fg-record
    write_program server 'goal=$(($(wc -l <out.text) + 1000))
        for round in $(seq 500); do "$SPLIT" 0.05; [ "$(wc -l <out.text)" -lt $goal ] || exit 0; sleep 0.05; done'
    # head closes the pipe, which is what the example is about.
    MAY_FAIL=1 run_example '-d 5' '-d 120'
    assert_equal "$(grep -c '^# fg-record v=1' out.text) $(wc -l <out.text)" '2 2000'
}

@test "fg-pprof.1: go tool pprof -top" {
    need go
    write_job server
    run_example
    assert_prints sixty
}

@test "fg-pprof.1: go tool pprof -list" {
    need fg-record go
    mkdir src
    cp "$WORKLOADS"/{split.c,burn.h} src
    gcc -O2 -g -D_GNU_SOURCE -o split src/split.c
    write_program server 'exec ./split 0.05'
    run_example
    assert_prints 'sixty(seconds);'
}

@test "fg-pprof.1: curl" {
    stand_in curl "there is no Pyroscope server" 'printf "%s\n" "$@"'
    attach_to "$SPLIT" 60
    run_example
    assert_prints @cpu.pb.gz
    grep -qE '/ingest\?name=shop&format=pprof$' out.text
    assert_contains "$(fg-fold cpu.pb.gz)" sixty
}
