#include "waiting.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "fg/base/clock.h"
#include "fg/offcpu/blocked_stack.h"
#include "fg/offcpu/switches.h"
#include "fg/os/procfs.h"

/* A stack costs its thread some microseconds, and 64 KiB of the ring. Copies are thinned as soon as
 * a window holds this many switches, until none has held half as many for a while. */
#define WINDOW (100 * FG_MILLISECOND)
#define MOST_IN_WINDOW 400
#define CALM FG_SECOND

/* Even the switch records cost a thread that waits this often in a second too much. When it has
 * kept that up for some stints, a rest with no records follows each. */
#define FLOOD_RATE 20000
#define STINTS_BEFORE_RESTS 12
#define SHORTEST_STINT (8 * FG_MILLISECOND)
#define STINT_PER_THREAD (200 * FG_MICROSECOND) /* all must be looked at after a rest */
#define LONGEST_STINT (200 * FG_MILLISECOND)

/* The rings are not read meanwhile. */
#define LONGEST_LOOKING (2 * FG_MILLISECOND)

struct fg_waiting {
    struct fg_ledger ledger;
    struct fg_channels *channels;
    struct fg_synthesizer *synthesizer;
    struct fg_feed *feed;
    const struct fg_log *log;

    uint64_t time; /* of the last round */
    uint64_t next_settling;
    uint64_t next_publishing;
    bool is_interrupted;

    uint64_t window_start;
    uint64_t in_window;
    uint64_t last_rush;
    bool has_said_thinned;
    bool is_slipping; /* the sparse taps are off */
    unsigned seed;

    uint64_t stint_start;
    uint64_t rest_start;
    uint64_t rest_end;
    unsigned flooded_stints;
    bool has_said_resting;

    struct fg_blocked_stack parked;
    uint64_t looking_ends;
    bool has_more_to_look_at;
};

bool fg_waiting_check(const struct fg_source_options *options, struct fg_error *error)
{
    if (options->event || options->period > 0)
        return fg_fail(error, "--off-cpu and --wall measure time, and go with neither -e nor -c");
    if (fg_scope_is_wide(&options->scope))
        return fg_fail(error, "--off-cpu and --wall follow given threads, since one that waits is "
                              "on no CPU for -a, -C or -G to watch; use -p");
    return true;
}

static void pass_on(void *context, const struct fg_event *event)
{
    struct fg_waiting *waiting = context;
    struct fg_feed *feed = waiting->feed;
    if (event->kind == FG_EVENT_LOST)
        feed->totals.lost_at_origin += event->lost;
    /* Only a lost fork leaves a process unknown. The synthesizer would also describe afresh one
     * whose main thread has exited, and so wipe out the others as they report their last waits. */
    else if (feed->totals.lost_changes > 0)
        fg_synthesizer_add_process(waiting->synthesizer, event->pid, feed->queue);
    fg_queue_push(feed->queue, event);
}

static bool look(void *context, pid_t pid, pid_t tid, struct fg_sighting *sighting)
{
    struct fg_waiting *waiting = context;
    waiting->has_more_to_look_at = fg_now() > waiting->looking_ends;
    if (waiting->has_more_to_look_at)
        return false;
    enum fg_blocked_stack_result result =
        fg_blocked_stack_read(&waiting->parked, pid, tid, &(struct fg_maps_snapshot){0});
    if (result == FG_BLOCKED_STACK_READ) {
        sighting->is_blocked = true;
        sighting->stack = &waiting->parked.sample;
    } else if (result == FG_BLOCKED_STACK_FAILED) {
        struct fg_task_stat stat;
        sighting->is_gone = !fg_task_stat_read(pid, tid, &stat) || stat.state == 'Z';
        sighting->is_blocked = sighting->is_gone || stat.state != 'R';
    }
    struct fg_schedstat schedstat;
    if (!sighting->is_blocked && fg_schedstat_read(pid, tid, &schedstat))
        sighting->cpu_time = schedstat.running;
    sighting->time = fg_now();
    return true;
}

