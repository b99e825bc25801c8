/* The table of the formats that are read, and the detection of an input's format. */
#include "fg/format/table.h"

#include "fg/reader/scan.h"
#include "refusals.h"
#include "json/detect.h"

/* Up to this size the head grows by whatever has arrived, so that a live stream is not delayed. */
#define EAGER_HEAD_SIZE ((size_t)16 << 10)

/* Room for any banner, and for the header that perf writes on the largest machines. */
#define HEAD_LIMIT ((size_t)4 << 20)

/* The first to recognise an input reads it, so the least distinctive comes last. */
static const struct fg_format *const formats[] = {
    &fg_format_jfr,          &fg_format_node_log, &fg_format_pprof,       &fg_format_v8,
    &fg_format_trace_event,  &fg_format_firefox,  &fg_format_speedscope,  &fg_format_bpftrace_json,
    &fg_format_macos_sample, &fg_format_jstack,   &fg_format_jstack_json, &fg_format_bpftrace,
    &fg_format_bcc,          &fg_format_memleak,  &fg_format_dtrace,      &fg_format_perf_script,
    &fg_format_gdb,          &fg_format_eu_stack, &fg_format_pstack,      &fg_format_goroutines,
    &fg_format_py_spy,       &fg_format_folded,
};

const struct fg_format *fg_format_named(const char *name)
{
    for (size_t i = 0; i < FG_COUNT(formats); i++)
        if (formats[i]->read && strcmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

void fg_list_formats(struct fg_buffer *text)
{
    for (size_t left = FG_COUNT(formats); left > 0; left--) {
        const struct fg_format *format = formats[left - 1];
        if (format->read)
            fg_buffer_printf(text, "%-14s%s\n", format->name, format->description);
    }
}

static const struct fg_format *recognise(struct fg_head head)
{
    /* More of the input may show it to be folded text after all. Until then no reader is asked. */
    const struct fg_format *refused = fg_refused_first(head);
    if (refused)
        return head.is_all ? refused : NULL;
    refused = fg_foreign_json_format(head);
    if (refused)
        return refused;
    for (size_t i = 0; i < FG_COUNT(formats); i++) {
        refused = fg_refused_before(head, formats[i]);
        if (refused)
            return refused;
        if (formats[i]->recognises(head))
            return formats[i];
    }
    if (fg_format_other_json.recognises(head))
        return &fg_format_other_json;
    return head.is_all ? fg_refused_last(head) : NULL;
}

static bool has_only_cr_line_ends(struct fg_span text)
{
    return text.length > 1 && !memchr(text.bytes, '\n', text.length) &&
           !memchr(text.bytes, '\0', text.length) && memchr(text.bytes, '\r', text.length - 1);
}

/* The advice can be pasted, if the input's name needs no quotes. */
static bool refuse(const char *name, const struct fg_format *format, struct fg_error *error)
{
    struct fg_span before = fg_span_of(format->advice);
    struct fg_span after;
    struct fg_span word = fg_span_of(name);
    if (name[0] == '-' || fg_span_starts_with(word, "/dev/") ||
        fg_span_identifier_length(word, "_-+./,@") < word.length ||
        !fg_text_cut(&before, "FILE", &after))
        return fg_fail(error, "%s: this is %s; %s", name, format->description, format->advice);
    return fg_fail(error, "%s: this is %s; %.*s%s%s", name, format->description,
                   FG_SPAN_ARGUMENTS(before), name, after.bytes);
}

bool fg_format_detect(struct fg_input *input, const struct fg_format **format,
                      struct fg_error *error)
{
    struct fg_head head = {0};
    *format = NULL;
    while (!*format && !head.is_all) {
        size_t shown = head.bytes.length;
        size_t wanted = shown < EAGER_HEAD_SIZE ? shown + 1 : shown * 2;
        if (!fg_input_peek(input, wanted, &head.bytes, error))
            return false;
        head.is_all = head.bytes.length < wanted || head.bytes.length >= HEAD_LIMIT;
        *format = recognise(head);
    }

    const char *name = fg_input_name(input);
    if (*format && !(*format)->read)
        return refuse(name, *format, error);
    if (has_only_cr_line_ends(head.bytes))
        return fg_fail(error, "%s: lines end in CR alone; convert them with tr '\\r' '\\n'", name);
    if (*format || (head.bytes.length < HEAD_LIMIT && fg_text_has_only(head.bytes, " \t\r\n")))
        return true;
    if (head.bytes.length < HEAD_LIMIT || memchr(head.bytes.bytes, '\n', head.bytes.length))
        return fg_fail(error,
                       "%s: %s in an unknown format; --list-formats shows those that are read, and "
                       "--input-format reads it as one of them",
                       name, fg_span_find_last(head.bytes, '\0') ? "binary data" : "text");

    /* Only a folded stack makes a line this long. Its weight is past the end of the head. */
    *format = &fg_format_folded;
    return true;
}
