#!/usr/bin/env bats
# Recordings of tests/workloads/bakery.rb under each version of CRuby. A replay runs the walker again
# on the memory that it read. Each was made by
#     tests/replay/record-runtime build ruby-VERSION -F 49 --lines --backend=ptrace -- \
#         RUBY --disable-gems bakery.rb 400 threads split split split split nap

load ../cli/common
load runtime

check() {
    replay_runtime "ruby-$1" --srcline
    local file='/[^;]*bakery\.rb'
    local heavy="rb::Bakery::Oven#heavy:$file:24;rb::Array#each;rb::block in Bakery::Oven#heavy:$file:24"
    assert_stack stacks "rb::<main>:$file:[0-9]+;rb::Object#main:.*;$heavy;rb::Bakery::Kneading#knead:$file:11"
    assert_stack stacks "rb::Object#split:$file:56;rb::Bakery::Oven\.light:$file:20;"
    assert_stack stacks '^the.thread.that.compresses;.*;rb::Kernel#loop;.*;rb::Zlib::Deflate\.deflate'
}

@test "Ruby 3.1, stripped, replays exactly" { check 3.1; }
@test "Ruby 3.2 replays exactly" { check 3.2; }
@test "Ruby 3.3 replays exactly" { check 3.3; }
@test "Ruby 3.4 replays exactly" { check 3.4; }
@test "Ruby 4.0 replays exactly" { check 4.0; }
