#include "fg/format/format.h"

#include "foreign.h"

/* Up to here the head grows by whatever has arrived, so that a live stream is never waited for. */
#define EAGER_HEAD_SIZE ((size_t)16 << 10)

/* Room for any banner, and for the header that perf writes on the largest machines. */
#define HEAD_LIMIT ((size_t)4 << 20)

/* The first to recognise an input reads it, so the least distinctive comes last. */
static const struct fg_format *const formats[] = {
    &fg_format_perf_data,
    &fg_format_jfr,
    &fg_format_jfr_json,
    &fg_format_jfr_xml,
    &fg_format_node_log,
    &fg_format_pprof,
    &fg_format_bpftrace_json,
    &fg_format_dtrace_structured,
    &fg_format_v8,
    &fg_format_speedscope,
    &fg_format_macos_sample,
    &fg_format_jstack,
    &fg_format_dump_to_file,
    &fg_format_thread_info,
    &fg_format_javacore,
    &fg_format_bpftrace,
    &fg_format_bcc,
    &fg_format_memleak,
    &fg_format_dtrace,
    &fg_format_perf_script,
    &fg_format_folded,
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

bool fg_head_next_line(struct fg_head *head, struct fg_span *line)
{
    if (head->bytes.length == 0)
        return false;
    if (!head->is_all && !memchr(head->bytes.bytes, '\n', head->bytes.length))
        return false;
    *line = fg_span_split(&head->bytes, '\n');
    if (fg_span_ends_with(*line, "\r"))
        line->length--;
    return true;
}

static const struct fg_format *recognise(struct fg_head head)
{
    /* More of the input may yet outweigh it, and until then no reader may claim it. */
    const struct fg_format *foreign = fg_find_certain_foreign_format(head);
    if (foreign)
        return head.is_all ? foreign : NULL;
    foreign = fg_foreign_json_format(head);
    if (foreign)
        return foreign;
    for (size_t i = 0; i < FG_COUNT(formats); i++)
        if (formats[i]->recognises(head))
            return formats[i];
    if (fg_format_other_json.recognises(head))
        return &fg_format_other_json;
    return head.is_all ? fg_find_likely_foreign_format(head) : NULL;
}

static bool fail_unknown(const char *name, struct fg_head head, struct fg_error *error)
{
    bool is_binary = memchr(head.bytes.bytes, '\0', head.bytes.length) != NULL;
    return fg_fail(error,
                   "%s: %s in an unknown format; --list-formats shows those that are read, and "
                   "--input-format reads it as one of them",
                   name, is_binary ? "binary data" : "text");
}

static bool is_blank(struct fg_head head)
{
    for (struct fg_span line; fg_head_next_line(&head, &line);)
        if (fg_span_trim(line).length > 0)
            return false;
    return true;
}

static bool has_lone_returns(struct fg_span text)
{
    return text.length > 1 && !memchr(text.bytes, '\n', text.length) &&
           !memchr(text.bytes, '\0', text.length) && memchr(text.bytes, '\r', text.length - 1);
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
        return fg_fail(error, "%s: this is %s; %s", name, (*format)->description,
                       (*format)->advice);
    if (has_lone_returns(head.bytes))
        return fg_fail(error, "%s: lines end in CR alone; convert them with tr '\\r' '\\n'", name);
    if (*format || (head.bytes.length < HEAD_LIMIT && is_blank(head)))
        return true;
    if (head.bytes.length < HEAD_LIMIT || memchr(head.bytes.bytes, '\n', head.bytes.length))
        return fail_unknown(name, head, error);

    /* Only a folded stack makes a line this long, and its weight is not yet in sight. */
    *format = &fg_format_folded;
    return true;
}
