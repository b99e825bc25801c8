# shellcheck shell=bash
# shellcheck disable=SC2034
# For the tests that run under every source: load it after record.

ALL_WAYS=(perf timer ptrace perf+wall timer+wall ptrace+wall)

# in_some_ways CHECK WAY...: as in_ways, but the stress run takes all the ways.
in_some_ways() {
    if [[ ${FG_STRESS_RUNS-} ]]; then in_ways "$1" "${ALL_WAYS[@]}"; else in_ways "$@"; fi
}

# in_ways CHECK WAY...: a way of recording is SOURCE or SOURCE+MODE. This runs the function for all
# the ways at once, each in a folder of its own and with its options in $way. It leaves out those
# that this user may not use.
in_ways() {
    local check=$1 name status=0
    local -A jobs
    for name in "${@:2}"; do
        way=("--backend=${name%+*}")
        [[ $name == *+* ]] && way+=("--${name#*+}")
        if [[ $name == perf* && $(fg-record -q "${way[@]}" -o /dev/null true 2>&1) == *perf_event_open* ]]; then
            echo "# perf events are refused, so $name is left out" >&3
            continue
        fi
        mkdir "$name"
        (cd "$name" || exit; "$check") >"$name.log" 2>&1 3>&- &
        jobs[$name]=$!
    done
    for name in "${!jobs[@]}"; do
        wait "${jobs[$name]}" || fail "with $name:" "$(cat "$name.log" "$name/messages")" || status=1
    done
    ((${#jobs[@]} > 0)) || skip "perf events are refused"
    return "$status"
}
