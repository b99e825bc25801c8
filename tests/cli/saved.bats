#!/usr/bin/env bats
# A profile gives the same result however it was saved: every format, through every program.

load common

crlf() { sed 's/$/\r/'; }
marked() { printf '\357\273\277' && cat; }
utf16() { crlf | marked | iconv -f UTF-8 -t UTF-16LE; }
utf16_big_endian() { marked | iconv -f UTF-8 -t UTF-16BE; }
utf16_gzip() { utf16 | gzip; }
tab_before_weight() { sed -E 's/([^ ]) ([0-9]+)$/\1\t\2/'; }
spaces_before_weight() { sed -E 's/ ([0-9]+)$/   \1/'; }
trailing_spaces() { sed 's/$/  /'; }
blank_lines_around() { printf '\n\n' && cat && printf '\n\n'; }
no_final_newline() { printf %s "$(cat)"; }
prompts_around() { echo 'me@host:~$ cat kiln.txt' && cat && printf 'me@host:~$ '; }
prompt_with_semicolon() { echo '[me@host ~]$ cd /tmp;cat kiln.txt' && cat; }
root_prompt_below() { cat && printf '# '; }

login_banner() {
    printf '%s\n' 'Welcome to Kiln 4 (GNU/Linux)' '' 'Last login: Sun Mar  1 12:00:00 2026 from kiln' && cat
}

perf_warnings() {
    printf '%s\n' '[ perf record: Woken up 1 times to write data ]' \
        'Failed to open /tmp/perf-4100.map, continuing without symbols' && cat
}

WAYS=(crlf marked utf16 utf16_big_endian utf16_gzip gzip zstd expand tab_before_weight
    spaces_before_weight trailing_spaces blank_lines_around no_final_newline prompts_around
    prompt_with_semicolon root_prompt_below login_banner perf_warnings)