static void adopt_threads(struct fg_waiting *waiting, const struct fg_scope *scope,
                          const struct fg_attachment *attachment)
{
    const struct fg_map *tapped = &attachment->tapped;
    struct fg_ids threads = {0};
    for (size_t index = 0; index < attachment->processes.count; index++) {
        pid_t pid = attachment->processes.items[index];
        if (!fg_list_threads(pid, &threads))
            continue;
        /* Where whole processes are followed, the newest threads have inherited their taps. */
        bool is_whole = scope->threads.count == 0 && fg_map_find(tapped, (uint64_t)pid);
        for (size_t place = 0; place < threads.count; place++)
            if (is_whole || fg_map_find(tapped, (uint64_t)threads.items[place]))
                fg_ledger_adopt(&waiting->ledger, pid, threads.items[place], waiting->time);
    }
    FG_ARRAY_FREE(&threads);
}

struct fg_waiting *fg_waiting_create(const struct fg_source_options *options,
                                     const struct fg_attachment *attachment,
                                     struct fg_channels *channels,
                                     struct fg_synthesizer *synthesizer, struct fg_feed *feed)
{
    struct fg_waiting *waiting = FG_NEW(struct fg_waiting);
    uint64_t now = fg_now();
    *waiting = (struct fg_waiting){
        .ledger = {options->mode == FG_MODE_WALL, pass_on, waiting},
        .channels = channels,
        .synthesizer = synthesizer,
        .feed = feed,
        .log = options->log,
        .time = now,
        .stint_start = now,
        .next_settling = now + FG_SECOND,
    };
    if (!options->launch) {
        waiting->ledger.resumed = now;
        adopt_threads(waiting, &options->scope, attachment);
    }
    return waiting;
}

void fg_waiting_destroy(struct fg_waiting *waiting)
{
    if (!waiting)
        return;
    fg_ledger_deinit(&waiting->ledger);
    fg_blocked_stack_deinit(&waiting->parked);
    free(waiting);
}

static void count_switch(struct fg_waiting *waiting, uint64_t time)
{
    if (time >= waiting->window_start + WINDOW) {
        waiting->window_start = time;
        waiting->in_window = 0;
    }
    if (++waiting->in_window > MOST_IN_WINDOW / 2)
        waiting->last_rush = time;
    if (waiting->in_window <= MOST_IN_WINDOW || waiting->channels->is_thinned)
        return;
    fg_channels_thin(waiting->channels, true);
    if (!waiting->has_said_thinned)
        fg_log(waiting->log,
               "over %" PRIu64 " switches a second: copying 1 stack in %d, and those of long "
               "waits",
               (uint64_t)(MOST_IN_WINDOW * FG_SECOND / WINDOW), FG_THINNED_PERIOD);
    waiting->has_said_thinned = true;
}

void fg_waiting_take(struct fg_waiting *waiting, enum fg_channel_role role,
                     enum fg_perf_meaning meaning, const struct fg_event *event)
{
    struct fg_ledger *ledger = &waiting->ledger;
    if (meaning == FG_PERF_SWITCH) {
        if (event->sample.state != FG_RUNNING)
            count_switch(waiting, event->time);
        fg_ledger_switch(ledger, event, event->sample.state);
    } else if (event->kind != FG_EVENT_SAMPLE) {
        fg_ledger_follow(ledger, event);
    } else if (role == FG_CHANNEL_STACKS) {
        fg_ledger_leave(ledger, event);
    } else {
        fg_ledger_tick(ledger, event);
    }
}

void fg_waiting_interrupt(struct fg_waiting *waiting, uint64_t time)
{
    if (!waiting->is_interrupted)
        fg_ledger_skip(&waiting->ledger, time, fg_now());
    waiting->is_interrupted = true;
}

