"""Writes a perf.data file that no perf here would, from a script on standard input.

Usage: write_perf_data.py FILE <SCRIPT

The script is Python, and calls the functions below, which add events and records in their order.
The layouts are those of <linux/perf_event.h> and of perf.data-file-format.txt in Linux.
"""
import functools
import os
import re
import struct
import subprocess
import sys

IP, TID, TIME, READ, CALLCHAIN, PERIOD = 1, 2, 4, 16, 32, 256
RAW, BRANCHES, REGISTERS, STACK, IDENTIFIER = 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 16
KERNEL, USER, GUEST_KERNEL, GUEST_USER = 1, 2, 4, 5
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
PID = 5000000  # above the kernel's limit
SECOND = 10**9

events = []
records = []
build_ids = []
features = {}
form = "file"  # or "pipe"
clock = SECOND


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def halves(*numbers):
    return struct.pack(f"<{len(numbers)}I", *(number % 2**32 for number in numbers))


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text):
    return halves(len(padded(text))) + padded(text)


def packed(kind, body=b"", flags=0):
    return struct.pack("<IHH", kind, flags, 8 + len(body)) + body


def record(kind, body=b"", flags=0):
    records.append(packed(kind, body, flags))


def when(time):
    """A record with no time of its own comes a millisecond after the last such."""
    global clock
    clock += 10**6 * (time is None)
    return clock if time is None else time


def change(kind, body, flags=0, pid=PID, time=None, source=1):
    record(kind, body + halves(pid, pid) + words(when(time), source), flags)


def event(name="cpu-clock", kind=1, config=0, fields=CALLCHAIN, frequency=1000, read_format=0):
    """Its id is its number, from 1. Branches are calls, and the registers are rbp, rsp and rip."""
    fields |= IDENTIFIER | IP | TID | TIME | PERIOD
    flags = 1 << 18 | (1 << 10 if frequency else 0)
    attributes = (halves(kind, 128) + words(config, frequency or 1, fields, read_format, flags)
                  + words(0, 0, 0, 1 << 11, 7 << 6)).ljust(128, b"\0")
    events.append({"name": name, "fields": fields, "attributes": attributes})


def machine(host="elsewhere", release="1.2.3", processor="x86_64"):
    features.update({3: string(host), 4: string(release), 6: string(processor)})


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.lru_cache(maxsize=None)
def instructions(path, function):
    listing = tool("objdump", "--no-show-raw-insn", f"--disassemble={function}", path)
    return [(int(address, 16), text)
            for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.M)]


def build_id_of(path):
    return bytes.fromhex(re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1])


def list_build_id(path, identity, mode=USER):
    body = halves(-1) + identity.ljust(20, b"\0") + halves(len(identity)) + padded(path)
    build_ids.append(packed(67, body + bytes(4), mode | 1 << 15))


def mmap(start, size, offset, path, identity=b"", inode=(0, 0, 0, 0), **owner):
    """`inode` has the two numbers of the device, the inode's, and its generation."""
    file = (halves(len(identity)) + identity.ljust(20, b"\0") if identity
            else halves(*inode[:2]) + words(*inode[2:]))
    pid = owner.get("pid", PID)
    change(10, halves(pid, pid) + words(start, size, offset) + file + halves(5, 2) + padded(path),
           USER | (1 << 14 if identity else 0), **owner)


def execute(name, **owner):
    pid = owner.get("pid", PID)
    change(3, halves(pid, pid) + padded(name), 1 << 13, **owner)


def start(file="chains", path=None, proof="mapped", **owner):
    """Runs `file`, as if from `path`. Its build id is "mapped", "listed", or not there."""
    global program, bias
    program, path = file, path or os.path.abspath(file)
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", tool("readelf", "-lW", file))
    offset, address, size = (int(number, 16) for number in segment.groups())
    bias = 0x555500000000 if address < 0x400000 else 0
    status = os.stat(file)
    execute("app", **owner)
    mmap(bias + (address & -4096), (address % 4096 + size + 4095) & -4096, offset & -4096, path,
         build_id_of(file) if proof == "mapped" else b"",
         (os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0), **owner)
    if proof == "listed":
        list_build_id(path, build_id_of(file))


