#!/usr/bin/env bats
# Files that an earlier release wrote still read as they did.

load common

STORED=$FG_CASES/stored-v1

# facts FOLDED: each KEY=VALUE of the facts line, on a line of its own.
facts() {
    sed -n 's/^# fg //p' "$1" | tr ' ' '\n' | grep -F =
}

# stacks FOLDED: in their order, which matters in a flame chart.
stacks() {
    grep -v '^# ' "$1"
}

@test "the stored files are as they were written" {
    cd "$STORED"
    assert_equal "$(find . -type f ! -name README.md | LC_ALL=C sort | xargs cat | cksum)" "1184227023 96302"
}

@test "each stored file gives the same stacks and weights, and at least the same facts" {
    for expected in "$STORED"/*.expected; do
        file=${expected%.expected}
        fg-fold -q "$file" >folded
        diff <(stacks "$expected") <(stacks folded) || fail "$file: the stacks differ"
        missing=$(comm -23 <(facts "$expected" | sort) <(facts folded | sort))
        [[ -z $missing ]] || fail "$file: these facts are lost or changed:" "$missing"
    done
}

@test "each stored folded file opens in the other programs" {
    for file in "$STORED"/*.folded "$STORED"/*.folded.zst; do
        echo "with $file"
        root=$(stacks "$file.expected" | sed -n '1s/;.*//p')
        fg-svg -q --strict --minwidth 0 -o picture "$file"
        assert_contains "$(<picture)" "$root"
        fg-filter -q --strict -o filtered "$file"
        diff <(stacks "$file.expected") <(stacks filtered)
        # A differential cannot be tabulated, compared again or exported.
        [[ $(fact "$file.expected" diff) == 1 ]] && continue
        fg-top -q --strict -o table "$file"
        assert_contains "$(<table)" "%"
        fg-diff -q --strict -o difference "$file" "$file"
        assert_equal "$(total difference)" "$(total "$file.expected")"
        fg-pprof -q --strict -o exported "$file"
        fg-fold -q -o imported exported
        assert_equal "$(total imported)" "$(total "$file.expected")"
    done
}
