# shellcheck shell=bash
# Takes the examples out of the manual and the README, and runs them. Load it after jit.
#
# A test of an example is named "PAGE: TEXT", where TEXT is a part of that example and of no other
# on the page.

MANUAL=$FG_ROOT/man

# examples PAGE: each literal display, or indented or fenced block, followed by a NUL.
examples() {
    if [[ $1 == README.md ]]; then
        awk 'function end() { if (is_open) printf "%c", 0; is_open = 0 }
            /^```/ { is_fenced = !is_fenced; end(); next }
            is_fenced || (/^    / && (is_open || previous == "")) {
                if (!is_fenced) sub(/^    /, "")
                print; is_open = 1; next }
            { end(); previous = $0 }
            END { end() }' "$FG_ROOT/$1"
    else
        # A line with arguments in italics shows syntax, and is no example.
        sed -e 's/\\-/-/g' -e 's/\\&//g' -e 's/\\(pc/·/g' -e 's/\\e/\\/g' "$MANUAL/$1" |
            awk '/^\.Ed/ { is_open = 0; printf "%c", 0 }
                is_open { print }
                /^\.Bd/ { is_open = 1 }
                /^\.D[l1] / && !/^\.D1.* Ar / { printf "%s\n%c", substr($0, 5), 0 }'
    fi
}

# The example that the test is named for.
example() {
    local text
    while IFS= read -r -d '' text; do
        if [[ $text == *"${BATS_TEST_DESCRIPTION#*: }"* ]]; then
            printf %s "$text"
            return
        fi
    done < <(examples "${BATS_TEST_DESCRIPTION%%: *}")
    fail "the page has no such example"
}

# Writes its commands to example.sh. If they have prompts, the other lines go to example.printed.
split_example() {
    example >example.text
    : >example.printed
    awk 'NR == 1 { has_prompts = /^[$#] / ; prompt = substr($0, 1, 2) }
        !has_prompts || goes_on || index($0, prompt) == 1 {
            if (has_prompts && !goes_on) $0 = substr($0, 3)
            print >"example.sh"; goes_on = /[|\\]$/; next }
        { print >"example.printed" }' example.text
}

# What every example's fg-record is: denser than the page's, so that a short run has samples. Its
# pids are kept for teardown where a runtime leaves a map behind.
# shellcheck disable=SC2016
RECORDER='fg-record() {
    if [[ $1 == -i ]]; then
        command fg-record "$@"
    elif [[ ${KEEPS_STREAM-} ]]; then
        command fg-record -F 997 "$@" | tee out.stream
    else
        command fg-record -F 997 "$@"
    fi
}'

# run_example [PRINTED ACTUAL]...: runs the test's example with each ACTUAL in place of its PRINTED,
# and with TARGET as $pid. Every command must succeed, unless MAY_FAIL is set. Leaves the output in
# out.text and the messages in out.log.
run_example() {
    local script strictness=(-e -o pipefail)
    split_example
    script=$(sed -E 's/ -d [0-9]{2,}\>/ -d 0.5/' example.sh)
    while (($# > 0)); do
        assert_contains "$script" "$1"
        script=${script//"$1"/"$2"}
        shift 2
    done
    [[ -z ${MAY_FAIL-} ]] || strictness=()
    pid=${TARGET-} MAKEFLAGS='' PATH=$PWD/stand-ins:$PATH \
        bash "${strictness[@]}" -c "$RECORDER"$'\n'"$script" >out.text 2>out.log 3>&- ||
        [[ ${MAY_FAIL-} ]] || fail "$script" "$(<out.log)"
}

# not_run WHAT REASON: puts in the test's report a part of its example that cannot run here.
not_run() {
    echo "# not run: $1, in ${BATS_TEST_DESCRIPTION%%: *}: $2" >&3
}

# stand_in PROGRAM REASON SCRIPT: the example runs this shell script in place of the program.
stand_in() {
    not_run "$1" "$2"
    write_program "stand-ins/$1" "$3"
}

# write_program PATH SCRIPT
write_program() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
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

assert_prints() {
    assert_contains "$(<out.text)" "$1"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    build_workload split.c split
    export SPLIT=$PWD/split
}

# A short job, as ./NAME.
write_job() {
    need fg-record
    write_program "$1" "exec '$SPLIT' 0.05"
}

write_makefile() {
    need fg-record make
    printf 'all:\n\t@%s 0.05\n' "$SPLIT" >Makefile
}

write_big_cpp() {
    need fg-record g++
    printf '#include <map>\nint at(std::map<int, int> &m) { return m[1]; }\n' >big.cpp
}

record_with_perf() {
    need perf
    perf record -q -N -g -e cpu-clock -F 997 -o perf.data "$@" "$SPLIT" 0.05 ||
        skip "perf cannot record here"
}

# folded FILE STACK...
folded() {
    printf '%s\n' '# fg v=1 mode=cpu unit=samples rate=99 0' "${@:2}" | fg-fold -o "$1"
}

# shellcheck disable=SC2016
write_shop() {
    folded "$1" 'pool-1-thread-1;java.lang.Thread.run;com.acme.shop.Cart.add;java.util.HashMap.put 600' \
        'pool-1-thread-2;java.lang.Thread.run;com.acme.shop.Cart$$Lambda$14/0x08c0.run;grow;malloc;brk 399' \
        'main;org.tiny.Tool.run 1'
}

# A sample in each of 30 seconds, in the functions second0, second1 and so on.
write_samples() {
    awk 'BEGIN {
        print "# fg-record v=1 mode=cpu unit=samples start=2026-03-01T04:07:45.000Z time=100.0"
        for (i = 0; i < 30; i++)
            printf "kiln 1/1 %d.000000: 1 cpu-clock:\n\tffffffff81000000 clear_page+0x1 " \
                "([kernel.kallsyms])\n\t20 malloc+0x1 (/libc.so.6)\n\t10 second%d+0x1 (/kiln)\n\n",
                100 + i, i
        print "# fg-record time=130.0 lost=0 end=1" }' >"$1"
}
