#!/usr/bin/env bats
# CRuby's frames, read from its memory with no flag. FG_RUBY lists the interpreters to try.
# shellcheck disable=SC2030,SC2031

load common
load record
load jit
load ruby

setup() {
    begin_test
    need fg-record
    need_rubies
}

# until_stacks SCENES PATTERN...: records bakery.rb, with the options in `way`, until each matches.
until_stacks() {
    local pattern scenes
    read -ra scenes <<<"$1"
    rm -f out.stream
    fg-record -F 997 -o out.stream "${way[@]}" -- "${PREFIX[@]}" "$RUBY" --disable-gems \
        "${FLAGS[@]}" bakery.rb 200000 "${scenes[@]}" >out.text 2>out.log 3>&- &
    TARGET=$!
    for pattern in "${@:2}"; do
        wait_until has_stack out.stream "$pattern" || fail "$(<out.log)" || return
    done
    # A forked child is in the recording, and does not end with its parent.
    # shellcheck disable=SC2046
    kill $(recorded_pids) 2>/dev/null || true
    wait "$TARGET" || true
    TARGET=
    fg-fold -q out.stream >out.folded
    assert_ruby_calls_are_real out.folded
}

all_forms() {
    local forms oven=Bakery::Oven
    forms="^[^;]*;_start;.*$RUBY_START$(ruby_stack Object#forms)"
    until_stacks 'split forms' "^[^;]*;_start;.*$RUBY_HEAVY" "^[^;]*;_start;.*$RUBY_LIGHT" \
        "$forms$(ruby_stack "$oven#glaze")$RUBY_KNEAD" \
        "$forms$(ruby_stack "$oven#match");.*$(ruby_stack "block \(2 levels\) in $oven#match")" \
        "$forms$(ruby_stack "$oven#a_method_whose_name_is_too_long_to_lie_within_a_slot_of_forty_bytes")" \
        "$forms;rb::Kernel#eval;rb::[^;]*:recipe$RUBY_KNEAD"
    refute_stack 'rb::.*vm_exec(_core)?;'
}

@test "Ruby: methods, singleton methods, blocks and evals are whole under perf" {
    need_perf
    way=(--backend=perf)
    for RUBY in "${RUBIES[@]}"; do
        all_forms
    done
}

@test "Ruby: they are under ptrace and the timer too" {
    for source in ptrace timer; do
        way=("--backend=$source")
        for RUBY in "${RUBIES[@]}"; do
            all_forms
        done
    done
}

@test "Ruby: stacks are whole through YJIT's code, which is hidden" {
    FLAGS=(--yjit)
    for RUBY in "${RUBIES[@]}"; do
        has_yjit "$RUBY" || continue
        until_stacks brief \
            "^[^;]*;_start;.*$RUBY_START$(ruby_stack Object#brief Bakery::Brief.{rye,rye_inner,rye_leaf})" \
            "^[^;]*;_start;.*$(ruby_stack Bakery::Brief.oat_leaf);rb::Integer#fdiv"
        refute_stack 'rb::.*\[unknown\]'
    done
    [[ -s out.folded ]] || skip "no Ruby here has YJIT"
}

@test "Ruby: an extension's frames lie between the methods that call it and that it calls" {
    local extension='(;(strio_[^;]*|\[stringio.so[^;]*))+'
    for RUBY in "${RUBIES[@]}"; do
        until_stacks 'extension callback' \
            "$(ruby_stack Object#extension);rb::StringIO#each_line$extension$(ruby_stack 'block in Object#extension')" \
            "$(ruby_stack Object#callback);rb::StringIO#write$extension;rb::Integer#to_s;"
        refute_stack 'rb::Integer#to_s;.*(strio_write|\[stringio)'
    done
}

@test "Ruby: the collector's work stays" {
    until_stacks garbage "$(ruby_stack Object#garbage);rb::GC.start;(gc_|rb_gc|garbage|\[libruby)"
}

@test "Ruby: a thread without the GVL has its own frames, and Ruby's name" {
    for RUBY in "${RUBIES[@]}"; do
        until_stacks 'threads split' "$RUBY_HEAVY" \
            "^the.thread.that.compresses;.*$(ruby_stack Object#compress);.*;rb::Zlib::Deflate.deflate;.*;deflate"
        refute_stack '^the.thread.*knead|Object#main.*;deflate;'
    done
}

@test "Ruby: each fiber has its own frames" {
    local fiber
    fiber="^[^[]*$(ruby_stack 'block in Object#fibers');rb::Kernel#loop;[^;]*"
    for RUBY in "${RUBIES[@]}"; do
        until_stacks fibers "$fiber$(ruby_stack Object#in_first_fiber)$RUBY_KNEAD" \
            "$fiber$(ruby_stack Object#in_second_fiber)$RUBY_KNEAD"
    done
}

