#include "attach.h"

#include <errno.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"

/* A program that never stops making threads has new ones in every round, but after the first few
 * rounds these are all children of tapped ones. */
#define MOST_ROUNDS 6

/* A child inherits taps early in its fork, and shows in /proc only at the end. Copying a large
 * address space can take this long. */
#define LONGEST_FORK (500 * FG_MILLISECOND)

struct search {
    struct fg_attachment *attachment;
    const struct fg_scope *scope;
    struct fg_channels *channels;
    size_t named_count; /* the first processes are the user's; descendants follow */
    struct fg_map refused;
};

void fg_attachment_deinit(struct fg_attachment *attachment)
{
    FG_ARRAY_FREE(&attachment->processes);
    fg_map_deinit(&attachment->tapped);
    fg_map_deinit(&attachment->owners);
}

/* A thread that has gone is no failure. */
static bool tap_thread(struct fg_attachment *attachment, struct fg_channels *channels,
                       struct fg_subject subject, struct fg_error *error)
{
    if (fg_map_find(&attachment->tapped, (uint64_t)subject.id))
        return true;
    if (!fg_channels_tap(channels, subject, error) && error->number != ESRCH)
        return false;
    fg_map_put(&attachment->tapped, (uint64_t)subject.id)->number =
        subject.kind == FG_SUBJECT_FAMILY ? fg_now() : 0;
    return true;
}

static bool tap_process(struct search *search, pid_t pid, struct fg_error *error)
{
    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    bool is_tapped = true;
    /* The newest are the likeliest to hand over to another and go. */
    for (size_t index = threads.count; is_tapped && index-- > 0;) {
        struct fg_subject subject = {FG_SUBJECT_FAMILY, threads.items[index]};
        is_tapped = tap_thread(search->attachment, search->channels, subject, error);
        fg_channels_discard(search->channels);
    }
    FG_ARRAY_FREE(&threads);
    return is_tapped;
}

static bool tap_round(struct search *search, struct fg_error *error)
{
    struct fg_ids *processes = &search->attachment->processes;
    fg_add_descendants(processes);
    for (size_t index = 0; index < processes->count; index++) {
        pid_t pid = processes->items[index];
        /* We descend from a target when it is the user's shell. */
        if (pid == getpid() || tap_process(search, pid, error))
            continue;
        if (index < search->named_count || (error->number != EACCES && error->number != EPERM))
            return false;
        fg_map_put(&search->refused, (uint64_t)pid);
    }
    return true;
}

/* Any thread of a process may load the code that the chosen one runs. */
static bool tap_bystanders(struct search *search, pid_t pid, struct fg_error *error)
{
    struct fg_ids *processes = &search->attachment->processes;
    for (size_t index = 0; index < processes->count; index++)
        if (processes->items[index] == pid)
            return true;
    FG_ARRAY_PUSH(processes, pid);
    struct fg_ids threads = {0};
    fg_list_threads(pid, &threads);
    bool is_tapped = true;
    for (size_t index = 0; is_tapped && index < threads.count; index++) {
        struct fg_subject subject = {FG_SUBJECT_BYSTANDER, threads.items[index]};
        is_tapped = fg_channels_tap(search->channels, subject, error) || error->number == ESRCH;
    }
    FG_ARRAY_FREE(&threads);
    return is_tapped;
}

static bool tap_scope(struct search *search, struct fg_error *error)
{
    struct fg_attachment *attachment = search->attachment;
    attachment->processes.count = 0;
    for (size_t index = 0; index < search->named_count; index++)
        FG_ARRAY_PUSH(&attachment->processes, search->scope->processes.items[index]);
    for (int round = 0; round < MOST_ROUNDS && search->named_count > 0; round++) {
        size_t known = attachment->tapped.entries.count;
        if (!tap_round(search, error))
            return false;
        if (attachment->tapped.entries.count == known)
            break;
    }
    for (size_t index = 0; index < search->scope->threads.count; index++) {
        struct fg_subject subject = {FG_SUBJECT_THREAD, search->scope->threads.items[index]};
        if (!tap_thread(attachment, search->channels, subject, error) ||
            !tap_bystanders(search, fg_process_of(subject.id), error))
            return false;
    }
    return true;
}

