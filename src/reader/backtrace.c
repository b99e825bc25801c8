/* The loop over the lines of a thread dump, its current stack, and --thread-state. */
#include "fg/reader/backtrace.h"

#include <ctype.h>

#include "fg/profile/folded.h"
#include "fg/profile/modes.h"

/* Every line is compared with the prefix. */
#define PREFIX_LIMIT 512

#define STATES_SHOWN 12

struct line_loop {
    struct fg_backtrace_reader *reader;
    bool (*read_line)(void *, struct fg_span);
    void *state;
};

static void lines_deinit(struct fg_backtrace_lines *lines)
{
    fg_buffer_deinit(&lines->plain);
    fg_buffer_deinit(&lines->prefix);
}

static struct fg_span clean_line(struct fg_backtrace_lines *lines,
                                 const struct fg_backtrace_syntax *syntax, struct fg_span line,
                                 bool *is_header)
{
    line = fg_plain_line(&lines->plain, line);
    while (fg_text_skip(&line, "\r") || fg_text_strip(&line, "\r") || fg_text_strip(&line, " ") ||
           fg_text_strip(&line, "\t"))
        continue;
    const char *header = syntax->find_header(line);
    *is_header = header && (header == line.bytes || line.bytes[0] != '#');
    if (!*is_header)
        return fg_without_log_prefix(line, fg_buffer_span(&lines->prefix));

    /* Text that touches the header is the end of a line that was cut, and not a prefix. */
    struct fg_span prefix = fg_span_between(line.bytes, header);
    bool is_prefix = prefix.length > 0 && prefix.length <= PREFIX_LIMIT && fg_is_blank(header[-1]);
    fg_text_store(&lines->prefix, is_prefix ? prefix : fg_span_of(""));
    return fg_span_drop(line, prefix.length);
}

/* A log may have a backtrace above a profile, so the whole head is awaited, in which any other
 * format comes first. */
bool fg_backtrace_recognises(struct fg_head head, const struct fg_backtrace_syntax *syntax)
{
    if (!head.is_all)
        return false;
    struct fg_span whole = head.bytes;
    struct fg_backtrace_lines lines = {0};
    FG_AUTO_BUFFER struct fg_buffer header = {0};
    bool is_proved = false;
    for (struct fg_span line; !is_proved && fg_head_next_line(&head, &line);) {
        bool is_header;
        line = clean_line(&lines, syntax, line, &is_header);
        if (line.length == 0)
            continue;
        is_proved = header.count > 0 && syntax->is_proof(fg_buffer_span(&header), line);
        fg_text_store(&header, is_header ? line : fg_span_of(""));
    }
    lines_deinit(&lines);
    is_proved |= header.count > 0 && syntax->is_proof(fg_buffer_span(&header), fg_span_of(""));
    return is_proved && fg_folded_evidence(whole) != FG_EVIDENCE_STRONG;
}

/* States are compared in lower case and without parentheses, which their frames lack too. */
static struct fg_span state_key(struct fg_buffer *key, struct fg_span state)
{
    key->count = 0;
    for (size_t i = 0; i < state.length; i++)
        if (state.bytes[i] != '(' && state.bytes[i] != ')')
            fg_buffer_add_byte(key, (char)tolower((unsigned char)state.bytes[i]));
    return fg_buffer_span(key);
}

static bool choose_states(struct fg_backtrace_reader *reader)
{
    const struct fg_backtrace_syntax *syntax = reader->syntax;
    const char *list = reader->text.sink->options->thread_states;
    if (!list || !syntax->states)
        return true;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    struct fg_span rest = fg_span_of(list);
    do {
        struct fg_span name = fg_span_trim(fg_span_split(&rest, ','));
        struct fg_span key = state_key(&text, name);
        fg_strings_intern(&reader->kept_states, key);
        if (fg_span_matches_any(key, fg_span_is, syntax->states) ||
            (syntax->has_other_states && key.length > 0))
            continue;
        text.count = 0;
        for (const char *const *state = syntax->states; *state; state++)
            fg_buffer_printf(&text, "%s%s",
                             text.count == 0 ? ""
                             : state[1]      ? ", "
                                             : " and ",
                             *state);
        return fg_fail(reader->text.error,
                       "--thread-state: no state is called \"%.*s\"; choose from %s",
                       FG_SPAN_ARGUMENTS(name), fg_buffer_text(&text));
    } while (rest.length > 0);
    return true;
}

