/* Interposes mlockall. The kernel compares the whole address space with RLIMIT_MEMLOCK, so the
 * shared memory alone could make the call fail. In that case every other mapping is locked
 * separately. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent.h"

/* Returns the total size of all mappings but the shared memory. With `flags`, it also locks
 * them. */
static size_t scan_mappings(FILE *maps, int flags)
{
    uintptr_t channel = (uintptr_t)own_channel();
    size_t total = 0;
    char *row = NULL;
    rewind(maps);
    for (size_t room = 0; getline(&row, &room, maps) > 0;) {
        char *rest;
        uintptr_t start = strtoul(row, &rest, 16);
        size_t size = strtoul(rest + 1, NULL, 16) - start;
        if (start == channel)
            continue;
        total += size;
        /* Like mlockall, ignore mappings that cannot be faulted in. */
        if (flags)
            mlock2((void *)start, size, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    }
    free(row);
    return total;
}

static bool lock_all_but_channel(int flags)
{
    struct rlimit limit;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    bool is_allowed = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
                      scan_mappings(maps, 0) <= limit.rlim_cur &&
                      (!(flags & MCL_FUTURE) || SYSCALL(SYS_mlockall, flags & ~MCL_CURRENT) == 0);
    if (is_allowed)
        scan_mappings(maps, flags);
    fclose(maps);
    return is_allowed;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is a reserved name.
 */
EXPORTED int mlockall(int flags)
{
    int saved = errno;
    long result = SYSCALL(SYS_mlockall, flags);
    /* The program's own seccomp filter might kill it for the calls that this needs. */
    if (result == -ENOMEM && own_channel() && !atomic_load(&agent.has_own_filter) &&
        own_filters_are_safe() && lock_all_but_channel(flags))
        result = 0;
    errno = result == 0 ? saved : (int)-result;
    return result == 0 ? 0 : -1;
}
