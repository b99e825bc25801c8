/* Writes the sample stream of fg-samples(5). The text of each location is formatted once and then
 * copied, since most frames repeat. */
#include "writer.h"

#include "fg/base/number.h"
#include "fg/base/pairs.h"

#define TIME_DECIMALS 6

/* A waker is forgotten when this many lines of totals have passed with no sample that refers to it.
 */
#define WAKER_LIFETIME 3

struct waker {
    bool is_interrupt;
    pid_t pid;
    pid_t tid;
    uint64_t last_use; /* the number of lines of totals by then */
    struct fg_buffer name;
    struct fg_buffer rows; /* of its frames, outermost first */
};

static const char *const state_frames[] = {
    [FG_RUNNING] = NULL,
    [FG_BLOCKED] = "[blocked]",
    [FG_RUNNABLE] = "[runnable]",
};

static void add_time_pair(struct fg_buffer *text, uint64_t time)
{
    fg_buffer_add_text(text, " time=");
    fg_add_seconds(text, time, TIME_DECIMALS);
}

void fg_writer_init(struct fg_writer *writer, const struct fg_setup *setup, struct fg_buffer *text)
{
    const struct fg_source_facts *facts = &setup->facts;
    *writer = (struct fg_writer){text, facts->event, setup->symbols.wants_lines,
                                 .has_wakers = setup->has_wakers};

    fg_buffer_add_text(text, "# ========\n# fg-record v=1");
    fg_pairs_add(text, "mode", fg_span_of(facts->mode));
    fg_pairs_add(text, "event", fg_span_of(facts->event));
    fg_pairs_add(text, "unit", fg_span_of(facts->unit));
    if (facts->rate > 0)
        fg_pairs_add_number(text, "rate", facts->rate);
    if (facts->period > 0)
        fg_pairs_add_number(text, "period", facts->period);
    fg_pairs_add(text, "backend", fg_span_of(facts->backend));
    if (setup->cpus > 0)
        fg_pairs_add_number(text, "cpus", setup->cpus);
    if (setup->command[0])
        fg_pairs_add(text, "command", fg_span_base_name(fg_span_of(setup->command)));
    if (setup->symbols.wants_lines)
        fg_pairs_add_number(text, "lines", 1);
    if (setup->has_wakers)
        fg_pairs_add_number(text, "wakers", 1);
    if (!setup->recording || setup->recording->date > 0) {
        fg_buffer_add_text(text, " start=");
        fg_add_utc(text, setup->date);
    }
    add_time_pair(text, setup->time);
    fg_buffer_add_byte(text, '\n');
}

static void forget_wakers(struct fg_writer *writer, uint64_t lifetime)
{
    for (size_t index = writer->wakers.entries.count; index-- > 0;) {
        struct fg_map_entry entry = writer->wakers.entries.items[index];
        struct waker *waker = entry.pointer;
        if (writer->totals_count - waker->last_use < lifetime)
            continue;
        fg_map_remove(&writer->wakers, entry.key);
        fg_buffer_deinit(&waker->name);
        fg_buffer_deinit(&waker->rows);
        free(waker);
    }
}

void fg_writer_deinit(struct fg_writer *writer)
{
    forget_wakers(writer, 0);
    fg_map_deinit(&writer->wakers);
    FG_ARRAY_FREE(&writer->rows);
    fg_arena_deinit(&writer->arena);
}

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == '\x7f';
}

static void add_name(struct fg_buffer *text, struct fg_span name)
{
    fg_buffer_add(text, name);
    for (size_t index = text->count - name.length; index < text->count; index++)
        if (is_control(text->items[index]))
            text->items[index] = '_';
}

static void add_thread_name(struct fg_buffer *text, const char *name, pid_t tid)
{
    /* As perf writes a thread whose name it never saw. */
    if (name[0] == '\0')
        fg_buffer_printf(text, ":%d", tid);
    for (const char *next = name; *next; next++) {
        bool would_mislead = is_control(*next) || *next == ' ' || (next == name && *next == '#');
        fg_buffer_add_byte(text, would_mislead ? '_' : *next);
    }
}

/* stackcollapse-perf.pl --srcline takes the row after each frame as its source, whatever it holds,
 * and drops what is in brackets. So every frame has one, and an unknown place is bracketed. */