static void switch_taps(const struct fg_channels *channels, enum fg_channel_role role, bool is_on)
{
    for (size_t index = 0; index < channels->taps.count; index++) {
        const struct fg_tap *tap = &channels->taps.items[index];
        if (tap->role == role && !tap->is_dense)
            ioctl(tap->descriptor, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

/* A fixed period would keep step with a cycle of as many waits, so in some rounds the switches are
 * not counted. */
static void slip(struct fg_waiting *waiting)
{
    bool slips = waiting->ledger.is_resting ||
                 (waiting->channels->is_thinned && rand_r(&waiting->seed) % 4 == 0);
    if (slips != waiting->is_slipping)
        switch_taps(waiting->channels, FG_CHANNEL_STACKS, !slips);
    waiting->is_slipping = slips;
}

static uint64_t stint_length(const struct fg_waiting *waiting)
{
    return FG_MIN(SHORTEST_STINT + waiting->ledger.threads.entries.count * STINT_PER_THREAD,
                  LONGEST_STINT);
}

static void end_stint(struct fg_waiting *waiting, uint64_t time)
{
    uint64_t rate =
        fg_ledger_end_stint(&waiting->ledger) * FG_SECOND / (time - waiting->stint_start);
    waiting->stint_start = time;
    if (rate < FLOOD_RATE) {
        waiting->flooded_stints -= waiting->flooded_stints > 0;
        return;
    }
    waiting->flooded_stints = FG_MIN(waiting->flooded_stints + 1, 2 * STINTS_BEFORE_RESTS);
    if (waiting->flooded_stints < STINTS_BEFORE_RESTS || !waiting->channels->is_thinned)
        return;
    switch_taps(waiting->channels, FG_CHANNEL_SWITCHES, false);
    waiting->looking_ends = UINT64_MAX;
    fg_ledger_rest(&waiting->ledger, time, look);
    /* Two to four stints, and twice that as the flood goes on. At random, to keep step with
     * nothing. */
    uint64_t percent = (200 + (uint64_t)rand_r(&waiting->seed) % 200) * waiting->flooded_stints /
                       STINTS_BEFORE_RESTS;
    waiting->rest_start = time;
    waiting->rest_end = time + stint_length(waiting) * percent / 100;
    if (!waiting->has_said_resting)
        fg_log(waiting->log,
               "a thread waits over %d times a second: while that lasts, switches are timed only "
               "in stints, which are scaled to each thread's whole time",
               FLOOD_RATE);
    waiting->has_said_resting = true;
}

static void pace(struct fg_waiting *waiting, uint64_t time)
{
    if (waiting->ledger.is_resting && time >= waiting->rest_end) {
        switch_taps(waiting->channels, FG_CHANNEL_SWITCHES, true);
        waiting->stint_start = fg_now();
        fg_ledger_resume(&waiting->ledger, waiting->rest_start, waiting->stint_start,
                         stint_length(waiting));
    } else if (!waiting->ledger.is_resting &&
               time >= waiting->stint_start + stint_length(waiting)) {
        end_stint(waiting, time);
    }
    slip(waiting);
}

static void look_around(struct fg_waiting *waiting, uint64_t time)
{
    waiting->looking_ends = fg_now() + LONGEST_LOOKING;
    waiting->has_more_to_look_at = false;
    fg_ledger_inspect(&waiting->ledger, time - FG_YOUNGEST_TO_LOOK_AT, look);
}

void fg_waiting_end_round(struct fg_waiting *waiting, uint64_t time)
{
    waiting->time = time;
    /* The ring has had room again only since it was released. */
    if (waiting->is_interrupted)
        fg_ledger_skip(&waiting->ledger, waiting->ledger.resumed, fg_now());
    waiting->is_interrupted = false;
    if (waiting->channels->is_thinned && !waiting->ledger.is_resting &&
        time > waiting->last_rush + CALM)
        fg_channels_thin(waiting->channels, false);

    if (time >= waiting->next_settling) {
        fg_ledger_settle(&waiting->ledger, time);
        fg_queue_settle(waiting->feed->queue, time);
        waiting->next_settling = time + FG_SECOND - (time - waiting->next_settling) % FG_SECOND;
    } else if (!waiting->channels->is_thinned || time >= waiting->next_publishing) {
        fg_queue_publish(waiting->feed->queue, time);
        waiting->next_publishing = time + FG_PUBLISH_MILLISECONDS * FG_MILLISECOND / 2;
    }
    look_around(waiting, time);
    pace(waiting, time);
}

int fg_waiting_patience(const struct fg_waiting *waiting)
{
    if (waiting->has_more_to_look_at)
        return 1;
    if (waiting->channels->is_thinned)
        return FG_LOOKING_PERIOD / FG_MILLISECOND;
    uint64_t until_settling = (waiting->next_settling - waiting->time) / FG_MILLISECOND + 1;
    return (int)FG_MIN(until_settling, FG_PUBLISH_MILLISECONDS);
}

void fg_waiting_finish(struct fg_waiting *waiting)
{
    waiting->looking_ends = UINT64_MAX;
    fg_ledger_inspect(&waiting->ledger, waiting->time - FG_LONG_WAIT, look);
    fg_ledger_end(&waiting->ledger, waiting->time);
    waiting->feed->totals.cpu_time = waiting->ledger.cpu_time;
}
