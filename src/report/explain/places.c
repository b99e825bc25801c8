#include "places.h"

static void suggest_peek(struct fg_top_writer *writer, fg_name name)
{
    fg_say_pattern(writer, "fg-top --peek ", name);
    fg_say_files(writer);
}

static void suggest_subtree(struct fg_top_writer *writer, const char *step, fg_name name)
{
    fg_say(writer, "fg-filter ");
    fg_say_pattern(writer, step, name);
    fg_say_files(writer);
    fg_say(writer, " | fg-view");
}

static void say_part(struct fg_top_writer *writer, fg_weight part, fg_weight whole)
{
    fg_say(writer, ". Of that wait, ");
    fg_add_share(&writer->text, part, whole);
}

/* A small part is left unsaid, since it would pass for the cause of the whole. */
static void say_waker(struct fg_top_writer *writer, const struct fg_hotspot *wait)
{
    if (wait->waker.weight * 10 >= wait->weight) {
        say_part(writer, wait->waker.weight, wait->weight);
        fg_say_path(writer, " was ended by ", &wait->waker.path);
    }
    if (wait->waker.unended * 2 > wait->weight) {
        say_part(writer, wait->waker.unended, wait->weight);
        fg_say(writer, " was still going on when the recording or its window ended.");
    }
}

static void say_wait(struct fg_top_writer *writer, const struct fg_hotspot *wait)
{
    fg_say_name(writer, "", wait->name);
    fg_say_weight(writer, " waits for ", wait->weight);
    if (wait->other)
        fg_say_name(writer, " under ", wait->other);
    if (wait->runnable == wait->weight) {
        fg_say(writer, ", all of it for a CPU");
    } else if (wait->runnable * 10 >= wait->weight) {
        fg_say_share(writer, ", including ", wait->runnable);
        fg_say(writer, " for a CPU");
    }
    if (wait->widest * 100 < wait->weight * 99) {
        fg_say_share(writer, "; ", wait->widest);
        fg_say(writer, " on one path");
    }
    fg_say_path(writer, ": ", &wait->path);
    say_waker(writer, wait);
}

static void follow_wait(struct fg_top_writer *writer, const struct fg_hotspot *wait)
{
    if (wait->runnable * 2 > wait->weight)
        fg_say(writer, "fg-record -a -d 10 | fg-fold | fg-top --by thread");
    else if (wait->lock * 2 > wait->weight && !writer->top->has_wakers && !wait->is_goroutine)
        fg_say(writer, "fg-record --off-cpu --wakers -p PID -d 10 | fg-fold | fg-top --explain");
    else
        suggest_subtree(writer, "--focus ", wait->other ? wait->other : wait->name);
}

static void say_plateau(struct fg_top_writer *writer, const struct fg_hotspot *plateau)
{
    fg_say_name(writer, "", plateau->name);
    if (plateau->place == FG_IN_FUNCTION) {
        fg_say_weight(writer, writer->top->has_states ? " itself runs for " : " itself takes ",
                      plateau->weight);
    } else {
        fg_say_weight(writer, writer->top->has_states ? " runs for " : " takes ", plateau->weight);
        fg_say(writer, plateau->place == FG_IN_KERNEL ? " in the kernel" : " in page faults");
        if (plateau->other)
            fg_say_name(writer, ", mostly in ", plateau->other);
    }
    fg_say(writer, plateau->other ? ", on " : " on ");
    if (plateau->frame_count > 1) {
        fg_say(writer, "%zu paths", plateau->frame_count);
        fg_say_share(writer, "; ", plateau->widest);
        fg_say(writer, " on ");
    }
    fg_say_path(writer, "one path: ", &plateau->path);
}

static void follow_plateau(struct fg_top_writer *writer, const struct fg_hotspot *plateau)
{
    if (plateau->place == FG_IN_FUNCTION)
        suggest_peek(writer, plateau->name);
    else
        suggest_subtree(writer, "--show-from ", plateau->name);
}

static void say_scattered(struct fg_top_writer *writer, const struct fg_hotspot *hotspot)
{
    fg_say_name(writer, "", hotspot->name);
    fg_say(writer,
           hotspot->kind == FG_HOTSPOT_SCATTERED_SELF ? " itself" : ", with what it calls,");
    fg_say_weight(writer, " adds up to ", hotspot->weight);
    fg_say_count(writer, " in ", (double)hotspot->frame_count);
    fg_say_share(writer, " places, none wider than ", hotspot->widest);
    fg_say_path(writer, ": ", &hotspot->path);
}

static void follow_scattered(struct fg_top_writer *writer, const struct fg_hotspot *hotspot)
{
    suggest_peek(writer, hotspot->name);
}

static void say_flat(struct fg_top_writer *writer, const struct fg_hotspot *flat)
{
    fg_say_weight(writer, "There is no wide plateau: the widest is ", flat->weight);
    fg_say(writer, ". Look for wide callers.");
}

static void follow_flat(struct fg_top_writer *writer, const struct fg_hotspot *flat)
{
    (void)flat;
    fg_say(writer, "fg-top --tree --min 5");
    fg_say_files(writer);
}

static void say_wrapper(struct fg_top_writer *writer, const struct fg_hotspot *wrapper)
{
    fg_say_name(writer, "", wrapper->name);
    fg_say_share(writer, " is ", wrapper->weight);
    fg_say_share(writer, " wide but only passes ", wrapper->widest);
    fg_say_name(writer, " on to ", wrapper->other);
    fg_say_path(writer, ": ", &wrapper->path);
}

static void follow_wrapper(struct fg_top_writer *writer, const struct fg_hotspot *wrapper)
{
    suggest_peek(writer, wrapper->other);
}

static const struct {
    const char *name;
    void (*say)(struct fg_top_writer *, const struct fg_hotspot *);
    void (*follow)(struct fg_top_writer *, const struct fg_hotspot *);
} kinds[FG_HOTSPOT_KIND_COUNT] = {
    [FG_HOTSPOT_WAIT] = {"wait", say_wait, follow_wait},
    [FG_HOTSPOT_PLATEAU] = {"plateau", say_plateau, follow_plateau},
    [FG_HOTSPOT_SCATTERED_SELF] = {"scattered", say_scattered, follow_scattered},
    [FG_HOTSPOT_SCATTERED_TOTAL] = {"scattered", say_scattered, follow_scattered},
    [FG_HOTSPOT_FLAT] = {"flat", say_flat, follow_flat},
    [FG_HOTSPOT_WRAPPER] = {"wrapper", say_wrapper, follow_wrapper},
};

void fg_write_hotspots(struct fg_top_writer *writer, const struct fg_explanation *explanation)
{
    for (size_t i = 0; i < explanation->hotspots.count; i++) {
        const struct fg_hotspot *hotspot = &explanation->hotspots.items[i];
        kinds[hotspot->kind].say(writer, hotspot);
        fg_end_finding(writer, kinds[hotspot->kind].name, hotspot->name, hotspot->weight);
        kinds[hotspot->kind].follow(writer, hotspot);
        fg_end_command(writer);
    }
}
