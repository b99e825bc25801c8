#include "crew.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/thread.h"

struct member {
    struct fg_crew *crew;
    pthread_t thread;
    bool is_started;
    atomic_bool has_ended;
};

struct fg_crew {
    fg_crew_work *work;
    void *context;
    sem_t turn;
    atomic_int idle_count;
    atomic_bool is_ending;
    pthread_mutex_t hiring;
    bool has_vacancy; /* the last attempt to hire failed */
    struct member members[FG_CREW_LIMIT];
};

static void *run_member(void *context)
{
    struct member *member = context;
    struct fg_crew *crew = member->crew;
    for (;;) {
        TEMP_FAILURE_RETRY(sem_wait(&crew->turn));
        crew->idle_count--;
        if (crew->is_ending) {
            sem_post(&crew->turn);
            break;
        }
        if (!crew->work(crew, crew->context))
            break;
        crew->idle_count++;
    }
    member->has_ended = true;
    return NULL;
}

static bool hire(struct fg_crew *crew, struct fg_error *error)
{
    for (struct member *member = crew->members; member < crew->members + FG_CREW_LIMIT; member++) {
        if (member->is_started && !member->has_ended)
            continue;
        if (member->is_started)
            pthread_join(member->thread, NULL);
        member->crew = crew;
        member->has_ended = false;
        member->is_started = fg_thread_start(run_member, member, &member->thread, error);
        crew->idle_count += member->is_started;
        return member->is_started;
    }
    return fg_fail(error, "too many threads are being stopped");
}

static void hire_unless_one_is_idle(struct fg_crew *crew)
{
    struct fg_error ignored;
    crew->has_vacancy = crew->idle_count <= 0 && !crew->is_ending && !hire(crew, &ignored);
}

void fg_crew_pass_turn(struct fg_crew *crew)
{
    /* If nobody can be hired, the turn waits for the first member that is free. */
    pthread_mutex_lock(&crew->hiring);
    hire_unless_one_is_idle(crew);
    pthread_mutex_unlock(&crew->hiring);
    sem_post(&crew->turn);
}

void fg_crew_fill_vacancy(struct fg_crew *crew)
{
    pthread_mutex_lock(&crew->hiring);
    if (crew->has_vacancy)
        hire_unless_one_is_idle(crew);
    pthread_mutex_unlock(&crew->hiring);
}

struct fg_crew *fg_crew_start(fg_crew_work *work, void *context, struct fg_error *error)
{
    struct fg_crew *crew = FG_NEW(struct fg_crew);
    crew->work = work;
    crew->context = context;
    sem_init(&crew->turn, 0, 0);
    pthread_mutex_init(&crew->hiring, NULL);
    if (!hire(crew, error)) {
        fg_crew_destroy(crew);
        return NULL;
    }
    sem_post(&crew->turn);
    return crew;
}

void fg_crew_dismiss(struct fg_crew *crew)
{
    pthread_mutex_lock(&crew->hiring);
    crew->is_ending = true;
    pthread_mutex_unlock(&crew->hiring);
}

bool fg_crew_join(struct fg_crew *crew, uint64_t deadline)
{
    for (struct member *member = crew->members; member < crew->members + FG_CREW_LIMIT; member++) {
        while (member->is_started && !member->has_ended) {
            if (fg_now() >= deadline)
                return false;
            nanosleep(&(struct timespec){.tv_nsec = FG_MILLISECOND / 4}, NULL);
        }
        if (member->is_started)
            pthread_join(member->thread, NULL);
        member->is_started = false;
    }
    return true;
}

void fg_crew_destroy(struct fg_crew *crew)
{
    pthread_mutex_destroy(&crew->hiring);
    sem_destroy(&crew->turn);
    free(crew);
}
