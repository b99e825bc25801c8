/* Reads folded text into a profile: a whole file, or one profile of a stream at a time. */
#include <inttypes.h>

#include "ambiguous.h"
#include "fg/base/program.h"
#include "fg/profile/dialect.h"
#include "fg/profile/folded.h"
#include "line.h"
#include "storage.h"

enum columns {
    COLUMNS_UNKNOWN,
    COLUMNS_ONE,
    COLUMNS_TWO,
};

struct folded_reader {
    struct fg_profile *profile;
    const struct fg_folded_options *options;
    struct fg_log *log;
    const char *name;
    uint64_t line_number;
    uint64_t stack_lines;
    uint64_t table_rows; /* among the stack lines */
    uint64_t bad_lines;

    enum columns columns;
    struct fg_stack_cache cache;
    struct fg_buffer normalized;
    struct fg_ambiguous_lines ambiguous;
    struct fg_facts facts; /* of all the facts lines so far */
    bool has_facts;
};

static bool fail_at_line(const struct folded_reader *reader, struct fg_error *error)
{
    fg_error_locate(error, "%s:%" PRIu64, reader->name, reader->line_number);
    return false;
}

static bool skip_line(struct folded_reader *reader, const char *cause, struct fg_error *error)
{
    reader->bad_lines++;
    return !reader->log ||
           fg_log_bad_line(reader->log, reader->name, reader->line_number, cause, error);
}

static bool set_columns(struct folded_reader *reader, enum columns columns, struct fg_error *error)
{
    if (reader->columns == columns)
        return true;
    struct fg_profile *profile = reader->profile;
    bool is_differential = columns == COLUMNS_TWO;
    bool is_fixed = reader->columns != COLUMNS_UNKNOWN || profile->is_differential ||
                    profile->described[FG_AFTER] > 0;
    if (is_fixed && profile->is_differential != is_differential)
        return fg_fail(error, "a differential and a plain profile cannot be added up; if names "
                              "end in numbers, use --no-diff");
    reader->columns = columns;
    profile->is_differential = is_differential;
    return fg_ambiguous_resolve(&reader->ambiguous, profile, &reader->cache, is_differential,
                                &reader->line_number, error);
}

/* difffolded.pl passes on the facts lines of both its inputs, and nothing says which is whose. */
static void keep_only_unit(struct fg_facts *facts)
{
    struct fg_facts kept = {0};
    const char *unit = fg_facts_get(facts, "unit");
    if (unit)
        fg_facts_set(&kept, "unit", fg_span_of(unit));
    fg_facts_deinit(facts);
    *facts = kept;
}

static bool read_facts(struct folded_reader *reader, struct fg_span line, struct fg_error *error)
{
    FG_AUTO_FACTS struct fg_facts facts = {0};
    size_t zeros;
    if (!fg_line_parse_facts(line, &facts, &zeros, error))
        return false;
    bool is_declared = fg_facts_is(&facts, "diff", "1");
    if (zeros > 1 && !is_declared)
        keep_only_unit(&facts);
    if (!set_columns(reader, zeros > 1 || is_declared ? COLUMNS_TWO : COLUMNS_ONE, error))
        return false;

    struct fg_profile *profile = reader->profile;
    if (fg_facts_is(&facts, "order", "time") && profile->tree.nodes.count == 1 &&
        !profile->has_parts && reader->stack_lines == 0)
        profile->is_time_ordered = true;

    if (reader->has_facts)
        return fg_facts_merge(&reader->facts, &facts, error);
    reader->has_facts = true;
    fg_facts_copy(&reader->facts, &facts);
    return true;
}

/* Normalizes the first `length` bytes of `stack`, and keeps the rest. */
static struct fg_span normalize(struct folded_reader *reader, struct fg_span stack, size_t length,
                                size_t *shared)
{
    struct fg_buffer *text = &reader->normalized;
    if (!fg_normalize_stack(fg_span_take(stack, length), *shared, text))
        return stack;
    *shared = 0;
    fg_buffer_add(text, fg_span_drop(stack, length));
    return fg_buffer_span(text);
}

