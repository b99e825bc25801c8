#!/usr/bin/env bats
# The findings of fg-top --explain.
# shellcheck disable=SC2016
load common
load top

# The rows, as "KIND NAME".
findings() {
    fg-top -q --explain --format=csv "$@" | awk -F, 'NR > 1 && $1 != "next" { print $1 ($4 ? " " $4 : "") }'
}

commands() {
    fg-top --explain "$@" | sed -n 's/^next  *//p'
}

# Ten seconds of a database whose processes all have one name. Four serve clients.
database() {
    local sleep='wait_event;epoll_wait;sys_epoll_wait;[blocked]'
    lines "# fg v=1 mode=${1:-wall} unit=us rate=100 duration=10 cpus=4 backend=perf 0" \
        "db;_start;main;checkpointer;$sleep 10000000" \
        "db;_start;main;log_writer;$sleep 9995000" \
        "db;_start;main;log_writer;wait_event;[runnable] 5000" \
        "db;_start;main;serve;read_query;$sleep 33000000" \
        "db;_start;main;serve;update;LockTable;[db@0x10];$sleep${2-} 5000000" \
        'vacuum;clone3;start_thread;vacuum_loop;nanosleep;[blocked] 9700000'
    [[ ${1-} == off-cpu ]] || lines 'db;_start;main;serve;update 2000000'
}

@test "waits are explained by the first caller outside libc and the kernel" {
    run -0 rows --explain <(waits)
    assert_contains "$output" 'wait fetch waits for 50.00% (2.00 s); 37.50% on one path: main > fetch > read'
    assert_contains "$output" 'spin waits for 12.50% (500 ms), all of it for a CPU'
    assert_contains "$output" '0.75 CPUs busy on average, of 4 online'
    assert_contains "$output" 'about 150 samples'
}

@test "plateaus, wrappers and scattered functions are explained with their numbers" {
    {
        lines '# fg v=1 mode=cpu unit=samples rate=100 duration=40 cpus=8 unsampled=0 0' 'main;outer;inner;hot 900'
        seq -f 'main;caller%g;lock 5' 20
    } >in
    run -0 rows --explain in
    assert_contains "$output" 'hot itself takes 90.00% (900 samples) on one path: main > outer > inner > hot'
    assert_contains "$output" 'outer is 90.00% wide but only passes 90.00% on to hot: main > outer > inner > hot'
    assert_contains "$output" 'lock itself adds up to 10.00% (100 samples) in 20 places, none wider than 0.50%'
    assert_contains "$output" '0.25 CPUs busy on average, of 8 online. Most of the time was spent off'
    assert_contains "$output" 'a share of 50% is good to 3.1 points'
}

@test "the callees of a scattered function are not findings of their own" {
    seq 60 | awk '{ print "main;caller" $1 ";fault;handle;leaf" $1, 1 } END { print "main 40" }' >in
    assert_equal "$(rows --explain in | awk '$1 == "scattered" { print $2 }')" 'fault,'
}

@test "what the facts do not give is not guessed" {
    run -0 rows --explain <(kiln)
    assert_contains "$output" 'margin of error is not known'
    assert_contains "$output" 'cannot show how busy'
}

@test "a filter does not make a busy program look idle" {
    lines '# fg v=1 mode=cpu unit=samples total=10 of=200 rate=100 duration=1 cpus=2 0' 'a 10' >in
    assert_contains "$(fg-top --explain in)" '2.00 CPUs busy on average, of 2 online. The CPUs were full'
}

@test "perf's idle thread keeps no CPU busy" {
    for idle in swapper swapper/1 swapper-0/0 'swapper-?/0'; do
        lines '# fg v=1 mode=cpu event=cpu-clock unit=ms duration=1 cpus=2 0' \
            "$idle;do_idle 1000" 'swapperd;swapper 1000' >in
        assert_contains "$(fg-top --explain in)" '1.00 CPUs busy on average'
    done
}

