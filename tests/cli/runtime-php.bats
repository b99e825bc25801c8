#!/usr/bin/env bats
# PHP's functions, read from its memory. FG_PHP and FG_PHP_FPM name other binaries.
# shellcheck disable=SC2154

load common
load record
load jit
load ways
load php

ROOT='^[^;]*;_start;.*;\{main\}'

setup() {
    need fg-record
    need_php
    begin_test
    cp "$WORKLOADS/callers.php" .
    RECORD=()
}

# record_until PATTERN...: runs fg-record with the arguments in RECORD until it has such stacks.
record_until() {
    "${RECORD_AS[@]}" fg-record -F 499 -o stream "${RECORD[@]}" >/dev/null 2>messages 3>&- &
    local recorder=$! status=0
    wait_until has_php_stacks stream "$@" || status=$?
    kill -TERM "$recorder" 2>/dev/null || true
    wait "$recorder" || true
    ((status == 0)) || fail "not all of:" "$@" "are in:" "$(cat stacks messages)"
}

finds_launched() {
    RECORD=("${way[@]}" -- "$PHP" -n ../callers.php plain)
    record_until "$ROOT;Kiln.run_plain;$WORK [0-9]+\$"
}

finds_attached() {
    RECORD=("${way[@]}" -p "$TARGET")
    record_until "$ROOT;Kiln.run_plain;$WORK [0-9]+\$"
}

finds_sleep() {
    RECORD=("${way[@]}" -- "$PHP" -n ../callers.php sleep)
    record_until "$ROOT;Kiln.run_sleep;usleep;.*nanosleep"
}

# finds_each_kind_of_call [OPTION...]
finds_each_kind_of_call() {
    local closure
    closure=$(grep -n LINE:closure callers.php | cut -d: -f1)
    RECORD=(-- "$PHP" -n "$@" callers.php 'methods,callbacks,destructors,generators,eval,internal')
    record_until \
        "$ROOT;Kiln.run_methods;Kiln.Oven::heat;Kiln.Oven::\{closure:$closure\};Kiln.Oven::glaze;class@anonymous::__call;$WORK " \
        "$ROOT;Kiln.run_callbacks;usort;Kiln.compare;$WORK " \
        "$ROOT;Kiln.run_destructors;array_map;Kiln.Shard::__destruct;$WORK " \
        "$ROOT;Kiln.run_generators;Kiln.outer;Kiln.middle;Kiln.inner;$WORK " \
        "$ROOT;Kiln.run_eval;\{main\}[^;]*eval[^;]*;$WORK " \
        "$ROOT;Kiln.run_internal;md5;[^;]+" \
        "$ROOT;Kiln.run_internal;array_map;sha1;[^;]+"
}

@test "a launched script, under each source" {
    in_ways finds_launched perf timer ptrace
    grep -qF "php::Kiln\\spin:$PWD/callers.php+0x0 ([php])" ptrace/stream
}

@test "a script that is already running" {
    start_target "$PHP" -n callers.php plain
    in_ways finds_attached perf ptrace
}

@test "as another user" {
    need_nobody
    as_nobody "$PHP" -n -v || skip "nobody cannot run $PHP"
    record_as_nobody
    RECORD=(-- "$PHP" -n callers.php plain)
    record_until "$ROOT;Kiln.run_plain;$WORK "
}