# is_alike FILE COMMAND...: the command reads each of $WAYS as it reads FILE.
is_alike() (
    local file=$1 way
    shift
    "$@" -q <"$file" >expected
    # Under the sanitizers a file gets every fourth way, from a start that depends on its size.
    local stride=1 index
    [[ -z ${FG_SANITIZED-} || ${#WAYS[@]} -lt 4 ]] || stride=4
    for ((index = $(wc -c <"$file") % stride; index < ${#WAYS[@]}; index += stride)); do
        way=${WAYS[index]}
        "$way" <"$file" >saved
        "$@" -q <saved >actual || fail "$* refuses $file with $way"
        cmp -s expected actual || fail "$* misreads $file with $way" "$(diff expected actual)"
    done
)

setup() {
    need gzip zstd iconv
    begin_test
    printf 'kiln;café 3\nkiln;stage 2 4\n' >plain
    printf 'kiln;café 3 1\nkiln;trim 4 2\n' >differential
    { echo '# fg v=1 mode=cpu unit=samples total=7 0' && cat plain; } >described
    printf '%s\n' '# ========' '# fg-record v=1 mode=cpu event=cpu-clock unit=samples time=1.0' \
        'kiln 1/1 1.5: 1 cpu-clock:' $'\t10 café+0x1 (/bin/kiln)' '' \
        '# fg-record time=2.0 lost=0 end=1' >stream
}

@test "fg-fold reads every text format however it was saved" {
    for file in plain differential described stream "$FG_CASES"/{deleted-binary,no-callgraph}.in \
        "$FG_CASES"/text/* "$FG_ROOT"/tests/fuzz/seeds/*.json; do
        is_alike "$file" fg-fold
    done
}

@test "the other programs read folded text however it was saved" {
    # Or fg-pprof would date each copy by its modification time.
    export SOURCE_DATE_EPOCH=1772366400
    for program in fg-svg fg-filter fg-top fg-pprof 'fg-diff described -'; do
        # shellcheck disable=SC2086
        is_alike described $program
    done
    is_alike plain fg-svg
    is_alike differential fg-svg
}

@test "pprof is read bare, gzipped or with zstd" {
    fg-pprof described | gzip -d >bare
    WAYS=(gzip zstd)
    is_alike bare fg-fold
}

@test "a line that parses is a stack, whatever it looks like, and any other is shown" {
    run -0 --separate-stderr fg-filter <(prompts_around <plain)
    assert_contains "${stderr:?}" ":1: no weight at the end of the line; line skipped"
    run -2 fg-fold --strict <(login_banner <"$FG_ROOT/tests/fuzz/seeds/v8.json")
    assert_contains "$output" ":1: text above the JSON"
    # shellcheck disable=SC2016
    for stack in '$ 3' '$;each 3' '$ (jquery.js:1) 3' '[kiln@0x10];Main$ 3' 'getty@tty1;read 3' \
        'C# pool thread;run 3' 'C# compiler 3' 'Sun RPC::dispatch 3' 'kiln@host:~$ fire 3' \
        'Last login: check 3' '100% cpu 3'; do
        assert_equal "$(fg-filter --strict <<<"$stack")" "$stack"
        assert_equal "$(fg-fold --strict <<<"$stack")" "$stack"
    done
}

@test "a command that looks like a stack does not hide the format below it, however slowly that comes" {
    for file in "$FG_CASES"/deleted-binary.in "$FG_CASES"/text/* "$FG_ROOT"/tests/fuzz/seeds/v8.json; do
        { echo '$ cd /kiln;profile 30' && sleep 0.05 && cat "$file"; } | fg-fold -q |
            cmp - <(fg-fold -q "$file")
    done
}

@test "text after a document is shown, and a second document is not lost" {
    json=$FG_ROOT/tests/fuzz/seeds/v8.json
    { cat "$json" && printf '%s\n' '$ exit' logout; } | fg-fold -q | cmp - <(fg-fold "$json")
    run -2 fg-fold < <(cat "$json" && echo '$ cat next' && cat "$json")
}

@test "files that cat has joined lose nothing to a missing line end or a byte order mark" {
    no_final_newline <described >unended
    for way in cat marked; do
        "$way" <unended >part
        cat part part | fg-fold --strict | cmp - <(fg-fold described described)
    done
    for file in "$FG_CASES"/text/jfr.txt "$FG_CASES"/deleted-binary.in; do
        { marked <"$file" && echo; } >part
        cat part part | fg-fold -q | cmp - <({ cat "$file" && echo && cat "$file"; } | fg-fold -q)
    done
}

@test "a prompt with no line end is no sign of a cut" {
    for file in "$FG_CASES"/text/* "$FG_CASES"/{deleted-binary,no-callgraph}.in; do
        { cat "$file" && printf 'me@host:~$ '; } | fg-fold -q | cmp - <(fg-fold -q "$file")
    done
}

@test "bpftrace's frames are read with tabs of four columns" {
    expand -t 4 "$FG_CASES/text/bpftrace.txt" | fg-fold -q | cmp - <(fg-fold -q "$FG_CASES/text/bpftrace.txt")
}

@test "thread dumps are found in a long log that has a line like a stack" {
    { seq -f 'INFO request %g done' 50 && echo 'INFO cached [Ljava/lang/String;@4a10 12' &&
        seq -f 'INFO request %g done' 20000 && cat "$FG_CASES/text/jstack.txt"; } >log
    fg-fold -q log | cmp - <(fg-fold -q "$FG_CASES/text/jstack.txt")
}

@test "a count that lost digits with the last line end is left out" {
    printf %s "$(sed 's/  1$/  9/' "$FG_CASES/text/bcc.txt")" | head -c -1 | fg-fold -q >out
    assert_equal "$(total out) $(fact out partial)" "9 1"
}

# bats test_tags=plain
@test "a locale with decimal commas changes no byte" {
    need localedef
    localedef -i de_DE -f ISO-8859-1 ./commas 2>/dev/null || skip "the locales package is missing"
    german() { env LOCPATH="$PWD" LC_ALL=commas "$@"; }
    assert_equal "$(german printf %.1f 1)" "1,0"
    printf 'kiln;Zeal 1234.5\nkiln;café 2.25\n' >plain
    for command in "fg-fold $FG_ROOT/tests/fuzz/seeds/speedscope.json" 'fg-svg plain' \
        'fg-filter --min 0.1 plain' 'fg-top --format=csv plain' 'fg-pprof --round plain' \
        'fg-diff --report plain plain'; do
        # shellcheck disable=SC2086
        cmp <(LC_ALL=C $command -q) <(german $command -q)
    done
}

@test "double-spaced text is read whole, or with a warning where blank lines have a meaning" {
    for file in described "$FG_CASES"/text/{bcc,bpftrace,jstack,sample}.txt; do
        assert_equal "$(sed G "$file" | fg-fold -q)" "$(fg-fold -q "$file")"
    done
    run -2 fg-fold --strict < <(sed G stream)
    assert_contains "$output" "standard input:5: "
}
