"""Writes small binary JFR files that no recorder would, each named after its case.

Usage: write_jfr.py CASE...

The ids and the order of the fields differ from the JDK's, so a reader must follow the metadata.
"""
import struct
import sys

METADATA, CHECKPOINT = 0, 1
TICKS_PER_SECOND = 2 * 10**9

# A field is "name type [array] [key] [UNIT]".
TYPES = {
    "long": [], "int": [], "boolean": [], "double": [], "java.lang.String": [],
    "jdk.jfr.Timespan": ["value java.lang.String"],
    "Symbol": ["string java.lang.String"],
    "Point": ["x double", "tags int array"],
    "java.lang.Thread": ["javaThreadId long", "javaName java.lang.String"],
    "Class": ["name Symbol key"],
    "Method": ["hidden boolean", "name Symbol key", "type Class key"],
    "Frame": ["lineNumber int", "method Method key"],
    "Trace": ["frames Frame array", "truncated boolean"],
    "jdk.ExecutionSample": ["startTime long", "place Point", "stackTrace Trace key",
                            "sampledThread java.lang.Thread key"],
    "jdk.ThreadPark": ["startTime long", "duration long TICKS", "stackTrace Trace key"],
    "jdk.ThreadSleep": ["startTime long", "duration long MILLISECONDS", "stackTrace Trace key"],
    "jdk.ObjectAllocationSample": ["startTime long", "weight long", "stackTrace Trace key"],
    "profiler.WallClockSample": ["startTime long", "samples int", "timeSpan long TICKS",
                                 "stackTrace Trace key", "state Symbol key"],
    "jdk.CPUTimeSample": ["startTime long", "samplingPeriod long NANOSECONDS"],
}
ASYNC_PROFILER = {"profiler.types.LogLevel": ["name java.lang.String"]}
IDS = {name: 20 + index for index, name in enumerate({**TYPES, **ASYNC_PROFILER})}


def integers(*numbers):
    out = bytearray()
    for number in numbers:
        number %= 1 << 64
        for _ in range(8):
            if number < 0x80:
                break
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def utf8(text):
    data = text.encode(errors="surrogatepass")
    return integers(3, len(data)) + data


def record(type_id, body):
    """The size takes four bytes whatever its value, as the JVM writes it."""
    body = integers(type_id) + body
    size = len(body) + 4
    return bytes(size >> shift & 0x7F | (shift < 21) << 7 for shift in (0, 7, 14, 21)) + body


def field_element(text):
    name, type_name, *flags = text.split()
    attributes = {"name": name, "class": IDS.get(type_name, 999)}
    if "array" in flags:
        attributes["dimension"] = 1
    if "key" in flags:
        attributes["constantPool"] = "true"
    units = [("annotation", {"class": IDS["jdk.jfr.Timespan"], "value": flag}, [])
             for flag in flags if flag.isupper()]
    return "field", attributes, units


def metadata(changes=None, nesting=0):
    strings = {}

    def index(text):
        return strings.setdefault(str(text), len(strings))

    def element(name, attributes, children):
        pairs = [index(part) for pair in attributes.items() for part in pair]
        return (integers(index(name), len(attributes), *pairs, len(children))
                + b"".join(element(*child) for child in children))

    classes = [("class", {"name": name, "id": IDS[name]}, [field_element(f) for f in fields])
               for name, fields in {**TYPES, **(changes or {})}.items()]
    tree = integers(index("root"), 0, 1) * nesting
    tree += element("root", {}, [("metadata", {}, classes)])
    return record(METADATA, integers(0, 0, 1, len(strings)) + b"".join(map(utf8, strings)) + tree)


def checkpoint(pools, is_flush=False):
    body = integers(0, 0, 0, is_flush, len(pools))
    for name, constants in pools.items():
        body += integers(IDS.get(name, 999), len(constants))
        body += b"".join(integers(key) + value for key, value in constants.items())
    return record(CHECKPOINT, body)


def trace(*methods, is_truncated=False):
    frames = b"".join(integers(7, method) for method in methods)
    return integers(len(methods)) + frames + bytes([is_truncated])


