#!/usr/bin/env bats
# Folded text as other profilers and scripts write it.

load common

# reads_as LINES EXPECTED: alone, as a differential, and after a line that it shares a start with.
reads_as() {
    assert_equal "$(fg-fold --strict --plain <<<"$1")" "$2"
    assert_equal "$(fg-filter --strict --plain <<<"$1")" "$2"
    assert_equal "$(fg-filter --strict --plain <<<"$2")" "$2"
    assert_equal "$(awk '{ print $0, $NF }' <<<"$1" | fg-filter -q --strict --plain)" \
        "$(awk '{ print $0, $NF }' <<<"$2")"
}

@test "a weight may have an exponent, and loses no digit to it" {
    reads_as 'a;b 1.8446744073709551615e19' 'a;b 18446744073709551615'
    reads_as $'a;b 1.0E7\na;c .5\na;d 15e-10\na;e 1e-400' $'a;b 10000000\na;c 0.5\na;d 0.000000002'
    run -2 fg-filter <<<'a;b 1e20'
    assert_contains "$output" 'limit of 2^64-1'
    run -2 fg-filter <<<'a;b 1e99999999999999999999'
    assert_contains "$output" 'limit of 2^64-1'
    for word in 1e 1e+ e5 1e5.0 1-2 -1e3 . 1e3e 4512e87; do
        run -2 fg-filter --strict <<<"a;b $word"
        assert_contains "$output" ':1: '
    done
}

@test "a semicolon that ends a stack is no frame" {
    reads_as $'main; 1\nmain;glaze; 5\nmain;glaze 2' $'main 1\nmain;glaze 7'
}

@test "a last frame with no name keeps its own weight" {
    reads_as $'main;glaze 1\nmain;glaze;  3' $'main;glaze 1\nmain;glaze;  3'
    assert_equal "$(fg-filter --plain --reverse <<<';main 3')" 'main;  3'
}

@test "a Java method is one frame in every tier of compilation" {
    local tiers=$'Oven.run_[0];Oven.heat_[0] 1\nOven.run_[0];Oven.heat_[1] 2\nOven.run_[1];Oven.heat_[j] 4'
    reads_as "$tiers" 'Oven.run_[j];Oven.heat_[j] 7'
    assert_equal "$(fg-top --format=csv <<<"$tiers" | grep -c heat)" 1
    assert_equal "$(fg-svg <<<"$tiers" | grep -c '^<g><title>Oven.heat')" 1
    reads_as $'a;B.b_[0]x 1\na;B.b_[0];c 2\na;D.d[0] 3' $'a;B.b_[0]x 1\na;B.b_[j];c 2\na;D.d[0] 3'
}

@test "a name from a JVM's perf map is one frame, as it is through perf script" {
    local name expected
    for name in 'Lcom/acme/Oven;::heat' 'LOven;::heat' 'Lcom/acme/Oven;.heat' \
        'Lcom/acme/Oven;::<init>(Lcom/acme/Tray;[ILcom/acme/Tin;)V' \
        'Lcom/acme/Oven;::heat(LTray;)Lcom/acme/Loaf;' 'Lcom/acme/Oven;::heat(Oven.java:12)' \
        'Lcom/acme/Oven;.heat(Lcom/acme/Tray;Lcom/ac' 'Lcom/acme/Oven;.heat(I)Lcom/ac' \
        'Lcom/acme/Oven;::heat->Lcom/acme/Fan;::spin->Lcom/acme/Fan;::turn'; do
        expected=$(printf 'java 1 5.000000: cs:\n\t10 %s (/tmp/perf-1.map)\n' "$name" | fg-fold -q --plain)
        reads_as "java;$name 1" "$expected"
        reads_as "java;$name;write 1" "${expected% 1};write 1"
        reads_as "java;$name;Lcom/acme/Door;::open 1" "${expected% 1};com/acme/Door:::open 1"
    done
    reads_as $'java;Lcom/acme/Oven 1\njava;Lcom/acme/Oven;::heat 2' \
        $'java;Lcom/acme/Oven 1\njava;com/acme/Oven:::heat 2'
}

@test "names that only resemble Java's are left alone" {
    for stack in 'tclsh;::kiln::fire;::kiln::vent 1' 'kiln;Load;.memcpy 1' 'kiln;Load file;::glaze 1' \
        'kiln;Lexer;::isspace(int) 1' 'kiln;Lib/a.py;./fire.py:f 1' 'kiln;pots_[0];glaze 1'; do
        reads_as "$stack" "$stack"
    done
}
