/* Turns the events of a binary JFR file into those that the text of `jfr print` would give. A
 * frame or a stack trace is named once in a chunk, when an event first refers to it. */
#include "chunk.h"

/* async-profiler cuts stacks here by default, and does not flag them. */
#define ASYNC_PROFILER_DEPTH 2048

/* For fg_jfr_spend: a frame of a distinct sample may add to the call tree, and each byte of a
 * frame's name is stored several times. Where every sample is kept, its frames are only walked. */
#define FRAME_WORK 4
#define NAME_WORK 3
#define REPEATED_FRAMES_PER_WORK 2

struct sized_frame {
    struct fg_jfr_frame frame; /* zeroed if it is hidden */
    size_t size;               /* in a folded line */
};

/* The threads of one chunk, for the next. */
struct known_threads {
    struct fg_map by_key;
    struct fg_arena arena;
    uint64_t end_time;
};

struct reader {
    struct fg_jfr_recording *recording;
    struct fg_jfr_chunk chunk;

    /* What has been made of the chunk's constants, by their offsets. */
    struct fg_map threads;
    struct fg_map frames;
    struct fg_map stacks;
    struct fg_arena arena;
    struct known_threads known;

    struct fg_buffer name;
    struct fg_buffer detail;
    struct fg_buffer state;
    uint64_t unweighed; /* events */
};

static uint64_t cache_key(uint64_t offset, uint32_t variant)
{
    return offset << 32 | variant;
}

/* Where `cache` keeps what is made of a constant: zeroed memory of `size` bytes if `is_new`.
 * `variant` tells apart several things that are made of one. */
static void *find_made(struct reader *reader, struct fg_map *cache, struct fg_jfr_value value,
                       uint32_t variant, size_t size, bool *is_new)
{
    /* No constant starts at 0, so that stands for null. */
    uint64_t offset = 0;
    *is_new = true;
    if (value.member) {
        /* An object that is written in place has no offset. No known recorder writes one. */
        if (value.member != &value.member->type->whole) {
            fg_jfr_spend(&reader->chunk, size);
            return fg_arena_allocate(&reader->arena, size);
        }
        offset = (uint64_t)((const char *)value.bytes.at - reader->chunk.checkpoints.items);
    }
    struct fg_map_entry *entry = fg_map_put(cache, cache_key(offset, variant));
    *is_new = !entry->pointer;
    if (*is_new)
        entry->pointer = fg_arena_allocate(&reader->arena, size);
    return entry->pointer;
}

static bool is_true(struct reader *reader, struct fg_jfr_value value)
{
    int64_t number;
    return fg_jfr_integer(&reader->chunk, value, &number) && number != 0;
}

static struct fg_span text_of(struct reader *reader, struct fg_jfr_value value,
                              struct fg_buffer *text)
{
    text->count = 0;
    if (value.member)
        fg_jfr_add_text(&reader->chunk, value, text);
    return fg_buffer_span(text);
}

/* By Java's name and id, or by the system's for a thread that is not Java's. */
static struct fg_jfr_thread name_thread(struct reader *reader, struct fg_jfr_value value)
{
    struct fg_jfr_chunk *chunk = &reader->chunk;
    struct fg_jfr_object thread;
    fg_jfr_object(chunk, value, &thread);
    int64_t id;
    bool is_java = fg_jfr_integer(chunk, thread.fields[FG_JFR_JAVA_THREAD_ID], &id) && id > 0;
    reader->detail.count = 0;
    if (is_java || (fg_jfr_integer(chunk, thread.fields[FG_JFR_OS_THREAD_ID], &id) && id >= 0))
        fg_buffer_add_decimal(&reader->detail, (uint64_t)id);
    struct fg_thread_text text = {
        .name = text_of(reader, thread.fields[is_java ? FG_JFR_JAVA_NAME : FG_JFR_OS_NAME],
                        &reader->name),
        .tid = fg_buffer_span(&reader->detail),
    };
    return fg_jfr_name_thread(reader->recording, &text);
}

static struct fg_jfr_thread thread_of(struct reader *reader, struct fg_jfr_value value)
{
    value = fg_jfr_resolve(&reader->chunk, value);
    bool is_new;
    struct fg_jfr_thread *thread =
        find_made(reader, &reader->threads, value, 0, sizeof(*thread), &is_new);
    if (is_new)
        *thread = name_thread(reader, value);
    return *thread;
}

static void known_threads_deinit(struct known_threads *known)
{
    fg_map_deinit(&known->by_key);
    fg_arena_deinit(&known->arena);
}

/* As in jfr print, a thread keeps the name that it had in the chunk before. async-profiler writes
 * the name that a thread has when the chunk ends, which for the last chunk's main thread is
 * DestroyJavaVM. Keys mean nothing across recordings, so the chunks must adjoin in time. */
