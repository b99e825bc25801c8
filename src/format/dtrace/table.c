/* Finds the entries among the lines of DTrace's aggregations.
 *
 * DTrace prints an entry's keys and its value one after another, and a stack as a line end followed
 * by a line for each frame. So an entry with N stacks has N + 1 rows, lines that are not frames:
 * the keys before, between and after the stacks, of which the last row ends with the value. A row
 * with no keys is blank, and a stack may have no frames. Nothing marks a number as a key or a
 * value, but all entries of one aggregation have the same layout, so the layout that fits the most
 * lines is chosen. */
#include "table.h"

/* The default columns of a string and of a 32-bit key, each with the blanks before it. */
#define STRING_COLUMNS 52
#define INT32_COLUMNS 9

/* The kernel's and the program's, for two threads. */
#define MOST_STACKS 4

enum row_kind {
    ROW_MISSING, /* stands for the row that frames should have had above them */
    ROW_BLANK,
    ROW_TEXT,
    ROW_NUMBER,
    ROW_ENDS_IN_NUMBER,
};

struct fg_dtrace_row {
    enum row_kind kind;
    uint64_t line_number;
    size_t start;
    size_t frames_start;
};

/* Consecutive entries that have the same layout. */
struct run {
    size_t start; /* indexes of rows */
    size_t end;
    size_t width; /* rows in each entry */
};

void fg_dtrace_table_deinit(struct fg_dtrace_table *table)
{
    fg_buffer_deinit(&table->text);
    FG_ARRAY_FREE(&table->rows);
}

static void add_line(struct fg_dtrace_table *table, struct fg_span line)
{
    fg_buffer_add(&table->text, line);
    fg_buffer_add_byte(&table->text, '\n');
}

void fg_dtrace_table_add_row(struct fg_dtrace_table *table, struct fg_span line)
{
    struct fg_dtrace_row row = {.kind = line.length == 0 ? ROW_BLANK : ROW_TEXT,
                                .line_number = fg_input_line_number(table->tracer->text.input),
                                .start = table->text.count};
    if (fg_is_integer(fg_last_word(line)))
        row.kind = fg_is_integer(fg_span_trim(line)) ? ROW_NUMBER : ROW_ENDS_IN_NUMBER;
    add_line(table, line);
    row.frames_start = table->text.count;
    FG_ARRAY_PUSH(&table->rows, row);
}

static struct fg_span text_of(const struct fg_dtrace_table *table, size_t index)
{
    const struct fg_dtrace_row *row = &table->rows.items[index];
    return (struct fg_span){table->text.items + row->start, row->frames_start - row->start - 1};
}

static struct fg_span frames_of(const struct fg_dtrace_table *table, size_t index)
{
    size_t end =
        index + 1 < table->rows.count ? table->rows.items[index + 1].start : table->text.count;
    size_t start = table->rows.items[index].frames_start;
    return (struct fg_span){table->text.items + start, end - start};
}

static bool has_frames(const struct fg_dtrace_table *table, size_t index)
{
    return frames_of(table, index).length > 0;
}

/* Moves the last frame to the end of `to`. */
static void move_last_frame(struct fg_dtrace_table *table, struct fg_buffer *to)
{
    struct fg_span text = fg_buffer_span(&table->text);
    fg_buffer_add(to, fg_take_last_line(&text));
    table->text.count = text.length;
}

void fg_dtrace_table_add_frame(struct fg_dtrace_table *table, struct fg_span frame, bool is_callee)
{
    if (table->rows.count == 0) {
        fg_dtrace_table_add_row(table, fg_span_of(""));
        table->rows.items[0].kind = ROW_MISSING;
    }
    FG_AUTO_BUFFER struct fg_buffer caller = {0};
    if (is_callee && has_frames(table, table->rows.count - 1))
        move_last_frame(table, &caller);
    add_line(table, frame);
    if (caller.count > 0)
        add_line(table, fg_buffer_span(&caller));
}

void fg_dtrace_table_make_key(struct fg_dtrace_table *table)
{
    if (table->rows.count == 0 || !has_frames(table, table->rows.count - 1))
        return;
    FG_AUTO_BUFFER struct fg_buffer line = {0};
    fg_buffer_printf(&line, "%*s", FG_DTRACE_STRING_INDENT, "");
    move_last_frame(table, &line);
    fg_dtrace_table_add_row(table, fg_buffer_span(&line));
    FG_ARRAY_LAST(&table->rows).line_number--;
}

