/* Reads folded text into a profile: a whole file, or one profile of a stream at a time. */
#include <inttypes.h>

#include "fg/base/map.h"
#include "fg/base/program.h"
#include "fg/profile/dialect.h"
#include "fg/profile/folded.h"
#include "line.h"
#include "stack_cache.h"
#include "storage.h"
#include "window_index.h"

struct ambiguous_line {
    fg_weight weights[FG_SIDE_COUNT];
    uint64_t number;
    fg_node parent;
    uint32_t tail; /* the frames above `parent`, with the first number still on */
};

/* Lines that end in two numbers, while it is not known whether the first is a weight or the end of
 * a name. Their callers go into the tree at once, and only the last frame is held here. */
struct ambiguous_lines {
    FG_ARRAY(struct ambiguous_line) lines;
    struct fg_strings tails;
    struct fg_map indexes; /* from parent and tail to a line's index plus one */
};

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
    struct stack_cache cache;
    struct fg_buffer normalized;
    struct ambiguous_lines ambiguous;
    struct fg_facts facts; /* of all the facts lines so far */
    bool has_facts;
    bool is_proved; /* a marked window showed that the input is folded text with one weight */
    struct window_index *windows; /* while the lines belong to a window that is kept */
};

#define FRAMES_AT_ONCE 64

/* The node that a stack's first frame is called from. */
static fg_node base_node(const struct folded_reader *reader)
{
    const char *label = reader->options->label;
    if (!label)
        return FG_ROOT;
    return fg_profile_child(reader->profile, FG_ROOT,
                            fg_profile_intern(reader->profile, fg_span_of(label)));
}

/* The frames of the last stack, with the label. */
static size_t cached_depth(const struct folded_reader *reader)
{
    return reader->cache.frames.count + (reader->options->label != NULL);
}

/* Follows some more frames of the text, from `last`, which is left at the last of them. */
static void follow_frames(struct folded_reader *reader, struct cached_frame *last)
{
    struct stack_cache *cache = &reader->cache;
    struct fg_profile *profile = reader->profile;
    struct fg_span texts[FRAMES_AT_ONCE];
    size_t room = FG_MIN(FG_COUNT(texts), FG_DEPTH_LIMIT - cached_depth(reader));
    size_t count = 0;
    const char *start = cache->text.items + last->end;
    const char *end = cache->text.items + cache->text.count;
    do {
        texts[count] = fg_span_between(start, memchr(start, ';', (size_t)(end - start)));
        start += texts[count++].length + 1;
    } while (start < end && count < room);

    fg_name names[FRAMES_AT_ONCE];
    fg_strings_intern_all(&profile->names, texts, count, names);
    for (size_t i = 0; i < count; i++) {
        last->node = fg_profile_child(profile, last->node, names[i]);
        last->end += (uint32_t)texts[i].length + 1;
        FG_ARRAY_PUSH(&cache->frames, *last);
    }
}

/* Finds the node of `stack`, whose first `shared` bytes are known to repeat the last one. */
static bool find_stack(struct folded_reader *reader, struct fg_span stack, size_t shared,
                       fg_node *node, struct fg_error *error)
{
    struct stack_cache *cache = &reader->cache;
    shared = FG_MIN(shared, stack.length);
    while (cache->frames.count > 0 && FG_ARRAY_LAST(&cache->frames).end > shared)
        cache->frames.count--;
    struct cached_frame last = cache->frames.count > 0
                                   ? FG_ARRAY_LAST(&cache->frames)
                                   : (struct cached_frame){0, base_node(reader)};
    cache->text.count = last.end;
    if (stack.length > 0) {
        fg_buffer_add(&cache->text, fg_span_drop(stack, last.end));
        fg_buffer_add_byte(&cache->text, ';');
    }

    while (last.end < cache->text.count) {
        if (cached_depth(reader) == FG_DEPTH_LIMIT)
            return fg_check_depth(FG_DEPTH_LIMIT + 1, error);
        follow_frames(reader, &last);
    }
    *node = last.node;
    return true;
}

static void ambiguous_deinit(struct ambiguous_lines *ambiguous)
{
    FG_ARRAY_FREE(&ambiguous->lines);
    fg_strings_deinit(&ambiguous->tails);
    fg_map_deinit(&ambiguous->indexes);
}

/* `line` has its weights and number set, and `stack` ends in the first number. Equal lines are
 * added up, so memory grows only with the distinct stacks. */