@test "time that may be the kernel's is not said to be off the CPU" {
    run -0 rows --explain <(lines '# fg v=1 mode=cpu event=cpu-clock unit=ms duration=1 0' 'dd 100')
    assert_contains "$output" 'off the CPU, or in the kernel if that was not sampled'
    for rest in 'backend=timer 0|dd 100' 'backend=perf 0|dd;do_syscall_64 100' \
        'backend=perf 0|dd;do_syscall_64_[k] 100'; do
        run -0 rows --explain <(lines "# fg v=1 mode=cpu event=cpu-clock unit=ms duration=1 ${rest%|*}" "${rest#*|}")
        assert_contains "$output" 'off the CPU'
        refute_contains "$output" 'if that was not sampled'
    done
}

@test "another profiler's time off the CPU is not said to be blocked" {
    run -0 rows --explain <(lines '# fg v=1 mode=off-cpu unit=us 0' 'main;read 300')
    assert_contains "$output" 'does not say how much of that was blocked'
    refute_contains "$output" '0 us) was waiting'
}

@test "a wall-clock profile with no wait still shows how busy the program was" {
    run -0 rows --explain <(lines '# fg v=1 mode=wall unit=us backend=perf duration=1 0' 'spin 1000000')
    assert_contains "$output" '100% (1.00 s) was running'
    assert_contains "$output" '1.00 CPUs busy'
}

@test "events that were all recorded have no margin of error" {
    local facts='# fg v=1 event=page-faults unit=page-faults'
    assert_contains "$(lines "$facts samples=49 0" 'main 49' | rows --explain)" 'no sampling error'
    assert_contains "$(lines "$facts samples=49 0" 'main 490' | rows --explain)" 'That is too few'
    assert_contains "$(lines "$facts samples=49 lost=9 0" 'main 49' | rows --explain)" 'too few'
}

@test "waits in the allocator and stdio belong to their caller, and in a handler to it" {
    lines 'main;grab;free;_int_free;unlink_chunk;[runnable] 5' 'main;save;fclose;helper;[blocked] 4' \
        'main;__init__;stat;[blocked] 3' 'main;stream;memcpy;[runnable] 2' \
        'main;malloc;__restore_rt;on_alarm;write;[blocked] 1' >in
    assert_equal "$(fg-top --explain in | grep -o '[a-z_]* waits for' | cut -d ' ' -f 1)" \
        "$(lines grab save __init__ stream on_alarm)"
}

@test "the caution and the finding agree on the samples of running time" {
    lines '# fg v=1 mode=wall unit=us rate=100 0' 'a 163000' 'a;[blocked] 500000' >in
    assert_equal "$(fg-top --explain in | grep -o 'about [0-9]* samples' | uniq -c | xargs)" \
        '2 about 16 samples'
}

@test "idle threads are set apart, and a wait for a lock leads" {
    database >in
    assert_equal "$(findings in)" \
        "$(lines 'wait LockTable' 'wait wait_event' 'plateau update' idle states samples)"
    run -0 rows --explain in
    assert_contains "$output" 'LockTable waits for 7.17% (5.00 s): db > … > serve > update > LockTable > … > epoll_wait'
    assert_contains "$output" 'wait_event waits for 47.35% (33.0 s) under read_query: '
    assert_contains "$output" 'idle Idle threads slept for 42.60% (29.7 s): checkpointer, log_writer and vacuum'
    assert_contains "$output" 'Apart from that, 2.87% (2.00 s) was running, 54.52% (38.0 s) was blocked'
}

@test "off the CPU, a thread is idle only if its sleep fills the recording" {
    run -0 rows --explain <(database off-cpu)
    assert_contains "$output" '(20.0 s): checkpointer and log_writer'
    assert_contains "$output" 'vacuum_loop waits for'
}

@test "a thread that is stuck on a lock, a peer or the disk is never idle" {
    local stuck
    for stuck in pthread_mutex_lock 'Table::LockRow;pthread_cond_wait' recv 'Socket.read;park;poll' \
        fsync 'malloc;__lll_lock_wait_private' 'ObjectMonitor::enter;ObjectMonitor::EnterI;pthread_cond_wait'; do
        lines '# fg v=1 mode=wall unit=us duration=1 0' 'busy;spin 1000000' \
            "stuck;serve;$stuck;[blocked] 1000000" >in
        assert_equal "$stuck $(findings in | cut -d ' ' -f 1 | sort | xargs)" "$stuck plateau samples states wait"
    done
    lines '# fg v=1 mode=wall unit=us duration=1 0' 'busy;spin 1000000' \
        'pool;serve;Condition.wait;acquire_lock;sem_wait;[blocked] 1000000' >in
    assert_equal "$(findings in | xargs)" 'plateau spin idle states samples'
}