@test "Ruby: a file that is loaded again does not get the names of the one that it replaces" {
    until_stacks reload "$(ruby_stack Object#bake_rye);rb::bake:[^;]*rye_recipe.rb" \
        "$(ruby_stack Object#bake_oat);rb::bake:[^;]*oat_recipe.rb" 'Object#reload[^;]*;rb::GC.start'
}

@test "Ruby: a stack of 900 frames is whole" {
    until_stacks deep "^[^;]*;_start;.*$RUBY_START.*$RUBY_KNEAD"
    assert_equal "$(grep -m 1 '_start;.*#knead' out.folded | grep -o 'rb::Object#descend' | wc -l)" 301
}

@test "Ruby: a forked worker has its frames under every source" {
    for source in auto ptrace timer; do
        way=("--backend=$source")
        until_stacks 'fork split' "$RUBY_HEAVY"
    done
}

@test "Ruby: waits have their frames under every source" {
    for options in --off-cpu '--wall --backend=ptrace' '--wall --backend=timer'; do
        read -ra way <<<"$options"
        until_stacks 'nap doze' "$RUBY_START$(ruby_stack Object#nap);rb::Kernel#sleep;.*\[blocked\]" \
            "$RUBY_START$(ruby_stack Object#doze);rb::IO.select;.*\[blocked\]"
    done
}

@test "Ruby: a wait that began before the attach has its frames" {
    start_target "$RUBY" --disable-gems bakery.rb 200000 threads nap
    for source in auto ptrace; do
        record_target 'rb::Object#rest' --wall "--backend=$source"
        assert_stack out.folded "^the.thread.that.rests;.*$(ruby_stack Object#rest);rb::Kernel#sleep;.*\[blocked\]"
    done
}

@test "Ruby: attached without privileges" {
    need_nobody
    need_attaching_as_nobody
    start_target "${AS_NOBODY[@]}" "$RUBY" --disable-gems bakery.rb 200000 split
    record_as_nobody
    record_target 'Oven#heavy Oven.light'
    assert_named "$(ruby_stack Object#split Bakery::Oven#heavy)" "$(ruby_stack Object#split Bakery::Oven.light)"
}

@test "Ruby: threads are told apart in a container" {
    need_container
    unshare --mount --pid --fork --kill-child --mount-proc \
        "$RUBY" --disable-gems bakery.rb 200000 threads split >target.text 3>&- &
    local outer=$!
    wait_until grep -qs ready target.text
    record_folded -p "$outer" -- "${UNTIL_WRITTEN[@]}" out.stream 'Oven#heavy Deflate.deflate'
    kill -KILL "$outer"
    assert_named "$(ruby_stack Bakery::Oven#heavy)" "^the.thread.that.compresses;.*Deflate.deflate"
    assert_ruby_calls_are_real out.folded
}

@test "Ruby: --lines gives each call's line" {
    line_of() { grep -n -m 1 -F -- "$1" bakery.rb | cut -d : -f 1; }
    way=(--lines)
    for RUBY in "${RUBIES[@]}"; do
        until_stacks split "Oven.light:[^;]*:$(line_of 'line of light');[^;]*#knead:[^;]*:$(line_of 'line of knead')"
    done
}

@test "Ruby: --interpreter-frames keeps the evaluator" {
    way=(--interpreter-frames)
    until_stacks split ";ruby_run_node;[^;]+;[^;]+;rb::<main>:.*#knead[^;]*;[^;]+"
}

library_of() {
    "$1" --disable-gems -rrbconfig -e 'puts File.join(*RbConfig::CONFIG.values_at("libdir", "LIBRUBY_SO"))' \
        -e 'puts File.join(*RbConfig::CONFIG.values_at("archlibdir", "LIBRUBY_SO"))' |
        while read -r path; do [[ ! -f $path ]] || echo "$path"; done | head -n 1
}

@test "Ruby: a program that loads it with dlopen keeps its own frames" {
    RUBY=$(library_of "$RUBY")
    [[ $RUBY ]] || skip "that Ruby has no shared library"
    build_workload ruby_host.c ruby_host
    PREFIX=(./ruby_host)
    until_stacks 'threads split' "^ruby_host;_start;.*;main;run_embedded[^;]*;.*$RUBY_HEAVY" \
        "^the.thread.that.compresses;.*Deflate.deflate"
}

@test "Ruby: a version that is not known has native stacks, and one line says why" {
    local library
    library=$(library_of "$RUBY")
    [[ $library ]] || skip "that Ruby has no shared library"
    "$RUBY" --disable-gems -e 'code = File.binread(ARGV[0])
        File.binwrite("libruby.so", code.gsub("#{RUBY_VERSION}\0", "9#{RUBY_VERSION[1..]}\0"))' "$library"
    record_folded env LD_PRELOAD="$PWD/libruby.so" "$RUBY" --disable-gems -e 'count = 0; count += 1 while count < 10_000_000'
    assert_equal "$(grep -c 'Ruby 9\.[0-9]* has only native frames' out.log)" 1
    assert_stack out.folded ';_start;.*;ruby_run_node;'
    refute_stack rb::
}
