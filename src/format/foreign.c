/* Files that are not read, known by their first bytes or by a line near their start, so that the
 * message can name them and say what to do instead. */
#include "foreign.h"

#include "fg/profile/folded.h"

#include <fnmatch.h>

/* Below a prompt, a banner, or the header that perf report writes. */
#define LINES_SEARCHED 100
#define LONGEST_LINE 256

#define MAGIC(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }

#define UNPACK "unpack it, and give the profile that is in it"
#define NO_STACKS \
    "it holds callers and callees but not whole stacks, so record the program with fg-record"

static const struct {
    size_t offset;
    struct fg_span magic;
    struct fg_format format;
} binary_files[] = {
    {0, MAGIC("PK\3\4"), {.description = "a zip archive", .advice = UNPACK}},
    {257, MAGIC("ustar\0"), {.description = "a tar archive", .advice = UNPACK}},
    {257, MAGIC("ustar  \0"), {.description = "a tar archive", .advice = UNPACK}},
    {0,
     MAGIC("\177ELF"),
     {.description = "a program or a core file",
      .advice = "to profile a program, run it: fg-record -- PROGRAM | fg-fold"}},
    {0, MAGIC("gmon\1\0\0\0"), {.description = "gprof's gmon.out", .advice = NO_STACKS}},
    {0,
     MAGIC("SIMPLEPERF\1\0"),
     {.description = "a protobuf report of simpleperf",
      .advice = "print its perf.data with simpleperf's report_sample.py, and fold that text"}},
    {0,
     MAGIC("*version\n"),
     {.description = "an Android method trace",
      .advice = "record with simpleperf instead, and fold the text of its report_sample.py"}},
    {0,
     MAGIC("SLOW\363\0"),
     {.description = "an Android method trace",
      .advice = "record with simpleperf instead, and fold the text of its report_sample.py"}},
};

enum precedence {
    BEFORE_READERS, /* a reader would take some of its lines for its own */
    AFTER_READERS,  /* such a line may also stand in a log, above a profile */
};

#define GO_ADVICE "get the profile from /debug/pprof with no debug parameter, which gives pprof"
#define INSTRUMENTS                                                                 \
    {                                                                               \
        .description = "a call tree copied from Instruments",                       \
        .advice = "open it in speedscope, export it from there, and fold that file" \
    }
#define CALLGRIND                                                              \
    {                                                                          \
        .description = "a profile of callgrind or Xdebug", .advice = NO_STACKS \
    }
#define GPROF                                                   \
    {                                                           \
        .description = "a report of gprof", .advice = NO_STACKS \
    }
#define PICTURE                                                                                   \
    {                                                                                             \
        .description = "an SVG or HTML file", .advice = "give the profile that it was drawn from" \
    }

