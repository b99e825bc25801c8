/* Loads the input files of the programs that accept only folded text. Common other formats are
 * recognised, so that the error can say how to convert them. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/profile/folded.h"
#include "line.h"
#include "window_index.h"

#define HEAD_SIZE 4096

/* How many bytes of comments and blank lines may come before a window's facts line. */
#define PREAMBLE_LIMIT ((size_t)1 << 20)

struct loader {
    struct fg_io_options *io;
    const struct fg_folded_options *options;
    struct fg_profile *merged;
    bool has_bytes;

    /* For fg_folded_load_parts. */
    fg_part_taker *take;
    void *context;
    struct fg_profile *taken; /* the facts and the total of the parts so far, with no frames */
    const char *first_merged; /* the name of the first file in `merged` that had anything */
};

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
        return "this is a binary perf.data file; convert it: fg-record -i FILE | fg-fold";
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

static bool is_live(const char *path)
{
    struct stat status;
    int result = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    return result == 0 && !S_ISREG(status.st_mode);
}

static const char *name_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool marks_window(struct fg_span facts_line)
{
    FG_AUTO_FACTS struct fg_facts facts = {0};
    struct fg_error unused; /* the reader reports it */
    size_t zeros;
    return fg_line_parse_facts(facts_line, &facts, &zeros, &unused) && zeros <= 1 &&
           !fg_facts_is(&facts, "diff", "1") && fg_facts_mark_window(&facts);
}

/* Whether a marked window comes next. Consumes nothing, and waits for no more than its first line.
 */
static bool peek_window(struct fg_input *input, bool *is_window, struct fg_error *error)
{
    *is_window = false;
    for (size_t start = 0, wanted = 1; wanted <= PREAMBLE_LIMIT;) {
        struct fg_span bytes;
        if (!fg_input_peek(input, wanted, &bytes, error))
            return false;
        struct fg_span rest = fg_span_drop(bytes, start);
        struct fg_span line = fg_span_split(&rest, '\n');
        bool has_line_end = start + line.length < bytes.length;
        if (!has_line_end && bytes.length >= wanted) {
            wanted = bytes.length + 1;
            continue;
        }
        start += line.length + 1;
        wanted = start + 1;
        line = fg_line_trim_end(fg_without_mark(line));
        *is_window = fg_line_is_facts(line) && marks_window(line);
        if (!has_line_end || fg_line_is_facts(line) ||
            (line.length > 0 && !fg_line_is_comment(line)))
            break;
    }
    return true;
}

/* Refuses a part that could not be added to the earlier ones, as its reader will have to. */
static bool count_part(struct loader *loader, const struct fg_profile *part, const char *origin,
                       struct fg_error *error)
{
    if (fg_profile_is_differential(part))
        return fg_fail(error,
                       "%s: a differential and a plain profile cannot be added up; if names end "
                       "in numbers, use --no-diff",
                       origin);
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(part));
    fg_facts_remove(&facts, "order");
    if (!fg_profile_add_self(loader->taken, FG_ROOT, FG_AFTER, fg_profile_total(part, FG_AFTER),
                             error))
        return fg_fail_at(error, "%s", origin);
    return fg_profile_end_part(loader->taken, &facts, origin, &loader->io->log, error);
}

static bool has_facts(const struct fg_profile *profile)
{
    return fg_profile_facts(profile)->list.count > 0;
}

/* Takes `profile`, and passes it on unless there was nothing in it. */
static bool give_part(struct loader *loader, struct fg_profile *profile, const char *origin,
                      bool is_part_live, struct fg_error *error)
{
    bool is_blank = !has_facts(profile);
    if (!is_blank && count_part(loader, profile, origin, error))
        return loader->take(loader->context,
                            (struct fg_folded_part){profile, .is_live = is_part_live}, error);
    fg_profile_destroy(profile);
    return is_blank;
}

/* For a file that was cut between two windows: makes `profile` say so, and with counters of zero,
 * since a sum is unknown unless every part has it. */
static void describe_cut(const struct loader *loader, struct fg_profile *profile)
{
    static const char *const counters[] = {"samples", "duration", "lost", "unsampled", "stitched"};
    const struct fg_facts *earlier = fg_profile_facts(loader->taken);
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_set(&facts, "partial", fg_span_of("1"));
    if (fg_facts_get(earlier, "unit"))
        fg_facts_set(&facts, "unit", fg_span_of(fg_facts_get(earlier, "unit")));
    for (size_t i = 0; i < FG_COUNT(counters); i++)
        if (fg_facts_get(earlier, counters[i]))
            fg_facts_set_number(&facts, counters[i], 0);
    struct fg_error unused;
    fg_profile_forget_facts(profile);
    fg_profile_end_part(profile, &facts, "", NULL, &unused);
}

