#!/usr/bin/env bats
# Each limit is refused by name, in bounded time and memory, by every reader that can meet it.

load common

READERS=(fg-fold fg-svg fg-filter fg-top fg-view fg-pprof 'fg-diff small')

setup() {
    need zstd
    begin_test
    echo 'a;b 1' >small
}

# refuses COMMAND FILE CAUSE [MEGABYTES]. ASan reserves terabytes, so there only the time is bounded.
refuses() {
    local bound="ulimit -v $((${4:-600} << 10));"
    run -2 bash -c "${FG_SANITIZED:+:} $bound exec timeout 120 $1 $2 -o out"
    assert_contains "$output" "$3"
    [[ ! -e out ]]
}

# repeat COUNT TEXT
repeat() {
    yes -- "$2" | head -n "$1" | tr -d '\n'
}

# bomb BYTE MEBIBYTES: zstd frames, which may follow others. The count is a multiple of 16.
bomb() {
    head -c 16M /dev/zero | tr '\0' "$1" | zstd -1 >frame
    yes frame | head -n $(($2 / 16)) | xargs cat
}

# speedscope NAME PROFILE...
speedscope() {
    local IFS=,
    printf '{"shared":{"frames":[{"name":"%s"}]},"profiles":[%s]}' "$1" "${*:2}"
}

# sampled DEPTH WEIGHT
sampled() {
    printf '{"type":"sampled","unit":"bytes","samples":[[%s0]],"weights":[%s]}' \
        "$(repeat $(($1 - 1)) 0,)" "$2"
}

varint() {
    local number=$1
    for (( ; number > 127; number >>= 7)); do
        printf '%b' "\\x$(printf %x $((number & 127 | 128)))"
    done
    printf '%b' "\\x$(printf %x "$number")"
}

# field NUMBER: standard input as a field of a protocol buffer.
field() {
    local content
    content=$(mktemp -p .)
    cat >"$content"
    varint $(($1 << 3 | 2)) && varint "$(wc -c <"$content")" && cat "$content"
}

# pprof NAME: a profile of one function, to which samples may be added.
pprof() {
    printf '\n\4\10\1\20\1*\4\10\1\20\2"\6\10\1"\2\10\1\62\0\62\7samples'
    printf %s "$1" | field 6
}

# pprof_sample DEPTH VALUE
pprof_sample() {
    { repeat "$1" $'\1' | field 1 && printf '\20' && varint "$2"; } | field 2
}

