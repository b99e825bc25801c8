#!/usr/bin/env bats
# fg-top --list: the figures, which file is chosen, and what is never read.
# shellcheck disable=SC2016
load common
load top

# write FILE LINE...
write() {
    mkdir -p "$(dirname "$1")"
    lines "${@:2}" >"$1"
}

write_kiln() {
    write "${1:-src/kiln.c}" 'int walk(int n)' '{' "    mix(n); ${2-}" '    return walk(n - 1);' '}' '' \
        'int main(void)' '{' '    walk(9);' '}'
}

kiln() {
    lines 'main:kiln.c:9;walk:kiln.c:4;walk:kiln.c:4;walk:kiln.c:3 30' \
        'main:kiln.c:9;walk:kiln.c:4;walk:kiln.c:3_[i];mix:mix.h:2 60' 'main:kiln.c:9;walk:kiln.c:4 10'
}

# list FRAME OPTION...: the listing of a profile with that one frame.
list() {
    echo "$1 1" | fg-top --list . "${@:2}"
}

@test "each line has its self and total, and recursion counts once" {
    write_kiln
    assert_equal "$(kiln | fg-top --list '^walk$' | tail -n +3)" "$(lines \
        '# walk · self 40 (40.00%) · total 100 (100%) · in src/kiln.c' \
        '#SELF   SELF%  TOTAL  TOTAL%  LINE  SOURCE' \
        '    .       .      .       .     1  int walk(int n)' \
        '    .       .      .       .     2  {' \
        '   30  30.00%     90  90.00%     3      mix(n);' \
        '   10  10.00%    100    100%     4      return walk(n - 1);' \
        '    .       .      .       .     5  }')"
}

@test "functions are sorted and limited, and a file's name matches only if no function's does" {
    headings() { kiln | fg-top "$@" | awk '/ · self / { print $2 }' | xargs; }
    assert_equal "$(headings --list .)" 'walk main mix'
    assert_equal "$(headings --list . --sort self -n 2)" 'mix walk'
    assert_equal "$(headings --list . --min 70)" 'walk main'
    assert_equal "$(headings --list 'mix|kiln')" mix
    assert_equal "$(headings --list 'WALK:kiln.c:3' -iF)" walk
    run -1 fg-top --list absent <(kiln)
    assert_equal "$output" "fg-top: --list: no function matches 'absent'"
}

@test "a function in several files has a section for each, and one for frames with no line" {
    write_kiln
    write src/ops.inc 'case ADD:'
    lines 'walk:kiln.c:3 1' 'walk:ops.inc:1 2' 'walk 4' >in
    run -0 fg-top --list walk --source-dir src in
    assert_contains "$output" '# walk · self 7 (100%) · total 7 (100%) · in src/kiln.c'
    assert_contains "$output" '# walk · continued · in src/ops.inc'
    assert_equal "$(rows --list walk --source-dir src in | tail -n 2)" \
        "$(lines '2 28.57% 2 28.57% 1 case ADD:' '4 57.14% 4 57.14% ?')"
}

@test "long stretches with no weight are left out" {
    { echo 'void run(void) {'; seq -f '    step(%g);' 2 200; } >vm.c
    lines 'run:vm.c:5 1' 'run:vm.c:150 1' >in
    assert_equal "$(fg-top --list run in | awk '/^# \.\.\./ { print $2 } !/^#/ { print $5 }' | xargs)" \
        '1 2 3 4 5 6 7 8 ... 147 148 149 150 151 152 153'
}

@test "a wait is self weight of the last line before the kernel, and a waker's lines have none" {
    lines '# fg v=1 mode=wall 0' 'main:kiln.c:9;do_syscall_64;schedule;[blocked];--;main:kiln.c:8;other 7' \
        'main:kiln.c:9;[runnable] 2' 'main:kiln.c:9 1' >in
    assert_equal "$(rows --list main in)" '10 100% 10 100% 7 2 9'
}

@test "a profile without lines gets the command that records them" {
    run -2 fg-top --list main <(echo 'app:reader:1;main;py::f:/srv/a.py 1')
    assert_contains "$output" '--list: the frames have no source lines; record them with fg-record --lines'
}

@test "a file that is missing or too short leaves the figures, and says so" {
    run -0 list walk:kiln.c:30
    assert_contains "$output" '# No source: kiln.c is not under the current folder; give its folder with --source-dir'
    write_kiln
    run -0 list walk:kiln.c:30
    assert_contains "$output" 'src/kiln.c ends at line 10, before line 30, so it has changed'
    assert_equal "${lines[-1]}" '    1   100%      1    100%    30'
}