static bool give_windows(struct loader *loader, struct fg_input *input, bool is_input_live,
                         struct fg_error *error)
{
    struct fg_log *log = &loader->io->log;
    for (;;) {
        uint64_t first_line = fg_input_line_number(input) + 1;
        struct fg_profile *profile = fg_profile_create();
        enum fg_read status =
            fg_folded_read_whole_window(profile, input, loader->options, log, error);
        if (status == FG_READ_FAILED) {
            fg_profile_destroy(profile);
            return false;
        }
        const struct fg_facts *facts = fg_profile_facts(profile);
        bool is_last = !fg_facts_mark_window(facts) || fg_facts_get(facts, "partial") != NULL;
        if (status == FG_READ_END && fg_input_is_cut(input))
            describe_cut(loader, profile);
        else if (!fg_facts_mark_window(facts) && !fg_profile_is_empty(profile))
            fg_log(log,
                   "%s:%" PRIu64 ": this is not a whole window, so the rest of the input is merged",
                   fg_input_name(input), first_line);
        bool is_over = status == FG_READ_END || (is_last && fg_input_is_cut(input));
        if (!give_part(loader, profile, fg_input_name(input), is_input_live, error))
            return false;
        if (is_over)
            return true;
    }
}

static bool load_file(struct loader *loader, const char *path, struct fg_error *error)
{
    struct fg_log *log = &loader->io->log;
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, log, error);
    bool has_windows = false;
    if (!input || ((loader->take || loader->options->live_warning) &&
                   !peek_window(input, &has_windows, error)))
        return false;
    loader->has_bytes |= has_windows;
    if (has_windows && loader->take)
        return give_windows(loader, input, is_live(path), error);
    if (has_windows && is_live(path))
        fg_log(log, "%s", loader->options->live_warning);

    struct fg_span head;
    if (!fg_input_peek(input, HEAD_SIZE, &head, error))
        return false;
    loader->has_bytes |= head.length > 0;
    const char *cause = why_not_folded(fg_span_take(head, FG_MIN(head.length, HEAD_SIZE)));
    if (cause)
        return fg_fail(error, "%s: %s", fg_input_name(input), cause);
    if (!has_facts(loader->merged))
        loader->first_merged = name_of(path);
    return fg_folded_read(loader->merged, input, loader->options, log, error);
}

static bool load_files(struct loader *loader, struct fg_error *error)
{
    loader->merged = fg_profile_create();
    if (loader->options->keeps_time_order)
        fg_profile_keep_time_order(loader->merged);
    for (size_t i = 0; i < loader->io->input_count; i++)
        if (!load_file(loader, loader->io->inputs[i], error))
            return false;
    return true;
}

/* Fails if `profile`, which stands for all the input, has no weight. */
static bool check_stacks(const struct loader *loader, const struct fg_profile *profile,
                         struct fg_error *error)
{
    if (!fg_profile_is_empty(profile))
        return true;

    const char *name = name_of(loader->io->inputs[0]);
    const char *others = loader->io->input_count > 1 ? " and the other files" : "";
    if (!loader->has_bytes)
        return fg_fail(error, "%s%s: the input is empty; check the program that wrote it", name,
                       others);
    if (has_facts(profile))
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
    struct loader loader = {io, options};
    if (load_files(&loader, error) && check_stacks(&loader, loader.merged, error)) {
        fg_window_index_finish(loader.merged);
        return loader.merged;
    }
    fg_profile_destroy(loader.merged);
    return NULL;
}

bool fg_folded_load_parts(struct fg_io_options *io, const struct fg_folded_options *options,
                          fg_part_taker *take, void *context, struct fg_error *error)
{
    FG_AUTO_PROFILE struct fg_profile *taken = fg_profile_create();
    struct loader loader = {io, options, .take = take, .context = context, .taken = taken};
    if (!load_files(&loader, error) ||
        (!has_facts(taken) && !check_stacks(&loader, loader.merged, error))) {
        fg_profile_destroy(loader.merged);
        return false;
    }
    if (!has_facts(taken))
        return take(context, (struct fg_folded_part){loader.merged, .is_alone = true}, error);
    return give_part(&loader, loader.merged, loader.first_merged, false, error) &&
           check_stacks(&loader, taken, error);
}
