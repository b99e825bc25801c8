/* Every input format. Each is defined in its own file or folder of src/format. */
#ifndef FG_FORMAT_FORMATS_H
#define FG_FORMAT_FORMATS_H

#include "fg/reader/format.h"

extern const struct fg_format fg_format_jfr;
extern const struct fg_format fg_format_node_log;
extern const struct fg_format fg_format_pprof;
extern const struct fg_format fg_format_trace_event;
extern const struct fg_format fg_format_v8;
extern const struct fg_format fg_format_firefox;
extern const struct fg_format fg_format_speedscope;
extern const struct fg_format fg_format_macos_sample;
extern const struct fg_format fg_format_jstack;
extern const struct fg_format fg_format_jstack_json;
extern const struct fg_format fg_format_bpftrace;
extern const struct fg_format fg_format_bpftrace_json;
extern const struct fg_format fg_format_bcc;
extern const struct fg_format fg_format_memleak;
extern const struct fg_format fg_format_dtrace;
extern const struct fg_format fg_format_perf_script;
extern const struct fg_format fg_format_gdb;
extern const struct fg_format fg_format_eu_stack;
extern const struct fg_format fg_format_pstack;
extern const struct fg_format fg_format_goroutines;
extern const struct fg_format fg_format_py_spy;
extern const struct fg_format fg_format_folded;

/* Recognises any JSON and refuses it, so it is asked after every other format. */
extern const struct fg_format fg_format_other_json;

#endif