static void name_threads(struct reader *reader)
{
    struct fg_jfr_chunk *chunk = &reader->chunk;
    const struct fg_jfr_type *type = chunk->thread_type;
    bool adjoins = fg_jfr_adjoins(reader->known.end_time, chunk->start_time);
    struct known_threads known = {.end_time = chunk->end_time};
    for (size_t i = 0; type && i < type->constants.entries.count && !chunk->problem; i++) {
        const struct fg_map_entry *entry = &type->constants.entries.items[i];
        struct fg_jfr_value value = fg_jfr_constant(chunk, type, entry);
        const struct fg_jfr_thread *earlier =
            adjoins ? fg_map_pointer(&reader->known.by_key, entry->key) : NULL;
        struct fg_jfr_thread *thread = fg_arena_allocate(&known.arena, sizeof(*thread));
        *thread = earlier ? *earlier : name_thread(reader, value);
        fg_map_put(&known.by_key, entry->key)->pointer = thread;
        fg_map_put(&reader->threads, cache_key(entry->number, 0))->pointer = thread;
    }
    known_threads_deinit(&reader->known);
    reader->known = known;
}

/* As jfr print shows them, for the two descriptors that async-profiler gives to native code. */
static struct fg_span arguments_of(struct fg_span descriptor)
{
    if (fg_span_starts_with(descriptor, "()"))
        return fg_span_of("()");
    return fg_span_of(fg_span_starts_with(descriptor, "(Lk;)") ? "(k)" : "(...)");
}

/* From JDK 17 on jfr print leaves out hidden methods, such as those that call lambdas. */
static struct fg_jfr_frame name_frame(struct reader *reader, struct fg_jfr_value value,
                                      int32_t line)
{
    struct fg_jfr_chunk *chunk = &reader->chunk;
    struct fg_jfr_object method;
    struct fg_jfr_object class;
    if (!fg_jfr_object(chunk, value, &method)) {
        struct fg_frame_text unknown = {.symbol = fg_span_of("[unknown]")};
        return (struct fg_jfr_frame){
            .named = fg_frame_set_name(&reader->recording->text.sink->frames, &unknown)};
    }
    if (is_true(reader, method.fields[FG_JFR_HIDDEN]))
        return (struct fg_jfr_frame){0};

    struct fg_buffer *name = &reader->name;
    fg_jfr_object(chunk, method.fields[FG_JFR_TYPE], &class);
    text_of(reader, class.fields[FG_JFR_NAME], name);
    for (size_t i = 0; i < name->count; i++)
        if (name->items[i] == '/')
            name->items[i] = '.';
    fg_buffer_add_byte(name, '.');
    fg_jfr_add_text(chunk, method.fields[FG_JFR_NAME], name);

    struct fg_span arguments =
        arguments_of(text_of(reader, method.fields[FG_JFR_DESCRIPTOR], &reader->detail));
    reader->detail.count = 0;
    if (line >= 0)
        fg_buffer_add_decimal(&reader->detail, (uint64_t)line);
    return fg_jfr_name_frame(reader->recording, fg_buffer_span(name), arguments,
                             fg_buffer_span(&reader->detail));
}

static const struct sized_frame *frame_of(struct reader *reader, const struct fg_jfr_object *frame)
{
    struct fg_sink *sink = reader->recording->text.sink;
    int64_t line;
    /* Unless lines are shown, all that matters is whether it is 0, which marks native code. */
    if (!fg_jfr_integer(&reader->chunk, frame->fields[FG_JFR_LINE_NUMBER], &line) || line < 0 ||
        line > INT32_MAX || (line > 0 && !sink->options->shows_source))
        line = -1;
    struct fg_jfr_value method = fg_jfr_resolve(&reader->chunk, frame->fields[FG_JFR_METHOD]);
    bool is_new;
    struct sized_frame *made =
        find_made(reader, &reader->frames, method, (uint32_t)line, sizeof(*made), &is_new);
    if (is_new) {
        made->frame = name_frame(reader, method, (int32_t)line);
        made->size = made->frame.named ? fg_frame_size(&sink->frames, made->frame.named) : 0;
        fg_jfr_spend(&reader->chunk, made->size * NAME_WORK);
    }
    return made;
}