static bool ends_in_number(const struct fg_dtrace_table *table, size_t index)
{
    enum row_kind kind = table->rows.items[index].kind;
    return kind == ROW_NUMBER || kind == ROW_ENDS_IN_NUMBER;
}

static bool is_unindented(const struct fg_dtrace_table *table, size_t index)
{
    struct fg_span text = text_of(table, index);
    return text.length > 0 && fg_text_indent(text) == 0;
}

/* Whether the default columns show that the row holds only keys. A value is 64 bits wide. */
static bool has_only_keys(const struct fg_dtrace_table *table, size_t index)
{
    struct fg_span line = text_of(table, index);
    if (!ends_in_number(table, index))
        return true;
    if (fg_text_indent(line) == FG_DTRACE_STRING_INDENT && line.length <= STRING_COLUMNS)
        return table->rows.items[index].kind != ROW_NUMBER;
    return line.length % STRING_COLUMNS % INT32_COLUMNS == 0;
}

/* Whether the rows from `start` on are an entry, with the layout of the one at `model`. */
static bool fits(const struct fg_dtrace_table *table, size_t start, size_t model, size_t width)
{
    size_t last = start + width - 1;
    if (last >= table->rows.count || !ends_in_number(table, last) || has_frames(table, last))
        return false;
    for (size_t i = 0; i < width; i++) {
        enum row_kind kind = table->rows.items[start + i].kind;
        if (kind == ROW_MISSING || kind != table->rows.items[model + i].kind)
            return false;
    }
    return true;
}

/* Rejects a layout that fits by accident: one that makes keys of a prompt or of another
 * aggregation's value, or one entry of two. */
static bool is_plausible(const struct fg_dtrace_table *table, size_t model, size_t width,
                         bool is_repeated)
{
    bool has_many_stacks = width - 1 > 2;
    for (size_t i = model; i < model + width - 1; i++) {
        bool is_between = i > model;
        if (is_unindented(table, i) && (is_between || !is_repeated))
            return false;
        if (is_between && has_many_stacks && !has_only_keys(table, i))
            return false;
        if (!is_repeated && !has_frames(table, i) && (has_many_stacks || !has_only_keys(table, i)))
            return false;
    }
    return true;
}

/* The run of entries like the one at `model`, which starts no earlier than `first`. */
static struct run run_around(const struct fg_dtrace_table *table, size_t first, size_t model,
                             size_t width)
{
    if (!fits(table, model, model, width) || !is_plausible(table, model, width, true))
        return (struct run){0};
    struct run run = {model, model + width, width};
    while (run.start >= first + width && fits(table, run.start - width, model, width))
        run.start -= width;
    while (fits(table, run.end, model, width))
        run.end += width;
    bool is_repeated = run.end - run.start > width;
    return is_plausible(table, model, width, is_repeated) ? run : (struct run){0};
}

static size_t lines_explained(const struct fg_dtrace_table *table, struct run run)
{
    size_t count = 0;
    for (size_t i = run.start; i < run.end; i++)
        count += (size_t)has_frames(table, i) + (table->rows.items[i].kind != ROW_BLANK);
    return count;
}

/* The best run that holds the stack under the row `anchor`. In a tie, the one with fewest
 * stacks. */
static struct run best_run(const struct fg_dtrace_table *table, size_t first, size_t anchor)
{
    struct run best = {0};
    size_t best_lines = 0;
    for (size_t stacks = 1; stacks <= MOST_STACKS; stacks++) {
        for (size_t before = 0; before < stacks && first + before <= anchor; before++) {
            struct run run = run_around(table, first, anchor - before, stacks + 1);
            size_t lines = lines_explained(table, run);
            if (lines > best_lines) {
                best = run;
                best_lines = lines;
            }
        }
    }
    return best;
}

static bool is_current_line(const struct fg_dtrace_table *table, size_t index)
{
    return table->rows.items[index].line_number == fg_input_line_number(table->tracer->text.input);
}

static bool skip_row(struct fg_dtrace_table *table, size_t index, const char *cause)
{
    struct fg_text_reader *text = &table->tracer->text;
    if (is_current_line(table, index))
        return fg_text_skip_line(text, cause);
    return fg_log_bad_line(text->sink->log, text->sink->origin,
                           table->rows.items[index].line_number, cause, text->error);
}