@test "a thread that ran, waited in two places or was brief is not idle" {
    local thread
    for thread in 'call;poll;[blocked] 997000|worker;parse 3000' \
        'call;poll;[blocked] 950000|worker;other;poll;[blocked] 50000' 'call;poll;[blocked] 500000|'; do
        lines '# fg v=1 mode=wall unit=us duration=1 0' 'busy;spin 1000000' \
            "worker;${thread%|*}" "${thread#*|}" >in
        assert_contains "$(findings in)" 'wait call'
        refute_contains "$(findings in)" idle
    done
}

@test "a runtime's waits for work are idle even in threads that did some" {
    lines '# fg v=1 mode=wall unit=us duration=1 0' \
        'GC;GangWorker::loop;PosixSemaphore::wait;sem_wait;[blocked] 600000' \
        'GC;GangWorker::loop;mark;Barrier::wait;sem_wait;[blocked] 200000' 'GC;GangWorker::loop;mark 200000' >in
    run -0 rows --explain in
    assert_contains "$output" 'Idle threads slept for 60.00% (600 ms): GangWorker::loop'
    assert_contains "$output" 'Barrier::wait waits for 20.00% (200 ms) under mark'
}

@test "the pools and housekeeping threads of runtimes wait for work" {
    local pool='py::_worker:/usr/lib/python3/concurrent/futures/thread.py' stack
    local lock='PyThread_acquire_lock_timed;sem_wait'
    for stack in 'MonitorDeflationThread::monitor_deflation_thread_entry;Monitor::wait;pthread_cond_wait' \
        'NotificationThread::notification_thread_entry;Monitor::wait;pthread_cond_wait' \
        'node::(anonymous namespace)::PlatformWorkerThread;uv_cond_wait;pthread_cond_wait' \
        'node::inspector::(anonymous namespace)::StartIoThreadMain;uv_sem_wait;sem_wait' \
        'node::WorkerThreadsTaskRunner::DelayedTaskScheduler::Start()::{lambda(void*)#1}::_FUN;uv_run;epoll_pwait' \
        'worker;uv_cond_wait;pthread_cond_wait' 'node`worker:threadpool.c:76;node`uv_cond_wait:thread.c:7' \
        'os/signal.loop;os/signal.signal_recv;runtime.notetsleepg' \
        "$pool:81;_queue_SimpleQueue_get;_queue_SimpleQueue_get_impl;$lock" \
        "$pool;[python3@0x10];[_queue.cpython-311.so@0x20];$lock"; do
        lines 'busy;spin 5' "pool;$stack;[blocked] 5" >in
        assert_equal "$stack $(findings in | xargs)" "$stack plateau spin idle states samples"
    done
    for stack in 'worker;pthread_cond_wait' 'worker;uv_mutex_lock;pthread_mutex_lock' 'worker;job;uv_cond_wait' \
        "py::_worker:/srv/app.py;_queue_SimpleQueue_get;$lock" \
        "$pool;py::job:/srv/app.py;_queue_SimpleQueue_get;$lock" \
        "$pool;_queue_SimpleQueue_get;PyEval_RestoreThread;take_gil;pthread_cond_timedwait"; do
        lines 'busy;spin 5' "pool;$stack;[blocked] 5" >in
        assert_equal "$stack $(findings in | cut -d ' ' -f 1 | sort | xargs)" "$stack plateau samples states wait"
    done
}

@test "an idle event loop is not named as if it were the program's" {
    lines 'node;main;uv_run;uv__io_poll;epoll_pwait;[blocked] 5' \
        'node;node::Tasks::DelayedTaskScheduler::Run;uv_run;uv__io_poll;epoll_pwait;[blocked] 5' >in
    assert_contains "$(rows --explain in)" 'slept for 50.00% (5): node::Tasks::DelayedTaskScheduler::Run'
}

