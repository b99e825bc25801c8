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

tells_apart() {
    fg-record -q "${way[@]}" --args -F 499 --save recording -o stream \
        sh -c '../titler 0.1 one & exec ../titler 0.1 two' 2>messages
    fg-fold --strict stream >folded
    assert_equal "$(frames as_started)" "titler;[args: ../titler 0.1 one]
titler;[args: ../titler 0.1 two]" && fg-record -q --replay recording | cmp stream -
}

@test "processes of one name are told apart, after a fork and an exec, and replay alike" {
    in_ways tells_apart "${ALL_WAYS[@]}"
}

has_both_threads() {
    has_stack stream '^helper;\[args: titler 1000 serve\];.*;beside' &&
        has_stack stream '^titler;\[args: titler 1000 serve\];.*;as_started'
}

@test "every thread of a process that is attached to has them, after its own name" {
    "$PWD/titler" 1000 serve 3>&- &
    target=$!
    disown
    wait_until test "/proc/$target/exe" -ef titler
    fg-record -q --args -p "$target" -o stream 3>&- &
    local recorder=$! status=0
    wait_until has_both_threads || status=1
    kill "$target"
    wait "$recorder"
    assert_equal "$status" 0
}

has_true_titles() {
    fg-record -q "${way[@]}" --args -F 997 -o stream ../retitler 0.1 room-for-a-title 2>messages
    fg-fold --strict stream >folded
    assert_equal "$(frames fires)" "retitler;[args: titler: firing]" &&
        assert_equal "$(frames glazes)" "retitler;[args: titler: glazing]" &&
        assert_equal "$(frames '(as_started|beside)' | grep -v 'retitler 0.1 room-for-a-title')" ""
}

@test "a sample has the title of its own instant, however fast that changes" {
    build_workload titler.c retitler -DRETITLES
    in_ways has_true_titles perf timer ptrace
}

@test "hostile and very long arguments are one frame of a readable length" {
    fg-record -q --args -F 499 --lines -o stream \
        ./titler 0.1 $'a;b\n\t0 fake (x)\n\n# fg-record end=1\e[31m\xff' "$(seq -s ' ' 2000)" 'f(x) _[k'
    fg-fold --strict stream | sed -E 's/:[a-z]+\.[ch]:[0-9]+//g' >folded
    local frame
    frame=$(frames as_started)
    assert_contains "$frame" $'titler;[args: ./titler 0.1 a:b 0 fake (x) # fg-record end=1 [31m\xef\xbf\xbd 1 2 3'
    assert_contains "$frame" ' 1999 2000 f(x) _[k ]'
    assert_between "${#frame}" 100 230
}

keeps_secrets() {
    KILN_KEY=hidden-in-environment fg-record "${way[@]}" -F 499 --save recording -o stream \
        "${command[@]}" --password=hidden-in-arguments >/dev/null 2>messages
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
        --password=hidden-in-arguments 2>messages
    assert_has_samples stream 1
    assert_equal "$(grep -la 'hidden-in-' stream messages recording)" ""
}
