/* Each PHP function that C code calls is an entry, and gets an evaluator of its own. But the two
 * lists do not always pair off. A frame is current just before its evaluator starts; and an
 * evaluator that has left its frame still frees the variables, which may run a destructor.
 *
 * A caller in C usually keeps the result in its own frame, so that address lies outside the entry's
 * evaluator and inside the next. Such entries divide both lists into sections. A section is paired
 * from its outer end, since what is left over is always innermost. Where the native stack was cut
 * short, the last section can only be paired from its inner end.
 *
 * An internal function that C code calls has no evaluator. Its host is zend_call_function. */
#include "hosts.h"

struct search {
    const struct fg_php_engine *engine;
    const struct fg_stack_frames *natives;
    struct fg_php_frames frames;
};

/* The indexes from `start` up to `end`. */
struct range {
    size_t start;
    size_t end;
};

static bool is_evaluator(const struct search *search, size_t index)
{
    const struct fg_stack_frame *native = &search->natives->items[index];
    return fg_php_is_evaluator(search->engine, native->module, native->location->address);
}

static bool is_call_function(const struct search *search, size_t index)
{
    const struct fg_stack_frame *native = &search->natives->items[index];
    return native->module == search->engine->module &&
           fg_php_symbol_holds(search->engine->call_function, native->location->address);
}

static bool needs_evaluator(const struct fg_language_frame *frame)
{
    return (frame->flags & (FG_FRAME_IS_ENTRY | FG_PHP_IS_INTERNAL)) == FG_FRAME_IS_ENTRY;
}

/* The native frame, from `first` on, that holds `address`; or the count of them. */
static size_t native_at(const struct fg_stack_frames *natives, size_t first, uint64_t address)
{
    for (size_t index = first; index + 1 < natives->count; index++)
        if (natives->items[index].sp != 0 && natives->items[index].sp <= address &&
            address < natives->items[index + 1].sp)
            return index;
    return natives->count;
}

/* An entry with no host gets the anchor 0. */
static void pair_section(const struct search *search, struct range frames, struct range natives,
                         bool is_from_outer_end)
{
    size_t tried = 0;
    size_t native_count = natives.end - natives.start;
    for (size_t done = 0; done < frames.end - frames.start; done++) {
        struct fg_language_frame *frame =
            &search->frames.items[is_from_outer_end ? frames.end - 1 - done : frames.start + done];
        if (!needs_evaluator(frame))
            continue;
        for (frame->anchor = 0; frame->anchor == 0 && tried < native_count; tried++) {
            size_t index = is_from_outer_end ? natives.end - 1 - tried : natives.start + tried;
            if (is_evaluator(search, index))
                frame->anchor = search->natives->items[index].sp;
        }
    }
}

static void pair_evaluators(const struct search *search, bool has_root)
{
    struct range frames = {0};
    struct range natives = {0};
    const struct fg_stack_frames *all = search->natives;
    while (frames.end < search->frames.count) {
        const struct fg_language_frame *frame = &search->frames.items[frames.end++];
        if (!needs_evaluator(frame) || frame->anchor > FG_ARRAY_LAST(all).sp)
            continue;
        natives.end = native_at(all, natives.start, frame->anchor);
        if (natives.end == all->count)
            continue;
        pair_section(search, frames, natives, true);
        frames.start = frames.end;
        natives.start = natives.end;
    }
    pair_section(search, frames, (struct range){natives.start, all->count}, has_root);
}

/* The zend_call_function next to a host is the one that called that host. */
static void pair_internal_functions(const struct search *search)
{
    const struct fg_stack_frames *natives = search->natives;
    size_t next = 0;
    for (size_t place = 0; place < search->frames.count; place++) {
        struct fg_language_frame *frame = &search->frames.items[place];
        if (needs_evaluator(frame) && frame->anchor != 0) {
            next = native_at(natives, next, frame->anchor) + 1;
            next += next < natives->count && is_call_function(search, next);
        } else if (frame->flags & FG_FRAME_IS_ENTRY && frame->flags & FG_PHP_IS_INTERNAL) {
            size_t index = next;
            while (index < natives->count && !is_call_function(search, index) &&
                   !is_evaluator(search, index))
                index++;
            bool is_found = index < natives->count && is_call_function(search, index);
            frame->anchor = is_found ? natives->items[index].sp : 0;
            next = is_found ? index + 1 : next;
        }
    }
}

size_t fg_php_find_hosts(const struct fg_php_engine *engine, const struct fg_stack_frames *natives,
                         struct fg_php_frames frames, bool has_root)
{
    const struct search search = {engine, natives, frames};
    if (natives->count == 0 || frames.count == 0)
        return 0;
    pair_evaluators(&search, has_root);
    pair_internal_functions(&search);

    bool is_unstarted = frames.items[0].flags & FG_FRAME_IS_ENTRY && frames.items[0].anchor == 0;
    bool has_host = false;
    for (size_t index = 0; index < frames.count; index++) {
        struct fg_language_frame *frame = &frames.items[index];
        if (frame->anchor == 0)
            frame->flags &= (uint16_t)~FG_FRAME_IS_ENTRY;
        has_host |= frame->flags & FG_FRAME_IS_ENTRY;
    }
    return is_unstarted && (has_host || has_root) ? 1 : 0;
}
