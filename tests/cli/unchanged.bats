#!/usr/bin/env bats
# Programs that are not ours give the same bytes and status, recorded or not, in every way.
# shellcheck disable=SC2016,SC2154

load common
load record
load ways

setup() {
    need fg-record
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    [[ -z ${server-} ]] || kill "$server"
}

# outcome PREFIX...: the checksum of what $program writes to a pipe, and its status.
outcome() {
    "$@" "${program[@]}" | cksum
    echo "${PIPESTATUS[0]}"
}

is_unchanged() {
    assert_equal "$(outcome fg-record -q "${way[@]}" -F 4999 -o stream 2>messages)" "$expected"
    assert_equal "$(stream_fact stream end)" 1
    assert_equal "$(<messages)" ""
}

# assert_unchanged STATUS LEAST_BYTES COMMAND...
assert_unchanged() {
    program=("${@:3}")
    mkdir unrecorded
    expected=$(cd unrecorded && outcome)
    local size status
    read -rd '' _ size status <<<"$expected" || true
    assert_equal "$status" "$1"
    assert_between "$size" "$2" 1e10
    in_ways is_unchanged "${ALL_WAYS[@]}" {perf,timer,ptrace}+off-cpu
}

make_files() {
    mkdir files
    head -c 16M /dev/urandom | split -b 2M - files/
}

@test "Python" {
    need python3
    assert_unchanged 3 1e7 python3 -u -c 'for n in range(100): print(str(n) * 200000)
raise SystemExit(3)'
}

@test "node" {
    need node
    assert_unchanged 3 1e7 node -e 'const fs = require("fs");
        for (let n = 0; n < 100; n++) fs.writeSync(1, String(n).repeat(200000));
        process.exitCode = 3;'
}

@test "a JVM" {
    need java javac
    javac -d . "$FG_ROOT/tests/workloads/Chatter.java"
    assert_unchanged 3 1e7 java -Xshare:auto -XX:TieredStopAtLevel=1 -cp "$PWD" Chatter
}

@test "tar through a pipe" {
    make_files
    assert_unchanged 0 1e7 bash -o pipefail -c 'tar -b 2048 -C ../files --sort=name -c . | tar -b 2048 -BxO'
}

@test "rsync" {
    need rsync
    make_files
    assert_unchanged 0 1e7 sh -c 'rsync -a ../files/ copy && rsync -ac --no-whole-file ../files/ copy &&
        cat copy/*'
}

@test "a client of redis-server" {
    need redis-server redis-cli
    make_files
    redis-server --port 0 --unixsocket redis --save '' >log 3>&- &
    server=$!
    wait_until redis-cli -s redis ping
    assert_unchanged 0 1e7 sh -ec 'for file in ../files/*; do
        redis-cli -s ../redis -x set $$ <$file; redis-cli -s ../redis get $$; done'
}