static const struct {
    const char *line; /* a pattern for fnmatch, less the blanks around it */
    enum precedence precedence;
    struct fg_format format;
} text_files[] = {
    {"* Time and Allocation Profiling Report*",
     BEFORE_READERS,
     {.description = "a time and allocation report of GHC",
      .advice = "convert it: inferno-collapse-ghcprof FILE | fg-fold"}},
    {"# callgrind format", BEFORE_READERS, CALLGRIND},
    {"creator: callgrind-*", BEFORE_READERS, CALLGRIND},
    {"creator: xdebug *", BEFORE_READERS, CALLGRIND},
    {"# Samples: * of event* '*'",
     BEFORE_READERS,
     {.description = "the text of perf report",
      .advice = "fold the samples themselves: perf script --header | fg-fold"}},
    {". ... raw event: size * bytes",
     BEFORE_READERS,
     {.description = "perf's dump of raw records",
      .advice = "leave out -D: perf script --header | fg-fold"}},
    {"# tracer: *",
     BEFORE_READERS,
     {.description = "a trace of ftrace",
      .advice = "record the tracepoint with its stacks: fg-record -e SUBSYSTEM:EVENT"}},
    {"Flat profile:", AFTER_READERS, GPROF},
    {"index % time *self *children *called *name", AFTER_READERS, GPROF},
    {"Function Stack,CPU Time:Self,Module",
     AFTER_READERS,
     {.description = "a report of VTune",
      .advice = "convert it: inferno-collapse-vtune FILE | fg-fold"}},
    {"Level,Function Name,Number of Calls,*",
     AFTER_READERS,
     {.description = "a call tree of Visual Studio's profiler",
      .advice = "convert it: inferno-collapse-vsprof FILE | fg-fold"}},
    {"<trace-query-result>*",
     AFTER_READERS,
     {.description = "an export of xctrace",
      .advice = "convert it: inferno-collapse-xctrace FILE | fg-fold"}},
    {"*\t*\tSymbol Name", AFTER_READERS, INSTRUMENTS},
    {"*\t*\tSymbol Names", AFTER_READERS, INSTRUMENTS},
    {"@ * \\[[0-9]* samples]",
     AFTER_READERS,
     {.description = "a call graph of pmcstat",
      .advice = "convert it: stackcollapse-pmc.pl FILE | fg-fold"}},
    {"#0  * (*)*",
     AFTER_READERS,
     {.description = "a backtrace of gdb or pstack",
      .advice = "sample the process instead: fg-record --wall -p PID | fg-fold"}},
    {"goroutine [0-9]* \\[*]:",
     AFTER_READERS,
     {.description = "a dump of goroutines", .advice = GO_ADVICE}},
    {"goroutine profile: total [0-9]*",
     AFTER_READERS,
     {.description = "a Go profile as text", .advice = GO_ADVICE}},
    {"heap profile: *@ heap/[0-9]*",
     AFTER_READERS,
     {.description = "a Go profile as text", .advice = GO_ADVICE}},
    {"Python v[23].* (*)",
     AFTER_READERS,
     {.description = "the text of py-spy dump",
      .advice = "use py-spy record with -f raw or -f speedscope, and fold that file"}},
    {"<svg[ >]*", AFTER_READERS, PICTURE},
    {"<!DOCTYPE svg*", AFTER_READERS, PICTURE},
    {"<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] [Hh][Tt][Mm][Ll]*", AFTER_READERS, PICTURE},
    {"<[?]xml *<svg[ >]*", AFTER_READERS, PICTURE},
    {"<[?]xml *<!DOCTYPE svg*", AFTER_READERS, PICTURE},
};

static const struct fg_format *find_text_file(struct fg_head head, enum precedence precedence)
{
    struct fg_span line;
    for (int number = 0; number < LINES_SEARCHED && fg_head_next_line(&head, &line); number++) {
        char text[LONGEST_LINE];
        line = fg_span_trim(line);
        if (fg_folded_is_declared(line))
            return NULL;
        snprintf(text, sizeof(text), "%.*s", FG_SPAN_ARGUMENTS(line));
        for (size_t i = 0; i < FG_COUNT(text_files); i++)
            if (text_files[i].precedence == precedence && fnmatch(text_files[i].line, text, 0) == 0)
                return &text_files[i].format;
    }
    return NULL;
}

const struct fg_format *fg_find_certain_foreign_format(struct fg_head head)
{
    for (size_t i = 0; i < FG_COUNT(binary_files); i++) {
        size_t offset = binary_files[i].offset;
        struct fg_span magic = binary_files[i].magic;
        if (head.bytes.length >= offset + magic.length &&
            memcmp(head.bytes.bytes + offset, magic.bytes, magic.length) == 0)
            return &binary_files[i].format;
    }
    /* Whatever converted a report to folded text may have left its comments in. */
    const struct fg_format *report = find_text_file(head, BEFORE_READERS);
    return report && fg_folded_evidence(head.bytes) != FG_EVIDENCE_STRONG ? report : NULL;
}

const struct fg_format *fg_find_likely_foreign_format(struct fg_head head)
{
    return find_text_file(head, AFTER_READERS);
}
