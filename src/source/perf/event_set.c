/* Opens perf events and their ring buffers.
 *
 * An inherited event can be mapped only if it is bound to a CPU, so every target needs its events
 * on each CPU. They are redirected to that CPU's buffers, which belong to dummy events of our own
 * and so outlast any target. Each role has its own buffer, so that a burst of samples or stacks
 * cannot push out the side-band and switch records that everything after them depends on. */
#include "event_set.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fg/arch/perf_registers.h"
#include "fg/base/clock.h"
#include "fg/offcpu/switches.h"
#include "fg/os/perf_access.h"

#define KIBIBYTE ((size_t)1 << 10)
#define MEBIBYTE ((size_t)1 << 20)

/* The most that may be asked for. The kernel trims it so that the record fits in 64 KiB, and each
 * sample takes that much of the ring however little stack there is. */
#define STACK_COPY 65528

#define SMALLEST_RING (128 * KIBIBYTE)
#define LEAST_WANTED_RING (4 * MEBIBYTE) /* for the bursts that a short random period gives */
#define LARGEST_RING (32 * MEBIBYTE)
#define ALL_RINGS (256 * MEBIBYTE)

static void explain_failure(const struct fg_event_set *set, enum fg_perf_target target, int cause,
                            struct fg_error *error)
{
    const struct fg_event_spec *spec = set->spec;
    bool is_hardware = spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE;
    if (!spec->is_clock &&
        (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || cause == EINVAL))
        fg_error_set(
            error, 0, "this machine cannot sample %s (%s); leave out -e to sample CPU time",
            spec->name,
            is_hardware ? "it has no such hardware counter, as is usual in a virtual machine"
                        : strerror(cause));
    else if (target == FG_PERF_ON_CGROUP || target == FG_PERF_ON_SYSTEM)
        fg_explain_perf_refusal(cause, FG_ACCESS_WHOLE_CPUS, error);
    else
        fg_explain_perf_refusal(
            cause, set->sees_kernel ? FG_ACCESS_KERNEL : FG_ACCESS_OWN_PROCESSES, error);
    error->number = cause;
}