@test "a name is not called idle while one of its many threads works" {
    lines '# fg v=1 mode=wall unit=us duration=1 0' 'java;GangWorker::loop;sem_wait;[blocked] 20000000' \
        'java;main;spin 1000000' >in
    assert_contains "$(rows --explain in)" '(20.0 s): GangWorker::loop'
}

@test "a wait with no stack is a finding only if it is wide" {
    lines 'app;spin 95' 'app;[unsampled];[runnable] 5' >in
    assert_equal "$(findings in | xargs)" 'plateau spin states samples'
    lines 'app;spin 80' 'app;[unsampled];[runnable] 20' >in
    assert_equal "$(findings in | xargs)" 'plateau spin wait app states samples'
}

@test "a goroutine's lock does not lead to wakers, which only threads have" {
    lines 'app;main.serve;sync.(*Mutex).Lock;runtime.gopark;goroutine: semacquire;[blocked] 5' >in
    assert_equal "$(commands in)" "fg-filter --focus '^main\.serve\$' in | fg-view"
}

@test "a queue or a wait group that is built on a lock does not lead as one" {
    local stack
    for stack in 'py::take:/app.py;_queue_SimpleQueue_get;PyThread_acquire_lock_timed;sem_wait' \
        'main.main;sync.(*WaitGroup).Wait;sync.runtime_Semacquire;goroutine: semacquire'; do
        lines 'busy;spin 6' "app;$stack;[blocked] 5" >in
        assert_equal "$(findings in | sed -n 1p)" 'plateau spin'
        refute_contains "$(commands in)" --wakers
    done
}

@test "a function's wait for a lock is not added to its sleep" {
    lines 'app;serve;pthread_mutex_lock;[blocked];--;unlock;holder 30' 'app;serve;sleep;[blocked];--;tick;clock 70' >in
    run -0 rows --explain in
    assert_contains "${lines[0]}" \
        'serve waits for 30.00% (30): app > serve > pthread_mutex_lock. Of that wait, 100% was ended by holder'
    assert_contains "${lines[2]}" 'serve waits for 70.00% (70): app > serve > sleep'
}

@test "a script's function owns the waits of its interpreter's unnamed code" {
    lines 'app;py::nap:/app.py;[python3@0x10];[python3@0x20];clock_nanosleep;[blocked] 5' >in
    assert_equal "$(findings in | sed -n 1p)" 'wait py::nap:/app.py'
}

@test "a function that is hot in several threads is one finding" {
    { seq -f 'pool-%g;run;hash 15' 6 && lines 'main;parse 6' 'main;load;parse 4'; } >in
    assert_equal "$(findings in | xargs)" 'scattered hash plateau parse cpu samples'
    run -0 rows --explain in
    assert_contains "$output" 'hash itself adds up to 90.00% (90) in 6 places'
    assert_contains "$output" 'parse itself takes 10.00% (10) on 2 paths; 6.00% on one path: main > parse'
}

@test "if every thread is idle, where they sleep is the finding" {
    lines '# fg v=1 mode=wall unit=us duration=1 0' 'app;main;await_reply;pthread_cond_wait;[blocked] 1000000' >in
    assert_equal "$(findings in | xargs)" 'wait await_reply states samples'
    assert_contains "$(rows --explain in)" 'No thread did any work'
}

@test "a wait leads to the thread that ended most of it" {
    local waker='--;try_to_wake_up;entry_SYSCALL_64;kill;wake_waiters;UnlockTable' stack
    stack=$(database off-cpu | sed -n 's/\(.*LockTable.*\) 5000000/\1/p')
    {
        database off-cpu ";$waker;commit;report;main;db-7"
        lines "$stack;$waker;commit;purge;main;db-7 1000000" "$stack;$waker;commit;main;db-8 2000000" \
            "$stack;--;[unknown-waker] 2000000"
    } >in
    assert_contains "$(rows --explain in)" \
        'Of that wait, 60.00% was ended by db-7 > … > report > commit > UnlockTable > … > kill'
    refute_contains "$(findings in)" commit
    assert_contains "$(commands <(database))" 'fg-record --off-cpu --wakers'
    refute_contains "$(commands in)" fg-record
}

