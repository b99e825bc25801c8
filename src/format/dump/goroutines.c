/* Go's goroutines as text. The runtime prints each by itself, for a panic, SIGQUIT, runtime.Stack
 * and the goroutine profile with debug=2:
 *
 *     goroutine 7 [chan receive, 3 minutes]:
 *     main.(*Oven).fire(0xc000018090, {0x4d779d, 0x3})
 *     <tab>/src/kiln.go:22 +0x31
 *     created by main.main in goroutine 1
 *     <tab>/src/kiln.go:57 +0x70
 *
 * With debug=1, runtime/pprof adds up those that have the same stack and labels:
 *
 *     goroutine profile: total 9
 *     3 @ 0x437796 0x4b5535 0x4613a1
 *     # labels: {"user":"ada"}
 *     #<tab>0x4b5534<tab>main.(*Oven).fire+0x14<tab>/src/kiln.go:22
 *
 * The function that created a goroutine is not on its stack, and so is not a frame. */
#include "fg/base/map.h"
#include "fg/reader/backtrace.h"

/* Up to Go 1.20 the runtime stops after 100 calls. It counts those that it hides too, but says that
 * it stopped only if it printed 100. A stack of this many may therefore have lost its root. */
#define DOUBTFUL_DEPTH 80

/* GOTRACEBACK=crash relays SIGQUIT to each thread, which prints its goroutine once more. */
enum relay {
    NOT_RELAYED,
    AFTER_DASHES,
    RELAYED,
};

struct goroutine {
    bool is_open;
    bool is_record; /* of a profile */
    bool is_whole;
    bool is_unavailable;
    bool is_relayed;
    size_t calls; /* its frames that are not inlined */
    uint64_t id;
    uint64_t count;
    uint64_t outermost[2]; /* of the addresses of a record; the last comes first */
    bool lacks_root;       /* the last address is a frame's, and not that of runtime.goexit */
    struct fg_span status;
};

struct reader {
    struct fg_backtrace_reader dump;
    struct goroutine goroutine;
    struct fg_buffer function; /* the line above, which a place has to confirm as a frame */
    bool follows_call;         /* that line is a Go function with its arguments */
    uint64_t unlisted;         /* of the profile's total */
    bool is_recent;            /* Go 1.21 or later, which always prints the outermost frames */
    bool is_in_ancestor;       /* a stack that GODEBUG=tracebackancestors adds */
    enum relay relay;
    struct fg_map unavailable; /* by id, how often a running goroutine's stack was not printed */
};

/* "goroutine 7 [select]:", with " gp=0xc000002380 m=nil" before the bracket if the runtime's frames
 * are shown. */
static bool parse_header(struct fg_span text, uint64_t *id, struct fg_span *status)
{
    if (!fg_text_skip(&text, "goroutine ") || !fg_parse_decimal(fg_text_digits(&text), id) ||
        !fg_text_strip(&text, "]:") || !fg_text_cut(&text, " [", status))
        return false;
    return text.length == 0 || fg_span_starts_with(text, " gp=");
}

static bool parse_profile_header(struct fg_span text, uint64_t *total)
{
    return (fg_text_skip(&text, "goroutine profile: total") ||
            fg_text_skip(&text, "goroutineleak profile: total")) &&
           fg_parse_decimal(fg_span_trim(text), total);
}

static bool parse_record(struct fg_span text, struct goroutine *record)
{
    *record = (struct goroutine){.is_open = true, .is_record = true};
    if (!fg_parse_decimal(fg_text_digits(&text), &record->count) || !fg_text_skip(&text, " @"))
        return false;
    for (struct fg_span word; (word = fg_span_word(&text)).length > 0;) {
        record->outermost[1] = record->outermost[0];
        if (!fg_span_starts_with(word, "0x") || !fg_parse_hex(word, &record->outermost[0]))
            return false;
    }
    return true;
}

/* The runtime prints arguments as words in hexadecimal, and none for a function that is inlined. */
static bool parse_call(struct fg_span text, struct fg_frame_text *frame)
{
    struct fg_span arguments;
    if (!fg_text_strip(&text, ")") || !fg_text_cut_last(&text, '(', &arguments) ||
        text.length == 0 || !fg_text_has_only(arguments, "0123456789abcdefx{},.?_ "))
        return false;
    frame->symbol = fg_span_is(text, "panic") ? fg_span_of("runtime.gopanic") : text;
    frame->is_inlined = fg_span_is(arguments, "...");
    return true;
}

/* "/src/kiln.go:22 +0x31 fp=0xc00004ddb0 sp=0xc00004dda8 pc=0x463261" */
static bool parse_place(struct fg_span text, struct fg_span *source)
{
    fg_text_cut(&text, " fp=0x", NULL);
    fg_text_cut(&text, " +0x", NULL);
    *source = text;
    return fg_text_cut_number(&text, ":", "").length > 0;
}