static int perf_event_open(struct perf_event_attr *attributes, int id, int cpu, unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attributes, id, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr dummy_attributes(void)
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

/* Room for a fifth of a second, which outlasts our wait for a CPU on a busy machine. Events other
 * than clocks come in bursts, and get the largest size. */
static size_t wanted_ring_size(const struct fg_event_set *set, bool is_steady)
{
    size_t wanted = is_steady ? FG_SECOND / set->spec->period * STACK_COPY / 5 : LARGEST_RING;
    size_t size = 512 * KIBIBYTE;
    while (size < FG_MAX(wanted, LEAST_WANTED_RING) && size < LARGEST_RING &&
           2 * size * set->cpu_count <= ALL_RINGS)
        size *= 2;
    return size;
}

enum outcome {
    OPENED,
    EVENT_REFUSED,
    MMAP_REFUSED,
};

/* One on each CPU. On failure, errno says why. */
static enum outcome add_buffers(struct fg_event_set *set, enum fg_perf_role role,
                                const struct fg_cpus *cpus, size_t size)
{
    struct perf_event_attr attributes = dummy_attributes();
    attributes.watermark = 1;
    /* Side-band records are read at once, so that a mapped file is opened before it is deleted.
     * So are stacks, so that the run delay of a thread is read once for each wait. */
    enum fg_perf_role waker = set->separates_wakeups ? FG_PERF_WAKEUPS : FG_PERF_SIDE_BAND;
    attributes.wakeup_watermark = role == waker || role == FG_PERF_STACKS ? 1 : size / 4;
    for (size_t index = 0; index < cpus->count; index++) {
        int descriptor = perf_event_open(&attributes, 0, cpus->items[index], 0);
        if (descriptor < 0)
            return EVENT_REFUSED;
        FG_ARRAY_PUSH(&set->buffers, (struct fg_perf_buffer){role, cpus->items[index], descriptor});
        uint64_t *memory =
            mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        if (memory == MAP_FAILED)
            return MMAP_REFUSED;
        FG_ARRAY_LAST(&set->buffers).ring = (struct fg_ring){
            .control = (struct perf_event_mmap_page *)memory,
            .words = memory + getpagesize() / sizeof(*memory),
            .word_count = size / sizeof(*memory),
            .extras = role == FG_PERF_WAKERS ? PERF_SAMPLE_RAW : 0,
        };
    }
    return OPENED;
}

static enum outcome open_buffers(struct fg_event_set *set, const struct fg_cpus *sampled,
                                 const struct fg_cpus *online, size_t size)
{
    const size_t sizes[] = {
        [FG_PERF_SAMPLES] = FG_MIN(size, wanted_ring_size(set, set->spec->is_clock)),
        [FG_PERF_SIDE_BAND] = FG_MIN(size / 4, 512 * KIBIBYTE),
        [FG_PERF_WAKEUPS] = set->separates_wakeups ? 4 * (size_t)getpagesize() : 0,
        [FG_PERF_SWITCHES] =
            set->spec->time == FG_MODE_CPU ? FG_MIN(size / 8, 512 * KIBIBYTE) : size / 4,
        [FG_PERF_WAKERS] = set->spec->has_wakers ? size : 0,
        [FG_PERF_STACKS] = size,
    };
    enum fg_perf_role last = set->spec->is_clock ? FG_PERF_SWITCHES : FG_PERF_WAKEUPS;
    if (set->spec->time != FG_MODE_CPU)
        last = FG_PERF_STACKS;
    enum outcome outcome = OPENED;
    for (enum fg_perf_role role = 0; outcome == OPENED && role <= last; role++)
        if (sizes[role] > 0)
            outcome =
                add_buffers(set, role, role == FG_PERF_SIDE_BAND ? online : sampled, sizes[role]);
    return outcome;
}

static void close_buffers(struct fg_event_set *set)
{
    for (size_t index = 0; index < set->buffers.count; index++) {
        const struct fg_ring *ring = &set->buffers.items[index].ring;
        if (ring->control)
            munmap(ring->control, getpagesize() + ring->word_count * sizeof(*ring->words));
        close(set->buffers.items[index].descriptor);
    }
    FG_ARRAY_FREE(&set->buffers);
}

bool fg_event_set_init(struct fg_event_set *set, const struct fg_event_spec *spec,
                       const struct fg_cpus *cpus, bool separates_wakeups, struct fg_error *error)
{
    *set = (struct fg_event_set){spec, cpus->count, .separates_wakeups = separates_wakeups,
                                 .sees_kernel = !spec->excludes_kernel, .counts_lost = true};
    struct fg_cpus online = {0};
    fg_cpus_online(&online);
    enum outcome outcome = MMAP_REFUSED;
    int cause = 0;
    for (size_t size = wanted_ring_size(set, spec->is_clock && spec->time == FG_MODE_CPU);
         outcome == MMAP_REFUSED && size >= SMALLEST_RING; size /= 2) {
        close_buffers(set);
        outcome = open_buffers(set, cpus, &online, size);
        cause = errno;
        set->has_shrunk |= outcome == MMAP_REFUSED;
    }
    FG_ARRAY_FREE(&online);
    if (outcome == MMAP_REFUSED)
        return fg_fail(error,
                       "perf's ring buffers cannot be mapped (%s); raise ulimit -l or "
                       "kernel.perf_event_mlock_kb",
                       strerror(cause));
    return outcome == OPENED || fg_explain_perf_refusal(cause, FG_ACCESS_OWN_PROCESSES, error);
}

static void close_events(struct fg_event_set *set, size_t kept)
{
    while (set->events.count > kept)
        close(set->events.items[--set->events.count].descriptor);
}

static void close_swap_blockers(struct fg_event_set *set)
{
    for (size_t index = 0; index < set->swap_blockers.entries.count; index++)
        close((int)set->swap_blockers.entries.items[index].number);
    fg_map_deinit(&set->swap_blockers);
}

void fg_event_set_deinit(struct fg_event_set *set)
{
    close_swap_blockers(set);
    close_events(set, 0);
    close_buffers(set);
    FG_ARRAY_FREE(&set->events);
}

static void request_samples(const struct fg_event_set *set, struct perf_event_attr *attributes)
{
    const struct fg_event_spec *spec = set->spec;
    attributes->type = spec->type;
    attributes->config = spec->config;
    attributes->freq = spec->period == 0;
    attributes->sample_period = spec->period == 0 ? spec->rate : spec->period;
    attributes->sample_type |= FG_PERF_SAMPLE_TYPE;
    attributes->sample_regs_user = fg_perf_register_mask();
    attributes->sample_stack_user = STACK_COPY;
    attributes->exclude_user = spec->excludes_user;
    attributes->exclude_kernel = !set->sees_kernel;
    /* Some processors' counters refuse this; their idle samples are dropped later. */
    attributes->exclude_idle = spec->is_clock;
}

static bool is_inherited(enum fg_perf_target target)
{
    return target != FG_PERF_ON_THREAD && target != FG_PERF_ON_CGROUP &&
           target != FG_PERF_ON_SYSTEM;
}

/* Samples that share an event with the side-band records go on, and are discarded. */
static bool is_paused(const struct fg_event_set *set, enum fg_perf_role role)
{
    return set->is_paused && role != FG_PERF_SIDE_BAND && role != FG_PERF_WAKEUPS &&
           !(role == FG_PERF_SAMPLES && set->combines_side_band);
}

static struct perf_event_attr attributes_of(const struct fg_event_set *set, enum fg_perf_role role,
                                            enum fg_perf_target target, uint64_t extras)
{
    struct perf_event_attr attributes = dummy_attributes();
    attributes.read_format = set->counts_lost ? FG_PERF_FORMAT_LOST : 0;
    attributes.enable_on_exec = target == FG_PERF_ON_COMMAND && !is_paused(set, role);
    attributes.disabled = target == FG_PERF_ON_COMMAND || is_paused(set, role);
    attributes.inherit = is_inherited(target);
    attributes.sample_id_all = 1;
    attributes.sample_type = FG_PERF_SAMPLE_ID | extras;
    attributes.context_switch = role == FG_PERF_SWITCHES;
    if (role == FG_PERF_SAMPLES && set->spec->time != FG_MODE_OFF_CPU)
        request_samples(set, &attributes);
    /* A new period would not reach an event's inherited copies, but disabling it does. So there are
     * two events, and the dense one is disabled to thin the stacks. */
    if (role == FG_PERF_STACKS || role == FG_PERF_DENSE_STACKS) {
        request_samples(set, &attributes);
        attributes.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        attributes.sample_period = role == FG_PERF_STACKS ? FG_THINNED_PERIOD : 1;
        attributes.disabled |= role == FG_PERF_DENSE_STACKS && set->is_disabled[role];
    }
    if (role == FG_PERF_WAKERS || role == FG_PERF_RARE_WAKERS) {
        request_samples(set, &attributes);
        attributes.type = PERF_TYPE_TRACEPOINT;
        attributes.config = set->spec->waking.id;
        attributes.sample_period = 1;
        attributes.disabled |= set->is_disabled[role];
    }
    if (role == FG_PERF_SIDE_BAND || role == FG_PERF_WAKEUPS ||
        (role == FG_PERF_SAMPLES && set->combines_side_band)) {
        attributes.mmap = 1;
        attributes.mmap2 = 1;
        attributes.comm = 1;
        attributes.comm_exec = 1;
        attributes.task = 1;
    }
    return attributes;
}

/* Our own threads are woken by the very records that they read. Inherited copies use the filter of
 * their original. Without it there are only more samples to discard, so failure is ignored. */
static void filter_wakers(int descriptor, const struct fg_ids *busy)
{
    FG_AUTO_BUFFER struct fg_buffer filter = {0};
    fg_buffer_printf(&filter, "pid != %d && comm != \"fg-reader\"", gettid());
    for (size_t index = 0; index < busy->count; index++)
        fg_buffer_printf(&filter, " && pid != %d", busy->items[index]);
    ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, fg_buffer_text(&filter));
}

