#include "resources.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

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

void fg_stretch_limits(void)
{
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
