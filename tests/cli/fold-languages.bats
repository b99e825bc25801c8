#!/usr/bin/env bats
# The frames that fg-record reads from a language's runtime, in the programs that take profiles.

load common

# MODULE|NAME|SOURCE ROW|WHAT THE LINE ADDS
FRAMES='python|py::<module>:/srv/a (b)/x->y.py|x->y.py:3|:3
python|py::Parser.parse:<frozen importlib._bootstrap>|<frozen importlib._bootstrap>:4|:4
ruby|rb::block in Acme::Parser#<<:/srv/my app.rb|my app.rb:5|:5
ruby|rb::<class:Parser>:(eval)|(eval):6|:6
ruby|rb::Array#each|[unknown][0]|
php|php::Acme\Parser::{closure:6}:/srv/app.php|app.php:7|:7
php|php::{main}:/srv/app.php(3) : eval() code|app.php(3) : eval() code:8|:8
php|php::strlen|[unknown][0]|
v8|JS:get size(x) /srv/my app.js:10:3|my app.js:12|:my app.js:12
jvm|com.acme.Parser.parse|Parser.java:9|:Parser.java:9'

# stream [lines]: one sample for each of the frames, called by main.
stream() {
    local module name row
    printf '# ========\n# fg-record v=1 mode=cpu event=cpu-clock unit=samples rate=99%s\n' \
        "${1:+ lines=1}"
    while IFS='|' read -r module name row _; do
        printf 'app 1/1 1.000000: 1 cpu-clock:\n\t0 %s+0x0 ([%s])\n' "$name" "$module"
        [[ -z ${1-} ]] || printf '  %s\n' "$row"
        printf '\t10 main+0x1 (/bin/app)\n'
        [[ -z ${1-} ]] || printf '  [unknown][10]\n'
        echo
    done <<<"$FRAMES"
    echo '# fg-record time=2.000000 lost=0 unsampled=0 end=1'
}

# expected SUFFIX [lines]
expected() {
    awk -F'|' -v suffix="$1" -v lines="${2-}" \
        '{ print "app;main;" $2 (lines ? $4 : "") suffix, 1 }' <<<"$FRAMES" | LC_ALL=C sort
}

@test "a language's names are kept exactly" {
    assert_equal "$(stream | fg-fold -q --strict | grep -v '^#')" "$(expected '')"
}

@test "--jit and --all mark them, and --kernel does not" {
    assert_equal "$(stream | fg-fold -q --jit | grep -v '^#')" "$(expected '_[j]')"
    assert_equal "$(stream | fg-fold -q --all | grep -v '^#')" "$(expected '_[j]')"
    assert_equal "$(stream | fg-fold -q --kernel | grep -v '^#')" "$(expected '')"
}

@test "a name that ends with its path gets only the line" {
    assert_equal "$(stream lines | fg-fold -q --strict | grep -v '^#')" "$(expected '' lines)"
}

@test "fg-diff compares a run with lines and one without by function" {
    stream | fg-fold -q >plain
    stream lines | fg-fold -q >with-lines
    assert_equal "$(fg-diff -q plain with-lines | grep -v '^#')" "$(expected ' 1')"
}

@test "the names come back from pprof unchanged" {
    stream lines | fg-fold -q --all >in.folded
    fg-pprof -q -o out.pb.gz in.folded
    fg-fold -q out.pb.gz | diff in.folded -
}

@test "pprof gets a script's path and line" {
    need go
    echo 'py::parse:/srv/app.py:12 1' | fg-pprof -q -o out.pb.gz
    assert_contains "$(go tool pprof -raw out.pb.gz)" 'py::parse:/srv/app.py /srv/app.py:12'
}

@test "the kind palette names the language, with or without annotations" {
    echo 'app;main;rb::Array#each 1' | fg-svg -q --colors=kind >out.svg
    grep -q '>Ruby<' out.svg
    stream | fg-fold -q --all | fg-svg -q --colors=kind >out.svg
    grep -q '>JIT or interpreted<' out.svg
}

@test "a stack with two gaps counts as truncated once" {
    printf '%s\n' 'app;[truncated];py::a:/a.py;[truncated];b 500' 'app;main 500' >in.folded
    run -0 fg-top in.folded
    assert_contains "$(grep -i 'truncated' <<<"$output" | head -1)" '50'
}
