#!/usr/bin/env bats
# What fg-fold says of options that had no effect, and of frames that have no symbol.

load common

# perf_sample FRAME...: innermost first.
perf_sample() {
    echo "kiln ${IDS-7} 5.000000: 1000000 cpu-clock:"
    printf '\t%s\n' "$@"
    echo
}

own_stream() {
    echo "# fg-record v=1 mode=cpu unit=samples ${1-}"
    printf 'kiln 7/7 5.000000: 1 cpu-clock:\n\t10 mix+0x1 (/kiln)\n%s\n' "${2-}"
    echo '# fg-record time=6.0 lost=0 end=1'
}

# messages ARGUMENT...
messages() {
    { fg-fold "$@" >/dev/null; } 2>&1
}

@test "an option that perf's text gives nothing to work on says how to get it" {
    perf_sample '10 mix (/kiln)' >bare
    while read -r option remedy; do
        assert_contains "$(messages "--$option" bare)" "bare: --$option: the input has no"
        assert_contains "$(messages "--$option" bare)" "$remedy"
    done <<'END'
srcline -F +srcline
pid -F +pid
kernel perf_event_paranoid
all kernel, JIT or inlined
no-demangle unless it is given --no-demangle
END
    assert_contains "$(perf_sample '10 [unknown] (//anon)' | messages --jit)" '--jit: the input has no'
    assert_equal "$(perf_sample '10 mix (/kiln)' | messages --jit)" ''
    assert_contains "$(IDS='' perf_sample '10 mix (/kiln)' | messages --tid)" '-F +pid,+tid'
}

@test "options that have their effect say nothing" {
    IDS=7/8 perf_sample 'ffffffff81000000 schedule ([kernel.kallsyms])' \
        '30 hot (/tmp/perf-7.map)' $'10 _ZN4kiln3mixEv (/kiln)\n  kiln.c:4' >full
    assert_equal "$(messages --srcline --pid --tid --no-comm --kernel --jit --all --addrs \
        --no-demangle full)" ''
    assert_equal "$(own_stream lines=1 $'  kiln.c:4\n' | messages --srcline)" ''
}

@test "the remedy is that of the profiler that wrote the input" {
    own_stream 'event=cpu-clock rate=1000' >own
    perf_sample '10 mix (/kiln)' >bare
    run -0 messages --weight=samples --srcline own bare
    assert_contains "${lines[0]}" 'own: --srcline: the input has no source lines; fg-record gives'
    assert_contains "${lines[1]}" 'bare: --srcline: the input has no source lines; perf script'
    assert_contains "$(messages --no-demangle own)" 'fg-record always demangles'
    run -0 messages --pid "$FG_CASES/text/dtrace.txt"
    assert_contains "$output" 'no process ids'
    refute_contains "$output" 'perf script'
}

@test "each input is judged by itself, and a fleet gets one warning" {
    perf_sample $'10 mix (/kiln)\n  kiln.c:4' >lined
    perf_sample '10 mix (/kiln)' >bare
    run -0 messages --srcline lined bare bare lined
    assert_equal "${#lines[@]}" 1
    assert_contains "$output" 'bare: --srcline'
}

@test "options that do not apply to a format say so" {
    assert_contains "$(messages --no-demangle <<<'main;mix 1')" 'folded names are never demangled'
    assert_contains "$(own_stream | messages --no-diff)" '--no-diff applies only to folded stacks'
}

@test "frames with no symbol get the remedy for their kind of module" {
    while IFS='|' read -r module remedy; do
        run -0 messages <(perf_sample "10 [unknown] ($module)")
        assert_equal "${#lines[@]}" 2
        assert_contains "${lines[1]}" "$remedy"
    done <<'END'
/usr/lib/libz.so.1|finds its debug symbols
/usr/lib/libruby-3.1.so.3.1.2|only the internals of Ruby; fg-record shows Ruby methods
/usr/sbin/php-fpm8.2|only the internals of PHP
/usr/bin/python3.11|-X perf
/usr/bin/rubyfmt|finds its debug symbols
/tmp/perf-7.map|JIT code is named only if
//anon|JIT code is named only if
[kernel.kallsyms]|kptr_restrict
[vdso]|only for its entry points
[unknown]|no frame pointers
END
}

@test "--addrs is suggested only where it would change something" {
    perf_sample '10 [unknown] (/kiln)' >bare
    assert_contains "$(messages bare)" '--addrs keeps them apart'
    refute_contains "$(messages --addrs bare)" '--addrs'
}
