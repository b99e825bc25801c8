/* The text of the tools in bcc and libbpf-tools that add up stacks. A banner names the tool. Each
 * entry has its frames, the kernel's first and innermost first, then the thread and a count:
 *
 *     profile, offcputime     stackcount        wakeuptime          offwaketime
 *
 *         vfs_read              vfs_read          target:  cat        waker:   sh 7
 *         read                  read              try_to_wake_up      write
 *         -    cat (4100)         cat [4100]      pipe_write          pipe_write
 *             12                  12              waker:   sh         --       --
 *                                                     12              pipe_read
 *                                                                     read
 *                                                                     target:  cat 4100
 *                                                                         12
 *
 * The last two are folded as their own -f folds them: the thread on the last line is the root, and
 * the thread on the first is the leaf. */
#include "fg/profile/modes.h"
#include "fg/reader/name.h"
#include "frame.h"

/* stackcount indents its frames by two, and every other tool by four or a tab. */
#define STACKCOUNT_INDENT 2

#define KLOCKSTAT_REFUSAL                                                    \
    "this is klockstat's table, which has several figures for each caller; " \
    "record the stacks that wait with offcputime"

struct tool {
    const char *banner; /* how it starts */
    const char *phrase; /* what else it holds */
    const char *mode;
    const char *event;
    const char *unit;
    const char *refusal; /* for a tool whose stacks have no single count */
};

static const struct tool tools[] = {
    {"Sampling at ", " Hertz of ", "cpu", "cpu-clock", "samples", NULL},
    {"Sampling at every ", " events of ", "cpu", "cpu-clock", "samples", NULL},
    {"Tracing off-CPU time (us)", "", "off-cpu", "off-cpu", "us", NULL},
    {"Tracing blocked time (us) by ", " and waker stack", "off-cpu", "offwaketime", "us", NULL},
    {"Tracing blocked time (us) by kernel stack", "", "off-cpu", "wakeuptime", "us", NULL},
    {"Tracing ", " functions for \"", "event", NULL, "events", NULL},
    {"Tracing lock events... Hit Ctrl-C", "", .refusal = KLOCKSTAT_REFUSAL},
    {"Tracing mutex/sem lock events...", "", .refusal = KLOCKSTAT_REFUSAL},
    {"Tracing block I/O with init stacks.", "",
     .refusal = "this is the output of biostacks, which has a histogram for each stack; "
                "count the stacks with stackcount submit_bio"},
};

/* What the current entry has besides its frames. */
struct entry {
    bool has_waker_first;
    bool has_target_first;
    struct fg_span leaf; /* the thread on the first line */
    bool has_thread;
    bool has_thread_first;
    struct fg_span name;
    struct fg_span id;
};

struct reader {
    struct fg_tracer tracer;
    bool has_begun;
    bool is_stackcount;
    bool is_kernel_only;

    bool follows_text;       /* the previous line was not blank */
    bool has_adjacent_lines; /* so it is not double-spaced, and blank lines end entries */
    size_t frame_indent;
    struct entry entry;
};

static const struct tool *tool_of(struct fg_span line)
{
    for (size_t i = 0; i < FG_COUNT(tools); i++) {
        const struct tool *tool = &tools[i];
        if (!fg_span_starts_with(line, tool->banner) ||
            (tool->phrase[0] && !fg_span_find(line, tool->phrase)))
            continue;
        line = fg_span_trim(line);
        if (fg_span_find(line, " Hit Ctrl-C to end") || fg_span_ends_with(line, " secs.") ||
            fg_span_ends_with(line, " stack") || fg_span_is(line, tool->banner))
            return tool;
    }
    return NULL;
}

/* Removes the "(12)" or "[12]" after a name, and returns the number; empty if there is none. */
static inline struct fg_span take_id(struct fg_span *text, const char *open, const char *close)
{
    struct fg_span name = *text;
    struct fg_span id = fg_text_cut_number(&name, open, close);
    if (!fg_is_decimal(id))
        return fg_span_of("");
    *text = fg_span_trim(name);
    return id;
}

