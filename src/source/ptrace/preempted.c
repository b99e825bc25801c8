/* The kernel does not say which thread ran before ours. But a context switch stamps both threads
 * with the same reading of the scheduler's clock, which /proc shows. Other threads may have run
 * while ours waited; the one that ran at the wake-up is then the first to have left the CPU since.
 *
 * The preempted thread waits for this search, so that goes from the likeliest threads to the least
 * likely, and passes over each process whose CPU time is all accounted for. A long search
 * would also let another CPU take the thread. So of very many threads, only those that are busy or
 * new are always searched; of the others a random part is, and the caller scales up what it finds.
 */
#include "preempted.h"

/* About as many as can be read in 200 microseconds. */
#define MOST_SEARCHED 96

enum rank {
    RANK_HERE, /* it is new, or has run lately and was last seen on this CPU */
    RANK_ELSEWHERE,
    RANK_IDLE,
};

struct search {
    struct fg_poller *poller;
    const struct fg_wake_up *wake_up;
    uint64_t parts;
    uint64_t part; /* that is searched */
    struct fg_preempted found;
};

/* Against the thread being searched. They depend only on what earlier polls have found. */
static uint64_t odds_of(const struct search *search, const struct fg_polled_thread *thread)
{
    return thread->is_quiet ? search->parts : 1;
}

static bool is_searched(const struct search *search, const struct fg_polled_thread *thread)
{
    return odds_of(search, thread) == 1 ||
           (uint64_t)thread->files.tid % search->parts == search->part;
}

static void examine(struct search *search, struct fg_polled_thread *thread)
{
    const struct fg_wake_up *wake_up = search->wake_up;
    uint64_t clock = 0;
    if (!fg_task_read_sched_clock(&thread->files, &clock) || clock > wake_up->clock ||
        clock + wake_up->delay < wake_up->clock ||
        (search->found.thread && clock >= search->found.clock) ||
        !fg_poller_read_stat(search->poller, thread))
        return;
    if (clock == wake_up->clock || thread->stat.cpu == wake_up->cpu)
        search->found = (struct fg_preempted){thread, clock, odds_of(search, thread)};
}

static bool is_settled(const struct search *search)
{
    return search->found.thread &&
           search->found.clock + search->wake_up->delay <= search->wake_up->clock + FG_IMMEDIATE;
}

static enum rank rank_of(const struct search *search, const struct fg_polled_thread *thread)
{
    if (!thread->is_in_active_list)
        return RANK_IDLE;
    bool is_new = thread->stat.state == 0 || !thread->source_data;
    return is_new || thread->stat.cpu == search->wake_up->cpu ? RANK_HERE : RANK_ELSEWHERE;
}

static void search_rank(struct search *search, enum rank rank, pid_t examined)
{
    const struct fg_map *threads = &search->poller->threads;
    for (size_t index = threads->entries.count; index-- > 0 && !is_settled(search);) {
        struct fg_polled_thread *thread = threads->entries.items[index].pointer;
        if (!is_searched(search, thread) || rank_of(search, thread) != rank)
            continue;
        if (fg_poller_has_unread_time(search->poller, thread->process, search->wake_up->time))
            fg_poller_read_schedstat(search->poller, thread);
        if (thread->active_time >= search->wake_up->instant && thread->files.tid != examined)
            examine(search, thread);
    }
}

struct fg_preempted fg_find_preempted(struct fg_poller *poller, const struct fg_wake_up *wake_up,
                                      pid_t likeliest, uint64_t random)
{
    uint64_t parts = poller->threads.entries.count / MOST_SEARCHED + 1;
    struct search search = {poller, wake_up, parts, random % parts};
    struct fg_polled_thread *thread = fg_poller_thread(poller, likeliest);
    if (thread && is_searched(&search, thread))
        examine(&search, thread);
    if (is_settled(&search))
        return search.found;
    fg_poller_add_new_threads(poller);
    for (enum rank rank = RANK_HERE; rank <= RANK_IDLE; rank++)
        search_rank(&search, rank, likeliest);
    if (!is_settled(&search) && parts == 1)
        fg_poller_clear_unread_time(poller, wake_up->time);
    return search.found;
}
