# shellcheck shell=bash
# For the tests of fg-diff: load it after common.

# profile FILE FACTS STACK...
profile() {
    local file=$1 facts=$2
    shift 2
    printf '%s\n' "# fg v=1 $facts 0" "$@" >"$file"
}

# counted FILE HOT COLD [FACTS]
counted() {
    profile "$1" "unit=samples samples=$(($2 + $3)) ${4:-}" "main;hot $2" "main;cold $3"
}