/* 0, or an errno. */
static int open_event(struct fg_event_set *set, const struct fg_perf_buffer *buffer,
                      enum fg_perf_role role, enum fg_perf_target target, int id)
{
    struct perf_event_attr attributes = attributes_of(set, role, target, buffer->ring.extras);
    int descriptor = perf_event_open(&attributes, id, buffer->cpu,
                                     target == FG_PERF_ON_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
    if (descriptor < 0)
        return errno;
    FG_ARRAY_PUSH(&set->events,
                  (struct fg_perf_descriptor){role, descriptor, buffer->cpu,
                                              .buffer = (size_t)(buffer - set->buffers.items),
                                              .opening = set->opening});
    if (role == FG_PERF_WAKERS)
        filter_wakers(descriptor, &(struct fg_ids){0});
    if (attributes.inherit && target != FG_PERF_ON_COMMAND &&
        descriptor + FG_SPARE_DESCRIPTORS > getdtablesize())
        return EMFILE;
    return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, buffer->descriptor) == 0 ? 0 : errno;
}

static bool is_wanted(const struct fg_event_set *set, enum fg_perf_role role,
                      enum fg_perf_target target)
{
    if (target == FG_PERF_ON_SIBLING)
        return role == FG_PERF_SIDE_BAND || role == FG_PERF_WAKERS;
    if (target == FG_PERF_ON_SAMPLED_TREE)
        return role == FG_PERF_SAMPLES;
    if (role == FG_PERF_SAMPLES)
        return set->combines_side_band || set->spec->time != FG_MODE_OFF_CPU;
    /* The clock of a CPU does not stop at a switch. */
    if (role == FG_PERF_SWITCHES && set->spec->time == FG_MODE_CPU)
        return target != FG_PERF_ON_SYSTEM && !set->omits_switches;
    return role != FG_PERF_SIDE_BAND || !set->combines_side_band;
}

