/* Interposes dlclose, to report the code that it unloads. A library that was linked with
 * -nostartfiles is not reported when it is loaded, and would otherwise be taken for the one that
 * last had its address. One call may unload any number of libraries, so the loader's list is
 * compared before and after.
 *
 * Reading that list takes a lock of the loader's, which a dlclose that unloads nothing would not,
 * and which stays locked in a child if another thread held it at the fork. So a fork waits until no
 * thread of its process is reading the list for us, and the child of a process that has had other
 * threads does not read it. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#include "agent.h"

/* Only the pages that are used cost anything. The program's allocator is not ours to call. */
#define MOST_SEGMENTS 8192

/* The thread that holds `listing_lock` could be waiting for the one that wants it. */
#define LONGEST_WAIT_SECONDS 5

static pthread_mutex_t listing_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_locked_for_fork __attribute__((tls_model("initial-exec")));
static bool may_have_stale_lock;

static bool lock_listing(void)
{
    if (pthread_mutex_trylock(&listing_lock) == 0)
        return true;
    struct timespec limit = {time(NULL) + LONGEST_WAIT_SECONDS};
    return pthread_mutex_timedlock(&listing_lock, &limit) == 0;
}

void unload_prepare_fork(void)
{
    has_locked_for_fork =
        atomic_load(&agent.has_had_threads) && !may_have_stale_lock && lock_listing();
}

void unload_end_fork(bool is_child)
{
    if (has_locked_for_fork)
        pthread_mutex_unlock(&listing_lock);
    if (is_child && atomic_load(&agent.has_had_threads))
        may_have_stale_lock = true;
}

struct segment {
    uintptr_t start;
    uintptr_t end;
    uint64_t name_hash; /* another thread may load a library in its place meanwhile */
    bool remains;
};

struct listing {
    struct segment *segments;
    size_t count;
    size_t next;             /* where to look first, since the loader keeps its order */
    unsigned long long subs; /* how many objects had been unloaded */
};

static bool describe(const struct dl_phdr_info *object, size_t index, struct segment *segment)
{
    const ElfW(Phdr) *header = &object->dlpi_phdr[index];
    if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
        return false;
    uintptr_t start = object->dlpi_addr + header->p_vaddr;
    *segment =
        (struct segment){start & -FG_ARCH_PAGE_BYTES,
                         (start + header->p_memsz + FG_ARCH_PAGE_BYTES - 1) & -FG_ARCH_PAGE_BYTES};
    for (const char *next = object->dlpi_name; next && *next; next++)
        segment->name_hash = segment->name_hash * 131 + (unsigned char)*next;
    return true;
}

static int list_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    listing->subs = object->dlpi_subs;
    for (size_t index = 0; index < object->dlpi_phnum && listing->count < MOST_SEGMENTS; index++)
        listing->count += describe(object, index, &listing->segments[listing->count]);
    return 0;
}

static void mark_segment(struct listing *listing, struct segment wanted)
{
    for (size_t step = 0; step < listing->count; step++) {
        struct segment *segment = &listing->segments[(listing->next + step) % listing->count];
        if (segment->start == wanted.start && segment->name_hash == wanted.name_hash) {
            segment->remains = true;
            listing->next += step + 1;
            return;
        }
    }
}

/* Returns 1, which ends the search, if nothing has been unloaded. */
static int mark_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    if (object->dlpi_subs == listing->subs)
        return 1;
    struct segment segment;
    for (size_t index = 0; index < object->dlpi_phnum; index++)
        if (describe(object, index, &segment))
            mark_segment(listing, segment);
    return 0;
}

/* Returns whether `visit` has seen every object. */
static bool visit_objects(int (*visit)(struct dl_phdr_info *, size_t, void *),
                          struct listing *listing)
{
    if (may_have_stale_lock || !lock_listing())
        return false;
    bool is_whole = dl_iterate_phdr(visit, listing) == 0;
    pthread_mutex_unlock(&listing_lock);
    return is_whole;
}

static void report_unloaded(struct listing *listing)
{
    if (listing->count == 0 || !visit_objects(mark_object, listing))
        return;
    for (size_t index = 0; index < listing->count; index++) {
        const struct segment *segment = &listing->segments[index];
        struct reservation reservation;
        if (segment->remains || !record_reserve(FG_AGENT_UNLOAD, 0, &reservation))
            continue;
        reservation.record->library.start = segment->start;
        reservation.record->library.length = segment->end - segment->start;
        record_submit(&reservation, 0);
    }
}

/* A destructor may have forked, and left this process without a channel. */
static void count_closing(void)
{
    if (own_channel())
        atomic_fetch_add(&own_channel()->closings, 1);
}

EXPORTED int dlclose(void *handle)
{
    const size_t size = MOST_SEGMENTS * sizeof(struct segment);
    long memory = agent_is_sampling() ? SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                      : -1;
    if (memory < 0)
        return originals()->dlclose(handle);
    struct listing listing = {(struct segment *)memory};
    visit_objects(list_object, &listing);
    count_closing();
    int result = originals()->dlclose(handle);
    int saved = errno;
    report_unloaded(&listing);
    count_closing();
    SYSCALL(SYS_munmap, memory, size);
    errno = saved;
    return result;
}