POOLS = {
    "Symbol": {1: utf8("com/acme/Kiln"), 2: utf8("fire"), 3: utf8("main"), 4: utf8("apply")},
    "Class": {1: integers(1)},
    "Method": {1: integers(0, 2, 1), 2: integers(0, 3, 1), 3: integers(1, 4, 1)},
    "Trace": {1: trace(1, 3, 2), 2: trace(2)},
    "java.lang.Thread": {1: integers(5) + utf8("main")},
}


def event(name, *numbers):
    return record(IDS[name], integers(*numbers))


def sample(stack=1, thread=1):
    place = struct.pack(">d", -1.5) + integers(2, 300, -1)
    return record(IDS["jdk.ExecutionSample"], integers(0) + place + integers(stack, thread))


def chunk(*records, **changes):
    body = b"".join(records)
    header = {"major": 2, "minor": 1, "size": 68 + len(body), "checkpoint": 68, "metadata": 68,
              "start": 10**18, "duration": 10**9, "ticks": 0, "frequency": TICKS_PER_SECOND,
              "state": 0, **changes}
    return b"FLR\0" + struct.pack(">HH7QB3x", *header.values()) + body


def recording(*events, types=None, pools=None, **changes):
    events = events or [sample()]
    return chunk(*events, checkpoint({**POOLS, **(pools or {})}), metadata(types), **changes)


def named(name, **changes):
    return recording(pools={"java.lang.Thread": {1: integers(5) + name}}, **changes)


def strings():
    names = [integers(5, 3) + b"f\xfcr", integers(4, 3, 0x61, 0xD83D, 0xDD25),
             utf8("b\ud83d\udd25"), integers(2, 9)]
    threads = {key: integers(key) + name for key, name in enumerate(names, 1)}
    return recording(*(sample(2, key) for key in threads),
                     pools={"java.lang.Thread": threads, "java.lang.String": {9: utf8("pooled")}})


def flushed(**changes):
    """Two samples are flushed. The third refers to a stack trace that is not written yet."""
    start = metadata() + sample() + sample() + checkpoint(POOLS, is_flush=True)
    return chunk(start, sample(3), **{"size": 68 + len(start), **changes})


def one_name_many_times(*padding):
    methods = range(1, 20000)
    return recording(*(sample(m) for m in methods), *padding, pools={
        "Symbol": {1: utf8("K" * 60000), **{m + 1: utf8(f"f{m}") for m in methods}},
        "Method": {m: integers(0, m + 1, 1) for m in methods},
        "Trace": {m: trace(m) for m in methods}})


def one_stack_many_times():
    threads = {key: integers(key) + utf8(f"t{key}") for key in range(1, 20000)}
    return recording(*(sample(1, key) for key in threads),
                     pools={"java.lang.Thread": threads, "Trace": {1: trace(*[1] * 90000)}})


def second(number, *events):
    """One chunk of a recording that starts a chunk every second."""
    return recording(*events, start=10**18 + number * 10**9)


def allocation(weight):
    return event("jdk.ObjectAllocationSample", 0, weight, 1)


def with_pool(body):
    return chunk(metadata(), record(CHECKPOINT, integers(0, 0, 0, 0) + body))