static bool is_unavailable(struct fg_span text)
{
    return fg_span_is(text, "goroutine running on other thread; stack unavailable");
}

/* rsyslog writes a tab as "#011". */
static struct fg_span unindented(struct fg_span line)
{
    line = fg_span_trim(line);
    fg_text_skip(&line, "#011");
    return line;
}

static const char *find_header(struct fg_span line)
{
    const char *end = line.bytes + line.length;
    uint64_t number;
    struct fg_span status;
    /* A message before the header may have the word too. */
    const char *found = NULL;
    for (int tries = 0; tries < 4; tries++) {
        found = fg_span_find(fg_span_between(found ? found + 1 : line.bytes, end), "goroutine");
        if (!found || parse_header(fg_span_between(found, end), &number, &status) ||
            parse_profile_header(fg_span_between(found, end), &number))
            return found;
    }
    return NULL;
}

static bool is_proof(struct fg_span header, struct fg_span next)
{
    uint64_t number;
    struct fg_frame_text frame;
    next = unindented(next);
    if (parse_profile_header(header, &number))
        return parse_record(next, &(struct goroutine){0});
    return parse_call(next, &frame) || is_unavailable(next) ||
           fg_span_starts_with(next, "non-Go function");
}

static const char *const states[] = {"running", "runnable", "syscall", "waiting", NULL};

static const struct fg_backtrace_syntax syntax = {
    .find_header = find_header, .is_proof = is_proof, .states = states, .has_other_states = true};

static bool recognises(struct fg_head head)
{
    return fg_backtrace_recognises(head, &syntax);
}

/* One of `states`. Any status that is not listed is a reason to wait. */
static const char *state_of(struct fg_span status)
{
    /* While a goroutine works for the collector, it poses as waiting so that it can be scanned. */
    static const char *const running[] = {
        "running",           "copystack",           "GC worker (active)",
        "GC assist marking", "GC mark termination", "garbage collection scan",
    };
    if (FG_IS_ANY(status, running))
        return "running";
    if (fg_span_is(status, "runnable") || fg_span_is(status, "preempted"))
        return "runnable";
    return fg_span_is(status, "syscall") ? "syscall" : "waiting";
}

/* The frames with which fg-record ends the stack of a goroutine that does not run. */
static void push_status(struct fg_backtrace_reader *dump, struct fg_span status, const char *state)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_buffer_add_text(&name, "goroutine: ");
    for (size_t i = 0; i < status.length; i++)
        if (status.bytes[i] != '(' && status.bytes[i] != ')')
            fg_buffer_add_byte(&name, status.bytes[i]);
    fg_backtrace_push_leaf(dump, fg_buffer_span(&name));
    fg_backtrace_push_leaf(dump,
                           fg_span_of(strcmp(state, "runnable") == 0 ? "[runnable]" : "[blocked]"));
}

static bool add_goroutine(struct reader *reader, const struct goroutine *goroutine)
{
    FG_AUTO_BUFFER struct fg_buffer id = {0};
    struct fg_backtrace_thread thread = {.count = goroutine->count};
    if (!goroutine->is_whole)
        fg_backtrace_push_gap(&reader->dump);
    if (!goroutine->is_record) {
        const char *state = state_of(goroutine->status);
        fg_buffer_add_decimal(&id, goroutine->id);
        thread.text.tid = fg_buffer_span(&id);
        thread.states[0] = fg_span_of(state);
        thread.states[1] = goroutine->status;
        if (strcmp(state, "running") != 0)
            push_status(&reader->dump, goroutine->status, state);
    }
    return fg_backtrace_add(&reader->dump, &thread);
}

static bool end_goroutine(struct reader *reader)
{
    struct goroutine goroutine = reader->goroutine;
    reader->goroutine.is_open = false;
    reader->function.count = 0;
    reader->follows_call = false;
    /* Goroutine 0 is a thread's own stack, on which the scheduler runs. */
    bool is_counted = goroutine.is_open && (goroutine.is_record || goroutine.id > 0);
    if (is_counted && goroutine.is_unavailable) {
        fg_map_put(&reader->unavailable, goroutine.id)->number++;
        is_counted = false;
    } else if (is_counted && goroutine.is_relayed) {
        struct fg_map_entry *entry = fg_map_put(&reader->unavailable, goroutine.id);
        is_counted = entry->number > 0;
        entry->number -= is_counted;
    }
    if (is_counted)
        return add_goroutine(reader, &goroutine);
    reader->dump.frames.count = 0;
    return true;
}

