#!/usr/bin/env bats
# The manual agrees with the programs, and the one-liners of fg-tools(7) work as they are printed.

load common
load record
load jit

MANUAL=$FG_ROOT/man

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

# one_liners HEADING: the commands under that heading of EXAMPLES, without their prompts.
one_liners() {
    sed -n "/^\.Ss $1\$/,/^\.Ed/p" "$MANUAL/fg-tools.7" |
        sed -e '1,/^\.Bd/d' -e '/^\.Ed/d' -e 's/^[$#] //' -e 's/\\e/\\/g'
}

# run_one_liners [PRINTED ACTUAL]...: runs those under the heading that the test is named for, with
# TARGET as $pid and each ACTUAL in place of its PRINTED. A recording is shorter than the page's
# and denser, and is kept in out.stream for teardown.
run_one_liners() {
    local script
    script=$(one_liners "${BATS_TEST_DESCRIPTION#one-liner: }")
    assert_contains "$script" "fg-"
    script=${script//-d 30/-d 0.7}
    while (($# > 0)); do
        assert_contains "$script" "$1"
        script=${script//"$1"/"$2"}
        shift 2
    done
    # shellcheck disable=SC2016
    pid=${TARGET-} bash -e -o pipefail -c \
        'fg-record() { command fg-record -F 997 "$@" | tee out.stream; }'$'\n'"$script" >out.text
}

# attach_to PROGRAM [ARGUMENT]...: starts it as TARGET; skips the test where attaching is forbidden.
attach_to() {
    need fg-record
    ((EUID == 0)) || need_attaching_as_nobody
    "$@" >target.text 3>&- &
    TARGET=$!
    wait_until test "/proc/$TARGET/exe" -ef "$1"
}

assert_draws() {
    grep -qF "$2" "$1" || fail "$1 does not show $2"
    assert_contains "$(tail -n 1 "$1")" "</svg>"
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

@test "the example in fg-samples(5) folds" {
    sed -n '/^\.Sh EXAMPLES/,/^\.Ed/p' "$MANUAL/fg-samples.5" | sed '1,/^\.Bd/d; $d' >stream
    assert_equal "$(fg-fold --strict --plain stream)" "kiln;[truncated];glaze;dip 1"
}

@test "every one-liner in fg-tools(7) has a test here" {
    assert_equal "$(sed -n 's/^@test "one-liner: \(.*\)" {$/\1/p' "$BATS_TEST_FILENAME")" \
        "$(sed -n '/^\.Sh EXAMPLES/,$s/^\.Ss //p' "$MANUAL/fg-tools.7")"
}

@test "one-liner: A hot process" {
    build_workload split.c split
    attach_to ./split 60
    run_one_liners
    assert_contains "$(<out.text)" sixty
    assert_draws hot.svg sixty
}

@test "one-liner: Slow but idle" {
    build_workload deadlock.c deadlock
    attach_to ./deadlock
    wait_until grep -q stuck target.text
    run_one_liners
    assert_draws waits.svg kiln_first
    assert_draws waits.svg "[blocked]"
}

@test "one-liner: Who calls malloc" {
    build_workload allocator.c allocator
    attach_to ./allocator 60
    run_one_liners
    assert_contains "$(<out.text)" make_scraps
}

@test "one-liner: What changed since the last deploy" {
    build_workload split.c split
    need fg-record
    fg-record -F 997 ./split 0.2 | fg-fold -o old.folded
    attach_to ./split 60
    run_one_liners
    assert_contains "$(<out.text)" thirty
    assert_draws change.svg sixty
}

@test "one-liner: A container" {
    need fg-record pgrep
    need_container
    build_workload split.c split
    # The first process of a namespace ignores SIGTERM, so it is ended with unshare itself.
    "${CONTAINER[0]}" --kill-child "${CONTAINER[@]:1}" ./split 20 3>&- &
    local runtime=$! status=0
    wait_until pgrep -x -P "$runtime" split >inner
    run_one_liners "docker inspect -f '{{.State.Pid}}' kiln" "cat inner" || status=$?
    kill -KILL "$runtime"
    wait "$runtime" || true
    assert_equal "$status" 0
    assert_draws container.svg sixty
}

@test "one-liner: Java" {
    need fg-record java javac
    version=$(java --version 2>/dev/null | sed -n '1s/^[^ ]* \([0-9]*\).*/\1/p')
    ((${version:-0} >= 17)) || skip "Compiler.perfmap needs Java 17 or later"
    javac -J-XX:TieredStopAtLevel=1 -d . "$WORKLOADS/Split.java"
    run_one_liners "-jar app.jar" "Split 1000"
    assert_draws java.svg "Split."
}

@test "one-liner: Node" {
    need fg-record node
    cp "$WORKLOADS/split.js" .
    run_one_liners app.js "split.js 300"
    assert_draws node.svg "JS:heavy"
}

@test "one-liner: Python" {
    need fg-record
    need_python
    cp "$WORKLOADS/split.py" .
    run_one_liners app.py "split.py 300" python3 "'$PYTHON'"
    assert_draws python.svg "py::heavy"
}

@test "one-liner: Go" {
    need fg-record go
    GOCACHE=${GOCACHE:-${TMPDIR:-/tmp}/fg-go-cache-$EUID} \
        go build -ldflags='-s -w' -o app "$WORKLOADS/stacks.go"
    run_one_liners
    assert_draws go.svg main.leaf
}

@test "one-liner: A capture from perf" {
    need perf
    build_workload split.c split
    perf record -q -N -g -e cpu-clock -F 997 -o perf.data ./split 0.2 || skip "perf cannot record here"
    run_one_liners
    assert_draws perf.svg sixty
}

@test "one-liner: A capture from macOS" {
    cp "$FG_CASES/text/sample.txt" .
    run_one_liners
    assert_draws mac.svg "Oven fire:"
}