@test "a path and a waker keep their process's arguments" {
    local stack='db;[args: db: UPDATE];main;serve;update;LockTable;[blocked];--;UnlockTable;main'
    lines "$stack;[args: db: VACUUM];db 3" "$stack;[args: db: COMMIT];db 1" >in
    assert_contains "$(rows --explain in)" \
        'db > [args: db: UPDATE] > … > serve > update > LockTable. Of that wait, 75.00% was ended by db > [args: db: VACUUM] > main > UnlockTable'
}

@test "a wait with no known waker, or no end, blames no thread" {
    run -0 rows --explain <(database off-cpu ';--;[unknown-waker]')
    refute_contains "$output" 'ended'
    run -0 rows --explain <(database off-cpu ';--;[not-woken]')
    assert_contains "$output" 'Of that wait, 100% was still going on'
    run -0 rows --explain <(lines 'app;nap;[blocked];--;try_to_wake_up;timer_fired;asm_sysvec_timer;[interrupt] 5')
    assert_contains "$output" 'was ended by [interrupt] > asm_sysvec_timer > timer_fired'
}

@test "a timeout does not hide who released a lock" {
    lines 'db;serve;LockTable;[blocked];--;timer_fired;[interrupt] 70' \
        'db;serve;LockTable;[blocked];--;UnlockTable;holder 30' >in
    assert_contains "$(rows --explain in)" '30.00% was ended by holder > UnlockTable'
}

@test "bcc's wakers, which follow no state, are read the same way" {
    lines 'app;serve;take_lock;-;schedule;--;try_to_wake_up;-;unlock;rebuild;holder 900' >in
    assert_contains "$(rows --explain in)" \
        'take_lock waits for 100% (900): app > serve > take_lock. Of that wait, 100% was ended by holder > rebuild > unlock'
}

@test "start-up code and the scheduler are no findings" {
    {
        lines '# fg v=1 mode=cpu event=cpu-clock unit=samples 0' \
            'app;_start;__libc_start_main;main;run;loop;write;entry_SYSCALL_64;wake;_raw_spin_unlock_irqrestore 500'
        seq -f 'app;_start;__libc_start_main;main;run;loop;poll%g;entry_SYSCALL_64;schedule;finish_task_switch.isra.0 25' 20
    } >in
    assert_equal "$(findings in | xargs)" 'plateau write cpu samples'
    assert_contains "$(rows --explain in)" 'write takes 50.00% (500 samples) in the kernel, mostly in wake,'
}

@test "a kernel thread's plateau is the caller of a function that only enables interrupts" {
    lines 'kworker;ret_from_fork;flush;_raw_spin_unlock_irq 9' 'app;main;schedule 5' >in
    assert_equal "$(findings in | xargs)" 'plateau flush plateau schedule cpu samples'
}

@test "there are at most five findings, of several kinds, each with a command" {
    {
        seq -f 'main;step%g;read;[blocked] 100' 8
        seq -f 'main;work%g 50' 8
    } >in
    assert_equal "$(findings in | cut -d ' ' -f 1 | xargs)" 'wait wait wait plateau plateau states samples'
    assert_equal "$(commands in | wc -l)" 5
}

@test "a path is short however deep the stack" {
    { seq -f 'f%g' 5000 | paste -sd ';' | tr -d '\n' && echo ' 1'; } >in
    assert_contains "$(fg-top --explain in)" 'path: f1 > … > f4998 > f4999 > f5000'
}

@test "a command runs as it is printed, and selects its function, whatever the names" {
    local name file="-it's a \$(touch x).folded"
    for name in 'a.b' "it's \$(touch x) \`touch x\`" 'operator()[]|*+?{1}\d' 'größe' \
        "$(printf 'long%.0s' {1..40})" $'odd\033[2J\xff'; do
        lines "main;$name 99" 'main;a_b 1' >"./$file"
        run -0 bash -c "$(commands -- "$file")"
        assert_contains "$output" '99.00%'
        assert_equal "$(grep -c '^function' <<<"$output")" 1
    done
    [[ ! -e x ]]
    assert_equal "$(lines 'main;a 1' | commands)" "fg-top --peek '^a\$' FILE"
}

