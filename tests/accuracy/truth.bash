# shellcheck shell=bash
# shellcheck disable=SC2034
# For judging a recording by a truth that was measured in the same run. Load it after record.

# choose_way WAY: sets $recorder to the command that records, and $as to what runs any other command
# as the same user. The ways are:
#   perf           the perf source, with kernel frames
#   user           without privileges, and with whichever source fg-record then chooses
#   timer, ptrace  without privileges, and with that source
choose_way() {
    as=()
    if [[ $1 == perf ]]; then
        need_kernel_samples
    elif ((EUID == 0)); then
        need_nobody
        as=("${AS_NOBODY[@]}")
    fi
    recorder=("${as[@]}" fg-record)
    [[ $1 == user ]] || recorder+=("--backend=$1")
}

# recorded_total STREAM: the weight of all the CPU time, whether sampled, lost or unsampled.
recorded_total() {
    awk -v lost="$(stream_fact "$1" lost)" -v unsampled="$(stream_fact "$1" unsampled)" '
        /^[^#[:space:]].*:$/ { sum += $(NF - 1) }
        END { printf "%.0f\n", sum + lost + unsampled }' "$1"
}

# truth_value MESSAGES KEY: from the line that tests/workloads/truth.h describes.
truth_value() {
    sed -n "s/^truth.* $2=\([^ ]*\).*/\1/p" "$1"
}

# assert_sampled_in_full STREAM SECONDS TICK_RATE: the recording accounts for that much CPU time,
# and has the samples to show where it went. The timer source may sample only on a tick, and
# ptrace takes at most 2,000 samples a second.
assert_sampled_in_full() {
    local rate samples seconds status=0
    rate=$(stream_fact "$1" rate) samples=$(effective_samples "$1")
    seconds=$(awk "BEGIN { print $(recorded_total "$1") / $rate }")
    assert_estimate estimated "$seconds" "$2" "$samples" || fail "for: seconds in all" || status=1
    [[ $(stream_fact "$1" backend) != timer ]] || rate=$((rate < $3 ? rate : $3))
    [[ $(stream_fact "$1" backend) != ptrace ]] || rate=$((rate < 2000 ? rate : 2000))
    assert_enough_samples "$samples" "$rate" "$2" && return "$status"
}

# assert_true_shares STREAM MESSAGES: checks every share in the workload's line of truth. What was
# not sampled is part of the whole, so it lowers the shares of the functions that it belonged to.
assert_true_shares() {
    local pairs pair name samples whole value judged=0 status=0
    cat "$2"
    fg-fold -q "$1" >folded
    samples=$(effective_samples "$1") whole=$(recorded_total "$1")
    echo "effective samples: $samples"
    read -ra pairs <<<"$(sed -n 's/^truth //p' "$2")"
    for pair in "${pairs[@]}"; do
        name=${pair%=*}
        [[ ! $name =~ ^(seed|tick|cpu|period|calls)$ ]] || continue
        value=$(awk "BEGIN { printf \"%.2f\", 100 * $(weight folded ";${name}[; ]") / ($whole + !$whole) }")
        echo "$name: $value for ${pair#*=}"
        assert_estimate measured "$value" "${pair#*=}" "$samples" || status=1
        judged=$((judged + 1))
    done
    ((judged > 0)) || fail "the workload printed no shares" || return
    assert_sampled_in_full "$1" "$(truth_value "$2" cpu)" "$(truth_value "$2" tick)" && return "$status"
}