static bool hold_line(struct folded_reader *reader, struct fg_span stack, size_t shared,
                      struct ambiguous_line line, struct fg_error *error)
{
    struct ambiguous_lines *ambiguous = &reader->ambiguous;
    /* In time order no node may be made ahead of its turn, so the whole stack waits. */
    const char *last = reader->profile->is_time_ordered ? NULL : fg_span_find_last(stack, ';');
    if (last && last > stack.bytes) {
        struct fg_span callers = fg_span_between(stack.bytes, last);
        if (!find_stack(reader, callers, shared, &line.parent, error) ||
            !fg_check_depth(cached_depth(reader) + 1, error))
            return false;
        stack = fg_span_drop(stack, callers.length + 1);
    }
    line.tail = fg_strings_intern(&ambiguous->tails, stack);

    if (!reader->profile->is_time_ordered) {
        struct fg_map_entry *entry =
            fg_map_put(&ambiguous->indexes, (uint64_t)line.parent << 32 | line.tail);
        if (entry->number > 0) {
            struct ambiguous_line *held = &ambiguous->lines.items[entry->number - 1];
            for (int side = 0; side < FG_SIDE_COUNT; side++)
                held->weights[side] =
                    FG_MIN(held->weights[side] + line.weights[side], FG_WEIGHT_LIMIT + 1);
            held->number = line.number;
            return true;
        }
        entry->number = ambiguous->lines.count + 1;
    }
    FG_ARRAY_PUSH(&ambiguous->lines, line);
    return true;
}

/* Adds a held line to the profile, now that the number of weights is known. */
static bool resolve_line(struct folded_reader *reader, struct ambiguous_line line,
                         struct fg_error *error)
{
    struct fg_profile *profile = reader->profile;
    struct fg_span tail = fg_strings_get(&reader->ambiguous.tails, line.tail);
    fg_weight first;
    if (reader->columns == COLUMNS_ONE)
        line.weights[FG_BEFORE] = 0;
    else if (!fg_line_take_weight(&tail, &first))
        tail.length = 0; /* blanks and the weight: the last frame has no name */
    if (line.weights[FG_BEFORE] == 0 && line.weights[FG_AFTER] == 0)
        return true;

    fg_node node = line.parent != FG_ROOT ? line.parent : base_node(reader);
    bool has_frame = tail.length > 0 || line.parent != FG_ROOT;
    for (size_t depth = reader->options->label ? 2 : 1; has_frame; depth++) {
        if (!fg_check_depth(depth, error))
            return false;
        size_t length = tail.length;
        struct fg_span name = fg_span_split(&tail, ';');
        node = fg_profile_child(profile, node, fg_profile_intern(profile, name));
        has_frame = name.length < length;
    }
    return fg_profile_add_self(profile, node, FG_BEFORE, line.weights[FG_BEFORE], error) &&
           fg_profile_add_self(profile, node, FG_AFTER, line.weights[FG_AFTER], error);
}

static bool fail_at_line(const struct folded_reader *reader, struct fg_error *error)
{
    return fg_fail_at(error, "%s:%" PRIu64, reader->name, reader->line_number);
}

static bool skip_line(struct folded_reader *reader, const char *cause, struct fg_error *error)
{
    reader->bad_lines++;
    return fg_log_bad_line(reader->log, reader->name, reader->line_number, cause, error);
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
    for (size_t i = 0; i < reader->ambiguous.lines.count; i++) {
        if (!resolve_line(reader, reader->ambiguous.lines.items[i], error)) {
            reader->line_number = reader->ambiguous.lines.items[i].number; /* for the message */
            return false;
        }
    }
    ambiguous_deinit(&reader->ambiguous);
    return true;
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
    if (reader->options->keeps_windows)
        reader->windows = fg_window_index_begin(profile, &facts, line);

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
        struct ambiguous_line line = {{weights[FG_AFTER]}, reader->line_number};
        if (!reader->options->never_differential && !reader->is_proved &&
            fg_line_take_weight(&rest, &line.weights[FG_BEFORE])) {
            stack = normalize(reader, stack, rest.length, &shared);
            return hold_line(reader, stack, shared, line, error);
        }
        if (!set_columns(reader, COLUMNS_ONE, error))
            return false;
    }
    if (weights[FG_AFTER] == 0 && weights[FG_BEFORE] == 0)
        return true;

    fg_node node = FG_ROOT;
    stack = normalize(reader, stack, stack.length, &shared);
    if (!find_stack(reader, stack, shared, &node, error))
        return false;
    if (reader->windows)
        fg_window_index_add(reader->windows, node, weights[FG_AFTER]);
    return fg_profile_add_self(reader->profile, node, FG_AFTER, weights[FG_AFTER], error) &&
           fg_profile_add_self(reader->profile, node, FG_BEFORE, weights[FG_BEFORE], error);
}

