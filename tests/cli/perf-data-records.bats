#!/usr/bin/env bats
# fg-record -i on records that perf cannot make on every machine, and on damaged ones.

load common
load perf-data

OUTER='calls("root", "outer")'
TOP='calls("root", "top")'

# refuses CAUSE. ASan reserves terabytes, so there only the time is bounded.
refuses() {
    run -125 bash -c "${FG_SANITIZED:+:} ulimit -v $((900 << 10)); exec timeout 120 fg-record -i perf.data -o out"
    assert_contains "$output" "$1"
    [[ ! -e out ]]
}

@test "the stream has each sample's thread, time, weight and addresses" {
    local form
    for form in file pipe; do
        write <<END
form = "$form"
event("page-faults:u", config=2, frequency=0); start(); sample(*$OUTER, weight=7)
END
        read_recording
        assert_equal "$(grep -v '^#' samples | sed -E 's/^\t *[0-9a-f]+ //')" "app 5000000/5000000 1.003000: 7 page-faults:u:
outer+0x4 ($PWD/chains)
root+0x4 ($PWD/chains)"
    done
}

@test "records are put in time order, also across a round" {
    gives 'app;root;outer 2' 'next;[truncated];[unknown] 1' <<END
event(); start(time=5 * SECOND)
setup = records[:]; records.clear()
sample(*$OUTER, time=9 * SECOND)
sample(*$OUTER, time=6 * SECOND)
end_round()
execute("next", time=8 * SECOND)
records += setup
sample(*$OUTER, time=7 * SECOND)
end_round()
END
    assert_equal "$(awk '/:$/ { printf "%d", $3 }' samples)" 679
}

@test "a child has its parent's mappings, and a pid that is used again has not" {
    gives 'app;root;outer 1' ':5000001;[truncated];[unknown] 1' <<END
event(); start()
change(7, halves(PID + 1, PID, PID + 1, PID) + words(0))
sample(*$OUTER, pid=PID + 1)
change(4, halves(PID + 1, PID, PID + 1, PID) + words(0))
sample(*$OUTER, pid=PID + 1)
END
}

@test "records may span compressed records of either kind" {
    need zstd
    local kind
    for kind in 81 83; do
        gives 'app;root;outer 4000' 'app;root;top 1' <<END
event(); start()
for chain in [$OUTER] * 4000:
    sample(*chain)
compress($kind, 37)
sample(*$TOP)
END
    done
}

@test "the two events of a hybrid processor are one, but an event given twice is not" {
    gives 'app;root;outer 3' 'app;root;top 5' <<END
event("cpu_atom/cycles/", 0, 10 << 32); event("cpu_core/cycles/", 0, 4 << 32); start()
sample(*$OUTER, weight=3); sample(*$TOP, weight=5, source=2)
END
    read_recording -e cpu_core/cycles/
    assert_stacks 'app;root;top 5'
    gives 'app;root;outer 3' <<END
event("cycles", 0); event("cycles", 0); start()
sample(*$OUTER, weight=3); sample(*$TOP, weight=5, source=2)
END
    assert_contains "$(<summary)" 'left out 1 sample of cycles'
}

@test "a member of a group weighs what its count has grown by" {
    write <<END
event("cycles", 0, fields=CALLCHAIN | READ, read_format=12); event("instructions", 0, 1); start()
sample(*$OUTER, counts=(10, 100)); sample(*$TOP, counts=(25, 100)); sample(*$OUTER, counts=(30, 107))
END
    read_recording
    assert_stacks 'app;root;outer 15' 'app;root;top 15'
    read_recording -e instructions
    assert_stacks 'app;root;outer 107'
}

@test "off-CPU time is read in both of its forms, after the process has gone" {
    write <<END
event(); event("offcpu-time", config=10, fields=CALLCHAIN, frequency=0); start()
change(4, halves(PID, 1, PID, 1) + words(0))
sample(*$OUTER, weight=5000, source=2, time=2**64 - 2**32)
END
    read_recording -e offcpu-time
    assert_stacks 'app;root;outer 5000'
    assert_equal "$(fact folded unit)" ns
    write <<END
event(); event("offcpu-time", config=10, fields=RAW, frequency=0); start()
sample(source=2, pid=0, raw=halves(PID, PID) + words(7000, 3, IN_USER, *$TOP, 0))
END
    read_recording -e offcpu-time
    assert_stacks 'app;root;top 7000'
}

@test "a guest's samples are not named from its host's files" {
    gives 'app;[guest] 2' <<END
event(); start(); sample(*$OUTER, mode=GUEST_USER); sample(*$OUTER, mode=GUEST_KERNEL)
END
}

@test "lost records weigh as much as the others, and are counted once" {
    write <<END
event("cycles", 0); start(); sample(*$OUTER, weight=10); sample(*$OUTER, weight=30)
change(2, words(1, 6)); change(13, words(6)); change(5, words(0, 1, 1))
END
    read_recording
    assert_contains "$(tail -n 2 samples)" 'lost=120 '
    assert_contains "$(<summary)" '75.0% lost'
    assert_contains "$(<summary)" 'perf lost 6 records'
    assert_contains "$(<summary)" 'throttled the sampling 1 time'
}