static bool names_thread(struct fg_span line)
{
    struct fg_span text = fg_span_trim(line);
    return (fg_span_starts_with(text, "-   ") || fg_span_starts_with(text, "-\t")) &&
           fg_text_indent(line) > 0 && take_id(&text, "(", ")").length > 0;
}

/* Looks for a banner, or for the end of an entry of profile or offcputime. */
static bool recognises(struct fg_head head)
{
    bool follows_thread = false;
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        struct fg_span text = fg_span_trim(line);
        if (tool_of(line) || (follows_thread && fg_is_decimal(text)))
            return true;
        if (text.length > 0)
            follows_thread = names_thread(line);
    }
    return false;
}

static bool has_entry(const struct reader *reader)
{
    return reader->tracer.frame_count > 0 || reader->entry.has_thread ||
           reader->entry.has_waker_first || reader->entry.has_target_first;
}

static void clear_entry(struct reader *reader)
{
    fg_tracer_clear_entry(&reader->tracer);
    reader->entry = (struct entry){0};
}

static bool drop_entry(struct reader *reader)
{
    bool had_entry = has_entry(reader);
    clear_entry(reader);
    return !had_entry || fg_text_skip_line(&reader->tracer.text, "the lines above have no count");
}

static bool end_part(struct reader *reader)
{
    reader->tracer.text.is_partial |= has_entry(reader);
    clear_entry(reader);
    return fg_text_end_part(&reader->tracer.text);
}

/* The seconds in the banner are only what was asked for, so they are not taken as the duration. */
static bool read_banner(struct reader *reader, const struct tool *tool, struct fg_span line)
{
    struct fg_text_reader *text = &reader->tracer.text;
    if (tool->refusal)
        return fg_fail(text->error, "%s: %s", text->sink->origin, tool->refusal);
    if (!(reader->has_begun ? end_part(reader) : drop_entry(reader)))
        return false;
    reader->has_begun = true;
    reader->is_stackcount = !tool->event;
    reader->is_kernel_only = !reader->is_stackcount && fg_span_find(line, " by kernel");
    fg_set_event_facts(&text->facts, tool->mode, tool->event, tool->unit);

    struct fg_span pattern;
    uint64_t rate;
    if (reader->is_stackcount && fg_text_cut(&line, tool->phrase, &pattern) &&
        fg_text_cut(&pattern, "\"...", NULL) && pattern.length > 0)
        fg_facts_set(&text->facts, "event", pattern);
    if (fg_text_skip(&line, "Sampling at ") && fg_parse_decimal(fg_span_word(&line), &rate))
        fg_facts_set_number(&text->facts, "rate", fg_weight_of(rate));
    return true;
}

/* The length of the kernel's part of `lines`, which comes first. Only -d marks its end. */
static size_t kernel_length(struct reader *reader, struct fg_span lines)
{
    if (reader->is_kernel_only)
        return lines.length;
    size_t length = 0;
    for (struct fg_span rest = lines; rest.length > 0;) {
        size_t start = lines.length - rest.length;
        struct fg_span line = fg_span_split(&rest, '\n');
        if (fg_span_is(line, "--"))
            return start;
        struct fg_frame_text frame = fg_parse_bcc_frame(&reader->tracer, line);
        bool is_reliable = frame.symbol.length > 0 || start == length;
        if (fg_span_is(line, "[Missed Kernel Stack]") || fg_span_ends_with(frame.symbol, "_[k]") ||
            (is_reliable && fg_frame_space(&frame) == FG_SPACE_KERNEL))
            length = lines.length - rest.length;
    }
    return length;
}

/* Pushes the frames of one thread, which are innermost first. */
static void push_thread_frames(struct reader *reader, struct fg_span lines)
{
    size_t length = kernel_length(reader, lines);
    struct fg_span user = fg_span_drop(lines, length);
    fg_text_skip(&user, "--\n");
    fg_tracer_push_stack(&reader->tracer, fg_span_take(lines, length), true);
    fg_tracer_push_stack(&reader->tracer, user, false);
}

