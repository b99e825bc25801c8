# shellcheck shell=bash
# For the tests that replay what tests/replay/record-runtime has made.

setup() {
    need fg-record
    cd "$BATS_TEST_TMPDIR" || return
}

# replay_runtime NAME [FOLD_OPTION...]: checks the exact output, and leaves it folded in `stacks`,
# without kernel frames.
replay_runtime() {
    local stem
    stem=$FG_ROOT/tests/replay/$(uname -m)/runtimes/$1
    gzip -dc "$stem.recording.gz" >recording
    fg-record -q --replay recording -o samples
    diff "$stem.samples" samples
    sed '/kernel.kallsyms/d' samples | fg-fold -q "${@:2}" >stacks
}