/* Side-band events are opened before samples, so whatever is sampled has its mappings reported. */
static int open_events(struct fg_event_set *set, enum fg_perf_target target, int id)
{
    size_t kept = set->events.count;
    int cause = 0;
    for (size_t index = set->buffers.count; cause == 0 && index-- > 0;) {
        const struct fg_perf_buffer *buffer = &set->buffers.items[index];
        if (!is_wanted(set, buffer->role, target))
            continue;
        cause = open_event(set, buffer, buffer->role, target, id);
        if (cause == 0 && buffer->role == FG_PERF_STACKS)
            cause = open_event(set, buffer, FG_PERF_DENSE_STACKS, target, id);
    }
    if (cause != 0)
        close_events(set, kept);
    return cause;
}

/* Where periods vary, a sample must say which it ends. If some leave no sample, that takes the
 * event's count, which is not asked for otherwise because it makes context switches slower. */
static uint64_t sample_extras(const struct fg_event_set *set)
{
    if (set->spec->least_period == 0)
        return PERF_SAMPLE_ID | (set->spec->weight == 0 ? PERF_SAMPLE_PERIOD : 0);
    bool has_count = !fg_event_set_sees_all(set) && set->counts_lost && !set->refuses_counts;
    return PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD |
           (has_count ? PERF_SAMPLE_READ : 0);
}