@test "unknown records, traces and the samples of unlisted events are passed over" {
    gives 'app;root;outer 1' <<END
event(); event("dummy", config=9); start()
record(55, words(1)); record(99, words(1)); record(71, words(24, 0, 0, 0, 0)); records.append(bytes(24))
sample(*$TOP, source=9); sample(*$OUTER)
END
    assert_contains "$(<summary)" 'left out 1 sample of no event'
}

KERNEL_SCRIPT='event(); execute("app"); text = 0xffffffff9a000000; kernel(text, bytes(range(20)))'
KERNEL_ID=000102030405060708090a0b0c0d0e0f10111213

# cache_kallsyms ID: as perf keeps it, from a boot at another address.
cache_kallsyms() {
    mkdir -p "home/.debug/.build-id/${1:0:2}/${1:2}"
    printf '%b\n' 'ffffffff81000000 T _text' 'ffffffff81000100 T vfs_read' 'ffffffff81000200 T ksys_read' \
        'ffffffff81000300 T _etext' 'ffffffffc0001000 t stayed_read\t[stayed_fs]' \
        'ffffffffc0002000 t moved_read\t[moved]' 'ffffffffc0003000 t last\t[last]' \
        >"home/.debug/.build-id/${1:0:2}/${1:2}/kallsyms"
}

@test "the kernel is named from perf's copy of its symbols, moved to the recorded address" {
    write <<<"$KERNEL_SCRIPT; sample(kernel=[text + 0x100, text + 0x300])"
    cache_kallsyms "ff${KERNEL_ID:2}"
    read_recording
    refute_contains "$(<folded)" _read
    assert_contains "$(<summary)" 'no kernel here has its build id'
    cache_kallsyms $KERNEL_ID
    read_recording
    assert_stacks 'app;ksys_read;vfs_read 1'
}

@test "a module is named only where it was, and a BPF program from the recording" {
    cache_kallsyms $KERNEL_ID
    gives 'app;stayed_read 1' 'app;[[kernel.kallsyms]] 2' 'app;bpf_prog_filter 1' <<END
$KERNEL_SCRIPT
kernel_mmap(0xffffffffc0001000, 0x1000, "/lib/modules/1.2.3/stayed-fs.ko.xz")
kernel_mmap(0xffffffffc0002000, 0x1000, "[other]")
kernel_mmap(0xffffffffc0009000, 0x1000, "[moved]")
change(17, words(0xffffffffc0003000) + halves(64, 1) + padded("bpf_prog_filter"))
for page in 1, 2, 3, 9:
    sample(kernel=[0xffffffffc0000010 + 0x1000 * page])
END
}

@test "the kernel is named from a vmlinux under --symbols" {
    mkdir symbols
    printf '%s\n' '.globl _text' '_text: .skip 256' 'vfs_read: .skip 256' 'ksys_read: .skip 256' '_etext: nop' |
        gcc -nostdlib -static -x assembler -o symbols/vmlinux - \
            -Wl,-e,_text,-Ttext-segment=0xffffffff81000000,--build-id=0x$KERNEL_ID
    write <<<"$KERNEL_SCRIPT; sample(kernel=[text + 0x100, text + 0x300])"
    read_recording --symbols symbols
    assert_stacks 'app;ksys_read;vfs_read 1'
}

# Makes "other", which has the same code, with other names and another build id.
build_other() {
    build_workload chains_x86_64.c other -Wl,--build-id=0x0123456789abcdef
    objcopy --redefine-sym outer=renamed other
}

@test "two build ids in the mappings of one path each find their file" {
    build_other
    mkdir symbols
    write <<END
event(); start("chains", "/gone/app"); chain = $OUTER; sample(*chain)
start("other", "/gone/app"); sample(*chain)
END
    mv chains other symbols
    read_recording --symbols symbols
    assert_stacks 'app;root;outer 1' 'app;root;renamed 1'
}

@test "two build ids that are listed for one path serve neither mapping" {
    build_other
    mkdir symbols
    write <<END
event(); start("chains", "/gone/app", "listed"); chain = $OUTER; sample(*chain)
start("other", "/gone/app", "listed"); sample(*chain)
END
    mv chains other symbols
    read_recording --symbols symbols
    assert_stacks 'app;[truncated];[app];[app] 2'
}

@test "the build id that is listed for a path serves only the last file that was there" {
    mkdir symbols
    local first
    for first in '6, 2' '7, 1'; do
        write <<END
event(); start(path="/gone/app", proof="listed"); records.clear()
for inode in ($first), (7, 2):
    execute("app"); mmap(bias + 0x1000, 0x1000, 0x1000, "/gone/app", inode=(8, 1, *inode))
    sample(*$OUTER)
END
        cp chains symbols
        read_recording --symbols symbols
        assert_stacks 'app;[truncated];[app];[app] 1' 'app;root;outer 1'
    done
}