static bool name_stack(struct reader *reader, struct fg_jfr_value value, struct fg_jfr_stack *stack)
{
    struct fg_jfr_chunk *chunk = &reader->chunk;
    struct fg_text_reader *text = &reader->recording->text;
    struct fg_jfr_object trace;
    fg_jfr_object(chunk, value, &trace);
    struct fg_jfr_array frames = fg_jfr_array(chunk, trace.fields[FG_JFR_FRAMES]);
    struct fg_jfr_stack_end end = {
        .is_truncated = is_true(reader, trace.fields[FG_JFR_TRUNCATED]) ||
                        (chunk->is_from_async_profiler && frames.count == ASYNC_PROFILER_DEPTH),
    };
    end.is_complete = !end.is_truncated && !chunk->is_from_async_profiler;

    uint64_t size = 0;
    for (struct fg_jfr_object frame;
         end.depth <= FG_DEPTH_LIMIT && fg_jfr_next_object(chunk, &frames, &frame);) {
        const struct sized_frame *made = frame_of(reader, &frame);
        if (!fg_check_names_size(&text->sink->frames, text->error))
            return fg_fail_at(text->error, "%s", text->sink->origin);
        size += made->size;
        if (made->frame.named)
            fg_jfr_push(reader->recording, &end, made->frame);
    }
    *stack = fg_jfr_end_stack(reader->recording, &end);
    return fg_check_stack_size(size, text->error) ||
           fg_fail_at(text->error, "%s", text->sink->origin);
}

static bool find_stack(struct reader *reader, struct fg_jfr_value value, struct fg_jfr_stack *stack)
{
    value = fg_jfr_resolve(&reader->chunk, value);
    bool is_new;
    struct fg_jfr_stack *made =
        find_made(reader, &reader->stacks, value, 0, sizeof(*made), &is_new);
    if (is_new && !name_stack(reader, value, made))
        return false;
    *stack = *made;
    return true;
}

/* With the JDK's arithmetic, so that both round alike. */
static bool to_nanoseconds(const struct fg_jfr_chunk *chunk, uint32_t unit, int64_t *number)
{
    if (unit != FG_JFR_TICKS)
        return unit == 0 || !__builtin_mul_overflow(*number, unit, number);
    double nanoseconds = (double)*number / chunk->ticks_per_nanosecond;
    if (!(nanoseconds > -0x1p63 && nanoseconds < 0x1p63))
        return false;
    *number = (int64_t)nanoseconds;
    return true;
}

/* The greatest time span means "forever". */
static struct fg_jfr_amount amount_of(struct fg_jfr_chunk *chunk, struct fg_jfr_value value)
{
    struct fg_jfr_amount amount = {.is_present = value.member != NULL};
    int64_t number;
    amount.is_known = amount.is_present && fg_jfr_integer(chunk, value, &number) && number >= 0 &&
                      number < INT64_MAX && to_nanoseconds(chunk, value.member->unit, &number);
    if (amount.is_known)
        amount.number = (uint64_t)number;
    return amount;
}

/* In nanoseconds since 1970. */
static bool read_time(struct fg_jfr_chunk *chunk, struct fg_jfr_value value, uint64_t *time)
{
    int64_t number;
    if (!value.member || !fg_jfr_integer(chunk, value, &number))
        return false;
    bool is_ticks = value.member->unit != FG_MILLISECOND;
    if (is_ticks)
        number = (int64_t)((uint64_t)number - chunk->start_ticks);
    return to_nanoseconds(chunk, is_ticks ? FG_JFR_TICKS : FG_MILLISECOND, &number) &&
           !__builtin_add_overflow(is_ticks ? chunk->start_time : 0, number, time);
}

static bool read_event(struct reader *reader, struct fg_jfr_value value)
{
    struct fg_jfr_recording *recording = reader->recording;
    struct fg_jfr_chunk *chunk = &reader->chunk;
    struct fg_jfr_type *type = value.member->type;
    bool is_sample = type->kinds & FG_JFR_SAMPLE_KINDS;
    if (!is_sample && !type->has_events)
        fg_strings_intern(&recording->other_events, type->name);
    type->has_events = true;
    if (type->kinds == 0)
        return true;

    struct fg_jfr_object object;
    fg_jfr_object(chunk, value, &object);
    const struct fg_jfr_value *fields = object.fields;
    struct fg_jfr_event event = {.kinds = type->kinds};
    for (enum fg_jfr_field field = 0; field < FG_JFR_AMOUNT_COUNT; field++)
        event.amounts[field] = amount_of(chunk, fields[field]);
    event.has_time = read_time(chunk, fields[FG_JFR_START_TIME], &event.time);
    bool is_sampled = fields[FG_JFR_SAMPLED_THREAD].member != NULL;
    event.thread = thread_of(reader, fields[fg_jfr_thread_field(event.kinds, is_sampled)]);
    if (is_sample && !find_stack(reader, fields[FG_JFR_STACK_TRACE], &event.stack))
        return false;
    event.state = text_of(reader, fields[FG_JFR_STATE], &reader->state);
    event.name = text_of(reader, fields[FG_JFR_NAME], &reader->name);
    event.value = text_of(reader, fields[FG_JFR_VALUE], &reader->detail);

    recording->frame_count = recording->repeated_frame_count = 0;
    reader->unweighed += !fg_jfr_add_event(recording, &event);
    fg_jfr_spend(chunk, recording->frame_count * FRAME_WORK +
                            recording->repeated_frame_count / REPEATED_FRAMES_PER_WORK);
    return fg_jfr_check(chunk, recording->text.error);
}

