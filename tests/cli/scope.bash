# shellcheck shell=bash
# For the tests of what is sampled, and on which event: load it after record.

# refused MESSAGE ARGUMENT...: fg-record fails with these words, and writes nothing.
refused() {
    local message=$1 complaint status=0
    shift
    complaint=$(fg-record -o refused.out "$@" 2>&1) || status=$?
    assert_equal "$status" 125
    assert_contains "$complaint" "$message"
    [[ ! -e refused.out ]]
}
