#!/usr/bin/env bats
# Recordings of tests/workloads/callers.py under each version of CPython. A replay runs the walker
# again on the memory that it read. Each was made by
#     tests/replay/record-runtime build python-VERSION -F 29 --lines --backend=ptrace -- PYTHON callers.py mixed 0.25

load ../cli/common
load runtime

check() {
    replay_runtime "python-$1" --srcline
    local file='[^;]*callers\.py'
    assert_stack stacks "py::<module>:$file:[0-9]+;py::main:$file:[0-9]+;py::mixed:$file:[0-9]+;py::repeat:"
    assert_stack stacks "^名前;.*py::(Thread.)?run:[^;]*threading\.py:[0-9]+;py::repeat:$file:[0-9]+;py::heavy:$file:27;py::spin:$file:2[12]"
}

@test "Python 3.9 replays exactly" { check 3.9; }
@test "Python 3.10 replays exactly" { check 3.10; }
@test "Python 3.11 replays exactly" { check 3.11; }
@test "Python 3.12 replays exactly" { check 3.12; }
@test "Python 3.13 replays exactly" { check 3.13; }
@test "Python 3.14 replays exactly" { check 3.14; }
@test "free-threaded Python 3.14 replays exactly" { check 3.14t; }
