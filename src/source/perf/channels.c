#include "channels.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../system.h"
#include "fg/base/number.h"
#include "registers.h"

#define KIBIBYTE ((size_t)1 << 10)
#define MEBIBYTE ((size_t)1 << 20)

/* The most that may be asked for. The kernel trims it so that the record fits in 64 KiB, and each
 * sample takes that much of the ring however little stack there is. */
#define STACK_COPY 65528

#define SMALLEST_RING (128 * KIBIBYTE)
#define LARGEST_RING (32 * MEBIBYTE)
#define ALL_RINGS (256 * MEBIBYTE)

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define READ_LOST (1U << 4)

struct request {
    pid_t pid;
    uint64_t rate;
    struct fg_cpus cpus;
    size_t ring_size; /* for samples */
};

enum attempt {
    OPENED,
    EVENT_REFUSED,
    RING_REFUSED,
};

/* Room for a fifth of a second, which outlasts our wait for a CPU on a busy machine. */
static size_t wanted_ring_size(const struct request *request)
{
    size_t size = 512 * KIBIBYTE;
    while (size < request->rate * STACK_COPY / 5 && size < LARGEST_RING &&
           2 * size * request->cpus.count <= ALL_RINGS)
        size *= 2;
    return size;
}

static size_t ring_size(const struct request *request, enum fg_channel_role role)
{
    if (role == FG_CHANNEL_SAMPLES)
        return request->ring_size;
    return FG_MIN(request->ring_size / 4, 512 * KIBIBYTE);
}

static struct perf_event_attr describe_event(const struct request *request,
                                             const struct fg_channels *channels,
                                             enum fg_channel_role role)
{
    struct perf_event_attr event = {
        .size = sizeof(event),
        .type = PERF_TYPE_SOFTWARE,
        .read_format = channels->counts_lost ? READ_LOST : 0,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = !channels->sees_kernel,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
    };
    if (role == FG_CHANNEL_SAMPLES) {
        event.config = PERF_COUNT_SW_CPU_CLOCK;
        event.sample_period = FG_SECOND / request->rate;
        event.sample_type = FG_PERF_SAMPLE_TYPE;
        event.sample_regs_user = fg_perf_register_mask();
        event.sample_stack_user = STACK_COPY;
        event.exclude_callchain_user = 1;
        event.wakeup_watermark = request->ring_size / 4;
    } else {
        event.config = PERF_COUNT_SW_DUMMY;
        event.sample_type = FG_PERF_IDENTITY;
        event.mmap = 1;
        event.mmap2 = 1;
        event.comm = 1;
        event.comm_exec = 1;
        event.task = 1;
        /* At once, so that a mapped file is opened before it can be deleted. */
        event.wakeup_watermark = 1;
    }
    return event;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static enum attempt open_channel(const struct request *request, enum fg_channel_role role, int cpu,
                                 struct fg_channels *channels)
{
    struct perf_event_attr event = describe_event(request, channels, role);
    int descriptor =
        (int)syscall(SYS_perf_event_open, &event, request->pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return EVENT_REFUSED;
    FG_ARRAY_PUSH(channels, (struct fg_channel){.role = role, .descriptor = descriptor});

    size_t size = ring_size(request, role);
    uint64_t *memory =
        mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return RING_REFUSED;
    FG_ARRAY_LAST(channels).ring = (struct fg_ring){
        .control = (struct perf_event_mmap_page *)memory,
        .words = memory + page_size() / sizeof(*memory),
        .word_count = size / sizeof(*memory),
    };
    return OPENED;
}

/* On failure, errno says why. */
static enum attempt open_all(const struct request *request, struct fg_channels *channels)
{
    for (enum fg_channel_role role = 0; role < FG_CHANNEL_ROLE_COUNT; role++) {
        for (size_t index = 0; index < request->cpus.count; index++) {
            enum attempt attempt =
                open_channel(request, role, request->cpus.items[index], channels);
            if (attempt != OPENED)
                return attempt;
        }
    }
    return OPENED;
}

/* False when there is nothing left to give up that would help. */
static bool ask_for_less(enum attempt attempt, int cause, struct request *request,
                         struct fg_channels *channels)
{
    if (attempt == RING_REFUSED) {
        request->ring_size /= 2;
        return (cause == EPERM || cause == ENOMEM) && request->ring_size >= SMALLEST_RING;
    }
    if (cause == EINVAL && channels->counts_lost) {
        channels->counts_lost = false;
        return true;
    }
    if ((cause == EACCES || cause == EPERM) && channels->sees_kernel) {
        channels->sees_kernel = false;
        return true;
    }
    return false;
}

static void explain_refusal(enum attempt attempt, int cause, struct fg_error *error)
{
    const char *reason = strerror(cause);
    long level = 0;
    if (attempt == RING_REFUSED)
        fg_error_set(error, 0,
                     "perf's rings cannot be mapped (%s); raise ulimit -l or "
                     "kernel.perf_event_mlock_kb",
                     reason);
    else if (cause != EACCES && cause != EPERM)
        fg_error_set(error, 0, "perf_event_open failed (%s)", reason);
    else if (fg_kernel_setting("perf_event_paranoid", &level) && level > 2)
        fg_error_set(error, 0,
                     "perf_event_open is refused (kernel.perf_event_paranoid is %ld); "
                     "set that to 2 or less, or run as root",
                     level);
    else
        fg_error_set(error, 0,
                     "perf_event_open is refused (%s); run as root or with CAP_PERFMON, "
                     "which a container must be given too",
                     reason);
}

bool fg_channels_open(pid_t pid, uint64_t rate, struct fg_channels *channels,
                      struct fg_error *error)
{
    struct request request = {.pid = pid, .rate = rate};
    fg_cpus_online(&request.cpus);
    request.ring_size = wanted_ring_size(&request);
    *channels = (struct fg_channels){.sees_kernel = true, .counts_lost = true};

    enum attempt attempt = OPENED;
    while ((attempt = open_all(&request, channels)) != OPENED) {
        int cause = errno;
        fg_channels_close(channels);
        if (!ask_for_less(attempt, cause, &request, channels)) {
            explain_refusal(attempt, cause, error);
            break;
        }
    }
    FG_ARRAY_FREE(&request.cpus);
    return attempt == OPENED;
}

void fg_channels_close(struct fg_channels *channels)
{
    for (size_t index = 0; index < channels->count; index++) {
        const struct fg_ring *ring = &channels->items[index].ring;
        if (ring->control)
            munmap(ring->control, page_size() + ring->word_count * sizeof(*ring->words));
        close(channels->items[index].descriptor);
    }
    free(channels->items);
    channels->items = NULL;
    channels->count = 0;
    channels->capacity = 0;
}

void fg_channels_disable(const struct fg_channels *channels)
{
    for (size_t index = 0; index < channels->count; index++)
        ioctl(channels->items[index].descriptor, PERF_EVENT_IOC_DISABLE, 0);
}

struct fg_channel_reading fg_channel_read(const struct fg_channel *channel)
{
    struct fg_channel_reading reading = {0};
    if (read(channel->descriptor, &reading, sizeof(reading)) < 0)
        return (struct fg_channel_reading){0};
    return reading;
}