static bool read_events(struct reader *reader)
{
    struct fg_jfr_value event;
    enum fg_read result;
    reader->recording->is_from_async_profiler |= reader->chunk.is_from_async_profiler;
    name_threads(reader);
    do {
        result = fg_jfr_next_event(&reader->chunk, &event, reader->recording->text.error);
    } while (result == FG_READ_MORE && read_event(reader, event));
    fg_map_deinit(&reader->threads);
    fg_map_deinit(&reader->frames);
    fg_map_deinit(&reader->stacks);
    fg_arena_deinit(&reader->arena);
    return result == FG_READ_END && fg_jfr_check(&reader->chunk, reader->recording->text.error);
}

/* Says what is missing, for the first chunk that lacks something. */
static void mark_partial(struct reader *reader)
{
    struct fg_text_reader *text = &reader->recording->text;
    const struct fg_jfr_chunk *chunk = &reader->chunk;
    if (fg_facts_get(&text->facts, "partial"))
        return;
    fg_facts_set(&text->facts, "partial", fg_span_of("1"));
    FG_AUTO_FREE char *cause =
        fg_format("the JFR chunk at byte %llu %s", (unsigned long long)chunk->start,
                  chunk->is_cut ? "is cut short" : "was not finished by its recorder");
    if (!chunk->is_readable && chunk->start == 0)
        fg_buffer_printf(&text->sink->why_empty, "%s, and lacks the stacks of its events; %s",
                         cause,
                         chunk->is_cut ? "copy the whole file"
                                       : "they are written when the recording stops or is dumped");
    fg_log(text->sink->log, "%s: %s, so %s and the profile is marked partial",
           fg_input_name(chunk->input), cause,
           chunk->is_readable ? "it is read up to its last flush" : "it is left out");
}

static bool read_chunks(struct reader *reader)
{
    struct fg_text_reader *text = &reader->recording->text;
    enum fg_read result;
    while ((result = fg_jfr_next_chunk(&reader->chunk, text->error)) == FG_READ_MORE) {
        if (!read_events(reader))
            return false;
        if (reader->chunk.is_cut || reader->chunk.is_unfinished)
            mark_partial(reader);
    }
    if (fg_input_is_cut(text->input))
        fg_facts_set(&text->facts, "partial", fg_span_of("1"));
    return result == FG_READ_END;
}

/* The chunk files of a JVM's repository are one recording, which has one sample type, one first
 * sample and one first allocation for each thread. */
static bool read_files(struct reader *reader)
{
    struct fg_text_reader *text = &reader->recording->text;
    while (read_chunks(reader)) {
        struct fg_input *next = text->sink->next_input(text->sink);
        enum fg_read result =
            next ? fg_jfr_continue_in(&reader->chunk, next, text->error) : FG_READ_END;
        if (result != FG_READ_MORE)
            return result == FG_READ_END;
        text->sink->take_next_input(text->sink);
        text->input = next;
    }
    return false;
}

static bool report_unweighed(const struct reader *reader)
{
    struct fg_text_reader *text = &reader->recording->text;
    if (reader->unweighed == 0)
        return true;
    FG_AUTO_FREE char *cause = fg_format("%llu JFR event%s a weight that is missing or negative",
                                         (unsigned long long)reader->unweighed,
                                         reader->unweighed == 1 ? " has" : "s have");
    if (text->sink->log->is_strict)
        return fg_fail(text->error, "%s: %s", text->sink->origin, cause);
    fg_sink_log(text->sink, "%s; skipped", cause);
    return true;
}

bool fg_jfr_read_binary(struct fg_jfr_recording *recording)
{
    struct reader reader = {.recording = recording, .chunk = {.input = recording->text.input}};
    bool is_read = read_files(&reader) && report_unweighed(&reader);
    fg_jfr_chunk_deinit(&reader.chunk);
    known_threads_deinit(&reader.known);
    fg_buffer_deinit(&reader.name);
    fg_buffer_deinit(&reader.detail);
    fg_buffer_deinit(&reader.state);
    if (is_read && fg_jfr_keeps_times(recording))
        fg_jfr_sort_samples(recording);
    return is_read;
}
