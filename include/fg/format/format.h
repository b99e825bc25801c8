/* The input formats. Each is one file that defines a `struct fg_format`, and one row in format.c.
 */
#ifndef FG_FORMAT_FORMAT_H
#define FG_FORMAT_FORMAT_H

#include "fg/format/sink.h"

/* The start of an input. */
struct fg_head {
    struct fg_span bytes;
    bool is_all; /* no more will be shown, so weak evidence has to do */
};

/* Options that select samples, and that only some formats support. */
enum fg_selector {
    FG_SELECT_EVENT = 1 << 0,
    FG_SELECT_SAMPLE_TYPE = 1 << 1,
    FG_SELECT_THREAD_STATE = 1 << 2,
};

struct fg_format {
    const char *name;
    const char *description;
    unsigned selectors; /* those that its reader applies */

    /* Whether the input is in this format. While all say no, they are asked again with more. */
    bool (*recognises)(struct fg_head head);

    /* Adds the whole input to the sink, and ends each part of it. */
    bool (*read)(struct fg_sink *sink, struct fg_input *input, struct fg_error *error);

    /* In place of `read`, for a format that is known but not read: how to convert it. */
    const char *advice;
};

extern const struct fg_format fg_format_perf_data;
extern const struct fg_format fg_format_jfr;
extern const struct fg_format fg_format_node_log;
extern const struct fg_format fg_format_pprof;
extern const struct fg_format fg_format_v8;
extern const struct fg_format fg_format_speedscope;
extern const struct fg_format fg_format_macos_sample;
extern const struct fg_format fg_format_jstack;
extern const struct fg_format fg_format_jfr_json;
extern const struct fg_format fg_format_jfr_xml;
extern const struct fg_format fg_format_dump_to_file;
extern const struct fg_format fg_format_thread_info;
extern const struct fg_format fg_format_javacore;
extern const struct fg_format fg_format_bpftrace;
extern const struct fg_format fg_format_bpftrace_json;
extern const struct fg_format fg_format_bcc;
extern const struct fg_format fg_format_memleak;
extern const struct fg_format fg_format_dtrace_structured;
extern const struct fg_format fg_format_dtrace;
extern const struct fg_format fg_format_perf_script;
extern const struct fg_format fg_format_folded;

/* Recognises any JSON and refuses it, so it is asked after every other format. */
extern const struct fg_format fg_format_other_json;

/* The format of the JSON that `head` starts, if it is known and not read; else NULL. */
const struct fg_format *fg_foreign_json_format(struct fg_head head);

/* The readable format of that name, or NULL. */
const struct fg_format *fg_format_named(const char *name);

/* Adds a line for each format that can be read: its name and its description. */
void fg_list_formats(struct fg_buffer *text);

/* Finds the format of `input`, consuming nothing. `format` is NULL for input that is empty or
 * blank. Fails, with the cause, if it is in no format that can be read. */
bool fg_format_detect(struct fg_input *input, const struct fg_format **format,
                      struct fg_error *error);

/* Removes the next line from `head`, if a whole one is left, and gives it without its line end. */
bool fg_head_next_line(struct fg_head *head, struct fg_span *line);

#endif