/* `status` may go on: "select (scan), 3 minutes, locked to thread labels:{...}". */
static void begin_goroutine(struct reader *reader, uint64_t id, struct fg_span status)
{
    struct goroutine *goroutine = &reader->goroutine;
    *goroutine = (struct goroutine){
        .is_open = true, .is_relayed = reader->relay == RELAYED, .id = id, .count = 1};
    struct fg_span labels;
    fg_text_cut(&status, " labels:", &labels);
    fg_text_cut(&status, ", ", NULL);
    fg_text_strip(&status, " (scan)");
    goroutine->status = fg_text_copy(&reader->dump.text, status);
}

static void push_call(struct reader *reader, struct fg_frame_text frame)
{
    struct goroutine *goroutine = &reader->goroutine;
    /* Every goroutine returns to runtime.goexit, which profiles leave out. */
    bool is_exit = fg_span_is(frame.symbol, "runtime.goexit");
    if (!is_exit)
        fg_backtrace_push(&reader->dump, frame);
    /* No line names a creator of the first goroutine. It runs each package's init, then main. */
    struct fg_span function = frame.symbol;
    fg_text_cut_number(&function, ".", "");
    goroutine->calls += !frame.is_inlined;
    goroutine->is_whole = is_exit || (goroutine->id == 1 && (fg_span_is(function, "main.main") ||
                                                             fg_span_is(function, "runtime.main") ||
                                                             fg_span_ends_with(function, ".init")));
}

/* A C frame, from the symbolizer of runtime.SetCgoTraceback: any name, then "FILE:LINE pc=0x...".
 */
static bool read_c_frame(struct reader *reader, struct fg_span text)
{
    struct fg_frame_text frame = {.symbol = fg_buffer_span(&reader->function)};
    if (fg_span_find(text, " fp=0x") || !fg_text_cut(&text, "pc=0x", &frame.address) ||
        !fg_parse_hex(frame.address, &(uint64_t){0}))
        return false;
    if (fg_span_is(text, "non-Go function at ") || fg_span_is(frame.symbol, "non-Go function"))
        frame.symbol.length = 0;
    if (!fg_span_is(text, "non-Go function at "))
        frame.source = fg_span_trim(text);
    push_call(reader, frame);
    return true;
}

/* Returns whether the line belongs to the stack. */
static bool read_stack_line(struct reader *reader, struct fg_span text)
{
    struct fg_frame_text frame = {0};
    if (is_unavailable(text)) {
        reader->goroutine.is_unavailable = true;
        return true;
    }
    if (read_c_frame(reader, text))
        return true;
    bool is_place = parse_place(text, &frame.source);
    if (is_place && reader->follows_call) {
        parse_call(fg_buffer_span(&reader->function), &frame);
        push_call(reader, frame);
        return true;
    }
    bool is_gap = is_place ? fg_span_find(frame.source, ".go:") != NULL
                           : fg_text_unwrap(&text, "...", " frames elided...");
    if (is_gap)
        fg_backtrace_push_gap(&reader->dump);
    return is_gap;
}

static bool read_goroutine_line(struct reader *reader, struct fg_span text)
{
    struct goroutine *goroutine = &reader->goroutine;
    struct fg_frame_text frame;
    bool follows_call = reader->follows_call;
    bool is_creator = fg_span_starts_with(text, "created by ") || reader->is_in_ancestor;
    /* A blank line is enough, since a creator that is the runtime's own is not named. */
    if (is_creator || text.length == 0) {
        reader->is_recent |= is_creator && fg_span_find(text, " in goroutine ");
        goroutine->is_whole |= goroutine->id != 1 && goroutine->calls > 0 && !follows_call &&
                               (is_creator || reader->function.count == 0) &&
                               (reader->is_recent || goroutine->calls < DOUBTFUL_DEPTH);
        return end_goroutine(reader);
    }
    if (read_stack_line(reader, text)) {
        reader->function.count = 0;
        reader->follows_call = false;
        return true;
    }
    /* The program may write to its log between any two lines. */
    bool is_call = parse_call(text, &frame);
    if (!is_call)
        reader->relay = NOT_RELAYED;
    if (goroutine->is_whole && goroutine->id <= 1 && !is_call)
        return end_goroutine(reader);
    if (is_call && follows_call)
        fg_backtrace_push_gap(&reader->dump);
    if (is_call || !follows_call)
        fg_text_store(&reader->function, text);
    reader->follows_call |= is_call;
    return true;
}

/* A profile keeps the innermost 32 or 128 addresses, and never names runtime.goexit. So a stack is
 * cut if its last address has a line. That line has the address less one. */