CASES = {
    "plain": lambda: recording(sample(), record(900, b"?"), sample(), sample(2)),
    "many-events": lambda: recording(sample() * 4000000),
    "strings": strings,
    "missing-constants": lambda: recording(sample(8), sample(3, 8),
                                           pools={"Trace": {3: trace(8, 2)}}),
    "truncated": lambda: recording(sample(1), sample(2), pools={
        "Trace": {1: trace(*[1] * 6, is_truncated=True), 2: trace(1, 1, 1, 1, 2, 1)}}),
    "async-profiler-depth": lambda: recording(types=ASYNC_PROFILER,
                                              pools={"Trace": {1: trace(*[1] * 2048)}}),
    "durations": lambda: recording(event("jdk.ThreadPark", 0, 2469134, 2),
                                   event("jdk.ThreadSleep", 0, 3, 2)),
    "negative": lambda: recording(event("jdk.ThreadPark", 0, 2, 2),
                                  event("jdk.ThreadPark", 0, -2, 2)),
    "unordered": lambda: recording(*(event("jdk.ObjectAllocationSample", *numbers) for numbers in
                                     [(20, 100, 1), (10, 10**9, 2), (30, 200, 1)])),
    "batches": lambda: recording(event("profiler.WallClockSample", 0, 30, 10**9, 1, 2),
                                 event("jdk.CPUTimeSample", 5, 1000)),
    "new-metadata": lambda: chunk(metadata({"jdk.ExecutionSample": ["startTime long"]}), sample(),
                                  checkpoint(POOLS), metadata()),
    "renamed": lambda: named(utf8("first")) + named(utf8("second"), start=10**18 + 10**9),
    "unrelated": lambda: named(utf8("first")) + named(utf8("second"), start=10**18 + 10**11),
    "0-idle": lambda: second(0, allocation(10)),
    "1-busy": lambda: second(1, sample(1), allocation(1000), allocation(20)),
    "2-idle": lambda: second(2, allocation(200)),
    "3-busy": lambda: second(3, sample(2)),
    "many-batches": lambda: recording(
        event("profiler.WallClockSample", 0, 1000, 2 * 10**9, 1, 2) * 100000,
        pools={"Trace": {1: trace(*[1] * 320)}}),
    "killed": lambda: flushed(state=3),
    "never-flushed": lambda: chunk(sample(), metadata=0, size=1 << 30),
    "cut": lambda: flushed(size=1 << 62),
    "no-samples": lambda: recording(event("Class", 1)),

    "version-0": lambda: recording(major=0, minor=9),
    "far-metadata": lambda: recording(metadata=1 << 62),
    "no-clock": lambda: recording(frequency=0),
    "no-metadata": lambda: chunk(sample()),
    "garbage-after": lambda: recording() + b"more",
    "empty-record": lambda: recording(integers(0, 30)),
    "long-record": lambda: recording(integers(1 << 40, 30)),
    "short-event": lambda: recording(event("jdk.ExecutionSample", 0)),
    "huge-metadata": lambda: chunk(integers(1 << 25, METADATA), size=1 << 62),
    "huge-checkpoint": lambda: chunk(integers(1 << 40, CHECKPOINT), size=1 << 62),
    "huge-string-table": lambda: chunk(record(METADATA, integers(0, 0, 1, 1 << 60))),
    "huge-pool": lambda: with_pool(integers(1, IDS["long"], 1 << 60)),
    "huge-array": lambda: recording(pools={"Trace": {1: integers(1 << 60)}}),
    "huge-string": lambda: named(integers(3, 1 << 60)),
    "many-constants": lambda: with_pool(integers(1, IDS["long"], 16000001) + bytes(32000002)),
    "unknown-encoding": lambda: named(integers(6)),
    "unknown-pool": lambda: recording(pools={"Other": {1: b"?"}}),
    "unknown-type": lambda: recording(types={"Point": ["x Other"]}),
    "cyclic-type": lambda: recording(types={"Point": ["left Point", "right Point"]}),
    "empty-type": lambda: recording(types={"Point": []}),
    "cyclic-string": lambda: recording(pools={"Symbol": {1: integers(2, 9)},
                                              "java.lang.String": {9: integers(2, 9)}}),
    "deep-metadata": lambda: chunk(metadata(nesting=100000)),
    "deep-stack": lambda: recording(pools={"Trace": {1: trace(*[1] * 100001)}}),
    "long-stack": lambda: recording(pools={"Symbol": {1: utf8("K" * 60000)},
                                           "Trace": {1: trace(*[1] * 2000)}}),
    "one-name-many-times": one_name_many_times,
    "one-stack-many-times": one_stack_many_times,
    "one-sample-many-times": lambda: recording(sample() * 100000,
                                               pools={"Trace": {1: trace(*[1] * 90000)}}),
    "padded-names": lambda: one_name_many_times(record(900, bytes(12000000))),
}

for case in sys.argv[1:]:
    with open(case, "wb") as file:
        file.write(CASES[case]())
