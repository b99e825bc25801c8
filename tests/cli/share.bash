# shellcheck shell=bash
# Measuring a profile without the programs under test, for the tests and the labs.

# share FOLDED PATTERN: the percentage of the weight in stacks that match the extended pattern.
share() {
    PATTERN=$2 awk '!/^# / { all += $NF; stack = $0; sub(/ [^ ]*$/, "", stack)
                             if (stack ~ ENVIRON["PATTERN"]) part += $NF }
                    END { if (all > 0) printf "%.2f\n", 100 * part / all }' "$1"
}

# weight FOLDED PATTERN: the weight of the lines that match the extended pattern.
weight() {
    PATTERN=$2 awk '!/^# / && $0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }' "$1"
}