static bool read_record_line(struct reader *reader, struct fg_span text)
{
    struct goroutine *goroutine = &reader->goroutine;
    if (text.length == 0) {
        goroutine->is_whole = !goroutine->lacks_root;
        return end_goroutine(reader);
    }
    /* Labels may hold a user's data, and the pprof form's are left out too. */
    if (fg_span_starts_with(text, "# labels: "))
        return true;
    bool is_cut = fg_input_is_unterminated(reader->dump.text.input) && !fg_span_find(text, "+0x");
    if (is_cut || !fg_text_skip(&text, "#"))
        return true;
    uint64_t address;
    struct fg_frame_text frame = {.address = fg_span_word(&text)};
    if (!fg_text_skip(&frame.address, "0x") || !fg_parse_hex(frame.address, &address)) {
        fg_backtrace_push_gap(&reader->dump);
        return fg_text_skip_line(&reader->dump.text, "not a frame of a Go profile");
    }
    frame.symbol = fg_span_trim(text);
    if (fg_text_cut(&frame.symbol, "+0x", &text)) {
        fg_span_word(&text);
        frame.source = fg_span_trim(text);
    }
    goroutine->lacks_root |= address + 1 == goroutine->outermost[0];
    goroutine->is_whole = !goroutine->lacks_root && address + 1 == goroutine->outermost[1];
    fg_backtrace_push(&reader->dump, frame);
    return true;
}

static bool begin_record(struct reader *reader, const struct goroutine *record)
{
    struct fg_text_reader *text = &reader->dump.text;
    if (text->sink->options->thread_states)
        return fg_fail(text->error,
                       "%s: a goroutine profile with debug=1 has no states, which --thread-state "
                       "needs; get it with debug=2",
                       text->sink->origin);
    reader->unlisted -= FG_MIN(record->count, reader->unlisted);
    reader->goroutine = *record;
    return true;
}

static void follow_relay(struct reader *reader, struct fg_span text)
{
    if (fg_span_is(text, "-----"))
        reader->relay = AFTER_DASHES;
    else if (reader->relay == AFTER_DASHES && fg_span_is(text, "SIGQUIT: quit"))
        reader->relay = RELAYED;
    else if (text.length > 0 && !fg_span_starts_with(text, "PC=") &&
             !fg_span_starts_with(text, "signal arrived during "))
        reader->relay = NOT_RELAYED;
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    struct fg_span text = unindented(line);
    uint64_t number;
    struct goroutine record;
    struct fg_span status;
    if (parse_header(text, &number, &status)) {
        bool is_ended = end_goroutine(reader);
        reader->is_in_ancestor = false;
        begin_goroutine(reader, number, status);
        return is_ended;
    }
    if (parse_profile_header(text, &number)) {
        reader->dump.text.is_partial |= reader->unlisted > 0;
        reader->unlisted = number;
        return end_goroutine(reader);
    }
    if (reader->unlisted > 0 && parse_record(text, &record))
        return end_goroutine(reader) && begin_record(reader, &record);
    if (text.length == 0 || fg_span_starts_with(text, "[originating from goroutine "))
        reader->is_in_ancestor = text.length > 0;
    if (!reader->goroutine.is_open) {
        follow_relay(reader, text);
        return reader->is_in_ancestor || !fg_span_starts_with(text, "created by ") ||
               fg_text_skip_line(&reader->dump.text, "the end of a goroutine that has no header");
    }
    return reader->goroutine.is_record ? read_record_line(reader, text)
                                       : read_goroutine_line(reader, text);
}

static bool finish(void *state)
{
    struct reader *reader = state;
    const struct goroutine *last = &reader->goroutine;
    reader->dump.text.is_partial |=
        reader->unlisted > 0 || (last->is_open && !last->is_whole && !last->is_unavailable &&
                                 (last->is_record || last->id > 0));
    bool is_added = end_goroutine(reader);
    for (size_t i = 0; is_added && i < reader->unavailable.entries.count; i++) {
        const struct fg_map_entry *entry = &reader->unavailable.entries.items[i];
        struct goroutine running = {
            .id = entry->key, .count = entry->number, .status = fg_span_of("running")};
        is_added = add_goroutine(reader, &running);
    }
    return is_added;
}

static bool read_goroutines(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct reader reader = {
        .dump = {.text = {.sink = sink, .input = input, .error = error}, .syntax = &syntax}};
    bool is_done = fg_backtrace_read(&reader.dump, read_line, finish, &reader);
    fg_buffer_deinit(&reader.function);
    fg_map_deinit(&reader.unavailable);
    return is_done;
}

const struct fg_format fg_format_goroutines = {
    .name = "goroutines",
    .description = "Go's goroutine dumps",
    .selectors = FG_SELECT_THREAD_STATE,
    .recognises = recognises,
    .read = read_goroutines,
};