/* `stack` is a line without its last weight, which `weights` has. */
static bool add_stack(struct folded_reader *reader, struct fg_span stack, size_t shared,
                      fg_weight weights[FG_SIDE_COUNT], struct fg_error *error)
{
    reader->stack_lines++;
    reader->table_rows += !reader->has_facts && fg_is_table_row(stack);
    if (reader->columns == COLUMNS_UNKNOWN) {
        struct fg_span rest = stack;
        struct fg_ambiguous_line line = {{weights[FG_AFTER]}, reader->line_number};
        if (!reader->options->never_differential &&
            fg_line_take_weight(&rest, &line.weights[FG_BEFORE])) {
            stack = normalize(reader, stack, rest.length, &shared);
            return fg_ambiguous_hold(&reader->ambiguous, reader->profile, &reader->cache, stack,
                                     shared, line, error);
        }
        if (!set_columns(reader, COLUMNS_ONE, error))
            return false;
    }
    if (weights[FG_AFTER] == 0 && weights[FG_BEFORE] == 0)
        return true;

    fg_node node = FG_ROOT;
    stack = normalize(reader, stack, stack.length, &shared);
    return fg_stack_cache_follow(&reader->cache, reader->profile, stack, shared, &node, error) &&
           fg_profile_add_self(reader->profile, node, FG_AFTER, weights[FG_AFTER], error) &&
           fg_profile_add_self(reader->profile, node, FG_BEFORE, weights[FG_BEFORE], error);
}

static bool read_single(struct folded_reader *reader, struct fg_span line, size_t shared,
                        struct fg_error *error)
{
    struct fg_span unmarked = fg_without_mark(line);
    if (unmarked.length < line.length)
        shared = 0;
    line = fg_line_trim_end(unmarked);
    if (line.length == 0)
        return true;
    if (reader->line_number == 1 && fg_line_has_cr_endings(line))
        return fg_fail(error, "%s: its lines end in CR alone; convert them: tr '\\r' '\\n'",
                       reader->name);
    if (fg_line_is_comment(line))
        return !fg_line_is_facts(line) || read_facts(reader, line, error) ||
               fail_at_line(reader, error);

    fg_weight weights[FG_SIDE_COUNT] = {0};
    if (!fg_line_take_weight(&line, &weights[FG_AFTER]))
        return skip_line(reader, fg_line_error(line), error);
    if (reader->columns == COLUMNS_TWO && !fg_line_take_weight(&line, &weights[FG_BEFORE]))
        return skip_line(reader, "one weight, where a differential has two", error);
    return add_stack(reader, line, shared, weights, error) || fail_at_line(reader, error);
}

static bool read_line(struct folded_reader *reader, struct fg_span line, size_t shared,
                      struct fg_error *error)
{
    size_t length = fg_line_before_joined_facts(line);
    if (length == 0)
        return read_single(reader, line, shared, error);
    return read_single(reader, fg_span_take(line, length), 0, error) &&
           read_single(reader, fg_span_drop(line, length), 0, error);
}

static bool read_lines(struct folded_reader *reader, struct fg_input *input, struct fg_error *error)
{
    struct fg_span lines;
    enum fg_read status;
    while ((status = fg_input_lines(input, &lines, error)) == FG_READ_MORE) {
        while (lines.length > 0) {
            size_t shared = fg_stack_cache_shared(&reader->cache, lines.bytes);
            const char *end = memchr(lines.bytes + shared, '\n', lines.length - shared);
            struct fg_span line = fg_span_between(lines.bytes, end);
            reader->line_number++;
            if (!read_line(reader, line, shared, error))
                return false;
            lines = fg_span_drop(lines, line.length + 1);
        }
        fg_input_set_line_number(input, reader->line_number);
    }
    return status == FG_READ_END;
}

static bool is_cut_short(const struct folded_reader *reader, const struct fg_input *input)
{
    const struct fg_profile *profile = reader->profile;
    fg_weight stated;
    return fg_input_is_cut(input) ||
           ((fg_input_is_unterminated(input) || fg_was_interrupted()) &&
            fg_facts_get_number(&reader->facts, "total", &stated) &&
            stated > profile->tree.totals[FG_AFTER] - profile->described[FG_AFTER]);
}

