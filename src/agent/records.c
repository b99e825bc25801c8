/* Writes records to the shared memory without a lock: a writer claims a slot by compare-and-swap,
 * fills it, and marks it ready. The records that describe mappings are also built here. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "agent.h"

int64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    SYSCALL(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool claim_from(const struct fg_size_class *size_class, struct fg_agent_channel *channel,
                       struct reservation *reservation)
{
    for (uint32_t slot = size_class->first_slot;
         slot < size_class->first_slot + size_class->slot_count; slot++) {
        atomic_uchar *state = &channel->states[slot];
        unsigned char expected = FG_SLOT_FREE;
        if (atomic_load_explicit(state, memory_order_relaxed) == FG_SLOT_FREE &&
            atomic_compare_exchange_strong(state, &expected, FG_SLOT_WRITING)) {
            struct fg_agent_record *record = fg_channel_record(channel, size_class, slot);
            *reservation = (struct reservation){
                record, record + 1, size_class->slot_size - sizeof(*record), channel, slot};
            return true;
        }
    }
    return false;
}

static bool claim(size_t size, bool takes_less, struct fg_agent_channel *channel,
                  struct reservation *reservation)
{
    int fitting = 0;
    while (fitting < FG_SIZE_CLASS_COUNT && fg_size_classes[fitting].slot_size < size)
        fitting++;
    for (int size_class = fitting; size_class < FG_SIZE_CLASS_COUNT; size_class++)
        if (claim_from(&fg_size_classes[size_class], channel, reservation))
            return true;
    /* The smallest slots are too small for a stack, and are kept for the records of mappings. */
    for (int size_class = fitting - 1; takes_less && size_class > 0; size_class--)
        if (claim_from(&fg_size_classes[size_class], channel, reservation))
            return true;
    return false;
}

void add_to_counter(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add(counter, amount);
    atomic_store(&own_channel()->has_updates, true);
}

/* If a signal handler forked during a write, the child would go on writing to memory that it lacks.
 * Samples are written with all signals blocked already. */
static uint64_t block_signals(enum fg_agent_record_kind kind)
{
    uint64_t mask = UINT64_MAX;
    if (kind != FG_AGENT_SAMPLE)
        SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &mask, sizeof(mask));
    return mask;
}

static void restore_signals(uint64_t mask)
{
    if (mask != UINT64_MAX)
        SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

bool record_reserve(enum fg_agent_record_kind kind, size_t wanted, struct reservation *reservation)
{
    if (!own_channel())
        return false;
    uint64_t mask = block_signals(kind);
    struct fg_agent_channel *channel = own_channel();
    if (!channel || !claim(sizeof(struct fg_agent_record) + wanted, kind == FG_AGENT_SAMPLE,
                           channel, reservation)) {
        if (channel && kind != FG_AGENT_SAMPLE)
            add_to_counter(&channel->lost_changes, 1);
        restore_signals(mask);
        return false;
    }
    reservation->signal_mask = mask;
    struct fg_agent_record *record = reservation->record;
    record->kind = kind;
    record->tid = (pid_t)SYSCALL(SYS_gettid, 0);
    record->image = agent.image;
    record->cpu_time = 0;
    record->name[0] = '\0';
    SYSCALL(SYS_prctl, PR_GET_NAME, record->name);
    return true;
}

void record_submit(const struct reservation *reservation, size_t body_size)
{
    reservation->record->body_size = (uint32_t)body_size;
    reservation->record->time = (uint64_t)read_clock(CLOCK_MONOTONIC);
    reservation->record->sequence = atomic_fetch_add(&reservation->channel->sequence, 1);
    atomic_store(&reservation->channel->states[reservation->slot], FG_SLOT_READY);
    atomic_store(&reservation->channel->has_updates, true);
    restore_signals(reservation->signal_mask);
}

void record_discard(const struct reservation *reservation)
{
    atomic_store(&reservation->channel->states[reservation->slot], FG_SLOT_FREE);
    restore_signals(reservation->signal_mask);
}

void report_skipped(enum fg_skip_reason reason, const char *program)
{
    size_t length = strlen(program);
    struct reservation reservation;
    if (!record_reserve(FG_AGENT_SKIPPED, length, &reservation))
        return;
    reservation.record->skip_reason = reason;
    memcpy(reservation.body, program, length);
    record_submit(&reservation, length);
}

/* Enough for the maps file of a program with a few libraries. */
#define USUAL_MAPS_SIZE (8 * FG_KIB)
#define LARGEST_MAPS_SIZE (512 * FG_KIB)

static size_t read_maps(const struct reservation *reservation)
{
    long file = SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    size_t size = 0;
    for (long count = 1; count > 0 && size < reservation->room;) {
        count = SYSCALL(SYS_read, file, (char *)reservation->body + size, reservation->room - size);
        size += count > 0 ? (size_t)count : 0;
    }
    SYSCALL(SYS_close, file);
    return size;
}

void report_exec(void)
{
    struct reservation reservation;
    for (size_t wanted = USUAL_MAPS_SIZE; record_reserve(FG_AGENT_EXEC, wanted, &reservation);) {
        size_t size = read_maps(&reservation);
        if (size < reservation.room || reservation.room >= LARGEST_MAPS_SIZE) {
            record_submit(&reservation, size);
            return;
        }
        wanted = reservation.room + 1;
        record_discard(&reservation);
    }
}

static void report_segment(const struct dl_phdr_info *object, const ElfW(Phdr) * segment)
{
    char path[PATH_MAX];
    struct stat status;
    if (stat(object->dlpi_name, &status) != 0)
        return;
    const char *name = realpath(object->dlpi_name, path) ? path : object->dlpi_name;
    size_t length = strlen(name);
    struct reservation reservation;
    if (!record_reserve(FG_AGENT_LIBRARY, length, &reservation))
        return;
    size_t lead = segment->p_vaddr % FG_ARCH_PAGE_BYTES;
    reservation.record->library.start = object->dlpi_addr + segment->p_vaddr - lead;
    reservation.record->library.length =
        (lead + segment->p_memsz + FG_ARCH_PAGE_BYTES - 1) & -FG_ARCH_PAGE_BYTES;
    reservation.record->library.file_offset = segment->p_offset - lead;
    reservation.record->library.device = status.st_dev;
    reservation.record->library.inode = status.st_ino;
    memcpy(reservation.body, name, length);
    record_submit(&reservation, length);
}

static bool is_code(const ElfW(Phdr) * segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

struct search {
    uintptr_t address;
    bool is_first;
};

static int report_if_found(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    /* Until another object is loaded, the exec record's maps file covers them all. */
    if (search->is_first)
        agent.first_load_count = object->dlpi_adds;
    if (object->dlpi_adds == agent.first_load_count)
        return true;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    bool is_found = false;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < end; segment++)
        is_found |= is_code(segment) &&
                    search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; is_found && segment < end; segment++)
        if (is_code(segment))
            report_segment(object, segment);
    return is_found;
}

void report_library(uintptr_t address_within)
{
    int saved = errno;
    dl_iterate_phdr(report_if_found, &(struct search){address_within, agent.first_load_count == 0});
    errno = saved;
}
