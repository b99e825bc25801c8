/* The table of the formats that are recognised only so that the error can name them and say what to
 * do instead. JSON formats that are refused are in json/, since telling them apart needs a parser.
 */
#include "refusals.h"

#include <fnmatch.h>

#include "fg/base/number.h"
#include "fg/format/formats.h"
#include "fg/profile/folded.h"
#include "fg/reader/java.h"

/* Enough to get past a prompt, a banner, or the header that perf report writes. */
#define LINES_SEARCHED 100
#define LONGEST_LINE 256

/* When a refused format is looked for. */
enum stage {
    FIRST,  /* a reader would mistake some of its lines for its own format */
    BEFORE, /* between two readers, in the order of `formats` */
    LAST,   /* such a line may also be in a log, above a profile */
};

/* A row has `magic` (FIRST only), `recognises` (not LAST), `lines` (not BEFORE), or one of the
 * tests (BEFORE only). */
struct refusal {
    struct fg_format format;
    enum stage stage;
    const struct fg_format *next_reader; /* for BEFORE */

    size_t offset;
    struct fg_span magic;
    const char *lines[5]; /* patterns for fnmatch, of which a trimmed line matches any */
    const char *previous; /* if given, the last line above that one must match it */
    bool (*recognises)(struct fg_head head);
    bool (*line_test)(struct fg_span line);
    bool (*pair_test)(struct fg_span line, struct fg_span next);
};

static bool is_perf_data(struct fg_head head)
{
    /* The magic is a 64-bit number, in the byte order of the machine that recorded. */
    static const char *const magics[] = {"PERFILE2", "2ELIFREP", "PERFFILE"};
    return FG_STARTS_WITH_ANY(head.bytes, magics);
}

/* Whether `text` starts with `wanted`, ignoring white space. */
static bool starts_compacted(struct fg_span text, const char *wanted)
{
    for (size_t i = 0; i < text.length && *wanted; i++)
        if ((unsigned char)text.bytes[i] > ' ' && text.bytes[i] != *wanted++)
            return false;
    return !*wanted;
}

/* DTrace's option oformat, on FreeBSD, puts a list "probes" in an element "dtrace". */
static bool is_structured_dtrace(struct fg_head head)
{
    return starts_compacted(head.bytes, "{\"dtrace\":{\"probes\":") ||
           starts_compacted(head.bytes, "<dtrace><probes>");
}

/* Whether an unindented line starts JSON that, without its white space, starts with `wanted`. */
static bool has_json(struct fg_head head, const char *wanted)
{
    for (struct fg_span rest = head.bytes; rest.length > 0; fg_span_split(&rest, '\n'))
        if (rest.bytes[0] == '{' && starts_compacted(rest, wanted))
            return true;
    return false;
}

static bool is_jfr_json(struct fg_head head)
{
    return has_json(head, "{\"recording\":{\"events\":[");
}

static bool opens_jfr_xml(struct fg_span line, struct fg_span next)
{
    return fg_span_starts_with(line, "<recording xmlns:xsi=") && fg_span_is(next, "<events>");
}

static bool is_javacore_line(struct fg_span line)
{
    struct fg_span rest = line;
    if (fg_text_skip(&rest, "0SECTION "))
        return fg_span_find(rest, " subcomponent dump routine");
    return fg_text_skip(&rest, "4XESTACKTRACE ") && fg_span_starts_with(fg_span_trim(rest), "at ");
}

/* heaptrack's records would pass for folded stacks of one frame. The first gives its version, and
 * the second the program. */
static bool is_heaptrack(struct fg_head head)
{
    struct fg_span line;
    if (!fg_head_next_line(&head, &line) || !fg_text_skip(&line, "v ") ||
        !fg_parse_hex(fg_span_word(&line), &(uint64_t){0}) || !fg_is_decimal(fg_span_trim(line)))
        return false;
    return fg_span_starts_with(head.bytes, "X ") || fg_span_starts_with(head.bytes, "x ");
}

