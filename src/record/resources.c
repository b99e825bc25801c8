#include "resources.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fg/base/file.h"
#include "fg/base/number.h"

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

void fg_prepare_resources(void)
{
    keep_freed_memory();
    /* There are two events for each CPU and attached thread. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
#ifdef M_ARENA_MAX
    /* glibc reserves 64 MiB of address space for each thread's arena, more than all else takes. */
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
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

static void explain_crash(int number)
{
    if (errno == ENOMEM)
        fg_out_of_memory();
    raise(number);
}

void fg_catch_failed_allocations(void)
{
    static const int crashes[] = {SIGSEGV, SIGABRT};
    const struct sigaction action = {.sa_handler = explain_crash, .sa_flags = SA_RESETHAND};
    for (size_t index = 0; index < FG_COUNT(crashes); index++) {
        struct sigaction before;
        /* A sanitizer's handler stays. */
        if (sigaction(crashes[index], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(crashes[index], &action, NULL);
    }
}

/* In bytes; 0 if unknown. */
static uint64_t peak_address_space(void)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    uint64_t kibibytes = 0;
    if (!fg_read_file("/proc/self/status", &status))
        return 0;
    for (struct fg_span rest = fg_buffer_span(&status); rest.length > 0;) {
        struct fg_span row = fg_span_split(&rest, '\n');
        if (fg_span_is(fg_span_word(&row), "VmPeak:"))
            fg_parse_decimal(fg_span_word(&row), &kibibytes);
    }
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
