# shellcheck shell=bash
# For the tests of fg-top.

# rows ARGUMENT...: fg-top's rows, with single spaces.
rows() {
    fg-top "$@" | awk '!/^#/ { $1 = $1; print }'
}

lines() {
    printf '%s\n' "$@"
}
