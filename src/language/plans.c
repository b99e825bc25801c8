/* An array with an entry for every possible pid, of which few pages are ever touched, leads to the
 * plans. Forked processes share one. A plan's place is used again only after all the others have
 * been, so a reader that is still following an old plan finds it unchanged. */
#include "fg/language/plans.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "fg/base/descriptor.h"
#include "fg/base/map.h"

/* The kernel's PID_MAX_LIMIT. */
#define PID_COUNT (1 << 22)
#define PLAN_COUNT 4096

struct fg_plans {
    int descriptor;
    atomic_uint count;
    atomic_uint generation;
    atomic_bool is_urgent;

    /* For the recorder's own threads, as they make changes. */
    pthread_mutex_t lock;
    uint64_t time;              /* up to which the loop has come */
    struct fg_map early_times;  /* by pid: of the last early change, if that is later */
    uint16_t last;              /* the place that was filled last; 0 is never used */
    uint32_t users[PLAN_COUNT]; /* how many processes have each */

    struct fg_language_plan plans[PLAN_COUNT];
    _Atomic uint16_t places[PID_COUNT];
};

struct fg_plans *fg_plans_create(void)
{
    struct fg_plans *plans = mmap(NULL, sizeof(struct fg_plans), PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (plans == MAP_FAILED)
        fg_out_of_memory();
    plans->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&plans->lock, NULL);
    return plans;
}

void fg_plans_destroy(struct fg_plans *plans)
{
    if (!plans)
        return;
    fg_map_deinit(&plans->early_times);
    pthread_mutex_destroy(&plans->lock);
    fg_close(&plans->descriptor);
    munmap(plans, sizeof(*plans));
}

/* 0 if all are in use. */
static uint16_t place_of(struct fg_plans *plans, const struct fg_language_plan *plan)
{
    for (uint16_t place = 1; place < PLAN_COUNT; place++)
        if (plans->users[place] > 0 && plans->plans[place].serial == plan->serial &&
            memcmp(plans->plans[place].layout, plan->layout, sizeof(plan->layout)) == 0)
            return place;
    for (unsigned tries = 1; tries < PLAN_COUNT; tries++) {
        plans->last = plans->last % (PLAN_COUNT - 1) + 1;
        if (plans->users[plans->last] == 0) {
            plans->plans[plans->last] = *plan;
            return plans->last;
        }
    }
    return 0;
}

static void store(struct fg_plans *plans, pid_t pid, const struct fg_language_plan *plan)
{
    uint16_t place = plan ? place_of(plans, plan) : 0;
    uint16_t previous = atomic_exchange(&plans->places[pid], place);
    if (place == previous)
        return;
    if (previous > 0) {
        plans->users[previous]--;
        plans->count--;
    }
    if (place > 0) {
        plans->users[place]++;
        plans->count++;
    }
    plans->generation++;
    if (place > 0)
        eventfd_write(plans->descriptor, 1);
}

void fg_plans_set(struct fg_plans *plans, struct fg_plan_change change)
{
    if (change.pid <= 0 || change.pid >= PID_COUNT)
        return;
    pthread_mutex_lock(&plans->lock);
    const struct fg_map_entry *early = fg_map_find(&plans->early_times, (uint64_t)change.pid);
    if (change.author == FG_PLANNED_IN_ORDER) {
        plans->time = FG_MAX(plans->time, change.time);
        if (!early || early->number <= change.time)
            store(plans, change.pid, change.plan);
    } else if (change.time >= plans->time) {
        fg_map_put(&plans->early_times, (uint64_t)change.pid)->number = change.time;
        store(plans, change.pid, change.plan);
    }
    pthread_mutex_unlock(&plans->lock);
}

void fg_plans_advance(struct fg_plans *plans, uint64_t time)
{
    pthread_mutex_lock(&plans->lock);
    plans->time = FG_MAX(plans->time, time);
    for (size_t index = plans->early_times.entries.count; index-- > 0;)
        if (plans->early_times.entries.items[index].number <= time)
            fg_map_remove(&plans->early_times, plans->early_times.entries.items[index].key);
    pthread_mutex_unlock(&plans->lock);
}

/* Even a read of shared memory allocates its page, so the array is left alone while it is empty. */
const struct fg_language_plan *fg_plans_find(const struct fg_plans *plans, pid_t pid)
{
    if (fg_plans_count(plans) == 0 || pid <= 0 || pid >= PID_COUNT)
        return NULL;
    uint16_t place = plans->places[pid];
    return place > 0 ? &plans->plans[place] : NULL;
}

unsigned fg_plans_count(const struct fg_plans *plans)
{
    return plans ? plans->count : 0;
}

unsigned fg_plans_generation(const struct fg_plans *plans)
{
    return plans ? plans->generation : 0;
}

int fg_plans_descriptor(const struct fg_plans *plans)
{
    return plans ? plans->descriptor : -1;
}

void fg_plans_set_urgent(struct fg_plans *plans, bool is_urgent)
{
    if (!atomic_exchange(&plans->is_urgent, is_urgent) && is_urgent)
        eventfd_write(plans->descriptor, 1);
}

bool fg_plans_are_urgent(const struct fg_plans *plans)
{
    return plans && plans->is_urgent;
}
