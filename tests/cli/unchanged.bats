#!/usr/bin/env bats
# Programs that are not ours give the same bytes and status, whether or not they are recorded.
# shellcheck disable=SC2016,SC2154
# bats file_tags=stress

load common
load record
load ways

setup() {
    need fg-record
    begin_test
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

# Each program is recorded with every source and in every mode, and these three sets cover all nine
# pairs. The stress run gives every program all nine.
WAY_SETS=('perf timer+wall ptrace+off-cpu' 'perf+wall timer+off-cpu ptrace' 'perf+off-cpu timer ptrace+wall')

# assert_unchanged SET STATUS LEAST_BYTES COMMAND...
assert_unchanged() {
    local ways
    read -ra ways < <(sized "${WAY_SETS[$1]}" "${WAY_SETS[*]}")
    shift
    program=("${@:3}")
    mkdir unrecorded
    expected=$(cd unrecorded && outcome)
    local size status
    read -rd '' _ size status <<<"$expected" || true
    assert_equal "$status" "$1"
    assert_between "$size" "$2" 1e10
    in_ways is_unchanged "${ways[@]}"
}

make_files() {
    mkdir files
    head -c 16M /dev/urandom | split -b 2M - files/
}

# bats test_tags=plain
@test "Python gives the same output and status when recorded" {
    need python3
    assert_unchanged 1 3 1e7 "$(python3 -c 'import sys; print(sys.executable)')" -u \
        -c 'for n in range(100): print(str(n) * 200000)
raise SystemExit(3)'
}

# bats test_tags=plain
@test "node gives the same output and status when recorded" {
    need node
    assert_unchanged 2 3 1e7 node -e 'const fs = require("fs");
        for (let n = 0; n < 100; n++) fs.writeSync(1, String(n).repeat(200000));
        process.exitCode = 3;'
}

# bats test_tags=plain
@test "a JVM gives the same output and status when recorded" {
    need java javac
    build_workload Chatter.java Chatter.class
    assert_unchanged 0 3 1e7 java -Xshare:auto -XX:TieredStopAtLevel=1 -cp "$PWD" Chatter
}

@test "tar through a pipe gives the same output and status when recorded" {
    make_files
    assert_unchanged 1 0 1e7 bash -o pipefail -c 'tar -b 2048 -C ../files --sort=name -c . | tar -b 2048 -BxO'
}

# bats test_tags=plain
@test "rsync gives the same output and status when recorded" {
    need rsync
    make_files
    assert_unchanged 2 0 1e7 sh -c 'rsync -a ../files/ copy && rsync -ac --no-whole-file ../files/ copy &&
        cat copy/*'
}

# bats test_tags=plain
@test "a client of redis-server gives the same output and status when recorded" {
    need redis-server redis-cli
    make_files
    redis-server --port 0 --unixsocket redis --save '' >log 3>&- &
    server=$!
    wait_until redis-cli -s redis ping
    assert_unchanged 0 0 1e7 sh -ec 'for file in ../files/*; do
        redis-cli -s ../redis -x set $$ <$file; redis-cli -s ../redis get $$; done'
}