def at(function, pattern="", step=0):
    """The address of the first instruction that matches, or of the one `step` further."""
    listing = instructions(program, function)
    index = next(index for index, (_, text) in enumerate(listing) if re.search(pattern, text))
    return bias + listing[index + step][0]


def after(caller, callee):
    """The return address of a call. The callee "*" is a call through a pointer."""
    return at(caller, r"call +\*" if callee == "*" else f"call.*<{re.escape(callee)}>", 1)


def target(caller):
    """Where its first call leads."""
    listing = "\n".join(text for _, text in instructions(program, caller))
    return bias + int(re.search(r"call +(\w+)", listing)[1], 16)


def calls(*functions):
    """The chain of functions that all have frames, from the outermost."""
    returns = [after(*pair) for pair in zip(functions, functions[1:])]
    return [at(functions[-1], "mov", 1), *reversed(returns)]


def sample(*user, kernel=(), weight=1, source=1, pid=PID, time=None, mode=None, chain=None,
           counts=(), raw=b"", branches=(), stack=()):
    """`user` and `kernel` are addresses, from the innermost."""
    if chain is None:
        chain = [IN_KERNEL, *kernel] * bool(kernel) + [IN_USER, *user] * bool(user)
    pc = [*kernel, *user, 0][0]
    optional = {
        READ: words(len(counts), *(word for index, count in enumerate(counts, 1)
                                   for word in (count, index))),
        CALLCHAIN: words(len(chain), *chain),
        RAW: halves(len(raw) + 4) + raw + bytes(4),
        BRANCHES: words(len(branches), *(word for call in branches for word in (*call, 0))),
        REGISTERS: words(2, 0, 0x7ffc00000000, pc),
        STACK: words(8 * len(stack), *stack, 8 * len(stack)),
    }
    fields = events[min(source, len(events)) - 1]["fields"]
    record(9, words(source, pc) + halves(pid, pid) + words(when(time), weight)
           + b"".join(body for field, body in optional.items() if fields & field),
           mode or (KERNEL if kernel else USER))


def end_round():
    record(68)


def kernel_mmap(start, size, path, offset=0):
    change(1, halves(-1, 0) + words(start, size, offset) + padded(path), KERNEL, pid=-1)


def kernel(text, identity):
    kernel_mmap(text, 0x1000000, "[kernel.kallsyms]_text", text)
    list_build_id("[kernel.kallsyms]", identity, KERNEL)


def compress(kind, size):
    """Makes one zstd stream of the records so far, in records of `kind` with `size` bytes each."""
    stream = subprocess.run(["zstd"], input=b"".join(records), check=True,
                            capture_output=True).stdout
    records.clear()
    for offset in range(0, len(stream), size):
        part = stream[offset:offset + size]
        record(kind, part if kind == 81 else words(len(part)) + part + bytes(-len(part) % 8))


def pipe_form():
    header = [packed(64, event["attributes"] + words(number))
              + packed(78, words(2, number) + padded(event["name"]))
              for number, event in enumerate(events, 1)]
    header += [packed(80, words(number) + body) for number, body in features.items()]
    return b"PERFILE2" + words(16) + b"".join(header + records)


def file_form():
    features[12] = halves(len(events), 128) + b"".join(
        event["attributes"] + halves(1) + string(event["name"]) + words(number)
        for number, event in enumerate(events, 1))
    if build_ids:
        features[2] = b"".join(build_ids)
    ids = words(*range(1, len(events) + 1))
    table = b"".join(event["attributes"] + words(104 + 8 * index, 8)
                     for index, event in enumerate(events))
    data = b"".join(records)
    data_offset = 104 + len(ids) + len(table)
    offset = data_offset + len(data) + 16 * len(features)
    places = b""
    for number in sorted(features):
        places += words(offset, len(features[number]))
        offset += len(features[number])
    header = b"PERFILE2" + words(104, 144, 104 + len(ids), len(table), data_offset, len(data), 0, 0,
                                 sum(1 << number for number in features), 0, 0, 0)
    return header + ids + table + data + places + b"".join(map(features.get, sorted(features)))


machine()
exec(sys.stdin.read())
with open(sys.argv[1], "wb") as output:
    output.write(pipe_form() if form == "pipe" else file_form())