static void add_source_row(struct fg_buffer *text, const struct fg_function *function,
                           uint64_t address)
{
    fg_buffer_add_text(text, "  ");
    if (function->file) {
        add_name(text, fg_span_of(function->file));
        fg_buffer_add_byte(text, ':');
        fg_buffer_add_decimal(text, function->line);
    } else {
        fg_buffer_add_text(text, "[unknown][");
        fg_buffer_add_hex(text, address);
        fg_buffer_add_byte(text, ']');
    }
    fg_buffer_add_byte(text, '\n');
}

static void add_location(struct fg_writer *writer, const struct fg_location *location)
{
    struct fg_buffer *text = writer->text;
    for (size_t index = 0; index < location->function_count; index++) {
        const struct fg_function *function = &location->functions[index];
        const char *module = index + 1 < location->function_count ? "inlined" : location->module;
        fg_buffer_add_byte(text, '\t');
        fg_buffer_add_hex(text, location->address);
        fg_buffer_add_byte(text, ' ');
        add_name(text, fg_span_of(function->name));
        if (location->is_named) {
            fg_buffer_add_text(text, "+0x");
            fg_buffer_add_hex(text, location->offset);
        }
        fg_buffer_add_text(text, " (");
        add_name(text, fg_span_of(module));
        fg_buffer_add_text(text, ")\n");

        /* The one frame after which that script expects no source row. */
        bool is_nowhere = !strcmp(function->name, "[unknown]") && !strcmp(module, "[unknown]");
        if (writer->has_lines && !is_nowhere)
            add_source_row(text, function, location->address);
    }
}

static void write_location(struct fg_writer *writer, const struct fg_location *location)
{
    if (location->id == FG_LOCATION_TEMPORARY) {
        add_location(writer, location);
        return;
    }
    FG_ARRAY_EXTEND(&writer->rows, (size_t)location->id + 1);
    struct fg_span *kept = &writer->rows.items[location->id];
    if (kept->length > 0) {
        fg_buffer_add(writer->text, *kept);
        return;
    }
    size_t start = writer->text->count;
    add_location(writer, location);
    struct fg_span rows = fg_span_drop(fg_buffer_span(writer->text), start);
    *kept = (struct fg_span){fg_arena_copy(&writer->arena, rows), rows.length};
}

static void write_bare_name(struct fg_writer *writer, const char *name, const char *module)
{
    struct fg_function function = {.name = name};
    struct fg_location location = {.module = module, .function_count = 1, .functions = &function};
    add_location(writer, &location);
}

static void write_pseudo_frame(struct fg_writer *writer, const char *name)
{
    write_bare_name(writer, name, "[unknown]");
}

/* The kernel gives -1 for a thread that has already given up its id. */
static void add_id(struct fg_buffer *text, char separator, pid_t id)
{
    fg_buffer_add_byte(text, separator);
    fg_buffer_add_decimal(text, (uint64_t)FG_MAX(id, 0));
}

static void write_stack(struct fg_writer *writer, const struct fg_stack *stack)
{
    for (size_t index = 0; index < stack->frames.count; index++)
        write_location(writer, stack->frames.items[index].location);
    if (stack->stop != FG_UNWIND_COMPLETE)
        write_pseudo_frame(writer, "[truncated]");
    if (stack->arguments)
        write_bare_name(writer, stack->arguments, "args");
}

/* Each frame starts with a tab, and no name holds one. */
static void add_reversed_frames(struct fg_buffer *text, struct fg_span rows)
{
    for (const char *start; (start = fg_span_find_last(rows, '\t'));) {
        fg_buffer_add(text, fg_span_between(start, rows.bytes + rows.length));
        rows = fg_span_between(rows.bytes, start);
    }
}

static void keep_waker(struct fg_writer *writer, const struct fg_event *event,
                       const char *thread_name, const struct fg_stack *stack)
{
    struct fg_map_entry *entry = fg_map_put(&writer->wakers, event->sample.wake.waker);
    if (entry->pointer)
        return;
    struct waker *waker = entry->pointer = FG_NEW(struct waker);
    *waker = (struct waker){event->sample.wake.role == FG_WAKE_BY_INTERRUPT, event->pid, event->tid,
                            writer->totals_count};
    add_thread_name(&waker->name, waker->is_interrupt ? "[interrupt]" : thread_name, event->tid);
    size_t start = writer->text->count;
    write_stack(writer, stack);
    add_reversed_frames(&waker->rows, fg_span_drop(fg_buffer_span(writer->text), start));
    writer->text->count = start;
}

