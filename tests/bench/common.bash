# shellcheck shell=bash
# Shared by the benchmarks. Contenders take turns, round after round, so that a change in the
# machine's load falls on all alike. Figures are medians; only ratios within one run mean anything.

ROUNDS=${ROUNDS:-5}

declare -A figures=()

# Whether every program named is on PATH. Says which one is not.
have() {
    local program
    for program in "$@"; do
        if ! command -v "$program" >/dev/null; then
            echo "(left out: $program is not on PATH)"
            return 1
        fi
    done
}

# note CONTENDER FIGURE VALUE
note() {
    figures[$1/$2]+="$3 "
}

# median CONTENDER FIGURE
median() {
    tr ' ' '\n' <<<"${figures[$1/$2]% }" | sort -g |
        awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'
}

calculate() {
    awk "BEGIN { printf \"%.6f\\n\", $1 }"
}

# ratio CONTENDER OTHER FIGURE
ratio() {
    calculate "$(median "$1" "$3") / $(median "$2" "$3")"
}

# measure CONTENDER SCRIPT: runs the shell text, and notes `wall` and `cpu` in seconds and the
# largest process's `memory` in MB. Leaves the time of the end in $ended.
measure() {
    local started=$EPOCHREALTIME user system kilobytes
    if ! env time -f '%U %S %M' -o usage bash -o pipefail -c "$2" 2>errors; then
        cat errors >&2
        return 1
    fi
    ended=$EPOCHREALTIME
    read -r user system kilobytes <usage
    note "$1" wall "$(calculate "$ended - $started")"
    note "$1" cpu "$(calculate "$user + $system")"
    note "$1" memory "$(calculate "$kilobytes * 1024 / 1e6")"
}