@test "a live process that has a recorded pid is not read" {
    cp "$(command -v sleep)" sleeper
    ./sleeper 600 3>&- &
    local pid=$!
    wait_until test "/proc/$pid/exe" -ef sleeper
    write <<END
import socket
event(); machine(socket.gethostname()); execute("app", pid=$pid)
status = os.stat("sleeper")
line = next(line for line in open("/proc/$pid/maps") if " r-xp " in line)
low, high, offset = (int(number, 16) for number in re.match(r"(\w+)-(\w+) \S+ (\w+)", line).groups())
mmap(low, high - low, offset, "$PWD/sleeper", pid=$pid,
     inode=(os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0))
sample(low + 16, pid=$pid)
END
    rm sleeper
    read_recording
    kill "$pid"
    assert_stacks 'app;[truncated];[sleeper] 1'
    assert_contains "$(<summary)" 'it is not that very file'
}

@test "a perf map names code only where it gives one name" {
    write <<'END'
event(); execute("app"); mmap(0x7f0000000000, 0x1000, 0, "//anon")
sample(0x7f0000000010, 0x7f0000000110); sample(0x7f0000000210)
END
    mkdir symbols
    printf '%s\n' '7f0000000000 100 callee' '7f0000000100 100 caller' '7f0000000200 100 old' \
        '7f0000000200 100 new' >symbols/perf-5000000.map
    read_recording --symbols symbols
    assert_stacks 'app;[truncated];caller;callee 1' 'app;[truncated];[unknown] 1'
}

@test "a recording that is cut anywhere gives its whole samples as partial, or an error" {
    local form length status count last
    for form in file pipe; do
        write whole <<<"form = '$form'; event(); start(); sample(*$OUTER); sample(*$OUTER); sample(*$OUTER)"
        last=0
        for ((length = 3; length < $(stat -c %s whole); length += $(sized 24 1))); do
            head -c $length whole >perf.data
            status=0
            fg-record -i perf.data >samples 2>summary || status=$?
            count=$(grep -c ':$' samples || true)
            ((count >= last)) || fail "$count samples in $length bytes, after $last"
            last=$count
            if ((status != 0)); then
                assert_equal "$status $count" '125 0'
                grep -q '^fg-record: perf.data' summary
            elif [[ $form == file ]] || ((length % 4 != 0)); then
                assert_contains "$(<summary)" 'marked partial'
                assert_equal "$(grep -c ' outer+' samples)" "$count"
            fi
        done
        ((last >= 2))
    done
}

@test "damage ends the reading with an error, after the samples before it" {
    need zstd
    local damage
    for damage in 'records.append(bytes(8)):shorter than its own header' \
        'record(9, words(1, 2)):lacks fields' 'change(10, words(1)):lacks fields' \
        'record(81, bytes(range(32))):Unknown frame' 'record(83, words(9, 0)):longer than its record'; do
        write <<<"event(); start(); sample(*$OUTER); ${damage%%:*}; sample(*$TOP)"
        run -125 fg-record -i perf.data -o samples
        assert_contains "$output" 'perf.data: damaged at byte'
        assert_contains "$output" "${damage##*:}"
        fg-fold -q samples >folded
        assert_stacks 'app;root;outer 1'
    done
}

@test "what cannot be read is refused with its cause" {
    : >perf.data
    refuses 'perf.data is empty'
    echo 'a;b 1' >perf.data
    refuses 'is not a perf.data file'
    echo 2ELIFREP >perf.data
    refuses 'big-endian'
    write <<<'event(fields=1 << 40)'
    refuses 'newer than this fg-record'
    write <<<'event("dummy", config=9)'
    refuses 'no event that takes samples'
    write <<<'event(); features[24] = words(1)'
    refuses 'give that folder'
}

@test "a recording past a limit is refused quickly" {
    need zstd
    write <<<'form = "pipe"; event(); events *= 65537'
    refuses 'more than 65536 events'
    write <<'END'
form = "pipe"; event()
records += [packed(64, events[0]["attributes"] + words(*range(8000)))] * 525
compress(81, 60000)
END
    refuses 'more than 4194304 ids'
    write <<<'event(); start(); features[3] = bytes((64 << 20) + 1)'
    refuses 'larger than 64 MiB'
}

# bats test_tags=plain
@test "records with no rounds between them do not all wait in memory" {
    need zstd
    write <<'END'
form = "pipe"; event(fields=REGISTERS | STACK); start()
setup = records[:]; records.clear()
sample(at("root"), stack=[0] * 8000); records *= 100
compress(81, 60000)
records[:] = setup + records * 160
END
    (ulimit -v $((900 << 10)) && read_recording)
    assert_stacks 'app;root 16000'
}
