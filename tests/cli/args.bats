#!/usr/bin/env bats
# fg-record --args. A loaded machine may keep the recorder from a process until it has gone, so a
# frame may always be unknown; but it is never another's.
# shellcheck disable=SC2016,SC2154
load common
load record
load ways

setup() {
    need fg-record
    begin_test
    build_workload titler.c titler
}

teardown() {
    [[ -z ${target-} ]] || kill -KILL "$target" 2>/dev/null || true
}

# frames FUNCTION: the distinct thread names and known arguments of the stacks with that function.
frames() {
    grep -E ";$1[; ]" folded | grep -vF '[args unknown]' | cut -d ';' -f 1,2 | sort -u
}

# record_until PATTERN... -- ARGUMENT...: ends the recording once a stack matches each.
record_until() {
    local patterns=() pattern status=0
    while [[ $1 != -- ]]; do
        patterns+=("$1")
        shift
    done
    fg-record -q --args -o stream "${@:2}" 2>messages 3>&- &
    local recorder=$!
    for pattern in "${patterns[@]}"; do
        wait_until has_stack stream "$pattern" || status=1
    done
    kill "$recorder"
    wait "$recorder" || true
    fg-fold --strict stream >folded && return "$status"
}

tells_apart() {
    record_until 'one\];.*as_started' 'two\];.*as_started' -- "${way[@]}" --save recording \
        sh -c '../titler 1000 one & exec ../titler 1000 two' &&
        assert_equal "$(frames as_started)" "titler;[args: ../titler 1000 one]
titler;[args: ../titler 1000 two]" && fg-record -q --replay recording | cmp stream -
}

@test "processes of one name are told apart, after a fork and an exec, and replay alike" {
    in_ways tells_apart "${ALL_WAYS[@]}"
}

@test "every thread of a process that is attached to has them, after its own name" {
    ((EUID == 0)) || need_perf
    "$PWD/titler" 1000 serve 3>&- &
    target=$!
    disown
    wait_until test "/proc/$target/exe" -ef titler
    record_until '^helper;\[args: titler 1000 serve\];.*;beside' \
        '^titler;\[args: titler 1000 serve\];.*;as_started' -- -p "$target"
}

# bats test_tags=accuracy
@test "each of many brief processes has its own" {
    fg-record -q --args -F 997 -o stream sh -c 'for i in $(seq 40); do ./titler 0.005 $$-$i; done; echo $$ >parent'
    fg-fold --pid stream | grep ';as_started' >folded || true
    # No process has two, and no two have one.
    assert_equal "$(frames as_started | cut -d ';' -f 1 | uniq -d)" ""
    assert_equal "$(frames as_started | cut -d ';' -f 2 | sort | uniq -d)" ""
    assert_equal "$(frames as_started | grep -vF "[args: ./titler 0.005 $(<parent)-")" ""
    if_accuracy assert_estimate measured "$(share folded 'args: ')" 100 "$(total folded)"
}

has_true_titles() {
    record_until 'firing\];.*;fires' 'glazing\];.*;glazes' -- "${way[@]}" -F 997 ../retitler 0.02 room-for-a-title &&
        assert_equal "$(frames fires)" "retitler;[args: titler: firing]" &&
        assert_equal "$(frames glazes)" "retitler;[args: titler: glazing]" &&
        assert_equal "$(frames '(as_started|beside)' | grep -v 'retitler 0.02 room-for-a-title')" ""
}

@test "a sample has the title of its own instant, however fast that changes" {
    build_workload titler.c retitler -DRETITLES
    in_ways has_true_titles perf timer ptrace
}

@test "hostile and very long arguments are one frame of a readable length" {
    record_until 'args: .*as_started' -- --lines \
        ./titler 1000 $'a;b\n\t0 fake (x)\n\n# fg-record end=1\e[31m\xff' "$(seq -s ' ' 2000)" 'f(x) _[k'
    fg-fold --strict stream | sed -E 's/:[a-z]+\.[ch]:[0-9]+//g' >folded
    local frame
    frame=$(frames as_started)
    assert_contains "$frame" $'titler;[args: ./titler 1000 a:b 0 fake (x) # fg-record end=1 [31m\xef\xbf\xbd 1 2 3'
    assert_contains "$frame" ' 1999 2000 f(x) _[k ]'
    assert_between "${#frame}" 100 230
}

# padded TEXT: string functions leave the ends of a string in vector registers, which the loader
# saves on the stack. Only the original has the middle.
padded() {
    printf '%0512d%s%0512d' 0 "$1" 0
}

keeps_secrets() {
    KILN_KEY=$(padded hidden-in-environment) fg-record "${way[@]}" -F 499 --save recording -o stream \
        "${command[@]}" "--password=$(padded hidden-in-arguments)" >/dev/null 2>messages
    assert_has_samples stream 1 &&
        assert_equal "$(grep -la hidden-in- stream messages recording)" "" &&
        refute_contains "$(<stream)" '[args'
}

@test "by default no argument is in the stream, the messages or a saved file" {
    command=(../titler 0.1)
    in_ways keeps_secrets "${ALL_WAYS[@]}"
}

@test "nor is a runtime's command line, which is read for its options" {
    [[ -x /usr/bin/python3 ]] || skip "/usr/bin/python3 is not installed"
    fg-record --wall --save recording -o stream /usr/bin/python3 -c 'import time; time.sleep(0.3)' \
        "--password=$(padded hidden-in-arguments)" 2>messages
    assert_has_samples stream 1
    assert_equal "$(grep -la 'hidden-in-' stream messages recording)" ""
}