static bool is_kept(struct fg_backtrace_reader *reader, const struct fg_backtrace_thread *thread)
{
    if (fg_strings_count(&reader->kept_states) == 0)
        return true;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    bool is_chosen = false;
    for (size_t i = 0; i < FG_COUNT(thread->states); i++) {
        if (thread->states[i].length == 0)
            continue;
        struct fg_span key = state_key(&text, thread->states[i]);
        fg_strings_intern(&reader->seen_states, key);
        is_chosen |= fg_strings_find(&reader->kept_states, key, &(uint32_t){0});
    }
    return is_chosen;
}

/* A state that is neither a fixed one nor in the dump may be misspelt. */
static void report_states(struct fg_backtrace_reader *reader)
{
    struct fg_sink *sink = reader->text.sink;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    const char *seen = fg_add_list(&text, &reader->seen_states, STATES_SHOWN);
    if (reader->kept == 0) {
        fg_buffer_printf(&sink->why_empty, "no thread is shown as %s%s%s",
                         sink->options->thread_states, *seen ? "; the states in it are " : "",
                         seen);
        return;
    }
    for (uint32_t id = 0; id < fg_strings_count(&reader->kept_states); id++) {
        struct fg_span state = fg_strings_get(&reader->kept_states, id);
        if (!fg_span_matches_any(state, fg_span_is, reader->syntax->states) &&
            !fg_strings_find(&reader->seen_states, state, &(uint32_t){0}))
            fg_sink_log(sink, "no thread is shown as %s; the states in it are %s", state.bytes,
                        seen);
    }
}

static bool end_dumps(struct fg_backtrace_reader *reader)
{
    /* An input with no threads can be added to either kind of dump. */
    const char *event = reader->has_states ? FG_EVENT_THREAD_STATES : FG_EVENT_THREAD_DUMP;
    fg_set_event_facts(&reader->text.facts, "wall", reader->total > 0 ? event : NULL, "samples");
    if (reader->kept < reader->total)
        fg_facts_set_number(&reader->text.facts, "of", reader->total);
    if (reader->total == 0)
        fg_buffer_add_text(&reader->text.sink->why_empty, "no thread in it has a stack");
    else
        report_states(reader);
    return fg_text_end_part(&reader->text);
}

static bool read_clean_line(void *state, struct fg_span line)
{
    struct line_loop *loop = state;
    bool is_header;
    return loop->read_line(
        loop->state, clean_line(&loop->reader->lines, loop->reader->syntax, line, &is_header));
}

bool fg_backtrace_read(struct fg_backtrace_reader *reader,
                       bool (*read_line)(void *state, struct fg_span line),
                       bool (*finish)(void *state), void *state)
{
    struct line_loop loop = {reader, read_line, state};
    bool is_done = choose_states(reader) &&
                   fg_text_read_lines(&reader->text, read_clean_line, &loop) && finish(state) &&
                   end_dumps(reader);
    FG_ARRAY_FREE(&reader->frames);
    lines_deinit(&reader->lines);
    fg_strings_deinit(&reader->kept_states);
    fg_strings_deinit(&reader->seen_states);
    fg_text_reader_deinit(&reader->text);
    return is_done;
}

bool fg_backtrace_parse_address(struct fg_span word, struct fg_span *digits)
{
    if (!fg_text_skip(&word, "0x") || word.length < 8 || !fg_parse_hex(word, &(uint64_t){0}))
        return false;
    while (word.length > 1 && word.bytes[0] == '0')
        word = fg_span_drop(word, 1);
    *digits = word;
    return true;
}

static struct fg_span keep(struct fg_backtrace_reader *reader, struct fg_span text)
{
    return text.length > 0 ? fg_text_copy(&reader->text, text) : fg_span_of("");
}