static void set_sample_layout(struct fg_event_set *set)
{
    for (size_t index = 0; index < set->buffers.count; index++)
        if (set->buffers.items[index].role == FG_PERF_SAMPLES)
            set->buffers.items[index].ring.extras = sample_extras(set);
}

bool fg_event_set_open(struct fg_event_set *set, enum fg_perf_target target, int id,
                       struct fg_error *error)
{
    /* The first events find out which optional features this kernel and user have. */
    bool is_first = set->events.count == 0;
    if (is_first)
        set_sample_layout(set);
    if (set->spec->least_period > 0 && !set->combines_side_band && is_inherited(target) &&
        target != FG_PERF_ON_SIBLING && !fg_event_set_allows_swaps(set, target))
        fg_event_set_block_swaps(set, id);
    set->opening = (struct fg_perf_opening){set->opening.number + 1, target, id, fg_now()};
    for (int cause; (cause = open_events(set, target, id)) != 0;) {
        bool is_denied = cause == EACCES || cause == EPERM;
        if (is_first && cause == EINVAL && (sample_extras(set) & PERF_SAMPLE_READ)) {
            set->refuses_counts = true;
        } else if (is_first && cause == EINVAL && set->counts_lost) {
            set->counts_lost = false;
        } else if (is_first && is_denied && set->sees_kernel && !set->spec->needs_kernel) {
            set->sees_kernel = false;
        } else {
            explain_failure(set, target, cause, error);
            return false;
        }
        set_sample_layout(set);
    }
    return true;
}

struct reading {
    uint64_t count; /* 0 unless the event is the sampled one */
    uint64_t lost;
};

static struct reading read_event(const struct fg_perf_descriptor *event)
{
    struct reading reading = {0};
    if (read(event->descriptor, &reading, sizeof(reading)) < 0 || event->role != FG_PERF_SAMPLES)
        reading.count = 0;
    return reading;
}

static void close_and_count(struct fg_event_set *set, const struct fg_perf_descriptor *event)
{
    struct reading reading = read_event(event);
    set->closed_count += reading.count;
    set->buffers.items[event->buffer].lost += reading.lost;
    close(event->descriptor);
}

void fg_event_set_close_all(struct fg_event_set *set)
{
    while (set->events.count > 0)
        close_and_count(set, &set->events.items[--set->events.count]);
    close_swap_blockers(set);
}

void fg_event_set_close_samples(struct fg_event_set *set, uint64_t opening)
{
    size_t kept = 0;
    for (size_t index = 0; index < set->events.count; index++) {
        struct fg_perf_descriptor event = set->events.items[index];
        if (event.role == FG_PERF_SAMPLES && event.opening.number == opening)
            close_and_count(set, &event);
        else
            set->events.items[kept++] = event;
    }
    set->events.count = kept;
}

/* Those that are older than `opening`. */
static void close_rare_wakers(struct fg_event_set *set, uint64_t opening)
{
    size_t kept = 0;
    for (size_t index = 0; index < set->events.count; index++) {
        struct fg_perf_descriptor event = set->events.items[index];
        if (event.role == FG_PERF_RARE_WAKERS && event.opening.number < opening)
            close_and_count(set, &event);
        else
            set->events.items[kept++] = event;
    }
    set->events.count = kept;
}

bool fg_event_set_open_rare_wakers(struct fg_event_set *set, const struct fg_ids *threads,
                                   const struct fg_ids *busy)
{
    set->opening =
        (struct fg_perf_opening){set->opening.number + 1, FG_PERF_ON_SIBLING, -1, fg_now()};
    bool is_open = true;
    for (size_t index = 0; is_open && index < set->buffers.count; index++) {
        const struct fg_perf_buffer *buffer = &set->buffers.items[index];
        for (size_t place = 0; is_open && buffer->role == FG_PERF_WAKERS && place < threads->count;
             place++) {
            int cause = open_event(set, buffer, FG_PERF_RARE_WAKERS, FG_PERF_ON_SIBLING,
                                   threads->items[place]);
            if (cause == 0)
                filter_wakers(FG_ARRAY_LAST(&set->events).descriptor, busy);
            is_open = cause == 0 || cause == ESRCH;
        }
    }
    close_rare_wakers(set, is_open ? set->opening.number : UINT64_MAX);
    return is_open;
}

