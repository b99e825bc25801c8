/* Names, states and depth limits of the threads in the JVM's dumps. */
#include "fg/reader/thread_dump.h"

#include <strings.h>

#include "fg/profile/modes.h"

/* The default of MaxJavaStackTraceDepth, at which the JVM stops a stack with no sign of it. */
#define DEPTH_LIMIT 1024

unsigned fg_dump_state(struct fg_span name)
{
    static const char *const names[] = {"NEW",     "RUNNABLE",      "BLOCKED",
                                        "WAITING", "TIMED_WAITING", "TERMINATED"};
    for (unsigned i = 0; i < FG_COUNT(names); i++)
        if (name.length == strlen(names[i]) && strncasecmp(name.bytes, names[i], name.length) == 0)
            return 1U << i;
    return 0;
}

bool fg_thread_dump_begin(struct fg_thread_dump *dump)
{
    fg_set_event_facts(&dump->text.facts, "wall", FG_EVENT_THREAD_DUMP, "samples");
    const char *list = dump->text.sink->options->thread_states;
    if (!list)
        return true;
    struct fg_span rest = fg_span_of(list);
    do {
        struct fg_span name = fg_span_trim(fg_span_split(&rest, ','));
        if (fg_dump_state(name) == 0)
            return fg_fail(dump->text.error,
                           "--thread-state: no state is called \"%.*s\"; choose from RUNNABLE, "
                           "BLOCKED, WAITING and TIMED_WAITING",
                           FG_SPAN_ARGUMENTS(name));
        dump->kept_states |= fg_dump_state(name);
    } while (rest.length > 0);
    return true;
}

static bool is_from_java_code(const struct fg_dumped_thread *thread)
{
    return thread->source == FG_DUMP_THREAD_INFO || thread->source == FG_DUMP_TO_FILE;
}

/* The JVM prints no state for a carrier. It runs, unless its virtual thread is pinned to it. */
static void infer_carrier_state(struct fg_dumped_thread *thread, struct fg_span method)
{
    if (fg_span_is(method, "java.lang.VirtualThread.parkOnCarrierThread") ||
        fg_span_is(method, "java.lang.Object.wait0"))
        thread->states = FG_STATE_WAITING;
    else if (thread->states == FG_STATE_WAITING &&
             fg_span_is(method, "java.lang.VirtualThread.parkNanos"))
        thread->states = FG_STATE_TIMED_WAITING;
}

void fg_thread_dump_push(struct fg_thread_dump *dump, struct fg_dumped_thread *thread,
                         struct fg_frame_text frame)
{
    if (is_from_java_code(thread) && dump->text.frames.count == 0)
        thread->is_carrier = fg_span_is(frame.symbol, "jdk.internal.vm.Continuation.run");
    else if (thread->is_carrier)
        infer_carrier_state(thread, frame.symbol);
    fg_text_push(&dump->text, frame);
}

/* The limit applies to a carrier's frames and to those of its virtual thread separately. */
static void mark_depth_limit(struct fg_thread_dump *dump, const struct fg_dumped_thread *thread)
{
    bool has_limit = thread->source == FG_DUMP_JVM || thread->source == FG_DUMP_TO_FILE;
    if (has_limit && dump->text.frames.count - thread->carrier_depth == DEPTH_LIMIT)
        fg_text_push_truncated(&dump->text);
}

void fg_thread_dump_mount(struct fg_thread_dump *dump, struct fg_dumped_thread *thread)
{
    mark_depth_limit(dump, thread);
    thread->carrier_depth = dump->text.frames.count;
    thread->is_carrier = true;
    thread->states = FG_STATE_RUNNABLE;
}

/* A running virtual thread must count as one RUNNABLE sample. ThreadInfo leaves it out and calls
 * its carrier WAITING. Thread.dump_to_file lists both, and calls both RUNNABLE. */
static unsigned states_of(const struct fg_dumped_thread *thread)
{
    if (!thread->is_carrier || !is_from_java_code(thread) || thread->states == 0)
        return thread->states;
    return thread->source == FG_DUMP_TO_FILE ? FG_STATE_WAITING : FG_STATE_RUNNABLE;
}

static bool add_sample(struct fg_thread_dump *dump, const struct fg_dumped_thread *thread)
{
    struct fg_text_reader *text = &dump->text;
    mark_depth_limit(dump, thread);
    /* A virtual thread's frames are printed after its carrier's, but are called by them. */
    if (thread->carrier_depth > 0) {
        fg_text_reverse(text, 0, thread->carrier_depth);
        fg_text_reverse(text, thread->carrier_depth, text->frames.count);
        fg_text_reverse(text, 0, text->frames.count);
    }
    if (thread->is_truncated)
        fg_text_push_truncated(text);
    dump->kept_count++;
    dump->hidden_count +=
        thread->is_carrier && thread->carrier_depth == 0 && thread->source != FG_DUMP_TO_FILE;

    FG_AUTO_BUFFER struct fg_buffer tid = {0};
    if (thread->tid > 0)
        fg_buffer_add_decimal(&tid, thread->tid);
    /* The workers of a pool differ only in a last number. */
    struct fg_span pool = thread->name;
    if (!text->sink->options->shows_tid)
        fg_text_cut_number(&pool, "-", "");
    struct fg_thread_text named = {pool.length > 0 ? pool : thread->name, dump->pid,
                                   fg_buffer_span(&tid)};
    struct fg_sink_sample sample = {
        .weight = FG_WEIGHT_ONE, .observations = 1, .has_time = dump->has_time, .time = dump->time};
    return fg_text_add(text, &named, sample);
}

bool fg_thread_dump_add(struct fg_thread_dump *dump, const struct fg_dumped_thread *thread)
{
    struct fg_text_reader *text = &dump->text;
    if (text->frames.count == 0)
        return true;
    dump->thread_count++;
    unsigned states = states_of(thread);
    if (!dump->kept_states)
        return add_sample(dump, thread);
    if (states == 0 && thread->source == FG_DUMP_TO_FILE)
        return fg_fail(text->error,
                       "%s: this dump has no thread states, which Thread.dump_to_file prints from "
                       "JDK 25 on; leave out --thread-state, or take the dump with jstack",
                       text->sink->origin);
    if (!(states & dump->kept_states)) {
        text->frames.count = 0;
        return true;
    }
    if (states & ~dump->kept_states)
        return fg_fail(text->error,
                       "%s: this dump does not tell BLOCKED, WAITING and TIMED_WAITING apart; give "
                       "--thread-state all three or none of them",
                       text->sink->origin);
    return add_sample(dump, thread);
}

bool fg_thread_dump_end(struct fg_thread_dump *dump)
{
    struct fg_text_reader *text = &dump->text;
    if (dump->kept_count < dump->thread_count)
        fg_facts_set_number(&text->facts, "of", fg_weight_of(dump->thread_count));
    if (dump->thread_count == 0)
        fg_buffer_add_text(&text->sink->why_empty, "no thread in it has a whole stack");
    else if (dump->kept_count == 0)
        fg_buffer_printf(&text->sink->why_empty,
                         "no thread is shown as %s; try without --thread-state",
                         text->sink->options->thread_states);
    if (dump->hidden_count > 0)
        fg_sink_log(text->sink,
                    "%llu of %llu stacks end where a virtual thread begins, since this dump does "
                    "not have its frames; jcmd Thread.dump_to_file and JFR record them",
                    (unsigned long long)dump->hidden_count, (unsigned long long)dump->kept_count);
    return fg_text_end_part(text);
}
