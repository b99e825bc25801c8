#!/usr/bin/env bats
# The .deb, the tarball and the static programs, away from the sources. `make test-packages` builds
# them and runs this.

load ../cli/common
load ../cli/record
load ../cli/view

DEB=$(echo "$FG_BUILD/fg-tools_${FG_VERSION}_"*.deb)

# assert_pipeline PREFIX...: each program is run as PREFIX... with its name joined to the last word.
assert_pipeline() {
    local before=("${@:1:$#-1}") folder=${*: -1}
    program() { "${before[@]}" "$folder/$1" "${@:2}"; }
    set -o pipefail
    seq -f 'main;work%g 1' 200000 >work.folded
    if [[ -x $FG_BUILD/bin/fg-record ]]; then
        program fg-record -F 997 -o samples -- "$folder/fg-fold" -o folded.zst work.folded
        program fg-fold -o profile samples
        assert_between "$(share profile '^fg-fold;.*;')" 50 100
    else
        program fg-fold -o profile work.folded
    fi
    program fg-filter --depth 20 profile | program fg-svg >flame.svg
    assert_contains "$(cat flame.svg)" "</svg>"
    program fg-diff profile profile | program fg-svg >difference.svg
    assert_contains "$(cat difference.svg)" "</svg>"
    assert_contains "$(program fg-top -n 1 --sort total work.folded)" main
    assert_contains "$(program fg-view work.folded)" '|main 100% ='
    program fg-pprof profile | program fg-fold >returned
    assert_equal "$(total returned)" "$(total profile)"
}

# Makes the current folder a root that holds the static programs and nothing else.
prepare_root() {
    unshare --mount chroot / true 2>/dev/null || skip "chroot and mounting need root"
    cp -r "$FG_BUILD/static" bin
}

# dpkg for the folder `root`, which holds no other package. Slim images tell it to leave out manuals.
dpkg_here() {
    PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log="$PWD/dpkg.log" --force-not-root \
        --force-depends --path-include='*' "$@"
}

with_proc() {
    unshare --mount sh -c 'mount --bind /proc proc && exec chroot . "$@"' sh "$@"
}

@test "the .deb has no lintian errors, and depends on the libraries that it calls" {
    need lintian
    lintian --fail-on error "$DEB"
    dependencies=$(dpkg-deb --field "$DEB" Depends)
    for library in libc6 libzstd1 libpcre2-8-0 libyajl2 libunistring libprotobuf-c1 libncursesw6; do
        assert_contains "$dependencies" "$library"
    done
}

@test "the .deb installs, runs the pipeline, and is removed whole" {
    mkdir -p root/var/lib/dpkg
    touch root/var/lib/dpkg/status
    dpkg_here --install "$DEB"
    assert_equal "$(dpkg_here --verify fg-tools)" ""
    [[ -f root/usr/share/man/man1/fg-svg.1.gz && -f root/usr/share/zsh/vendor-completions/_fg-svg ]]
    assert_pipeline "$PWD/root/usr/bin"
    dpkg_here --purge fg-tools
    assert_equal "$(find root ! -type d ! -path 'root/var/lib/dpkg/*')" ""
}

@test "the tarball builds without git, and can make itself again" {
    tar -xf "$FG_BUILD/fg-tools-$FG_VERSION.tar.gz"
    mkdir no-git
    ln -s /bin/false no-git/git
    PATH=$PWD/no-git:$PATH MAKEFLAGS='' make -s -j "$(nproc)" -C "fg-tools-$FG_VERSION" CFLAGS=-O0 \
        install dist PREFIX="$PWD/prefix"
    diff <(tar -tf "$FG_BUILD/fg-tools-$FG_VERSION.tar.gz") <(tar -tf fg-tools-*/build/*.tar.gz)
    assert_pipeline "$PWD/prefix/bin"
}

@test "the static programs need no loader" {
    for program in "$FG_BUILD"/static/*; do
        headers=$(readelf --program-headers "$program")
        assert_contains "$headers" LOAD
        refute_contains "$headers" INTERP
    done
}

@test "the pipeline runs from the static programs in a root that has only /proc" {
    prepare_root
    mkdir proc
    assert_pipeline with_proc /bin
}

@test "the pipeline runs from the static programs in an empty root" {
    [[ ! -x $FG_BUILD/static/fg-record ]] || need_perf
    prepare_root
    assert_pipeline chroot . /bin
}

@test "in an empty root the ptrace source asks for /proc" {
    [[ -x $FG_BUILD/static/fg-record ]] || skip "fg-record is not built here"
    prepare_root
    run -125 chroot . /bin/fg-record --backend=ptrace -o samples -- /bin/fg-fold --version
    assert_contains "$output" "mount /proc"
}

@test "the static fg-view finds the terminal's description and a UTF-8 locale" {
    echo 'main;漢字 1' >profile
    start 80 24 "$FG_BUILD/static/fg-view profile"
    eventually shows '^▏漢字 100%'
    press q
    assert_exits 0
}

@test "in a root with no terminal descriptions, the static fg-view prints text" {
    prepare_root
    echo 'main 1' >profile
    start 80 24 "$(command -v chroot) . /bin/fg-view profile"
    assert_exits 0
    eventually shows '^\|main 100% ='
}

@test "a static program says what it cannot load" {
    run -2 "$FG_BUILD/static/fg-svg" --encoding=latin1 <<<'main 1'
    assert_contains "$output" "iconv -f latin1 -t UTF-8"
    [[ -x $FG_BUILD/static/fg-record ]] || return 0
    DEBUGINFOD_URLS=file://$PWD run -0 "$FG_BUILD/static/fg-record" --debuginfod -o samples -- true
    assert_contains "$output" "static build can load no library"
}