/* In Python's marshal format, a dictionary whose first key is a tuple of three that starts with a
 * string. The top bit of a type says that the value is referred to again. */
static bool is_pstats(struct fg_head head)
{
    const char *bytes = head.bytes.bytes;
    return head.bytes.length > 4 && (bytes[0] & 0x7f) == '{' && (bytes[1] & 0x7f) == ')' &&
           bytes[2] == 3 && (bytes[3] & 0x7f) != 0 && strchr("zZaAut", bytes[3] & 0x7f);
}

/* "go 1.22 trace", padded with NUL. */
static bool is_go_trace(struct fg_head head)
{
    struct fg_span rest = head.bytes;
    return fg_text_skip(&rest, "go 1.") && fg_text_digits(&rest).length > 0 &&
           fg_text_skip(&rest, " trace") && rest.length > 0 && rest.bytes[0] == '\0';
}

/* The header of the first event follows that of the first buffer, of 72 bytes. It has a version,
 * the width of a pointer, a marker, its size, and the type of the event that describes the log. */
static bool is_etl(struct fg_head head)
{
    if (head.bytes.length < 80)
        return false;
    const char *event = head.bytes.bytes + 72;
    return (memcmp(event, "\2\0\1\300", 4) == 0 || memcmp(event, "\2\0\2\300", 4) == 0) &&
           memcmp(event + 6, "\0\0", 2) == 0;
}