static void push_word(struct reader *reader, struct fg_span word)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_add_thread_name(&name, word);
    fg_text_push(&reader->tracer.text, (struct fg_frame_text){.symbol = fg_buffer_span(&name)});
}

/* offwaketime prints the waker's frames outermost first. */
static void push_waker_frames(struct reader *reader, struct fg_span lines)
{
    FG_AUTO_BUFFER struct fg_buffer reversed = {0};
    while (lines.length > 0)
        fg_add_line(&reversed, fg_take_last_line(&lines));
    size_t start = reader->tracer.text.frames.count;
    push_thread_frames(reader, fg_buffer_span(&reversed));
    fg_text_reverse(&reader->tracer.text, start, reader->tracer.text.frames.count);
}

static bool read_count(struct reader *reader, uint64_t count)
{
    struct fg_tracer *tracer = &reader->tracer;
    /* stackcount names the thread only with -P. */
    bool needs_thread = !reader->is_stackcount &&
                        (tracer->frame_count == 0 || reader->frame_indent != STACKCOUNT_INDENT);
    if (needs_thread && !reader->entry.has_thread) {
        clear_entry(reader);
        return fg_text_skip_line(&tracer->text, "a count with no thread above it");
    }

    struct fg_span lines = fg_buffer_span(&tracer->key.lines);
    if (reader->entry.has_waker_first || reader->entry.has_target_first)
        push_word(reader, reader->entry.leaf);
    if (reader->entry.has_waker_first) {
        push_waker_frames(reader, fg_take_stack(&lines));
        push_word(reader, fg_span_of("--"));
    }
    push_thread_frames(reader, fg_take_stack(&lines));

    struct fg_thread_text thread = {.name = reader->entry.name};
    if (fg_is_off_cpu(&tracer->text.facts) || reader->entry.has_waker_first)
        thread.tid = reader->entry.id;
    else
        thread.pid = reader->entry.id;
    bool is_added = fg_text_add_count(&tracer->text, &thread, count);
    reader->has_begun = true;
    clear_entry(reader);
    return is_added;
}

/* Under Python 3, some tools print a name as a bytes literal: b'cat'. */
static struct fg_span copy_name(struct reader *reader, struct fg_span name)
{
    fg_text_unwrap(&name, "b'", "'");
    return fg_text_copy(&reader->tracer.text, name);
}

static void set_thread(struct reader *reader, struct fg_span name, struct fg_span id)
{
    reader->entry.has_thread = true;
    reader->entry.has_thread_first = reader->tracer.frame_count == 0;
    reader->entry.name = copy_name(reader, name);
    reader->entry.id = fg_text_copy(&reader->tracer.text, id);
}

/* A "waker:" or "target:" line ends an entry that the other began, or else begins one. */
static bool read_role(struct reader *reader, bool is_waker, struct fg_span name)
{
    bool is_last = is_waker ? reader->entry.has_target_first : reader->entry.has_waker_first;
    /* offwaketime puts the thread id after a name. */
    struct fg_span id = is_waker != is_last ? fg_text_cut_number(&name, " ", "") : fg_span_of("");
    name = fg_span_trim(name);
    if (is_last) {
        set_thread(reader, name, id);
        return true;
    }
    if (!drop_entry(reader))
        return false;
    reader->entry.has_waker_first = is_waker;
    reader->entry.has_target_first = !is_waker;
    reader->entry.leaf = copy_name(reader, name);
    return true;
}