@test "a line with a column is where the function begins, and the listing says so" {
    assert_contains "$(list glaze:/srv/a.js:1:15)" 'the profile gives only the line at which the function begins'
    refute_contains "$(list glaze:/srv/a.js:1)" begins
}

@test "a file that is newer than the recording gets a caution" {
    write_kiln
    { echo '# fg v=1 start=2020-06-01T12:00:00Z 0'; kiln; } >in
    touch -d 2020-06-02 src/kiln.c
    assert_contains "$(fg-top --list walk in)" '# Caution: src/kiln.c is newer than the recording'
    touch -d 2020-05-30 src/kiln.c
    refute_contains "$(fg-top --list walk in)" newer
}

@test "files that fit equally well are named, and the one in a folder that is given is chosen" {
    write_kiln kiln.c one
    write_kiln old/kiln.c two
    run -0 list walk:kiln.c:3
    assert_contains "$output" '# No source: kiln.c, old/kiln.c fit equally well; to choose, give'
    refute_contains "$output" 'mix(n)'
    assert_contains "$(list walk:kiln.c:3 --source-dir old)" 'mix(n); two'
    run -0 list walk:kiln.c:3 --source-dir . --source-dir old
    assert_contains "$output" 'kiln.c was chosen because it is directly in the earliest --source-dir'
    assert_contains "$output" 'mix(n); one'
    cp kiln.c old
    assert_contains "$(list walk:kiln.c:3)" 'mix(n); one'
}

@test "a file is chosen by the function's name, its package, its length or the profile's path" {
    write a/util.c 'int stir(void)' '{}'
    write b/util.c 'int stirrer(void)' '{}'
    assert_contains "$(list stir.cold:util.c:2)" 'Of 2 files of that name, a/util.c was chosen because only it names'
    write src/lexer/mod.rs 'fn run() { /* parser */ }'
    write src/parser/mod.rs 'fn run() { /* lexer */ }'
    assert_contains "$(list 'kiln::parser::run::{{closure}}:mod.rs:1')" 'src/parser/mod.rs was chosen because its folder'
    write b/util.c 'int stir(void)' '{' '}'
    assert_contains "$(list stir:util.c:3)" 'b/util.c was chosen because only it is long enough'
    write shop/views.py 'x = 1'
    write blog/views.py 'x = 2'
    assert_contains "$(list 'py::<module>:/srv/site/blog/views.py:1')" '1  x = 2'
    assert_contains "$(list "py::<module>:$(pwd -P)/shop/views.py:1")" '1  x = 1'
}

@test "a library's function is not shown with the source of a file that only shares its name" {
    write src/read.c 'int read_config(void)'
    write src/io/mod.rs 'use core::fmt; fn write() {}'
    write kiln/api.py 'def get():'
    write com/acme/Map.java 'int get() {}'
    local frame
    for frame in __libc_read:read.c:1 core::fmt::write:mod.rs:1 py::get:/lib/requests/api.py:1 \
        org.other.HashMap.get:Map.java:1; do
        run -0 list "$frame"
        assert_contains "$output" 'may be unrelated'
        assert_equal "${lines[-1]}" '    1   100%      1    100%     1'
    done
    assert_contains "$(list __libc_read:read.c:1 --source-dir src)" 'Caution: src/read.c does not name the function'
}

@test "each language's names lead to its source" {
    write src/a.cc 'template <class T> void Oven<T>::heat() { sort([] {}); }'
    write src/b.go 'func (o *Oven) heat() {} // package main'
    write src/com/acme/Oven.java 'class Oven { void heat() {} }'
    write lib/c.js 'function heat() {}'
    write lib/d.rb 'def heat; end'
    write lib/e.py 'def heat(): pass'
    write bin/tool '#!/usr/bin/python3 heat'
    write std/vector '// <vector> -*- C++ -*- heat'
    local frame
    for frame in 'kiln`Oven<std::map<a, b> >::heat()::{lambda()#1}::operator():a.cc:1' \
        'main.(*Oven).heat.func1:b.go:1' 'com.acme.Oven.lambda$heat$0:Oven.java:1' \
        'JS:heat file:///srv/lib/c.js:1:1:c.js:1' 'rb::block in Object#heat:/srv/lib/d.rb:1' \
        'heat (lib/e.py:1)' 'py::heat:/usr/bin/tool:1' 'std::heat:vector:1'; do
        run -0 list "$frame"
        assert_contains "${lines[-1]}" heat
        refute_contains "$output" Caution
    done
}