struct fg_perf_buffer *fg_event_set_switches_beside(const struct fg_event_set *set,
                                                    const struct fg_perf_buffer *buffer)
{
    size_t index = (size_t)(buffer - set->buffers.items);
    return &set->buffers.items[set->buffers.count - set->cpu_count + index];
}

static void apply_state(const struct fg_event_set *set, enum fg_perf_role role)
{
    bool is_off = set->is_disabled[role] || is_paused(set, role);
    for (size_t index = 0; index < set->events.count; index++)
        if (set->events.items[index].role == role)
            ioctl(set->events.items[index].descriptor,
                  is_off ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void fg_event_set_enable(struct fg_event_set *set, enum fg_perf_role role, bool is_enabled)
{
    if (set->is_disabled[role] != is_enabled)
        return;
    set->is_disabled[role] = !is_enabled;
    apply_state(set, role);
}

void fg_event_set_pause(struct fg_event_set *set, bool wants_pause)
{
    static const enum fg_perf_role roles[] = {FG_PERF_SWITCHES, FG_PERF_SAMPLES,
                                              FG_PERF_WAKERS,   FG_PERF_RARE_WAKERS,
                                              FG_PERF_STACKS,   FG_PERF_DENSE_STACKS};
    set->is_paused = wants_pause;
    for (size_t index = 0; index < FG_COUNT(roles); index++)
        apply_state(set, roles[index]);
}

void fg_event_set_block_swaps(struct fg_event_set *set, pid_t tid)
{
    if (tid <= 0 || fg_map_find(&set->swap_blockers, (uint64_t)tid))
        return;
    struct perf_event_attr attributes = dummy_attributes();
    int descriptor = perf_event_open(&attributes, tid, -1, 0);
    if (descriptor < 0)
        return;
    if (descriptor + FG_SPARE_DESCRIPTORS > getdtablesize())
        close(descriptor);
    else
        fg_map_put(&set->swap_blockers, (uint64_t)tid)->number = (uint64_t)descriptor;
}

void fg_event_set_unblock_swaps(struct fg_event_set *set, pid_t tid)
{
    const struct fg_map_entry *blocker = fg_map_find(&set->swap_blockers, (uint64_t)tid);
    if (!blocker)
        return;
    close((int)blocker->number);
    fg_map_remove(&set->swap_blockers, (uint64_t)tid);
}

void fg_event_set_discard_samples(struct fg_event_set *set)
{
    for (size_t index = 0; index < set->buffers.count; index++) {
        if (set->buffers.items[index].role == FG_PERF_SIDE_BAND)
            continue;
        struct fg_ring *ring = &set->buffers.items[index].ring;
        struct fg_ring_place place;
        while (fg_ring_find(ring, UINT64_MAX, &place) == FG_RING_FOUND)
            continue;
        fg_ring_release(ring);
    }
}

uint64_t fg_event_set_count(const struct fg_event_set *set)
{
    uint64_t count = set->closed_count;
    for (size_t index = 0; index < set->events.count; index++)
        if (set->events.items[index].role == FG_PERF_SAMPLES)
            count += read_event(&set->events.items[index]).count;
    return count;
}

void fg_event_set_count_lost(struct fg_event_set *set)
{
    for (size_t index = 0; index < set->events.count; index++) {
        const struct fg_perf_descriptor *event = &set->events.items[index];
        set->buffers.items[event->buffer].lost += read_event(event).lost;
    }
}