static bool read_one_line(struct folded_reader *reader, struct fg_span line, size_t shared,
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
        return read_one_line(reader, line, shared, error);
    return read_one_line(reader, fg_span_take(line, length), 0, error) &&
           read_one_line(reader, fg_span_drop(line, length), 0, error);
}

static bool read_lines(struct folded_reader *reader, struct fg_input *input, struct fg_error *error)
{
    struct fg_span lines;
    enum fg_read status;
    while ((status = fg_input_lines(input, &lines, error)) == FG_READ_MORE) {
        while (lines.length > 0) {
            size_t shared = shared_length(&reader->cache, lines.bytes);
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
    /* Table rows count as other text only if some line, such as a heading, is not a stack at all.
     */
    uint64_t others = reader->bad_lines > 0 ? reader->bad_lines + reader->table_rows : 0;
    uint64_t lines = reader->bad_lines + reader->stack_lines;
    if (!reader->is_proved && fg_is_mostly_other_text(lines - others, others))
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
    bool is_cut = is_cut_short(reader, input);
    fg_window_index_end_file(reader->profile->windows, is_cut);
    if (is_cut)
        fg_facts_set(&reader->facts, "partial", fg_span_of("1"));
    bool is_blank = !reader->has_facts && reader->stack_lines == 0;
    if (!is_blank &&
        !fg_profile_complete_facts(reader->profile, &reader->facts, reader->name, error))
        return false;
    return fg_profile_end_part(reader->profile, &reader->facts, reader->name, reader->log, error);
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
        if (!read_line(reader, line, shared_length(&reader->cache, line.bytes), error))
            return false;
        fg_weight stated;
        if (!had_facts && fg_facts_get_number(&reader->facts, "total", &stated))
            total = stated;
    }
    return true;
}

static bool read_whole_window(struct folded_reader *reader, struct fg_input *input,
                              struct fg_error *error)
{
    reader->is_proved = true;
    if (!read_window(reader, input, error))
        return false;
    fg_weight found = reader->profile->tree.totals[FG_AFTER];
    fg_weight stated = found;
    fg_facts_get_number(&reader->facts, "total", &stated);
    return (stated == found && fg_facts_mark_window(&reader->facts)) ||
           read_lines(reader, input, error);
}

typedef bool line_loop(struct folded_reader *reader, struct fg_input *input,
                       struct fg_error *error);

/* FG_READ_END means that there was neither a stack nor a facts line. */
static enum fg_read read_profile(struct fg_profile *profile, struct fg_input *input,
                                 const struct fg_folded_options *options, struct fg_log *log,
                                 line_loop *loop, struct fg_error *error)
{
    struct folded_reader reader = {profile, options, log, fg_input_name(input),
                                   fg_input_line_number(input)};
    bool is_read = loop(&reader, input, error);
    fg_log_bad_line_total(log);
    is_read = is_read && finish(&reader, input, error);
    fg_buffer_deinit(&reader.cache.text);
    FG_ARRAY_FREE(&reader.cache.frames);
    fg_buffer_deinit(&reader.normalized);
    ambiguous_deinit(&reader.ambiguous);
    fg_facts_deinit(&reader.facts);
    if (!is_read)
        return FG_READ_FAILED;
    return reader.has_facts || reader.stack_lines > 0 ? FG_READ_MORE : FG_READ_END;
}

bool fg_folded_read(struct fg_profile *profile, struct fg_input *input,
                    const struct fg_folded_options *options, struct fg_log *log,
                    struct fg_error *error)
{
    return read_profile(profile, input, options, log, read_lines, error) != FG_READ_FAILED;
}

enum fg_read fg_folded_read_window(struct fg_profile *profile, struct fg_input *input,
                                   const struct fg_folded_options *options, struct fg_log *log,
                                   bool is_first, struct fg_error *error)
{
    enum fg_read status = read_profile(profile, input, options, log, read_window, error);
    if (status != FG_READ_END || !is_first)
        return status;
    fg_error_set(error, 0, "%s: the input ended with no profile; check the program that wrote it",
                 fg_input_name(input));
    return FG_READ_FAILED;
}

enum fg_read fg_folded_read_whole_window(struct fg_profile *profile, struct fg_input *input,
                                         const struct fg_folded_options *options,
                                         struct fg_log *log, struct fg_error *error)
{
    return read_profile(profile, input, options, log, read_whole_window, error);
}