@test "refused: a line of 64 MiB" {
    bomb a 64 >line
    for reader in "${READERS[@]}"; do
        refuses "$reader" line "line:1: the line reaches the limit of 64 MiB"
    done
    refuses "fg-svg small --nameattr" line "limit of 64 MiB"
    # Every format takes its lines from the same reader, which the sanitizers have now seen.
    [[ -z ${FG_SANITIZED-} ]] || return 0
    for start in "$FG_CASES"/text/* "$FG_CASES/deleted-binary.in"; do
        zstd <"$start" | cat - line >in
        refuses fg-fold in "in:$(($(wc -l <"$start") + 1)): the line reaches the limit of 64 MiB"
    done
}

@test "refused: a line of 64 MiB that a small file would expand to" {
    name=$(repeat 10000 x)
    speedscope "$name" "$(sampled 10000 1)" >wide.json
    { pprof "$name" && pprof_sample 10000 1; } >wide.pb
    for file in wide.*; do
        refuses fg-fold "$file" "a stack reaches the limit of 64 MiB"
    done
}

@test "refused: a stack of over 100,000 frames" {
    frames() { yes -- "$1" | head -n 100001; }
    { repeat 100000 'f;' && echo 'f 1'; } >folded
    for reader in "${READERS[@]}"; do
        refuses "$reader" folded "limit of 100,000 frames"
    done
    { echo '@[' && frames '    f+1' && echo ']: 1'; } >deep.bpftrace
    { frames '    f' && printf '    -                kiln (1)\n        1\n'; } >deep.bcc
    { frames '              kiln`f+0x1' && echo '                1'; } >deep.dtrace
    { head -n 6 "$FG_CASES/text/jstack.txt" && frames $'\tat K.f(K.java:1)' && echo; } >deep.jstack
    { head -n 5 "$FG_CASES/text/jfr.txt" && frames '    K.f() line: 1' && printf '  ]\n}\n'; } >deep.jfr
    speedscope f "$(sampled 100001 1)" >deep.json
    { pprof f && pprof_sample 100001 1; } >deep.pb
    for file in deep.*; do
        refuses fg-fold "$file" "limit of 100,000 frames"
    done
}

@test "refused: a total past 2^64-1" {
    half=9223372036854775806
    printf "a;b $half\\n%.0s" 1 2 3 >folded
    for reader in "${READERS[@]}"; do
        refuses "$reader" folded "limit of 2^64-1"
    done
    printf "kiln 1 5.000000: $half cycles:\\n\\t10 f (/kiln)\\n\\n%.0s" 1 2 3 >heavy.perf
    printf "@[\\n    f+1\\n]: $half\\n%.0s" 1 2 3 >heavy.bpftrace
    printf "    f\\n    -                kiln (1)\\n        $half\\n\\n%.0s" 1 2 3 >heavy.bcc
    printf "              kiln\`f+0x1\\n  $half\\n\\n%.0s" 1 2 3 >heavy.dtrace
    { printf 'Call graph:\n' && printf "    $half Thread_1\\n    + $half f  (in k) + 1  [0x1]\\n%.0s" 1 2 3 &&
        echo; } >heavy.sample
    profile=$(sampled 1 $half)
    speedscope f "$profile" "$profile" "$profile" >heavy.json
    pprof_sample 1 $half >sample
    pprof f | cat - sample sample sample >heavy.pb
    for file in heavy.*; do
        refuses fg-fold "$file" "limit of 2^64-1"
    done
}

@test "refused: a document of 1 GiB" {
    [[ -z ${FG_SANITIZED:-} ]] || skip "ASan copies a buffer each time that it grows"
    bomb ' ' 1024 >spaces
    echo '{"timeDeltas":' | zstd | cat - spaces >huge.json
    pprof f | zstd | cat - spaces >huge.pb
    for file in huge.*; do
        refuses fg-fold "$file" "limit of 1 GiB" 2500
    done
}

@test "JSON that is nested deeply, or that has millions of values" {
    for start in '{"timeDeltas":' '{"shared":{"frames":' '{"traceEvents":'; do
        { echo "$start" | zstd && bomb '[' 16; } >nested
        refuses fg-fold nested "nesting passes the limit of 2048"
    done
    { echo '{"timeDeltas":{"a":[' && repeat 2000000 '[],'; } >objects
    refuses fg-fold objects "the JSON is cut short" 50
}

@test "brackets within a JSON string take no memory" {
    { printf '{"source":"\\"%s",' "$(repeat 3000000 '{')" &&
        tail -c +2 "$FG_ROOT/tests/fuzz/seeds/v8.json"; } >script
    fg-fold --input-format v8 script | cmp - <(fg-fold "$FG_ROOT/tests/fuzz/seeds/v8.json")
}

@test "refused: JSON whose samples expand enormously" {
    { printf '{"nodes":[{"id":0,"functionName":"f"}' &&
        seq 5000 | awk '{ printf ",{\"id\":%d,\"parent\":%d,\"functionName\":\"f\"}", $1, $1 - 1 }' &&
        printf '],"samples":[%s1]}' "$(repeat 20000 5000,)"; } >many
    refuses fg-fold many "limit of 64 frames for each byte"
}

@test "a long list of JSON samples is not held in memory" {
    [[ -z ${FG_SANITIZED:-} ]] || skip "ASan cannot run under ulimit -v"
    events='{"type":"O","frame":0,"at":1},{"type":"C","frame":0,"at":1}'
    speedscope f "{\"type\":\"evented\",\"unit\":\"bytes\",\"events\":[$(repeat 50000 "$events,")$events]}" \
        "$(sampled 1 7)" >long
    run -0 bash -c 'ulimit -v 50000; fg-fold --plain long'
    assert_equal "$output" "f 7"
}

@test "refused: a zstd window of over 128 MiB" {
    # An empty frame that asks for 2 GiB.
    printf '\50\265\57\375\0\250\1\0\0' >window
    for reader in "${READERS[@]}"; do
        refuses "$reader" window "window of over 128 MiB"
    done
}
