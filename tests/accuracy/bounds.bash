# shellcheck shell=bash
# The bounds of every statistical claim. A test states the true value and says how many samples
# measured it; it never states a tolerance. tests/cli/common.bash loads this file.
#
# A true value is a number, or LOW..HIGH where the workload fixes only a range.

# Standard errors. A correct sampler fails one check in 16,000.
Z=4

# The percentage by which a total that comes from the kernel's accounting may be off.
ACCOUNTING_ERROR=3

# The points by which a share may differ, beyond sampling error, from what a workload measured.
SHARE_ERROR=1

# Samples of unequal weights are worth fewer than their number, and a wide margin would hide any
# bias. They must be worth this part of what the rate gives; exponential weights are worth half.
LEAST_WORTH=0.33

# assert_estimate MODEL VALUE TRUTH SAMPLES. Each model's margin is:
#   binomial   Z standard errors of a percentage of SAMPLES, plus one sample
#   measured   Z standard errors of a percentage of SAMPLES, plus SHARE_ERROR
#   poisson    Z standard errors of a sum of SAMPLES equal weights
#   accounted  ACCOUNTING_ERROR, plus one of SAMPLES at each end if there are any
#   estimated  ACCOUNTING_ERROR, plus Z standard errors of a sum of SAMPLES equal weights
#   part       ACCOUNTING_ERROR of the whole, of which VALUE and TRUTH are percentages
assert_estimate() {
    awk -v model="$1" -v value="$2" -v low="${3%..*}" -v high="${3#*..}" -v n="$4" -v z="$Z" \
        -v error="$ACCOUNTING_ERROR" -v points="$SHARE_ERROR" '
        function margin(truth) {
            if (model == "binomial") return z * sqrt(truth * (100 - truth) / n) + 100 / n
            if (model == "measured") return z * sqrt(truth * (100 - truth) / n) + points
            if (model == "estimated") return truth * (error / 100 + z / sqrt(n))
            if (model == "part") return error
            if (model == "poisson") return z * truth / sqrt(n)
            return truth * (error / 100 + (n > 0 ? 2 / n : 0))
        }
        BEGIN {
            if (value == "" || (model != "accounted" && n < 1)) { print "there are no samples"; exit 1 }
            least = low - margin(low)
            most = high + margin(high)
            if (value >= least && value <= most) exit 0
            printf "expected %s to lie between %.2f and %.2f%s\n", value, least, most,
                (n > 0 ? sprintf(" (%s, %d samples)", model, n) : "")
            exit 1
        }' >&2
}

# assert_percent VALUE TRUTH SAMPLES
assert_percent() {
    assert_estimate binomial "$@"
}

# assert_share FOLDED PATTERN TRUTH [SAMPLES]: SAMPLES defaults to the number of stacks in the
# recording, which is below its weight when the timer merges samples.
assert_share() {
    assert_percent "$(share "$1" "$2")" "$3" "${4:-$(fact "$1" samples)}" || fail "for: $2"
}

# assert_count VALUE TRUTH: a number of independent events.
assert_count() {
    assert_estimate poisson "$1" "$2" "${2%..*}"
}

# assert_total VALUE TRUTH [SAMPLES]: an amount of time or of events.
assert_total() {
    assert_estimate accounted "$1" "$2" "${3:-0}"
}

# assert_weight FOLDED PATTERN TRUTH: the same, for some of a profile's stacks.
assert_weight() {
    local samples
    samples=$(awk -v n="$(fact "$1" samples)" -v part="${3%..*}" -v all="$(total "$1")" \
        'BEGIN { print n * part / all }')
    assert_total "$(weight "$1" "$2")" "$3" "$samples" || fail "for: $2"
}

# effective_samples STREAM: how many samples of equal weight would be as precise as those that have
# a stack. This is Kish's effective sample size: the square of the sum, over the sum of the squares.
effective_samples() {
    awk '/^[^#[:space:]].*:$/ { weight = $(NF - 1); next }
        weight && $2 != "[unsampled]" { sum += weight; squares += weight * weight }
        { weight = 0 }
        END { printf "%.0f\n", squares ? sum * sum / squares : 0 }' "$1"
}

# assert_enough_samples EFFECTIVE RATE SECONDS
assert_enough_samples() {
    awk -v n="$1" -v rate="$2" -v seconds="$3" -v least="$LEAST_WORTH" 'BEGIN {
        if (n >= least * rate * seconds) exit 0
        printf "the samples are worth %d, where %s s at %d Hz should give %d\n", n, seconds, rate,
            rate * seconds
        exit 1
    }' >&2
}