@test "in a container" {
    need_container
    [[ $PHP != /tmp/* ]] || skip "the container hides $PHP"
    RECORD=(-- "${CONTAINER[0]}" --kill-child "${CONTAINER[@]:1}" "$PHP" -n callers.php plain 1)
    record_until ";\{main\};Kiln.run_plain;$WORK "
}

@test "waits, in --wall and --off-cpu" {
    in_ways finds_sleep perf+wall timer+wall ptrace+wall perf+off-cpu ptrace+off-cpu
}

@test "methods, closures, callbacks, destructors, generators, eval and internal functions" {
    finds_each_kind_of_call
    run ! grep -E ';(execute_ex|zend_call_function)[; ].*Kiln.spin' stacks
}

@test "the same under the tracing JIT" {
    need_opcache
    finds_each_kind_of_call "${JIT[@]}" -d opcache.jit=tracing
}

@test "the same under the function JIT" {
    need_opcache
    finds_each_kind_of_call "${JIT[@]}" -d opcache.jit=function
}

@test "a fiber is shown under the function that resumed it" {
    (($(php_version) >= 80100)) || skip "fibers need PHP 8.1"
    RECORD=(-- "$PHP" -n callers.php fibers)
    record_until "^[^;]*;\{main\};Kiln.run_fibers;Fiber::resume;Kiln.in_fiber;$WORK "
}

@test "a thousand calls deep" {
    RECORD=(-- "$PHP" -n callers.php deep)
    record_until "$ROOT;Kiln.run_deep;(Kiln.descend;)+$WORK "
    assert_equal "$(grep -E -m 1 "$ROOT.*$WORK " stacks | grep -o descend | wc -l)" 1001
}

@test "a pattern's compiled code is part of preg_match" {
    RECORD=(-- "$PHP" -n callers.php patterns)
    record_until "$ROOT;Kiln.run_patterns;preg_match;.*pcre2[^;]* [0-9]+\$"
}

@test "it is not taken for the JIT's code when opcache has no JIT" {
    need_opcache
    RECORD=(-- "$PHP" -n "${OPCACHE[@]}" callers.php patterns)
    record_until "$ROOT;Kiln.run_patterns;preg_match;.*pcre2[^;]* [0-9]+\$"
}

@test "--lines gives the line that runs, and those of the calls" {
    local spin heavy
    spin=$(grep -n LINE:spin callers.php | cut -d: -f1)
    heavy=$(grep -n LINE:heavy callers.php | cut -d: -f1)
    RECORD=(--lines -- "$PHP" -n callers.php plain)
    record_until ";Kiln.heavy:$heavy;Kiln.spin:$spin [0-9]+\$"
}

@test "--interpreter-frames keeps the evaluator" {
    RECORD=(--interpreter-frames -- "$PHP" -n callers.php callbacks)
    # With debug information, the handler that is inlined in the evaluator is a frame too.
    local evaluator='execute_ex;(ZEND_[^;]*;)?'
    record_until ";$evaluator\{main\};Kiln.run_callbacks;usort;.*;zend_call_function;${evaluator}Kiln.compare;"
}

@test "no stack is impossible while frames come and go" {
    fg-record -q -F 1999 -o stream -- "$PHP" -n "$WORKLOADS/churn.php" 1
    assert_equal "$(impossible_calls stream)" ""
}

# write_page NAME FUNCTION [STATEMENT]: all pages compile to the same sizes, and so to the same addresses.
write_page() {
    cat >"$1.php" <<END
<?php
function $1() { for (\$i = 0; \$i < 20000; \$i++) { \\$2(\$i); } }
$1();
${3-}
END
}

# serve_pages [OPTION...]: one worker runs oat.php and rye.php in turn, and its master is recorded.
serve_pages() {
    local fpm
    fpm=${FG_PHP_FPM:-$(compgen -G '/usr/sbin/php-fpm8*' | tail -n 1)}
    [[ $fpm ]] || skip "php-fpm is not installed; set FG_PHP_FPM"
    printf '%s\n' '[global]' 'error_log = target.text' '[pool]' "listen = $PWD/socket" \
        'pm = static' 'pm.max_children = 1' 'pm.max_requests = 200' >fpm.conf
    "$fpm" -n -F -R -p "$PWD" -y fpm.conf "$@" 2>/dev/null 3>&- &
    TARGET=$!
    wait_until grep -qs ready target.text
    "$PHP" -n "$WORKLOADS/fastcgi.php" socket "$PWD"/{oat,rye}.php 3>&- &
    RECORD=(-p "$TARGET")
    record_until "$ROOT;oat;crc32" "$ROOT;rye;log1p"
    fg-fold -q stream >out.folded
    refute_stack '(php::oat:|/oat.php).*(php::rye:|/rye.php|php::log1p)'
    refute_stack '(php::rye:|/rye.php).*(php::oat:|/oat.php|php::crc32)'
}

@test "php-fpm's workers, whose scripts reuse each other's addresses" {
    write_page oat crc32
    write_page rye log1p
    serve_pages
}

@test "php-fpm's workers, whose opcache is emptied again and again" {
    write_page oat crc32 'opcache_reset();'
    write_page rye log1p 'opcache_reset();'
    need_opcache
    serve_pages "${OPCACHE[@]}" -d opcache.memory_consumption=16 -d opcache.interned_strings_buffer=2
}
