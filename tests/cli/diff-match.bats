#!/usr/bin/env bats
# Profiles that differ in how they were recorded, and not in what the program did.
# shellcheck disable=SC2154

load common
load diff

# compare OLD NEW LINE...: the differential has just those lines. Its messages are in $stderr.
compare() {
    run -0 --separate-stderr fg-diff --plain "$1" "$2"
    assert_equal "$output" "$(printf '%s\n' "${@:3}" | LC_ALL=C sort)"
}

# stays_apart OLD NEW: nothing is matched.
stays_apart() {
    run -0 --separate-stderr fg-diff --plain "$1" "$2"
    assert_equal "$(awk '{ print $1 }' <<<"$output")" \
        "$(awk '!/^#/ { print $1 }' "$1" "$2" | LC_ALL=C sort -u)"
    assert_equal "$stderr" ""
}

@test "a program's name is matched in its threads and its modules, but not in its functions" {
    profile a command=old 'old;main;old 1' 'old;[old@0x10];[old] 2' 'old:io;[old_<4a>] 3' 'older;f 4'
    profile b command=new 'new;main;old 1' 'new;[new@0x10];[new] 2' 'new:io;[new_<4a>] 3' 'older;f 4'
    sed -i 's/_</ </' a b
    compare a b 'new;main;old 1 1' 'new;[new@0x10];[new] 2 2' 'new:io;[new <4a>] 3 3' 'older;f 4 4'
    assert_equal "$stderr" "fg-diff: the program is named old in a and new in b; comparing them as new"
}

@test "programs match with no thread names, with long or spaced names, and in reversed stacks" {
    profile a command=old '[old@0x10];f 1'
    profile b command=new '[new@0x10];f 1'
    compare a b '[new@0x10];f 1 1'
    profile a command=nice 'benchmark-build;[benchmark-build-1] 1'
    profile b command=nice 'benchmark-build;[benchmark-build-2] 1'
    compare a b 'benchmark-build;[benchmark-build-2] 1 1'
    profile a command=old%20build-of-the-day 'old_build-of-th;f 1'
    profile b command=new 'new;f 1'
    compare a b 'new;f 1 1'
    compare <(fg-filter --reverse a) <(fg-filter --reverse b) 'f;new 1 1'
    assert_equal "$(fg-diff -q <(fg-filter --reverse a) <(fg-filter --reverse b) | fact /dev/stdin reversed)" 1
}

@test "a program is found under a wrapper, or with no facts, by its main thread" {
    for facts in command=sh unit=samples; do
        profile a "$facts" 'old;main;f 9' 'sh;main;read 1' 'old;start_thread;[old] 2'
        profile b "$facts" 'new;main;f 9' 'sh;main;read 1' 'new;start_thread;[new] 2'
        compare a b 'new;main;f 9 9' 'sh;main;read 1 1' 'new;start_thread;[new] 2 2'
    done
}

@test "threads and programs that really differ stay apart" {
    profile a command=p 'p;main;f 5' 'reader;start_thread;copy 5'
    profile b command=p 'p;main;f 5' 'writer;start_thread;copy 5'
    stays_apart a b
    profile a command=sh 'gzip;main;deflate 5'
    profile b command=sh 'xz;main;lzma_code 5'
    stays_apart a b
    profile a command=old 'old;main;f 5'
    profile b command=new 'new;main;wait 1' 'old;main;f 5'
    stays_apart a b
    profile a command=p 'worker-1;f 5' 'worker-2;f 5'
    profile b command=p 'worker-1;f 5' 'worker-3;f 5'
    stays_apart a b
    profile a command=p 'http-8080;f 5' 'http-9090;f 5'
    profile b command=p 'http-8080;f 5' 'http-8443;f 5'
    stays_apart a b
    printf '%s\n' ';main;query 5' >a
    printf '%s\n' 'new;main;query 5' >b
    stays_apart a b
    printf '%s\n' 'GET/users;main;query 5' >a
    printf '%s\n' 'GET/orders;main;query 5' >b
    stays_apart a b
    printf '%s\n' 'parse;copy 5' >a
    printf '%s\n' 'render;copy 5' >b
    stays_apart a b
}