static bool finish(struct folded_reader *reader, const struct fg_input *input,
                   struct fg_error *error)
{
    /* Table rows count as foreign only if some line, such as a heading, is not a stack at all. */
    uint64_t others = reader->bad_lines > 0 ? reader->bad_lines + reader->table_rows : 0;
    uint64_t lines = reader->bad_lines + reader->stack_lines;
    if (fg_is_mostly_foreign(lines - others, others))
        return fg_fail(error,
                       "%s: this is not folded text: %" PRIu64 " of %" PRIu64 " lines are not "
                       "'frame;frame weight'; fg-fold converts what other profilers write",
                       reader->name, others, lines);
    if (reader->ambiguous.lines.count > 0) {
        if (!set_columns(reader, COLUMNS_TWO, error))
            return fail_at_line(reader, error);
        fg_log(reader->log,
               "%s: every line ends in two numbers, so it is read as a differential; "
               "if the first belongs to the name, use --no-diff",
               reader->name);
    }
    if (is_cut_short(reader, input))
        fg_facts_set(&reader->facts, "partial", fg_span_of("1"));
    bool is_blank = !reader->has_facts && reader->stack_lines == 0;
    if (!is_blank &&
        !fg_profile_complete_facts(reader->profile, &reader->facts, reader->name, error))
        return false;
    return fg_profile_end_part(reader->profile, &reader->facts, reader->name, reader->log, error);
}

static struct folded_reader start(struct fg_profile *profile, const struct fg_input *input,
                                  const struct fg_folded_options *options, struct fg_log *log)
{
    return (struct folded_reader){
        .profile = profile,
        .options = options,
        .log = log,
        .cache = {.label = options->label},
        .name = fg_input_name(input),
        .line_number = fg_input_line_number(input),
    };
}

/* Finishes the profile if `is_read`, and frees the reader. */
static bool end(struct folded_reader *reader, const struct fg_input *input, bool is_read,
                struct fg_error *error)
{
    if (reader->log)
        fg_log_bad_line_total(reader->log);
    is_read = is_read && finish(reader, input, error);
    fg_stack_cache_deinit(&reader->cache);
    fg_buffer_deinit(&reader->normalized);
    fg_ambiguous_deinit(&reader->ambiguous);
    fg_facts_deinit(&reader->facts);
    return is_read;
}

bool fg_folded_read(struct fg_profile *profile, struct fg_input *input,
                    const struct fg_folded_options *options, struct fg_log *log,
                    struct fg_error *error)
{
    struct folded_reader reader = start(profile, input, options, log);
    return end(&reader, input, read_lines(&reader, input, error), error);
}

/* Gives the next line without consuming it; an empty one if it is not a comment. */
static bool peek_comment(struct fg_input *input, struct fg_span *line, struct fg_error *error)
{
    for (size_t wanted = 1;;) {
        struct fg_span bytes;
        if (!fg_input_peek(input, wanted, &bytes, error))
            return false;
        struct fg_span rest = fg_span_take(bytes, fg_span_starts_with(bytes, "#") * bytes.length);
        *line = fg_span_split(&rest, '\n');
        if (line->length < bytes.length || bytes.length < wanted || wanted > FG_LINE_LIMIT)
            return true;
        wanted = bytes.length + 1;
    }
}

static bool read_window(struct folded_reader *reader, struct fg_input *input,
                        struct fg_error *error)
{
    fg_weight total = ~(fg_weight)0;
    while (reader->profile->tree.totals[FG_AFTER] < total) {
        struct fg_span line;
        if (!peek_comment(input, &line, error))
            return false;
        if ((reader->has_facts || reader->stack_lines > 0) &&
            fg_line_is_facts(fg_line_trim_end(line)))
            return true;
        enum fg_read status = fg_input_line(input, &line, error);
        if (status != FG_READ_MORE)
            return status == FG_READ_END;
        reader->line_number++;
        bool had_facts = reader->has_facts;
        if (!read_line(reader, line, 0, error))
            return false;
        fg_weight stated;
        if (!had_facts && fg_facts_get_number(&reader->facts, "total", &stated))
            total = stated;
    }
    return true;
}

enum fg_read fg_folded_read_window(struct fg_profile *profile, struct fg_input *input,
                                   const struct fg_folded_options *options, struct fg_log *log,
                                   struct fg_error *error)
{
    struct folded_reader reader = start(profile, input, options, log);
    if (!end(&reader, input, read_window(&reader, input, error), error))
        return FG_READ_FAILED;
    return reader.has_facts || reader.stack_lines > 0 ? FG_READ_MORE : FG_READ_END;
}