static bool explain_shortage(const struct search *search, struct fg_error *error)
{
    const struct fg_ids *processes = &search->attachment->processes;
    struct fg_ids threads = {0};
    size_t count = 0;
    for (size_t index = 0; index < processes->count; index++)
        count += fg_list_threads(processes->items[index], &threads) ? threads.count : 0;
    FG_ARRAY_FREE(&threads);
    return fg_fail(error,
                   "perf_event_open needs a descriptor for each of %zu threads on each of %zu "
                   "CPUs, and ulimit -Hn is %d; raise that, or use -G",
                   count, search->channels->sample_channels, getdtablesize());
}

bool fg_attach(struct fg_attachment *attachment, const struct fg_scope *scope,
               struct fg_channels *channels, const struct fg_log *log, struct fg_error *error)
{
    struct search search = {attachment, scope, channels, scope->processes.count};
    bool is_tapped = tap_scope(&search, error);
    if (!is_tapped && error->number == EMFILE) {
        fg_channels_untap(channels);
        fg_map_deinit(&attachment->tapped);
        attachment->tapped = (struct fg_map){0};
        channels->is_frugal = true;
        is_tapped = tap_scope(&search, error) ||
                    (error->number == EMFILE && explain_shortage(&search, error));
    }
    if (is_tapped && search.refused.entries.count > 0)
        fg_log(log, "leaving out children with other privileges (%zu, such as pid %d); run as root",
               search.refused.entries.count, (pid_t)search.refused.entries.items[0].key);
    fg_map_deinit(&search.refused);
    return is_tapped;
}

static uint64_t owner_key(pid_t tid, int cpu)
{
    return (uint64_t)cpu << 32 | (uint32_t)tid;
}

/* A thread is in one fork at a time, so only the first to end after it was tapped can have begun
 * before. */
static void follow_fork(struct fg_attachment *attachment, const struct fg_event *event,
                        struct fg_channels *channels)
{
    struct fg_map_entry *parent = fg_map_find(&attachment->tapped, (uint64_t)event->parent.tid);
    if (!parent || parent->number == 0)
        return;
    uint64_t tap_time = parent->number;
    if (event->time > tap_time)
        parent->number = 0;
    if (event->time > tap_time + LONGEST_FORK ||
        fg_map_find(&attachment->tapped, (uint64_t)event->tid))
        return;
    /* This fails only for want of descriptors, and the child has most likely inherited. */
    struct fg_error error = {0};
    fg_channels_tap(channels, (struct fg_subject){FG_SUBJECT_FAMILY, event->tid}, &error);
    fg_map_put(&attachment->tapped, (uint64_t)event->tid);
}

void fg_attachment_follow(struct fg_attachment *attachment, const struct fg_event *event,
                          struct fg_channels *channels)
{
    if (event->kind == FG_EVENT_FORK)
        follow_fork(attachment, event, channels);
    /* A thread that executes a program takes over the id of the main one, but not its taps. */
    if (event->kind != FG_EVENT_EXIT && event->kind != FG_EVENT_EXEC)
        return;
    for (size_t index = 0; index < channels->sample_channels; index++)
        fg_map_remove(&attachment->owners, owner_key(event->tid, channels->items[index].cpu));
}

bool fg_attachment_admits(struct fg_attachment *attachment, pid_t tid, int cpu, uint64_t tap)
{
    struct fg_map_entry *owner = fg_map_put(&attachment->owners, owner_key(tid, cpu));
    if (owner->number == 0)
        owner->number = tap;
    bool is_owner = owner->number == tap;
    attachment->kept += is_owner;
    attachment->repeated += !is_owner;
    return is_owner;
}