@test "a command is not wrapped on a narrow terminal" {
    need script
    lines 'main;a_function_with_rather_a_long_name 1' >profile.folded
    assert_contains "$(script -qec 'stty cols 40; fg-top --explain profile.folded' /dev/null </dev/null)" \
        "fg-top --peek '^a_function_with_rather_a_long_name\$' profile.folded"
}

# windows FACTS USUAL UNUSUAL CONDITION: 20 s in windows of 20 ms. Window w has the stacks UNUSUAL,
# separated by "|", if the awk expression CONDITION holds, and otherwise USUAL.
windows() {
    awk -v facts="$1" -v usual="$2" -v unusual="$3" 'BEGIN {
        for (w = 0; w < 1000; w++) {
            printf "# fg v=1 %s duration=0.02 window=%.2f 0\n", facts, w / 50
            count = split('"$4"' ? unusual : usual, stacks, "|")
            for (i = 1; i <= count; i++) print stacks[i]
        }
    }'
}

CPU='mode=cpu unit=samples rate=1000'

@test "a stall that vanishes in the total is a burst, with its time, its code and its range" {
    windows "$CPU" 'app;main;serve 20' 'app;main;compact 20' 'w >= 617 && w < 627' >in
    assert_equal "$(findings in | sed -n 1p)" 'burst compact'
    assert_contains "$(rows --explain in)" 'At 12.34 s, for 200 ms, code ran that seldom does. compact took 100% of the profile then, and 0% otherwise: app > main > compact'
    assert_equal "$(commands in | sed -n 1p)" 'fg-filter --from 12.34 --to 12.54 in | fg-view'
    refute_contains "$(fg-fold in | findings)" burst
}

@test "repeats of a burst are one finding, with their period or their times" {
    windows "$CPU" 'app;serve 10' 'app;serve 10|gc;collect 30' 'w % 100 >= 50 && w % 100 < 60' >in
    assert_equal "$(findings in | grep -c burst)" 1
    assert_contains "$(rows --explain in)" \
        'Every 2.00 s, 10 times from 1.00 s, for 200 ms on average, 2.00 CPUs were busy, against the usual 0.50'
    windows "$CPU" 'app;serve 10' 'app;serve 40' 'int(w / 10) == 10 || int(w / 10) == 23 || int(w / 10) == 80' >in
    run -0 rows --explain in
    assert_contains "$output" 'At 2.00 s, 4.60 s and 16.00 s, for 200 ms on average'
    assert_contains "$output" 'It was more of the usual work'
}

@test "a gap in CPU time leads to a recording of the waits" {
    windows "$CPU" 'app;serve 20' '' 'w >= 500 && w < 510' >in
    run -0 rows --explain in
    assert_contains "$output" 'gap At 10.00 s, for 200 ms, 0.00 CPUs were busy, against the usual 1.00.'
    assert_contains "$output" '--from 10 --to 10.2'
    assert_contains "$(commands in | sed -n 1p)" 'fg-record --wall'
}

@test "a gap in wall-clock time names the wait" {
    windows 'mode=wall unit=us rate=1000 backend=perf' 'app;main;serve 20000' \
        'app;main;serve;LockTable;pthread_mutex_lock;[blocked] 20000' 'w >= 500 && w < 510' >in
    assert_contains "$(rows --explain in)" \
        'On average 1.00 threads were blocked in pthread_mutex_lock then, and 0.00 otherwise: app > main > serve > LockTable > pthread_mutex_lock'
    assert_equal "$(commands in | sed -n 1p)" 'fg-filter --from 10 --to 10.2 in | fg-top --explain'
}

@test "steady work has no burst, and the notes say whether any was looked for" {
    windows "$CPU" 'app;serve 20' '' 0 >in
    assert_contains "$(fg-top --explain in)" '# No burst or gap stands out'
    assert_contains "$(sed -n 1,4p in | fg-top --explain)" '# Too few windows'
    refute_contains "$(fg-fold in | fg-top --explain)" burst
}
