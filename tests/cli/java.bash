# shellcheck shell=bash disable=SC2034
# For the tests of a JVM whose memory is read: load it after jit. FG_JAVA names another `java`.

JVM=${FG_JAVA:-java}

# need_jvm WORKLOAD [LEAST_VERSION]: puts its class in the test's folder.
need_jvm() {
    need fg-record "$JVM" javac
    local version
    version=$("$JVM" --version 2>/dev/null | sed -n '1s/^[^ ]* \([0-9]*\).*/\1/p')
    ((${version:-0} >= ${2:-11})) || skip "this needs Java ${2:-11} or later; set FG_JAVA"
    build_workload "$1.java" "$1.class"
}

# keep_calls CLASS: options with which its methods are compiled at once, and never inlined.
keep_calls() {
    KEEP_CALLS=(-Xbatch -XX:CompileCommand=quiet "-XX:CompileCommand=dontinline,$1::*")
}

# impossible_mill_stacks FOLDED: those in which a method of Mill.java lacks its one caller. The
# outermost of a truncated stack may, and so may one under a frame that has no name.
impossible_mill_stacks() {
    awk '{
        line = $0
        sub(/ [0-9]+$/, "")
        count = split($0, frames, ";")
        caller = frames[2] == "[truncated]" ? "any" : ""
        for (i = 2; i <= count; i++) {
            name = frames[i]
            if (name == "[unknown]" || name == "Interpreter") caller = "any"
            if (name !~ /^Mill\.(main|turn)/) continue
            wanted = name
            if (!sub(/_[a-z]+$/, "", wanted)) wanted = name == "Mill.turn" ? "Mill.main" : ""
            if (caller != "any" && caller != wanted) { print line; next }
            caller = name
        }
    }' "$1"
}