void fg_backtrace_push(struct fg_backtrace_reader *reader, struct fg_frame_text frame)
{
    /* One frame too many is enough for the stack to be refused. */
    if (reader->frames.count > FG_DEPTH_LIMIT)
        return;
    frame.symbol = keep(reader, frame.symbol);
    frame.module = keep(reader, frame.module);
    frame.address = keep(reader, frame.address);
    frame.source =
        keep(reader, frame.source.length > 0 ? fg_span_base_name(frame.source) : frame.source);
    FG_ARRAY_PUSH(&reader->frames, frame);
}

void fg_backtrace_push_gap(struct fg_backtrace_reader *reader)
{
    struct fg_span mark = fg_span_of("[truncated]");
    if (reader->frames.count == 0 || !fg_span_equals(FG_ARRAY_LAST(&reader->frames).symbol, mark))
        fg_backtrace_push(reader, (struct fg_frame_text){.symbol = mark});
}

void fg_backtrace_push_leaf(struct fg_backtrace_reader *reader, struct fg_span name)
{
    size_t count = reader->frames.count;
    fg_backtrace_push(reader, (struct fg_frame_text){.symbol = name});
    struct fg_frame_text leaf = FG_ARRAY_LAST(&reader->frames);
    if (reader->frames.count == count)
        return;
    memmove(reader->frames.items + 1, reader->frames.items, count * sizeof(leaf));
    reader->frames.items[0] = leaf;
}

bool fg_backtrace_add(struct fg_backtrace_reader *reader, const struct fg_backtrace_thread *thread)
{
    size_t depth = reader->frames.count;
    reader->frames.count = 0;
    struct fg_sink_sample sample = {.weight = fg_weight_of(thread->count),
                                    .observations = thread->count};
    bool has_state = thread->states[0].length > 0;
    if (reader->total > 0 && has_state != reader->has_states)
        return fg_fail(reader->text.error,
                       "%s:%llu: some of these dumps say which threads run and others do not; fold "
                       "each kind by itself",
                       reader->text.sink->origin,
                       (unsigned long long)fg_input_line_number(reader->text.input));
    reader->has_states = has_state;
    reader->total += sample.weight;
    if (!is_kept(reader, thread))
        return true;
    reader->kept += sample.weight;
    for (size_t i = 0; i < depth; i++)
        fg_text_push(&reader->text, reader->frames.items[i]);
    return fg_text_add(&reader->text, &thread->text, sample);
}

/* Only the C library's or the runtime's own frames lie outside these. */
static bool is_entry(struct fg_span symbol)
{
    static const char *const names[] = {
        "main",           "_start",          "_dl_start_user", "start_thread",   "thread_start",
        "_pthread_start", "__start_context", "make_fcontext",  "runtime.goexit", "runtime.main",
        "runtime.mstart", "runtime.mcall",   "runtime.rt0_go", "MAIN__",
    };
    fg_text_strip(&symbol, ".abi0");
    return FG_IS_ANY(symbol, names) || fg_span_starts_with(symbol, "__libc_start_");
}

/* These also occur within stacks. gdb stops at the main function of any language. */
static bool is_outermost_entry(struct fg_span symbol)
{
    static const char *const names[] = {"clone",        "clone3",        "__clone",   "__clone3",
                                        "__GI___clone", "__GI___clone3", "main.main", "D main"};
    return FG_IS_ANY(symbol, names) || fg_span_ends_with(symbol, "::main");
}

static bool is_in_libc(const struct fg_frame_text *frame)
{
    static const char *const prefixes[] = {"libc.so", "libc-", "libpthread", "ld-musl"};
    return FG_STARTS_WITH_ANY(fg_span_base_name(frame->module), prefixes);
}

bool fg_backtrace_is_whole(const struct fg_backtrace_reader *reader)
{
    const struct fg_frame_text *frames = reader->frames.items;
    size_t count = reader->frames.count;
    for (size_t i = 0; i < count; i++)
        if (is_entry(frames[i].symbol))
            return true;
    if (count == 0)
        return false;
    const struct fg_frame_text *last = &frames[count - 1];
    if (last->symbol.length > 0)
        return is_outermost_entry(last->symbol);
    /* A stripped C library has no names for clone and start_thread, which call the program. */
    return last->module.length == 0 || (count > 2 && is_in_libc(last) && is_in_libc(last - 1) &&
                                        last[-1].symbol.length == 0 && !is_in_libc(last - 2));
}