static bool skip_rows(struct fg_dtrace_table *table, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++)
        if (table->rows.items[i].kind > ROW_BLANK &&
            !skip_row(table, i, "this line belongs to no stack"))
            return false;
    return true;
}

static void add_labels(struct fg_tracer *tracer, struct fg_span keys)
{
    for (struct fg_span word; (word = fg_span_word(&keys)).length > 0;)
        fg_tracer_add_label(tracer, word);
}

static void add_frames(struct fg_dtrace_table *table, size_t index)
{
    for (struct fg_span rest = frames_of(table, index); rest.length > 0;)
        fg_tracer_add_frame(table->tracer, fg_span_split(&rest, '\n'));
}

/* Ends the current entry with the keys and the value of this row. */
static bool add_value(struct fg_dtrace_table *table, size_t index)
{
    struct fg_tracer *tracer = table->tracer;
    struct fg_span line = text_of(table, index);
    struct fg_span value = fg_last_word(line);
    uint64_t count;
    if (!fg_parse_decimal(value, &count)) {
        fg_tracer_clear_entry(tracer);
        return skip_row(table, index, "the value of this stack is negative");
    }
    /* Only a count on the last line can have lost digits. */
    if (!is_current_line(table, index))
        tracer->text.last_count = 0;
    add_labels(tracer, fg_span_between(line.bytes, value.bytes));
    table->has_stacks = true;
    return fg_tracer_add_entry(tracer, count);
}

static bool add_run(struct fg_dtrace_table *table, struct run run)
{
    for (size_t start = run.start; start < run.end; start += run.width) {
        size_t last = start + run.width - 1;
        for (size_t i = start; i < last; i++) {
            add_labels(table->tracer, text_of(table, i));
            add_frames(table, i);
            fg_tracer_end_stack(table->tracer);
        }
        if (!add_value(table, last))
            return false;
    }
    return true;
}

/* Reads frames that fit no layout, from under the row `*index`, which a value follows somewhere.
 * They are an entry if their text has lost its first row or its blank lines, or has a message in
 * it; or else they were printed by stack() on its own. Leaves `*index` at the first row not read.
 */
static bool add_irregular_entry(struct fg_dtrace_table *table, size_t *index)
{
    struct fg_tracer *tracer = table->tracer;
    bool is_edited = table->rows.items[*index].kind == ROW_MISSING;
    add_frames(table, *index);
    size_t i = *index + 1;
    for (; !ends_in_number(table, i); i++) {
        bool is_message = is_unindented(table, i);
        if (has_frames(table, i) && !is_message && (!is_edited || tracer->stack_count > 0))
            break;
        if (!skip_rows(table, i, i + 1))
            return false;
        if (!is_message && has_frames(table, i))
            fg_tracer_end_stack(tracer);
        add_frames(table, i);
    }
    *index = i;
    bool is_key = has_frames(table, i) && !is_edited && table->rows.items[i].kind != ROW_NUMBER;
    if (!ends_in_number(table, i) || is_key) {
        fg_tracer_clear_entry(tracer);
        return skip_row(table, i, "the stack above has no value");
    }
    table->rows.items[i].kind = ROW_MISSING;
    return add_value(table, i);
}

static bool add_entries(struct fg_dtrace_table *table, const char *cause)
{
    size_t values_end = table->rows.count;
    while (values_end > 0 && !ends_in_number(table, values_end - 1))
        values_end--;

    for (size_t first = 0;;) {
        size_t anchor = first;
        while (anchor < table->rows.count && !has_frames(table, anchor))
            anchor++;
        if (anchor == table->rows.count)
            return skip_rows(table, first, anchor);
        if (anchor + 1 >= values_end) {
            table->tracer->text.is_partial |= !cause;
            return !cause || fg_text_skip_line(&table->tracer->text, cause);
        }

        struct run run = best_run(table, first, anchor);
        if (run.width > 0) {
            if (!skip_rows(table, first, run.start) || !add_run(table, run))
                return false;
            first = run.end;
        } else {
            if (!skip_rows(table, first, anchor + 1) || !add_irregular_entry(table, &anchor))
                return false;
            first = anchor;
        }
    }
}

bool fg_dtrace_table_flush(struct fg_dtrace_table *table, const char *cause)
{
    bool is_done = add_entries(table, cause);
    table->text.count = 0;
    table->rows.count = 0;
    return is_done;
}