@test "ids that changed are dropped, and ids that did not are kept" {
    profile a command=old 'old-10;f 1' 'worker-1-10;f 2' 'worker-2-10;f 3'
    profile b command=new 'new-20/20;f 1' 'worker-1-20/21;f 2' 'worker-2-20/22;f 3'
    compare a b 'new;f 1 1' 'worker-1;f 2 2' 'worker-2;f 3 3'
    assert_contains "$stderr" "ids differ between the runs; comparing threads by name"
    profile a command=p 'p-10/10;f 1' 'p-10/11;f 2' 'pool-10/12;g 3'
    profile b command=p 'p-10/10;f 2' 'p-10/11;f 1' 'pool-10/13;g 1' 'pool-10/14;g 2'
    compare a b 'p-10/10;f 1 2' 'p-10/11;f 2 1' 'pool;g 3 3'
}

@test "every run takes the name of the first after, and the gate passes" {
    for name in old older new newer; do
        profile "$name" "unit=samples command=$name" "$name;main;f 6000" "$name;main;[$name] 4000"
    done
    run -0 fg-diff --fail-above 5 --before={old,older} --after={new,newer}
    run -0 fg-diff -q --plain --before={old,older} --after={new,newer}
    assert_equal "$output" $'new;main;[new] 4000 4000\nnew;main;f 6000 6000'
}

@test "a profile with source lines meets a plain one by function" {
    profile lined unit=samples 'p;main:p.c:3;a::f:f.cc:10 1' 'p;main:p.c:4;a::f:f.cc:11 2' \
        'p;main:p.c:4;operator new:new.cc:5_[i] 3' 'p;main:p.c:4;g:libg.so 4' \
        'p;main:p.c:4;JS:run /a.js:7 5' 'p;main:p.c:?;rare:r.c:1 6'
    profile plain unit=samples 'p;main;a::f 3' 'p;main;operator new_[i] 3' 'p;main;g 4' \
        'p;main;JS:run /a.js:7 5' 'p;main;rare 6'
    for pair in 'lined plain' 'plain lined'; do
        # shellcheck disable=SC2086
        compare $pair 'p;main;a::f 3 3' 'p;main;operator new_[i] 3 3' 'p;main;g 4 4' \
            'p;main;JS:run /a.js:7 5 5' 'p;main;rare 6 6'
        assert_equal "$stderr" "fg-diff: lined has source lines and plain has none; comparing by function"
    done
}

@test "two profiles with lines are compared by line, except by the gate" {
    profile a unit=samples 'p;main:p.c:3;f:p.c:10 6000' 'p;main:p.c:3;g:p.c:20 4000'
    profile b unit=samples 'p;main:p.c:3;f:p.c:10 6000' 'p;main:p.c:3;g:p.c:21 4000'
    stays_apart a b
    run -0 fg-diff --fail-above 5 a b
    assert_contains "$output" "so the gate compares by function"
}

@test "the gate drops lines in each profiler's form, and keeps functions apart" {
    local one other
    for names in 'run:a.c:%s run:b.c:%s' 'a.py:slow:%s a.py:fast:%s' 'slow_(a.py:%s) fast_(a.py:%s)'; do
        read -r one other <<<"$names"
        stacks() { printf '%s\n' "p;${one//%s/$1} $2" "p;${other//%s/$1} $3" 'p;rest 5000' | tr _ ' '; }
        profile a unit=samples "$(stacks 10 2000 3000)"
        profile moved unit=samples "$(stacks 11 2000 3000)"
        profile slower unit=samples "$(stacks 11 4000 1000)"
        run -0 fg-diff --fail-above 5 a moved
        run -1 fg-diff --fail-above 5 a slower
    done
}

@test "a program's own functions named sys_* are no system calls" {
    profile timer backend=timer 'p;main;sys_alloc 2' 'p;main;sys_free 8' 'p;main;read 1'
    profile ptrace backend=ptrace 'p;main;sys_alloc 5' 'p;main;sys_free 5' 'p;main;read;sys_read 1'
    compare timer ptrace 'p;main;sys_alloc 2 5' 'p;main;sys_free 8 5' 'p;main;read 1 1'
}

