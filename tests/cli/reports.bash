# shellcheck shell=bash
# For the tests of other profilers' text reports: load it after common.

# assert_stacks FOLDED LINE...
assert_stacks() {
    local file=$1
    shift
    assert_equal "$(grep -v '^# ' "$file")" "$(printf '%s\n' "$@")"
}

measure() {
    echo "$(fact "$1" mode)/$(fact "$1" unit)/$(fact "$1" rate)/$(fact "$1" samples)"
}

# node --prof-process runs nm on node and its libraries, which takes seconds and names only C++ code.
hide_native_symbols() {
    mkdir bin
    ln -s "$(type -P true)" bin/nm
    PATH=$PWD/bin:$PATH
}