@test "nothing outside the folders is read" {
    write outside/secret.py 'SECRET f'
    write project-two/other.py 'SECRET f'
    mkdir project
    ln -s ../outside/secret.py project/link.py
    ln -s ../outside project/folder
    cd project
    local path
    for path in "$BATS_TEST_TMPDIR"/{outside/secret.py,project/../outside/secret.py,project-two/other.py} \
        ../outside/secret.py link.py folder/secret.py "/proc/self/root$BATS_TEST_TMPDIR/outside/secret.py"; do
        run -0 list "py::f:$path:1"
        assert_contains "$output" '# No source: '
        refute_contains "$output" SECRET
    done
    assert_contains "$(list py::f:link.py:1)" 'link.py leads out of the folders'
    assert_contains "$(list py::f:link.py:1 --source-dir . --source-dir ../outside)" SECRET
    mkdir ../empty
    write here.py 'SECRET f'
    refute_contains "$(list py::f:here.py:1 --source-dir ../empty)" SECRET
}

@test "what is no source file is not read" {
    local name
    for name in .env .env.py id_rsa key.pem config.json .git/config; do
        write "$name" 'SECRET f'
    done
    write deploy '#!/bin/sh SECRET f'
    ln -s .env alias.c
    printf 'SECRET f\n\0' >binary.c
    echo 'SECRET f' | gzip >packed.c
    echo 'SECRET f' >huge.c
    truncate -s 17M huge.c
    mkfifo pipe.c
    ln -s /dev/zero zero.c
    mkdir folder.c
    for name in {.env,.env.py,id_rsa,key.pem,config.json,.git/config,deploy,alias.c}' is not a source file' \
        {binary,packed}'.c is not text' 'huge.c is larger than 16 MiB' {pipe,folder}'.c is not a regular file' \
        'zero.c leads out of the folders'; do
        run -0 list "py::f:${name%% *}:1"
        assert_contains "$output" "# No source: $name"
        refute_contains "$output" SECRET
    done
}

@test "--source-dir must be a folder, and needs --list" {
    kiln >in
    run -2 fg-top --list . --source-dir absent in
    assert_equal "$output" 'fg-top: --source-dir absent: No such file or directory'
    run -2 fg-top --list . --source-dir in in
    assert_equal "$output" 'fg-top: --source-dir in: Not a directory'
    run -2 fg-top --source-dir . in
    assert_contains "$output" 'needs --list'
}

@test "source text stays text, however the file was saved" {
    need python3
    source_of() { list f:a.c:2 --format json | from_json 'r["source"] for r in j["rows"]'; }
    local expected
    expected=$(lines 'f()' '        a;      é')
    printf 'f()\n\ta;\té\n' >plain
    for convert in cat 'sed s/$/\r/' 'tr \n \r' 'sed 1s/^/\xef\xbb\xbf/' 'iconv -f UTF-8 -t UTF-16' 'head -c -1'; do
        $convert <plain >a.c
        assert_equal "$(source_of)" "$expected"
    done
    printf 'f()\n\033[2J\377\342\200\256\rx\n' >a.c
    assert_contains "$(list f:a.c:2)" '2  \x1b[2J\xff\xe2\x80\xae\x0dx'
    printf 'f()\n%0999d\n' 0 >a.c
    assert_equal "$(source_of | tail -n 1)" "$(printf '%0400d…' 0)"
}

@test "JSON and CSV have a row for each line, and keep the notes" {
    need python3
    write_kiln
    kiln | fg-top --list 'walk|mix' --format json >out.json
    assert_contains "$(from_json 'j["notes"]' <out.json)" 'mix: No source: mix.h'
    assert_equal "$(from_json '"{function},{function_self},{file},{path},{line},{self},{total},{source}".format(**r)
        for r in j["rows"] if r["total"]' <out.json)" "$(lines 'walk,40,kiln.c,src/kiln.c,3,30,90,    mix(n);' \
        'walk,40,kiln.c,src/kiln.c,4,10,100,    return walk(n - 1);' 'mix,60,mix.h,,2,60,60,')"
    write mix.h 'mix()' '  -cmd(1, "a")'
    assert_equal "$(kiln | fg-top -q --list mix --format csv | tail -n 1)" \
        "60,60,60,60,0,0,0,0,mix,60,60,mix.h,mix.h,2,\"'  -cmd(1, \"\"a\"\")\""
}

@test "Markdown has a heading and a table for each function, with the source indented" {
    need cmark-gfm
    write_kiln src/kiln.c '// a | `b` <i>'
    kiln | fg-top --list 'walk|mix' --format markdown | cmark-gfm -e table | sed $'s/\xe2\x80\x82/_/g' >out.html
    assert_equal "$(grep -c '^<h4><code>' out.html) $(grep -c '^<table>' out.html)" '2 2'
    grep -qF '>____<code>mix(n); // a | `b` &lt;i&gt;</code></td>' out.html
    grep -qF '<li>No source: <code>mix.h</code> is not under' out.html
}
