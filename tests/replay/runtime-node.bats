#!/usr/bin/env bats
# Recordings of tests/workloads/tiers.js under each version of node. A replay runs the walker again
# on the memory that it read. With no file to unwind by, they follow frame pointers. Each was made by
#     tests/replay/record-runtime build node-VERSION -F 7 --lines --unwind=fp --backend=ptrace -- NODE --allow-natives-syntax tiers.js 2000

load ../cli/common
load runtime

# frames NAME:LINE:COLUMN:CALL_LINE...: a pattern. The builtins that lie between have no names here.
frames() {
    local frame name line column call
    for frame; do
        IFS=: read -r name line column call <<<"$frame"
        printf '(;\\[[^;]*)*;JS:%s [^;]*tiers\\.js:%s:%s:tiers\\.js:%s' "$name" "$line" "$column" "$call"
    done
}

check() {
    replay_runtime "node-$1" --srcline
    assert_stack stacks "$(frames main:37:14:47 sparkplug:31:19:32 turbofan:27:18:28 \
        inlinedByTurbofan:23:27:24 maglev:19:16:20 inlinedByMaglev:15:25:16 \
        interpreted:10:21:11).*;RegExp:\(oat\)\+rye"
}

@test "node 18 replays exactly" { check 18; }
@test "node 20 replays exactly" { check 20; }
@test "node 22 replays exactly" { check 22; }
@test "node 24 replays exactly" { check 24; }
@test "node 25 replays exactly" { check 25; }
@test "node 26 replays exactly" { check 26; }