@test "a runtime's own names that end in a line are no source lines" {
    profile a unit=samples 'node;JS:*f /a.js:1:5 6000' 'node;JS:g /a.js:7 4000' 'node;JS:g /b.js:7 4000'
    profile b unit=samples 'node;JS:*f /a.js:1:5 6000' 'node;JS:g /a.js:7 4000' 'node;JS:g /b.js:7 4000'
    run -0 --separate-stderr fg-diff --fail-above 5 a b
    assert_equal "$stderr" ""
    assert_contains "$output" "JS:g /b.js:7"
}

@test "a system call has one name, whichever source saw it" {
    local enter='entry_SYSCALL_64_after_hwframe;do_syscall_64'
    profile perf 'mode=wall unit=us backend=perf' \
        "p;epoll_wait;$enter;__x64_sys_epoll_wait;do_epoll_wait;schedule;[blocked] 9" \
        "p;epoll_wait;$enter;__x64_sys_epoll_wait;do_epoll_wait;schedule;[runnable] 1" \
        "p;read;$enter;ksys_read;vfs_read;schedule;[blocked] 8" "p;read;$enter;ksys_read;vfs_read 7" \
        "p;pause;$enter;schedule;[blocked] 6" 'p;sys_init;f;asm_exc_page_fault;handle_mm_fault 5'
    profile timer 'mode=wall unit=us backend=timer' 'p;epoll_wait;sys_epoll_wait;[blocked] 9' \
        'p;epoll_wait;sys_epoll_wait;[runnable] 1' 'p;read;sys_read;[blocked] 8' 'p;read 7' \
        'p;pause;sys_pause;[blocked] 6' 'p;sys_init;f 5'
    compare perf timer 'p;epoll_wait;sys_epoll_wait;[blocked] 9 9' 'p;epoll_wait;[runnable] 1 1' \
        'p;read;sys_read;[blocked] 8 8' 'p;read 7 7' 'p;pause;[blocked] 6 6' 'p;sys_init;f 5 5'
    assert_contains "$stderr" "perf and timer record kernel frames differently"
    stays_apart perf perf
    stays_apart timer timer
}

@test "time on a CPU in the kernel goes to the function that entered it" {
    profile perf backend=perf 'p;read;el0t_64_sync_[k];__arm64_sys_read_[k];vfs_read_[k] 5'
    profile ptrace backend=ptrace 'p;read;sys_read 2' 'p;read 3'
    profile timer backend=timer 'p;read 5'
    compare perf ptrace 'p;read 5 5'
    compare timer perf 'p;read 5 5'
    compare timer ptrace 'p;read 5 5'
    profile quiet backend=perf 'p;sys_tick 5'
    stays_apart quiet perf
}

@test "the hint for perf's profile against ours leads to a comparison" {
    profile ours 'mode=cpu event=cpu-clock unit=samples rate=1000 backend=perf' 'p;f 1'
    for event in cpu-clock:pppH task-clock cycles:P; do
        printf 'p 7 1.000000: 1000000 %s:\n\t10 f+0x1 (/p)\n\n' "$event" >"${event%:*}"
    done
    for text in cpu-clock task-clock; do
        run -2 fg-diff <(fg-fold "$text") ours
        assert_contains "$output" "fold perf's text again with fg-fold --weight=samples"
        compare <(fg-fold --weight=samples "$text") ours 'p;f 1 1'
        assert_equal "$stderr" ""
    done
    for weight in period samples; do
        run -2 fg-diff ours <(fg-fold --weight="$weight" cycles)
        assert_contains "$output" "with perf record -e cpu-clock, and fold it with fg-fold --weight=samples"
    done
    profile faults 'mode=event event=page-faults unit=events backend=perf' 'p;f 1000000'
    compare faults <(sed 's/cycles:P/page-faults/' cycles | fg-fold) 'p;f 1000000 1000000'
    profile waits 'mode=wall event=wall-clock unit=us' 'p;f 1'
    run -2 fg-diff ours waits
    refute_contains "$output" --weight
}
