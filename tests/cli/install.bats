#!/usr/bin/env bats
# What `make install` installs, and its completions as the shells themselves use them.
# bats file_tags=plain

load common

# -o: what is under test is not to be rebuilt with other flags.
make_here() {
    MAKEFLAGS='' make -s -C "$FG_ROOT" -o all BUILD="$FG_BUILD" "$@"
}

# What is typed, and then what the line should be after a tab.
TYPING=(
    'fg-svg --flamec' 'fg-svg --flamechart'
    'fg-svg --colors=wak' 'fg-svg --colors=wakeup'
    'fg-top --sort to' 'fg-top --sort total'
    'fg-view --sort we' 'fg-view --sort weight'
    'fg-top cap' 'fg-top capture.folded'
    'fg-fold -o cap' 'fg-fold -o capture.folded'
    'fg-diff --before=cap' 'fg-diff --before=capture.folded'
    'fg-svg --title cap' 'fg-svg --title cap'
    'fg-filter --packages cap' 'fg-filter --packages capture.folded'
)
if [[ -x $FG_BUILD/bin/fg-record ]]; then
    TYPING+=(
        'fg-record --backe' 'fg-record --backend'
        'fg-record -F 99 --unwind=li' 'fg-record -F 99 --unwind=libunwind'
        'fg-record -F 99 fg-fil' 'fg-record -F 99 fg-filter'
        'fg-record --freq=99 -- fg-top --sort=na' 'fg-record --freq=99 -- fg-top --sort=name'
        'fg-record fg-top --sor' 'fg-record fg-top --sort'
    )
fi

# assert_completes SHELL: types each line into it on a terminal, then has it echo the line.
assert_completes() {
    local i expected=
    make_here install PREFIX="$PWD/prefix"
    touch capture.folded
    for ((i = 0; i < ${#TYPING[@]}; i += 2)); do
        printf '%s\t\001echo >>lines \n' "${TYPING[i]}"
        expected+=${TYPING[i + 1]}$'\n'
    done >keys
    echo exit >>keys
    HOME=$PWD ZDOTDIR=$PWD TERM=xterm timeout 60 script -qec "$1" /dev/null <keys >screen
    # zsh takes back the = after an option if no value follows.
    assert_equal "$(sed 's/=$//' lines)" "${expected%$'\n'}"
}

@test "make install honours PREFIX and DESTDIR, and make uninstall undoes it" {
    umask 077
    make_here install DESTDIR="$PWD/a root" PREFIX=/opt/fg
    assert_equal "$(echo 'a 1' | "a root/opt/fg/bin/fg-fold")" "a 1"
    for file in man/man1/fg-svg.1 man/man5/fg-folded.5 man/man7/fg-changes.7 \
        bash-completion/completions/fg-top zsh/site-functions/_fg-top \
        doc/fg-tools/examples/fg-profile@.service; do
        [[ -s "a root/opt/fg/share/$file" ]] || fail "$file is not installed"
    done
    assert_equal "$(find "a root/opt/fg" ! -perm -o=r)" ""
    make_here uninstall DESTDIR="$PWD/a root" PREFIX=/opt/fg
    assert_equal "$(find "a root" -type f)" ""
}

@test "bash completes options, choices, files and the recorded command" {
    need script
    library=/usr/share/bash-completion/bash_completion
    [[ -f $library ]] || skip "bash-completion is not installed"
    echo "XDG_DATA_DIRS=$PWD/prefix/share; . $library" >.bashrc
    assert_completes 'bash -i'
}

@test "zsh completes options, choices, files and the recorded command" {
    need script zsh
    # shellcheck disable=SC2016 # for zsh to expand
    echo 'fpath=(~/prefix/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D
          bindkey -e' >.zshrc
    assert_completes 'zsh -d -i'
}

@test "every option in --help is in both completions" {
    for program in "$FG_BUILD"/bin/fg-*; do
        options=$("$program" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
        assert_contains "$options" --help
        for shell in bash zsh; do
            offered=$("$program" --completion=$shell | grep -oE -- '--[a-z-]+')
            assert_equal "$(grep -vxF -- "$offered" <<<"$options")" ""
        done
    done
}

@test "a shell that has no completions is refused" {
    run -2 fg-svg --completion=fish
    assert_contains "$output" "'fish' is not one of bash, zsh"
}

@test "without apt, bootstrap names the libraries and goes on to build" {
    mkdir bin
    ln -s "$(command -v dirname)" "$(command -v uname)" "$(command -v cat)" "$(command -v getconf)" bin
    ln -s /bin/echo bin/make
    run -0 env PATH="$PWD/bin" "$FG_ROOT/scripts/bootstrap"
    assert_contains "$output" "PCRE2, yajl"
    assert_contains "$output" ncursesw
    [[ ${lines[-1]} == "-s -j "*" all" ]]
}

@test "makes that share a build folder do not trip over its record of the flags" {
    local makes=() make
    for _ in 1 2 3 4; do
        MAKEFLAGS='' make -s -C "$FG_ROOT" BUILD="$PWD" "$PWD/flags" 2>>errors 3>&- &
        makes+=($!)
    done
    for make in "${makes[@]}"; do
        wait "$make" || fail "$(<errors)"
    done
    assert_equal "$(echo flags*)" flags
    # Nor does one write anything when the flags are the same, as that of `sudo make install` would.
    touch -d @0 .
    MAKEFLAGS='' make -s -C "$FG_ROOT" BUILD="$PWD" "$PWD/flags"
    assert_equal "$(stat -c %Y .)" 0
}

@test "a missing library is named, with the command that installs it" {
    mkdir broken
    echo '#error' | tee broken/zstd.h >broken/bzlib.h
    run -2 make_here BUILD="$PWD" CPPFLAGS="-I$PWD/broken" "$PWD/flags"
    assert_contains "$output" "Debian names: libzstd-dev"$'\n'"Install them, or run scripts/bootstrap."
    run -1 "$FG_ROOT/scripts/check-libraries" static cc -Ibroken
    assert_contains "$output" "libbz2-dev"$'\n'"Install them, or run scripts/bootstrap package."
}
