#!/usr/bin/env bats
# --format markdown of fg-top and fg-diff, checked by what GitHub's parser makes of it.
# shellcheck disable=SC2016
load common
load top

hostile_names() {
    cat <<'END'
a|b
a\|b
a\\|b||\|
|
ends\
`
``a`b``
`a
libc.so.6`read
 padded on both sides _
<script>alert(1)</script>
<!-- open
std::vector<int>::operator[]
[link](https://example.com)
![image](x.png)
[^1]
https://example.com/a
www.example.com
www.
user@example.com
@octocat
(@octocat)
#12
acme/shop#12
GH-12
deadbeef
:smile:
*a* **b** __init__ ~~c~~
&amp &#64
$x$
1. item
naïve→関数
END
}

# Renders standard input with every extension, and HTML let through.
render() {
    cmark-gfm --unsafe -e table -e autolink -e strikethrough -e tasklist -e footnotes
}

as_text() {
    sed -e 's/<[^>]*>//g' -e 's/&lt;/</g' -e 's/&gt;/>/g' -e 's/&quot;/"/g' -e 's/&amp;/\&/g'
}

# The text of each row's last cell.
last_cells() {
    render | grep -B 1 '^</tr>' | grep '^<td' | as_text
}

# Fails if standard input renders as more than a list, tables and code, or has outside code what a
# forge would link.
assert_inert() {
    local html
    html=$(render | sed -E 's,<code>[^<]*</code>,,g; s,</?(ul|li|p|table|thead|tbody|tr|th|td)( align="[a-z]+")?>,,g')
    assert_equal "$(grep -E '[<@#$]|:smile:|GH-12|deadbeef|example' <<<"$html")" ''
}

@test "Markdown has the notes as a list, and then the table" {
    lines '# fg v=1 mode=cpu unit=samples partial=1 0' 'main;glaze 300' 'main 100' >in
    assert_equal "$(fg-top --format markdown in)" "$(lines '- CPU time · 400 samples' \
        '- Caution: Partial profile: the input was cut short' '' \
        '| SELF | SELF% | TOTAL | TOTAL% | FUNCTION |' '| --: | --: | --: | --: | :-- |' \
        '| 300 | 75.00% | 300 | 75.00% | `glaze` |' '| 100 | 25.00% | 400 | 100% | `main` |')"
}

@test "every name renders as itself, in each table" {
    need cmark-gfm
    hostile_names | sed 's/$/ 1/' >in
    local expected
    expected=$(hostile_names | LC_ALL=C sort)
    assert_equal "$(fg-top --format markdown -n 0 in | last_cells)" "$expected"
    assert_equal "$(fg-top --format markdown --tree in | last_cells)" "$expected"
    assert_equal "$(fg-top --format markdown --peek . in | last_cells | sed -n 'p;n')" "$expected"
    assert_equal "$(fg-diff --format markdown --rows 0 in in | last_cells | LC_ALL=C sort |
        grep -Fxf <(hostile_names))" "$expected"
    fg-top --format markdown -n 0 in | assert_inert
}

@test "a name in a sentence or a note stays text" {
    need cmark-gfm
    local name
    hostile_names >names
    while IFS= read -r name; do
        lines '# fg v=1 mode=cpu unit=samples 0' "main;$name 1000" >in
        fg-top --explain --format markdown in >out.md
        assert_inert <out.md
        assert_contains "$(last_cells <out.md)" "${name# }"
    done <names
    lines '# fg v=1 event=@a|b<i>#1 unit=[x](y) 0' 'main 1' >'@b *c*.folded'
    fg-diff --format markdown ./@b* ./@b* >out.md
    assert_inert <out.md
    assert_contains "$(render <out.md | as_text)" 'Before: ./@b *c*.folded · Event @a|b<i>#1 · 1 [x](y)'
}

@test "controls and invalid bytes are written out in Markdown" {
    assert_contains "$(printf 'a\033[2J\377\tb 1\n' | fg-top --format markdown)" '| `a\x1b[2J\xff\x09b` |'
}

@test "a tree keeps its indentation when it is rendered" {
    need cmark-gfm
    assert_equal "$(echo 'main;glaze;memcpy 1' | fg-top --tree --format markdown | last_cells |
        sed $'s/\xe2\x80\x82/_/g')" "$(lines main _glaze __memcpy)"
}

@test "Markdown has 30 functions unless more are asked for, and says so" {
    seq -f 'f%g 1' 40 >in
    assert_contains "$(fg-top --format markdown in)" '- Showing 30 of 40 functions'
    assert_equal "$(fg-top --format markdown -n 0 in | grep -c '`f')" 40
    assert_contains "$(fg-diff --format markdown in in)" 'The first 30 rows of 41; `--rows` 0 shows all.'
}

@test "live tables in Markdown stay apart" {
    need cmark-gfm
    lines '# fg v=1 total=1 0' 'a 1' '# fg v=1 total=2 0' 'b 2' | fg-top --live --format markdown >out.md
    assert_equal "$(render <out.md | grep -c '^<table>') $(last_cells <out.md | xargs)" '2 a b'
}
