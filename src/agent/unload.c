/* Interposes dlclose, to report the code that it unloads. A library that was linked with
 * -nostartfiles is not reported when it is loaded, and would otherwise be taken for the one that
 * last had its address. One call may unload any number of libraries, so the loader's list is
 * compared before and after. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>

#include "agent.h"

/* Only the pages that are used cost anything. The program's allocator is not ours to call. */
#define MOST_SEGMENTS 8192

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

static void report_unloaded(struct listing *listing)
{
    if (dl_iterate_phdr(mark_object, listing) != 0)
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
    dl_iterate_phdr(list_object, &listing);
    count_closing();
    int result = originals()->dlclose(handle);
    int saved = errno;
    report_unloaded(&listing);
    count_closing();
    SYSCALL(SYS_munmap, memory, size);
    errno = saved;
    return result;
}