static bool read_indented(struct reader *reader, size_t indent, struct fg_span text)
{
    struct fg_tracer *tracer = &reader->tracer;
    /* Early versions of stackcount name the thread above its frames. */
    bool is_frame = reader->is_stackcount && indent == STACKCOUNT_INDENT;
    if (reader->entry.has_thread && !(is_frame && reader->entry.has_thread_first) &&
        !drop_entry(reader))
        return false;

    struct fg_span rest = text;
    struct fg_span label = fg_span_word(&rest);
    rest = fg_span_trim(rest);
    if (fg_span_is(label, "waker:") || fg_span_is(label, "target:"))
        return read_role(reader, fg_span_is(label, "waker:"), rest);
    bool has_dash = fg_span_is(label, "-") || fg_span_is(label, "--");
    struct fg_span id;
    if (has_dash && rest.length == 0) {
        fg_tracer_add_frame(tracer, fg_span_of("--"));
    } else if (has_dash && reader->entry.has_waker_first) {
        /* Ends the waker's frames, even if there are none. */
        if (tracer->frame_count == 0)
            fg_tracer_add_frame(tracer, fg_span_of("--"));
        fg_tracer_end_stack(tracer);
    } else if (has_dash) {
        /* The first versions of offcputime gave no id. */
        id = take_id(&rest, "(", ")");
        set_thread(reader, rest, id);
    } else if (indent > STACKCOUNT_INDENT &&
               (reader->is_stackcount || reader->frame_indent == STACKCOUNT_INDENT) &&
               (id = take_id(&text, "[", "]")).length > 0) {
        set_thread(reader, text, id);
    } else {
        reader->frame_indent = indent;
        fg_tracer_add_frame(tracer, text);
    }
    return true;
}

/* What stackcount -T prints before each interval: "12:00:05". */
static bool is_time_of_day(struct fg_span text)
{
    return text.length == strlen("12:00:05") && fg_is_decimal(fg_span_split(&text, ':')) &&
           fg_is_decimal(fg_span_split(&text, ':')) && fg_is_decimal(fg_span_split(&text, ':'));
}

/* Other tools have stackcount's banner, and then a table or a histogram. */
static bool is_table_heading(struct fg_span text)
{
    return (fg_span_starts_with(text, "FUNC") && fg_span_ends_with(text, "COUNT")) ||
           (fg_span_ends_with(text, "distribution") && fg_span_find(text, ": count"));
}

static bool read_unindented(struct reader *reader, struct fg_span text)
{
    const struct tool *tool = tool_of(text);
    if (tool)
        return read_banner(reader, tool, text);
    if (fg_span_is(text, "Detaching...") || is_time_of_day(text))
        return true;
    if (fg_span_is(text, "failed to get syms") ||
        (fg_span_starts_with(text, "WARNING: ") &&
         (fg_span_find(text, " could not be displayed") || fg_span_find(text, " table full")))) {
        fg_tracer_show_warning(&reader->tracer, text);
        return true;
    }
    return fg_text_skip_line(&reader->tracer.text, "not a line of a bcc stack");
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    /* A terminal's echo of Ctrl-C, which libbpf-tools follow with no line end. */
    fg_text_skip(&line, "^C");
    struct fg_span text = fg_span_trim(line);
    reader->has_adjacent_lines |= reader->follows_text && text.length > 0;
    reader->follows_text = text.length > 0;
    if (text.length == 0)
        return !reader->has_adjacent_lines || drop_entry(reader);

    if (reader->is_stackcount && is_table_heading(text))
        return fg_fail(reader->tracer.text.error,
                       "%s: this is the output of funccount, funclatency or funcinterval, which "
                       "has no stacks; count them with stackcount",
                       reader->tracer.text.sink->origin);

    size_t indent = fg_text_indent(line);
    uint64_t count;
    if (indent == 0)
        return read_unindented(reader, text);
    if (fg_parse_decimal(text, &count))
        return read_count(reader, count);
    return read_indented(reader, indent, text);
}

static bool read_bcc(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {.tracer = {.text = {.sink = sink, .input = input, .error = error},
                                       .parse_frame = fg_parse_bcc_frame,
                                       .depth_limit = FG_BPF_DEPTH_LIMIT}};
    bool is_done = fg_text_read_lines(&reader.tracer.text, read_line, &reader) && end_part(&reader);
    fg_tracer_deinit(&reader.tracer);
    return is_done;
}

const struct fg_format fg_format_bcc = {
    .name = "bcc",
    .description = "the text of bcc's stack tools",
    .recognises = recognises,
    .read = read_bcc,
};