/* NULL if it is not known. */
static struct waker *use_waker(struct fg_writer *writer, uint64_t number)
{
    struct waker *waker = fg_map_pointer(&writer->wakers, number);
    if (waker)
        waker->last_use = writer->totals_count;
    return waker;
}

static void write_waker(struct fg_writer *writer, const struct fg_sample *sample)
{
    struct waker *waker = use_waker(writer, sample->wake.waker);
    const char *name = sample->wake.role == FG_WAKE_AWAITED ? "[not-woken]" : "[unknown-waker]";
    FG_AUTO_BUFFER struct fg_buffer module = {0};
    fg_buffer_add_text(&module, "waker");
    if (waker && !waker->is_interrupt) {
        add_id(&module, ':', waker->pid);
        add_id(&module, '/', waker->tid);
    }
    if (sample->wake.wait > 0) {
        fg_buffer_add_byte(&module, '#');
        fg_buffer_add_decimal(&module, sample->wake.wait);
    }
    write_bare_name(writer, waker ? fg_buffer_text(&waker->name) : name, fg_buffer_text(&module));
    if (waker)
        fg_buffer_add(writer->text, fg_buffer_span(&waker->rows));
    write_pseudo_frame(writer, "--");
}

void fg_write_sample(struct fg_writer *writer, const struct fg_event *event,
                     const char *thread_name, const struct fg_stack *stack)
{
    if (event->sample.wake.role == FG_WAKE_RENEWED) {
        use_waker(writer, event->sample.wake.waker);
        return;
    }
    if (fg_is_waker(&event->sample)) {
        keep_waker(writer, event, thread_name, stack);
        return;
    }
    struct fg_buffer *text = writer->text;
    add_thread_name(text, thread_name, event->tid);
    /* stackcollapse-perf.pl wants two bytes before the space that ends the name. */
    if (strlen(thread_name) == 1)
        fg_buffer_add_byte(text, ' ');
    add_id(text, ' ', event->pid);
    add_id(text, '/', event->tid);
    fg_buffer_add_byte(text, ' ');
    fg_add_seconds(text, event->time, TIME_DECIMALS);
    fg_buffer_add_text(text, ": ");
    fg_buffer_add_decimal(text, event->sample.weight);
    fg_buffer_add_byte(text, ' ');
    fg_buffer_add_text(text, writer->event);
    fg_buffer_add_text(text, ":\n");

    if (writer->has_wakers && event->sample.state == FG_BLOCKED)
        write_waker(writer, &event->sample);
    if (state_frames[event->sample.state])
        write_pseudo_frame(writer, state_frames[event->sample.state]);
    /* A name in brackets is no kernel function: it says why there is no stack. */
    const char *wait = event->sample.wait;
    if (wait && event->sample.kernel_frame_count == 0)
        write_bare_name(writer, wait, wait[0] == '[' ? "[unknown]" : "[kernel.kallsyms]");
    write_stack(writer, stack);
    fg_buffer_add_byte(text, '\n');
}

void fg_writer_set_unsampled(struct fg_writer *writer, uint64_t weight)
{
    writer->has_unsampled = true;
    writer->unsampled = weight;
}

static void begin_totals(struct fg_writer *writer, uint64_t time, uint64_t lost)
{
    writer->totals_count++;
    forget_wakers(writer, WAKER_LIFETIME);
    fg_buffer_add_text(writer->text, "# fg-record");
    add_time_pair(writer->text, time);
    fg_pairs_add_number(writer->text, "lost", lost);
}

void fg_write_pause(struct fg_writer *writer, uint64_t time, uint64_t lost, bool is_paused)
{
    begin_totals(writer, time, lost);
    fg_pairs_add_number(writer->text, "paused", is_paused);
    fg_buffer_add_byte(writer->text, '\n');
}

void fg_write_totals(struct fg_writer *writer, uint64_t time, uint64_t lost, bool is_end)
{
    begin_totals(writer, time, lost);
    if (writer->has_unsampled)
        fg_pairs_add_number(writer->text, "unsampled", writer->unsampled);
    if (is_end)
        fg_pairs_add_number(writer->text, "end", 1);
    fg_buffer_add_byte(writer->text, '\n');
}
