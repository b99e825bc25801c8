/* Chooses a backend, runs it on a thread of its own, and hands its queue to the reader. */
#include "fg/source/source.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backend.h"
#include "fg/base/buffer.h"
#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/thread.h"

/* Some seconds of ordinary stacks at 999 Hz, which covers the reading of a large debug file. */
#define QUEUE_BYTES ((size_t)64 << 20)

const char *const fg_backend_names[FG_BACKEND_COUNT + 1] = {
    [FG_BACKEND_AUTO] = "auto",
    [FG_BACKEND_PERF] = "perf",
    [FG_BACKEND_TIMER] = "timer",
    [FG_BACKEND_PTRACE] = "ptrace",
};

static const struct fg_backend *const backends[FG_BACKEND_COUNT] = {
    [FG_BACKEND_PERF] = &fg_perf_backend,
    [FG_BACKEND_TIMER] = &fg_timer_backend,
    [FG_BACKEND_PTRACE] = &fg_ptrace_backend,
};

struct fg_source {
    struct fg_source_options options;
    struct fg_source_facts facts;
    const struct fg_backend *backend;
    void *state; /* NULL if no backend would open, and once it is closed */
    struct fg_feed feed;
    pthread_t thread;
    bool has_thread;
    sem_t opened;
    sem_t closing;
    uint64_t start; /* when the first event was asked for */
    bool has_failed;
    struct fg_error error;
};

/* Why the backend could not do this on any machine; NULL if it is worth trying. */
static const char *limitation(const struct fg_backend *backend,
                              const struct fg_source_options *options)
{
    if (backend == &fg_ptrace_backend && options->avoids_ptrace)
        return "cannot be used with --no-ptrace";
    if (!backend->can_count_events && (options->event || options->period > 0))
        return "measures only CPU time; -e and -c need the perf source";
    if (!backend->can_count_events && options->wants_wakers)
        return "cannot see wake-ups; --wakers needs the perf source, and root";
    if (!backend->can_sample_cpus && fg_scope_is_wide(&options->scope))
        return "follows only given processes; -a, -C and -G need the perf source";
    if (!backend->can_attach && !options->launch)
        return "cannot attach to a running process; use the perf or ptrace source";
    return NULL;
}

/* Every backend gives waiting time in the same unit, and under the same names. */
static void name_mode(struct fg_source_facts *facts)
{
    static const struct {
        const char *mode;
        const char *event;
    } names[] = {
        [FG_MODE_OFF_CPU] = {"off-cpu", "off-cpu"},
        [FG_MODE_WALL] = {"wall", "wall-clock"},
    };
    if (facts->recorded_time == FG_MODE_CPU)
        return;
    facts->mode = names[facts->recorded_time].mode;
    facts->event = names[facts->recorded_time].event;
    facts->unit = "us";
}

/* ptrace sees more of a program than the timer, but is exact only if it can preempt threads. */
static enum fg_backend_choice choice_at(size_t rank)
{
    static const enum fg_backend_choice orders[][FG_BACKEND_COUNT - 1] = {
        {FG_BACKEND_PERF, FG_BACKEND_TIMER, FG_BACKEND_PTRACE},
        {FG_BACKEND_PERF, FG_BACKEND_PTRACE, FG_BACKEND_TIMER},
    };
    return orders[fg_ptrace_can_preempt()][rank];
}

static bool open_backend(struct fg_source *source, bool must_halt)
{
    FG_AUTO_BUFFER struct fg_buffer refusals = {0};
    enum fg_backend_choice wanted = source->options.backend;
    for (size_t rank = 0; rank < FG_BACKEND_COUNT - 1; rank++) {
        enum fg_backend_choice choice = choice_at(rank);
        if (wanted != FG_BACKEND_AUTO && wanted != choice)
            continue;
        const char *flaw = limitation(backends[choice], &source->options);
        if (flaw && wanted == choice)
            return fg_fail(&source->error, "the %s source %s", fg_backend_names[choice], flaw);
        if (flaw)
            continue;
        source->backend = backends[choice];
        source->facts = (struct fg_source_facts){
            .backend = fg_backend_names[choice],
            .mode = "cpu",
            .event = "cpu-clock",
            .unit = "samples",
            .rate = source->options.rate,
            .choice = choice,
            .recorded_time = source->options.mode,
            .unsampled_cause = source->backend->unsampled_cause,
        };
        source->state = source->backend->open(&source->options, &source->facts, &source->error);
        if (source->state && must_halt && source->facts.may_not_halt) {
            source->backend->close(source->state);
            source->state = NULL;
            fg_error_set(&source->error, 0,
                         "the %s source needs root here to read an interpreter's frames",
                         source->facts.backend);
        }
        if (source->state) {
            name_mode(&source->facts);
            if (refusals.count > 0)
                fg_log(source->options.log, "using the %s source, because %s",
                       source->facts.backend, fg_buffer_text(&refusals));
            return true;
        }
        fg_buffer_printf(&refusals, "%s%s", refusals.count > 0 ? "; " : "", source->error.message);
    }
    return fg_fail(&source->error, "%s", fg_buffer_text(&refusals));
}