static bool take_varint(struct fg_span *rest, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && rest->length > 0; shift += 7) {
        unsigned char byte = (unsigned char)rest->bytes[0];
        *rest = fg_span_drop(*rest, 1);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Removes a protobuf field that is a varint or has a length. `content` is empty for a varint. */
static bool take_field(struct fg_span *rest, uint64_t *tag, struct fg_span *content)
{
    uint64_t value;
    if (!take_varint(rest, tag) || (*tag & 5) != 0 || !take_varint(rest, &value))
        return false;
    uint64_t length = *tag & 2 ? value : 0;
    if (length > rest->length)
        return false;
    *content = fg_span_take(*rest, length);
    *rest = fg_span_drop(*rest, length);
    return true;
}

/* A trace has no magic. It is a list of packets, nearly all with a trusted_packet_sequence_id. */
static bool is_perfetto(struct fg_head head)
{
    enum {
        PACKET_TAG = 1 << 3 | 2,
        SEQUENCE_ID_TAG = 10 << 3,
        PACKETS_TRIED = 64,
        PACKETS_NEEDED = 2,
    };
    unsigned found = 0;
    uint64_t tag;
    struct fg_span packet;
    for (int i = 0; i < PACKETS_TRIED && take_field(&head.bytes, &tag, &packet); i++) {
        if (tag != PACKET_TAG)
            return false;
        bool has_id = false;
        for (struct fg_span content; packet.length > 0; has_id |= tag == SEQUENCE_ID_TAG)
            if (!take_field(&packet, &tag, &content))
                return false;
        found += has_id;
    }
    return found >= PACKETS_NEEDED;
}

#define IS(what, what_to_do)                          \
    {                                                 \
        .description = (what), .advice = (what_to_do) \
    }
#define MAGIC(at, bytes) .offset = (at), .magic = {bytes, sizeof(bytes) - 1}

#define UNPACK "unpack it, and give the profile that is in it"
#define NO_CALLERS "it holds no callers, so record the program with fg-record"
#define NO_STACKS \
    "it holds callers and callees but not whole stacks, so record the program with fg-record"
#define USE_SIMPLEPERF "record with simpleperf instead, and fold the text of its report_sample.py"
#define USE_PPROF "get the profile from /debug/pprof with no debug parameter, which gives pprof"
#define USE_JFR_FILE "give the .jfr file itself"
#define USE_TRACEPOINT "record the tracepoint with its stacks: fg-record -e SUBSYSTEM:EVENT"
#define USE_DOTNET_TRACE                                                                        \
    "convert it with dotnet-trace convert --format speedscope FILE, and fold the file that it " \
    "writes"
#define USE_HEAPTRACK_PRINT "heaptrack_print FILE -F out.folded && fg-fold out.folded"
#define USE_HEAPTRACK                                                       \
    "for a flame graph of the heap, record with heaptrack and convert its " \
    "file: " USE_HEAPTRACK_PRINT
#define USE_XDEBUG_TRACE \
    "record with xdebug.trace_format=1, which stackcollapse-xdebug.php converts"
#define CONVERT(command) "convert it: " command " FILE | fg-fold"

static const struct refusal refusals[] = {
    {IS("a zip archive", UNPACK), FIRST, MAGIC(0, "PK\3\4")},
    {IS("a tar archive", UNPACK), FIRST, MAGIC(257, "ustar\0")},
    {IS("a tar archive", UNPACK), FIRST, MAGIC(257, "ustar  \0")},
    {IS("a program or a core file", "to profile a program, run it: fg-record -- PROGRAM | fg-fold"),
     FIRST, MAGIC(0, "\177ELF")},
    {IS("gprof's gmon.out", NO_STACKS), FIRST, MAGIC(0, "gmon\1\0\0\0")},
    {IS("a protobuf report of simpleperf",
        "print its perf.data with simpleperf's report_sample.py, and fold that text"),
     FIRST, MAGIC(0, "SIMPLEPERF\1\0")},
    {IS("an Android method trace", USE_SIMPLEPERF), FIRST, MAGIC(0, "*version\n")},
    {IS("an Android method trace", USE_SIMPLEPERF), FIRST, MAGIC(0, "SLOW\363\0")},
    {IS("a .NET trace (nettrace)", USE_DOTNET_TRACE), FIRST, MAGIC(0, "Nettrace\24\0\0\0")},
    {IS("a .NET trace (nettrace)", USE_DOTNET_TRACE), FIRST, MAGIC(0, "Nettrace\0\0\0\0")},
    {IS("a Windows event trace (ETL)", "open its stacks in PerfView, choose Speed Scope under "
                                       "File, Save View As, and fold that file"),
     FIRST, .recognises = is_etl},
    {IS("a Perfetto trace",
        "convert it with Perfetto's traceconv: traceconv json FILE out.json for slices, or "
        "traceconv profile --perf FILE for sampled stacks"),
     FIRST, .recognises = is_perfetto},
    {IS("a profile of Python's cProfile (pstats)", NO_STACKS), FIRST, .recognises = is_pstats},
    {IS("a recording of Memray", "draw it with memray flamegraph FILE"), FIRST,
     MAGIC(0, "memray\0")},
    {IS("a recording of heaptrack", "convert it: " USE_HEAPTRACK_PRINT), FIRST,
     .recognises = is_heaptrack},
    {IS("a Java heap dump (HPROF)",
        "open it in VisualVM or Eclipse MAT; for allocations by stack, fold a JFR recording"),
     FIRST, MAGIC(0, "JAVA PROFILE 1.0.")},
    {IS("a CPU profile of gperftools", CONVERT("go tool pprof -proto PROGRAM")), FIRST,
     MAGIC(0, "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")},
    {IS("a profile of Perl's NYTProf", CONVERT("nytprofcalls")), FIRST, MAGIC(0, "NYTProf 5 0\n")},
    {IS("an execution trace of Go", "convert one kind of wait (net, sync, syscall or sched): go "
                                    "tool trace -pprof=sync FILE | fg-fold"),
     FIRST, .recognises = is_go_trace},
    {IS("a trace.dat of trace-cmd", USE_TRACEPOINT), FIRST, MAGIC(0, "\27\10Dtracing")},
    {IS("a time and allocation report of GHC", CONVERT("inferno-collapse-ghcprof")), FIRST,
     .lines = {"* Time and Allocation Profiling Report*"}},
    {IS("a profile of Xdebug", NO_STACKS), FIRST, .lines = {"creator: xdebug *"}},
    {IS("a profile of cachegrind", NO_CALLERS), FIRST, .previous = "cmd: *",
     .lines = {"events: Ir*"}},
    {IS("a profile in callgrind's format", NO_STACKS), FIRST,
     .lines = {"# callgrind format", "creator: callgrind-*"}},
    {IS("a profile in callgrind's format", NO_STACKS), FIRST, .previous = "events: *",
     .lines = {"f[ln]=*", "ob=*", "summary: [0-9]*"}},
    {IS("a function trace of Xdebug", CONVERT("stackcollapse-xdebug.php")), FIRST,
     .previous = "File format: [0-9]*", .lines = {"TRACE START \\[*]"}},
    {IS("a function trace of Xdebug as plain text or HTML", USE_XDEBUG_TRACE), FIRST,
     .lines = {"TRACE START \\[*]", "<table *class='xdebug-trace'*"}},
    {IS("a heap profile of massif", "ms_print shows it; " USE_HEAPTRACK), FIRST,
     .previous = "cmd: *", .lines = {"time_unit: *"}},
    {IS("a heap profile of jemalloc", CONVERT("jeprof --collapsed PROGRAM")), FIRST,
     .previous = "heap_v2/[0-9]*", .lines = {"t[*]: *"}},
    {IS("a heap profile of gperftools", CONVERT("go tool pprof -proto PROGRAM")), FIRST,
     .lines = {"heap profile: *] @ heapprofile", "heap profile: *] @ heap_v2/[0-9]*"}},
    {IS("the text of perf report", "fold the samples themselves: perf script --header | fg-fold"),
     FIRST, .lines = {"# Samples: * of event* '*'"}},
    {IS("perf's dump of raw records", "leave out -D: perf script --header | fg-fold"), FIRST,
     .lines = {". ... raw event: size * bytes"}},
    {IS("a trace of ftrace", USE_TRACEPOINT), FIRST, .lines = {"# tracer: *"}},

    {IS("a binary perf.data file", "fold the text of perf script, or read it with no need for "
                                   "perf: fg-record -i FILE | fg-fold"),
     BEFORE, &fg_format_jfr, .recognises = is_perf_data},
    {IS("the JSON of jfr print --json", USE_JFR_FILE), BEFORE, &fg_format_pprof,
     .recognises = is_jfr_json},
    {IS("the XML of jfr print --xml", USE_JFR_FILE), BEFORE, &fg_format_pprof,
     .pair_test = opens_jfr_xml},
    {IS("DTrace's output as JSON or XML",
        "run dtrace without the option oformat, since only its text is read"),
     BEFORE, &fg_format_v8, .recognises = is_structured_dtrace},
    {IS("an OpenJ9 javacore, which is not read",
        "sample that JVM with async-profiler instead: asprof -e wall -o collapsed PID | fg-fold"),
     BEFORE, &fg_format_bpftrace, .line_test = is_javacore_line},

    {IS("a report of gprof", NO_STACKS), LAST,
     .lines = {"Flat profile:", "index % time *self *children *called *name"}},
    {IS("a report of callgrind_annotate", NO_STACKS), LAST,
     .lines = {"Profile data file '*' (creator: *)"}},
    {IS("a report of cg_annotate", NO_CALLERS), LAST, .previous = "Command: *",
     .lines = {"Data file: *"}},
    {IS("a report of Python's cProfile", NO_STACKS), LAST,
     .lines = {"ncalls *tottime *percall *cumtime *percall *filename:lineno(function)"}},
    {IS("a report of massif's ms_print", USE_HEAPTRACK), LAST, .lines = {"ms_print arguments: *"}},
    {IS("a report of heaptrack_print", "convert the recording: " USE_HEAPTRACK_PRINT), LAST,
     .lines = {"MOST CALLS TO ALLOCATION FUNCTIONS"}},
    {IS("a report of VTune", CONVERT("inferno-collapse-vtune")), LAST,
     .lines = {"Function Stack,CPU Time:Self,Module"}},
    {IS("a call tree of Visual Studio's profiler", CONVERT("inferno-collapse-vsprof")), LAST,
     .lines = {"Level,Function Name,Number of Calls,*"}},
    {IS("an export of xctrace", CONVERT("inferno-collapse-xctrace")), LAST,
     .lines = {"<trace-query-result>*"}},
    {IS("a call tree copied from Instruments",
        "open it in speedscope, export it from there, and fold that file"),
     LAST, .lines = {"*\t*\tSymbol Name", "*\t*\tSymbol Names"}},
    {IS("a call graph of pmcstat", CONVERT("stackcollapse-pmc.pl")), LAST,
     .lines = {"@ * \\[[0-9]* samples]"}},
    {IS("a Go profile as text", USE_PPROF), LAST, .lines = {"heap profile: *@ heap/[0-9]*"}},
    {IS("an SVG or HTML file", "give the profile that it was drawn from"), LAST,
     .lines = {"<svg[ >]*", "<!DOCTYPE svg*", "<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] [Hh][Tt][Mm][Ll]*",
               "<[?]xml *<svg[ >]*", "<[?]xml *<!DOCTYPE svg*"}},
};

static bool matches(const struct refusal *row, const char *previous, const char *line)
{
    if (row->previous && fnmatch(row->previous, previous, 0) != 0)
        return false;
    for (size_t i = 0; i < FG_COUNT(row->lines) && row->lines[i]; i++)
        if (fnmatch(row->lines[i], line, 0) == 0)
            return true;
    return false;
}

/* The earliest line that matches decides. */
static const struct fg_format *find_by_line(struct fg_head head, enum stage stage)
{
    char previous[LONGEST_LINE] = "";
    struct fg_span line;
    for (int number = 0; number < LINES_SEARCHED && fg_head_next_line(&head, &line); number++) {
        char text[LONGEST_LINE];
        line = fg_span_trim(line);
        if (fg_folded_is_declared(line))
            return NULL;
        snprintf(text, sizeof(text), "%.*s", FG_SPAN_ARGUMENTS(line));
        for (const struct refusal *row = refusals; row < refusals + FG_COUNT(refusals); row++)
            if (row->stage == stage && matches(row, previous, text))
                return &row->format;
        if (line.length > 0)
            memcpy(previous, text, sizeof(text));
    }
    return NULL;
}

static bool has_magic(struct fg_head head, const struct refusal *row)
{
    return row->magic.length > 0 && head.bytes.length >= row->offset + row->magic.length &&
           memcmp(head.bytes.bytes + row->offset, row->magic.bytes, row->magic.length) == 0;
}

const struct fg_format *fg_refused_first(struct fg_head head)
{
    for (const struct refusal *row = refusals; row < refusals + FG_COUNT(refusals); row++)
        if (row->stage == FIRST &&
            (has_magic(head, row) || (row->recognises && row->recognises(head))))
            return &row->format;
    /* A tool that converted a report to folded text may have left the report's comments in. */
    const struct fg_format *report = find_by_line(head, FIRST);
    return report && fg_folded_evidence(head.bytes) != FG_EVIDENCE_STRONG ? report : NULL;
}

const struct fg_format *fg_refused_before(struct fg_head head, const struct fg_format *format)
{
    for (const struct refusal *row = refusals; row < refusals + FG_COUNT(refusals); row++)
        if (row->next_reader == format &&
            ((row->recognises && row->recognises(head)) ||
             (row->line_test && fg_head_has_line(head, row->line_test)) ||
             (row->pair_test && fg_head_has_pair(head, row->pair_test))))
            return &row->format;
    return NULL;
}

const struct fg_format *fg_refused_last(struct fg_head head)
{
    return find_by_line(head, LAST);
}
