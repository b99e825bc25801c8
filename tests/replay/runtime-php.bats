#!/usr/bin/env bats
# Recordings of tests/workloads/callers.php under each version of PHP; 8.2 and 8.5 have opcache on.
# A replay runs the walker again on the memory that it read. Each was made by
#     tests/replay/record-runtime build php-VERSION -F 99 --lines --backend=ptrace -- PHP -n callers.php methods,generators,fibers 0.25

load ../cli/common
load runtime

WORK='Kiln.work:28;Kiln.heavy:16;Kiln.spin:10'

check() {
    replay_runtime "php-$1" --srcline
    sed -E -i 's/php:://g; s|:/[^:;]*/callers\.php||g' stacks
    assert_stack stacks "\{main\}:174;Kiln.run_methods:102;Kiln.Oven::heat:38;Kiln.Oven::\{closure:35\}:36;Kiln.Oven::glaze:48;class@anonymous::__call:46;$WORK"
    assert_stack stacks "\{main\}:174;Kiln.run_generators:118;Kiln.outer:73;Kiln.middle:68;Kiln.inner:6[23];$WORK"
    [[ $1 == 8.0 ]] ||
        assert_stack stacks "\{main\}:174;Kiln.run_fibers:126;Fiber::resume;Kiln.in_fiber:79;$WORK"
}

@test "PHP 8.0 replays exactly" { check 8.0; }
@test "PHP 8.1 replays exactly" { check 8.1; }
@test "PHP 8.2 replays exactly" { check 8.2; }
@test "PHP 8.4 replays exactly" { check 8.4; }
@test "thread-safe PHP 8.4 replays exactly" { check 8.4-zts; }
@test "PHP 8.5 replays exactly" { check 8.5; }