static void *run_source(void *context)
{
    struct fg_source *source = context;
    bool prefers_halting = source->options.is_interpreted &&
                           source->options.backend == FG_BACKEND_AUTO &&
                           !source->options.wants_wakers;
    bool is_open = (prefers_halting && open_backend(source, true)) || open_backend(source, false);
    sem_post(&source->opened);
    if (is_open)
        source->has_failed = !source->backend->run(source->state, &source->feed, &source->error);
    fg_queue_end(source->feed.queue, fg_now());
    /* The backend forked the command from this thread, and PR_SET_PDEATHSIG signals a process when
     * the thread that forked it ends. */
    TEMP_FAILURE_RETRY(sem_wait(&source->closing));
    return NULL;
}

static bool start_source(struct fg_source *source, struct fg_error *error)
{
    source->feed.stop_descriptor = eventfd(0, EFD_CLOEXEC);
    source->feed.pause_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (source->feed.stop_descriptor < 0 || source->feed.pause_descriptor < 0)
        return fg_fail_errno(error, errno, "cannot make an event descriptor");
    source->has_thread = fg_thread_start(run_source, source, &source->thread, error);
    if (!source->has_thread)
        return false;
    TEMP_FAILURE_RETRY(sem_wait(&source->opened));
    if (!source->state)
        *error = source->error;
    return source->state != NULL;
}

struct fg_source *fg_source_open(const struct fg_source_options *options, struct fg_error *error)
{
    struct fg_source *source = FG_NEW(struct fg_source);
    source->options = *options;
    source->feed.queue = fg_queue_create(QUEUE_BYTES);
    source->feed.wants_pause = source->feed.is_paused = options->starts_paused;
    fg_queue_observe(source->feed.queue, options->observer);
    sem_init(&source->opened, 0, 0);
    sem_init(&source->closing, 0, 0);
    if (start_source(source, error))
        return source;
    fg_source_close(source);
    return NULL;
}

void fg_source_detach(struct fg_source *source)
{
    if (!source->state)
        return;
    fg_source_stop(source);
    /* The queue ends only after the backend has returned. */
    while (fg_queue_pop(source->feed.queue))
        continue;
    source->backend->close(source->state);
    source->state = NULL;
}

void fg_source_close(struct fg_source *source)
{
    if (!source)
        return;
    fg_source_detach(source);
    if (source->has_thread) {
        sem_post(&source->closing);
        pthread_join(source->thread, NULL);
    }
    fg_close(&source->feed.stop_descriptor);
    fg_close(&source->feed.pause_descriptor);
    sem_destroy(&source->opened);
    sem_destroy(&source->closing);
    fg_queue_destroy(source->feed.queue);
    free(source);
}

const struct fg_source_facts *fg_source_facts(const struct fg_source *source)
{
    return &source->facts;
}

const struct fg_event *fg_source_next(struct fg_source *source)
{
    /* A running process is sampled from the moment of attaching, before the recording begins. */
    if (source->start == 0 && !source->options.launch)
        source->start = fg_now();
    const struct fg_event *event = NULL;
    do
        event = fg_queue_pop(source->feed.queue);
    while (event && event->kind == FG_EVENT_SAMPLE && event->time < source->start);
    return event;
}

void fg_source_request_stack(struct fg_source *source, pid_t pid, size_t size)
{
    struct fg_stack_request request = {pid, (uint32_t)FG_MIN(size, UINT32_MAX)};
    struct fg_stack_request waiting = atomic_load(&source->feed.stack_request);
    if (waiting.pid != pid || waiting.size < request.size)
        atomic_store(&source->feed.stack_request, request);
}

void fg_source_set_paused(struct fg_source *source, bool is_paused)
{
    source->feed.wants_pause = is_paused;
    eventfd_write(source->feed.pause_descriptor, 1);
}

void fg_source_stop(struct fg_source *source)
{
    eventfd_write(source->feed.stop_descriptor, 1);
}

bool fg_source_finish(const struct fg_source *source, struct fg_source_totals *totals,
                      struct fg_error *error)
{
    struct fg_queue_losses losses = fg_queue_losses(source->feed.queue);
    *totals = source->feed.totals;
    totals->lost_in_queue += losses.weight;
    totals->lost_changes += losses.changes;
    if (source->has_failed)
        *error = source->error;
    return !source->has_failed;
}
