/* Loads the input files of the programs that accept only folded text. Common other formats are
 * recognised, so that the error can say how to convert them. */
#include "fg/profile/folded.h"
#include "line.h"
#include "window_index.h"

#define HEAD_SIZE 4096

/* "512.250100:", as perf prints the time of a sample. */
static bool is_timestamp(struct fg_span word)
{
    const char *point = fg_span_find_last(word, '.');
    fg_weight seconds;
    return point && fg_span_ends_with(word, ":") && word.bytes + word.length - point > 7 &&
           fg_weight_parse(fg_span_take(word, word.length - 1), &seconds);
}

static bool is_perf_script_line(struct fg_span line)
{
    if (fg_line_is_comment(line) || fg_span_find(line, ";"))
        return false;
    bool may_be_frame = fg_span_starts_with(line, "\t") && fg_span_ends_with(line, ")");
    struct fg_span word = fg_span_word(&line);
    if (may_be_frame && word.length > 0 && fg_hex_digit(word.bytes[word.length - 1]) >= 0)
        return true;
    for (; word.length > 0; word = fg_span_word(&line))
        if (is_timestamp(word))
            return true;
    return false;
}

/* NULL if `head` may be the start of folded text. Lines after the first stack prove nothing. */
static const char *why_not_folded(struct fg_span head)
{
    static const char *const markup_starts[] = {"<?xml", "<svg", "<!DOCTYPE", "<!doctype", NULL};
    if (fg_span_starts_with(head, "PERFILE2"))
        return "this is a binary perf.data file; convert it: perf script -i FILE | fg-fold";
    bool has_line_end = fg_span_find(head, "\n") != NULL;
    for (bool is_first = true; head.length > 0; is_first = false) {
        struct fg_span line = fg_line_trim_end(fg_span_split(&head, '\n'));
        fg_weight weight;
        if (fg_span_starts_with(line, "# fg-record v="))
            return "this is a sample stream of fg-record, which must go through fg-fold first: "
                   "fg-fold FILE | ...";
        if (is_perf_script_line(line))
            return "this is perf script text, which must go through fg-fold first: "
                   "fg-fold FILE | ...";
        if (fg_line_is_comment(line))
            continue;
        if (fg_line_take_weight(&line, &weight))
            return NULL;
        /* A long first stack is seen only in part, without its weight. */
        if (!has_line_end && fg_span_find(line, ";") && !fg_span_find(line, "\""))
            return NULL;
        /* A name can start with anything, so these count only on a line that is not a stack. */
        if (is_first && fg_span_matches_any(line, fg_span_starts_with, markup_starts))
            return "this is an SVG, HTML or XML file, not folded text; to draw a picture again, "
                   "give the folded text that it was drawn from";
        if (is_first && (fg_span_starts_with(line, "{") || fg_span_starts_with(line, "[{")))
            return "this is JSON, not folded text; a profile must go through fg-fold first";
        if (memchr(line.bytes, '\0', line.length))
            return "this is binary data, or UTF-16 with no byte order mark, not folded text; "
                   "fg-fold converts pprof and other profiles";
    }
    return NULL;
}

static bool load_file(struct fg_profile *profile, const char *path,
                      const struct fg_folded_options *options, struct fg_log *log, bool *has_bytes,
                      struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, log, error);
    struct fg_span head;
    if (!input || !fg_input_peek(input, HEAD_SIZE, &head, error))
        return false;
    *has_bytes |= head.length > 0;
    const char *cause = why_not_folded(fg_span_take(head, FG_MIN(head.length, HEAD_SIZE)));
    if (cause)
        return fg_fail(error, "%s: %s", fg_input_name(input), cause);
    return fg_folded_read(profile, input, options, log, error);
}

static bool load_files(struct fg_profile *profile, struct fg_io_options *io,
                       const struct fg_folded_options *options, struct fg_error *error)
{
    bool has_bytes = false;
    for (size_t i = 0; i < io->input_count; i++)
        if (!load_file(profile, io->inputs[i], options, &io->log, &has_bytes, error))
            return false;
    if (!fg_profile_is_empty(profile))
        return true;

    const char *name = strcmp(io->inputs[0], "-") == 0 ? "standard input" : io->inputs[0];
    const char *others = io->input_count > 1 ? " and the other files" : "";
    if (!has_bytes)
        return fg_fail(error, "%s%s: the input is empty; check the program that wrote it", name,
                       others);
    if (fg_profile_facts(profile)->list.count > 0)
        return fg_fail(error, "%s%s: the profile has no stacks; record for longer, or filter less",
                       name, others);
    return fg_fail(error,
                   "%s%s: no stacks with any weight; folded text has lines such as 'main;work 42', "
                   "and fg-fold converts what other profilers write",
                   name, others);
}

struct fg_profile *fg_folded_load(struct fg_io_options *io, const struct fg_folded_options *options,
                                  struct fg_error *error)
{
    struct fg_profile *profile = fg_profile_create();
    if (options->keeps_time_order)
        fg_profile_keep_time_order(profile);
    if (load_files(profile, io, options, error)) {
        fg_window_index_finish(profile);
        return profile;
    }
    fg_profile_destroy(profile);
    return NULL;
}
