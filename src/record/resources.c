/* Keeps fg-record working, or makes it say why not, under low limits on descriptors and memory. */
#include "resources.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fg/base/file.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"

/* As much as the other threads have. libdw takes over 150 KiB to read a line table. */
#define STACK_BYTES ((size_t)1 << 20)

enum {
    /* The output, the files that a source keeps open, and those of a few processes. */
    ENOUGH_DESCRIPTORS = 24,
    /* Two threads each open a file through a handle, within a folder. */
    FEWEST_DESCRIPTORS = 6,
};

void fg_fill_closed_descriptors(void)
{
    int descriptor = 0;
    do
        descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

/* Stacks pass through the queue in batches. Left to itself, glibc gives the memory back to the
 * kernel after each, and then pays for fresh pages again. */
static void keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}

static __attribute__((noinline)) void touch_stack(void)
{
    volatile char bytes[STACK_BYTES];
    bytes[0] = 0;
    (void)bytes[0];
}

/* The main thread's stack grows on demand, and where ulimit -v refuses that, the kernel sends
 * SIGSEGV. It never shrinks, so it is grown now, while a refusal can still be found out first. */
static void reserve_stack(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur < 2 * STACK_BYTES)
        return;
    void *room = mmap(NULL, STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        fg_out_of_memory();
    munmap(room, STACK_BYTES);
    touch_stack();
}

void fg_prepare_resources(void)
{
    keep_freed_memory();
    /* There are two events for each CPU and attached thread. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return;
    reserve_stack();
#ifdef M_ARENA_MAX
    /* glibc reserves 64 MiB of address space for each thread's arena, more than all else takes. */
    mallopt(M_ARENA_MAX, 1);
#endif
}

/* The lowest numbers are given out first, so the search from the top is short. */
static bool are_free(int wanted)
{
    for (int number = getdtablesize(); wanted > 0 && number-- > 0;)
        wanted -= fcntl(number, F_GETFD) < 0;
    return wanted == 0;
}

bool fg_check_descriptors(struct fg_error *error)
{
    return are_free(ENOUGH_DESCRIPTORS) ||
           fg_fail(error, "too few file descriptors: ulimit -Hn is %d; raise that",
                   getdtablesize());
}

bool fg_warn_of_descriptors(const struct fg_log *log)
{
    if (are_free(FEWEST_DESCRIPTORS))
        return false;
    fg_log(log,
           "file descriptors are running out, so names and threads may be missing: "
           "ulimit -Hn is %d; raise that",
           getdtablesize());
    return true;
}

/* In bytes; 0 if unknown. */
static uint64_t peak_address_space(void)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    uint64_t kibibytes = 0;
    fg_read_file("/proc/self/status", &status);
    struct fg_span peak = fg_status_field(fg_buffer_span(&status), "VmPeak");
    fg_parse_decimal(fg_span_word(&peak), &kibibytes);
    return kibibytes << 10;
}

/* What did not fit is not in the peak, and may have been as large as all that did. */
void fg_warn_of_memory(const struct fg_log *log)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        peak_address_space() > limit.rlim_cur / 2)
        fg_log(log, "memory was short, so names and inlined frames may be missing; "
                    "raise ulimit -v");
}
