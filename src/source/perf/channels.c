#include "channels.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fg/arch/perf_registers.h"
#include "fg/base/number.h"
#include "refusal.h"

#define KIBIBYTE ((size_t)1 << 10)
#define MEBIBYTE ((size_t)1 << 20)

/* The most that may be asked for. The kernel trims it so that the record fits in 64 KiB, and each
 * sample takes that much of the ring however little stack there is. */
#define STACK_COPY 65528

#define SMALLEST_RING (128 * KIBIBYTE)
#define LARGEST_RING (32 * MEBIBYTE)
#define ALL_RINGS (256 * MEBIBYTE)

/* Left for the output, for /proc and for the files of modules. */
#define SPARE_DESCRIPTORS 128

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define READ_LOST (1U << 4)

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static int open_event(struct perf_event_attr *event, int id, int cpu, unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, event, id, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr describe_idle_event(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* Room for a fifth of a second, which outlasts our wait for a CPU on a busy machine. Events that
 * are counted come in bursts, and get all the room that there is. */
static size_t wanted_ring_size(const struct fg_perf_event *event, bool is_steady, size_t cpu_count)
{
    size_t wanted = is_steady ? FG_SECOND / event->period * STACK_COPY / 5 : LARGEST_RING;
    size_t size = 512 * KIBIBYTE;
    while (size < wanted && size < LARGEST_RING && 2 * size * cpu_count <= ALL_RINGS)
        size *= 2;
    return size;
}

enum attempt {
    OPENED,
    EVENT_REFUSED,
    RING_REFUSED,
};

static enum attempt open_channel(struct fg_channels *channels, enum fg_channel_role role, int cpu,
                                 size_t size)
{
    struct perf_event_attr event = describe_idle_event();
    event.watermark = 1;
    /* Changes are read at once, so that a mapped file is opened before it can be deleted. */
    event.wakeup_watermark = role == FG_CHANNEL_CHANGES ? 1 : size / 4;
    int descriptor = open_event(&event, 0, cpu, 0);
    if (descriptor < 0)
        return EVENT_REFUSED;
    FG_ARRAY_PUSH(channels, (struct fg_channel){role, cpu, descriptor});

    uint64_t *memory =
        mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return RING_REFUSED;
    FG_ARRAY_LAST(channels).ring = (struct fg_ring){
        .control = (struct perf_event_mmap_page *)memory,
        .words = memory + page_size() / sizeof(*memory),
        .word_count = size / sizeof(*memory),
        .has_ids = fg_channels_extras(channels, role) & PERF_SAMPLE_ID,
    };
    return OPENED;
}

/* On failure, errno says why. */
static enum attempt open_rings(struct fg_channels *channels, const struct fg_cpus *sampled,
                               const struct fg_cpus *online, size_t size)
{
    const struct fg_perf_event *event = channels->event;
    size_t sample_size = FG_MIN(size, wanted_ring_size(event, event->is_clock, sampled->count));
    size_t waiting_count = event->time == FG_MODE_CPU ? 0 : sampled->count;
    enum attempt attempt = OPENED;
    for (size_t index = 0; attempt == OPENED && index < sampled->count; index++)
        attempt = open_channel(channels, FG_CHANNEL_SAMPLES, sampled->items[index], sample_size);
    for (size_t index = 0; attempt == OPENED && index < online->count; index++)
        attempt = open_channel(channels, FG_CHANNEL_CHANGES, online->items[index],
                               FG_MIN(size / 4, 512 * KIBIBYTE));
    for (size_t index = 0; attempt == OPENED && index < waiting_count; index++)
        attempt = open_channel(channels, FG_CHANNEL_SWITCHES, sampled->items[index], size / 4);
    for (size_t index = 0; attempt == OPENED && index < waiting_count; index++)
        attempt = open_channel(channels, FG_CHANNEL_STACKS, sampled->items[index], size);
    return attempt;
}

static void close_rings(struct fg_channels *channels)
{
    for (size_t index = 0; index < channels->count; index++) {
        const struct fg_ring *ring = &channels->items[index].ring;
        if (ring->control)
            munmap(ring->control, page_size() + ring->word_count * sizeof(*ring->words));
        close(channels->items[index].descriptor);
    }
    channels->count = 0;
}

bool fg_channels_open(const struct fg_perf_event *event, const struct fg_cpus *cpus,
                      struct fg_channels *channels, struct fg_error *error)
{
    *channels = (struct fg_channels){.sample_channels = cpus->count,
                                     .event = event,
                                     .sees_kernel = !event->skips_kernel,
                                     .counts_lost = true};
    struct fg_cpus online = {0};
    fg_cpus_online(&online);
    enum attempt attempt = RING_REFUSED;
    int cause = 0;
    bool is_steady = event->is_clock && event->time == FG_MODE_CPU;
    for (size_t size = wanted_ring_size(event, is_steady, cpus->count);
         attempt == RING_REFUSED && size >= SMALLEST_RING; size /= 2) {
        close_rings(channels);
        attempt = open_rings(channels, cpus, &online, size);
        cause = errno;
        channels->has_shrunk |= attempt == RING_REFUSED;
    }
    FG_ARRAY_FREE(&online);
    if (attempt == RING_REFUSED)
        return fg_fail(error,
                       "perf's rings cannot be mapped (%s); raise ulimit -l or "
                       "kernel.perf_event_mlock_kb",
                       strerror(cause));
    if (attempt == EVENT_REFUSED)
        fg_perf_explain_refusal(cause, FG_NEEDS_OWN_PROCESSES, error);
    return attempt == OPENED;
}

static void close_taps(struct fg_channels *channels, size_t kept)
{
    while (channels->taps.count > kept)
        close(channels->taps.items[--channels->taps.count].descriptor);
}

void fg_channels_anchor(struct fg_channels *channels, pid_t tid)
{
    if (tid <= 0 || fg_map_find(&channels->anchors, (uint64_t)tid))
        return;
    struct perf_event_attr event = describe_idle_event();
    int descriptor = open_event(&event, tid, -1, 0);
    if (descriptor < 0)
        return;
    if (descriptor + SPARE_DESCRIPTORS > getdtablesize())
        close(descriptor);
    else
        fg_map_put(&channels->anchors, (uint64_t)tid)->number = (uint64_t)descriptor;
}

void fg_channels_unanchor(struct fg_channels *channels, pid_t tid)
{
    const struct fg_map_entry *anchor = fg_map_find(&channels->anchors, (uint64_t)tid);
    if (!anchor)
        return;
    close((int)anchor->number);
    fg_map_remove(&channels->anchors, (uint64_t)tid);
}

void fg_channels_close(struct fg_channels *channels)
{
    for (size_t index = 0; index < channels->anchors.entries.count; index++)
        close((int)channels->anchors.entries.items[index].number);
    fg_map_deinit(&channels->anchors);
    close_taps(channels, 0);
    close_rings(channels);
    FG_ARRAY_FREE(&channels->taps);
    free(channels->items);
    *channels = (struct fg_channels){0};
}

uint64_t fg_channels_extras(const struct fg_channels *channels, enum fg_channel_role role)
{
    if (role != FG_CHANNEL_SAMPLES)
        return 0;
    return PERF_SAMPLE_ID | (channels->event->weight == 0 ? PERF_SAMPLE_PERIOD : 0);
}

static void ask_for_samples(const struct fg_channels *channels, struct perf_event_attr *attributes)
{
    const struct fg_perf_event *event = channels->event;
    attributes->type = event->type;
    attributes->config = event->config;
    attributes->freq = event->period == 0;
    attributes->sample_period = event->period == 0 ? event->rate : event->period;
    attributes->sample_type |= FG_PERF_SAMPLE_TYPE;
    attributes->sample_regs_user = fg_perf_register_mask();
    attributes->sample_stack_user = STACK_COPY;
    attributes->exclude_user = event->skips_user;
    attributes->exclude_kernel = !channels->sees_kernel;
    /* Some processors' counters refuse this; their idle samples are dropped later. */
    attributes->exclude_idle = event->is_clock;
}

/* The period of an inherited event cannot be changed in its heirs, but all can be disabled at once.
 * So there are two taps: a sparse one, and a dense one that is disabled to thin the copies. */
static void ask_for_stacks(const struct fg_channels *channels, bool is_dense,
                           struct perf_event_attr *attributes)
{
    ask_for_samples(channels, attributes);
    attributes->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attributes->sample_period = is_dense ? 1 : FG_THINNED_PERIOD;
    attributes->disabled |= is_dense && channels->is_thinned;
}

static struct perf_event_attr describe_tap(const struct fg_channels *channels, struct fg_tap tap,
                                           enum fg_subject_kind kind)
{
    enum fg_channel_role role = tap.role;
    struct perf_event_attr attributes = describe_idle_event();
    attributes.read_format = channels->counts_lost ? READ_LOST : 0;
    attributes.disabled = kind == FG_SUBJECT_COMMAND;
    attributes.enable_on_exec = kind == FG_SUBJECT_COMMAND;
    attributes.inherit =
        kind == FG_SUBJECT_COMMAND || kind == FG_SUBJECT_FAMILY || kind == FG_SUBJECT_BYSTANDER;
    attributes.sample_id_all = 1;
    attributes.sample_type = FG_PERF_IDENTITY | fg_channels_extras(channels, role);
    attributes.context_switch = role == FG_CHANNEL_SWITCHES;
    if (role == FG_CHANNEL_SAMPLES && channels->event->time != FG_MODE_OFF_CPU)
        ask_for_samples(channels, &attributes);
    if (role == FG_CHANNEL_STACKS)
        ask_for_stacks(channels, tap.is_dense, &attributes);
    if (role == FG_CHANNEL_CHANGES || (role == FG_CHANNEL_SAMPLES && channels->is_frugal)) {
        attributes.mmap = 1;
        attributes.mmap2 = 1;
        attributes.comm = 1;
        attributes.comm_exec = 1;
        attributes.task = 1;
    }
    return attributes;
}

/* 0, or why not. */
static int open_tap(struct fg_channels *channels, const struct fg_channel *channel,
                    struct fg_subject subject, bool is_dense)
{
    struct fg_tap tap = {channel->role, .is_dense = is_dense};
    struct perf_event_attr attributes = describe_tap(channels, tap, subject.kind);
    int descriptor = open_event(&attributes, subject.id, channel->cpu,
                                subject.kind == FG_SUBJECT_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
    if (descriptor < 0)
        return errno;
    tap.descriptor = descriptor;
    FG_ARRAY_PUSH(&channels->taps, tap);
    if (attributes.inherit && !attributes.disabled &&
        descriptor + SPARE_DESCRIPTORS > getdtablesize())
        return EMFILE;
    return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, channel->descriptor) == 0 ? 0 : errno;
}

static bool is_wanted(const struct fg_channels *channels, enum fg_channel_role role,
                      enum fg_subject_kind kind)
{
    if (kind == FG_SUBJECT_BYSTANDER)
        return role == FG_CHANNEL_CHANGES;
    if (role == FG_CHANNEL_SAMPLES)
        return channels->is_frugal || channels->event->time != FG_MODE_OFF_CPU;
    return role != FG_CHANNEL_CHANGES || !channels->is_frugal;
}

/* Changes come before samples, so that whatever is sampled has its mappings reported too. */
static int open_taps(struct fg_channels *channels, struct fg_subject subject)
{
    size_t kept = channels->taps.count;
    int cause = 0;
    for (size_t index = channels->count; cause == 0 && index-- > 0;) {
        const struct fg_channel *channel = &channels->items[index];
        if (!is_wanted(channels, channel->role, subject.kind))
            continue;
        cause = open_tap(channels, channel, subject, false);
        if (cause == 0 && channel->role == FG_CHANNEL_STACKS)
            cause = open_tap(channels, channel, subject, true);
    }
    if (cause != 0)
        close_taps(channels, kept);
    return cause;
}

/* False when there is nothing left to give up that would help. */
static bool ask_for_less(struct fg_channels *channels, int cause)
{
    if (channels->taps.count > 0)
        return false;
    if (cause == EINVAL && channels->counts_lost) {
        channels->counts_lost = false;
        return true;
    }
    if ((cause == EACCES || cause == EPERM) && channels->sees_kernel &&
        !channels->event->needs_kernel) {
        channels->sees_kernel = false;
        return true;
    }
    return false;
}

bool fg_channels_tap(struct fg_channels *channels, struct fg_subject subject,
                     struct fg_error *error)
{
    int cause = 0;
    do
        cause = open_taps(channels, subject);
    while (cause != 0 && ask_for_less(channels, cause));
    if (cause == 0)
        return true;

    enum fg_perf_need need = channels->sees_kernel ? FG_NEEDS_KERNEL : FG_NEEDS_OWN_PROCESSES;
    if (subject.kind == FG_SUBJECT_CGROUP || subject.kind == FG_SUBJECT_SYSTEM)
        need = FG_NEEDS_WHOLE_CPUS;
    if (!fg_perf_explain_absence(cause, channels->event, error))
        fg_perf_explain_refusal(cause, need, error);
    error->number = cause;
    return false;
}

void fg_channels_untap(struct fg_channels *channels)
{
    channels->retired = fg_channels_read(channels);
    close_taps(channels, 0);
}

void fg_channels_discard(struct fg_channels *channels)
{
    for (size_t index = 0; index < channels->count; index++) {
        if (channels->items[index].role == FG_CHANNEL_CHANGES)
            continue;
        struct fg_ring *ring = &channels->items[index].ring;
        struct fg_ring_place place;
        while (fg_ring_find(ring, UINT64_MAX, &place) == FG_RING_FOUND)
            continue;
        fg_ring_release(ring);
    }
}

void fg_channels_thin(struct fg_channels *channels, bool is_thinned)
{
    channels->is_thinned = is_thinned;
    for (size_t index = 0; index < channels->taps.count; index++)
        if (channels->taps.items[index].is_dense)
            ioctl(channels->taps.items[index].descriptor,
                  is_thinned ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void fg_channels_disable(const struct fg_channels *channels)
{
    for (size_t index = 0; index < channels->taps.count; index++)
        if (channels->taps.items[index].role == FG_CHANNEL_SAMPLES)
            ioctl(channels->taps.items[index].descriptor, PERF_EVENT_IOC_DISABLE, 0);
}

struct fg_channel_totals fg_channels_read(const struct fg_channels *channels)
{
    struct fg_channel_totals totals = channels->retired;
    for (size_t index = 0; index < channels->taps.count; index++) {
        const struct fg_tap *tap = &channels->taps.items[index];
        struct {
            uint64_t count, lost;
        } reading = {0};
        if (read(tap->descriptor, &reading, sizeof(reading)) < 0)
            continue;
        totals.count += tap->role == FG_CHANNEL_SAMPLES ? reading.count : 0;
        totals.lost[tap->role] += reading.lost;
    }
    return totals;
}
