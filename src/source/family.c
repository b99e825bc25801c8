#include "fg/source/family.h"

#include <signal.h>

#include "procfs.h"

void fg_signal_family(pid_t child, int number)
{
    /* To kill(2), 0 would be our own process group. */
    if (child <= 0)
        return;
    /* All are found first: an orphan can no longer be told from a stranger. */
    struct fg_ids family = {0};
    FG_ARRAY_PUSH(&family, child);
    fg_add_descendants(&family);
    for (size_t index = 0; index < family.count; index++) {
        kill(family.items[index], number);
        kill(family.items[index], SIGCONT);
    }
    FG_ARRAY_FREE(&family);
}

void fg_add_living_orphans(const struct fg_launch *launch, struct fg_map *pids)
{
    struct fg_ids family = {0};
    fg_launch_add_orphans(launch, &family);
    if (family.count > 0)
        fg_add_descendants(&family);
    for (size_t index = 0; index < family.count; index++) {
        pid_t pid = family.items[index];
        struct fg_thread_stat stat;
        if (fg_thread_stat_read(pid, pid, &stat) && stat.state != 'Z')
            fg_map_put(pids, (uint64_t)pid);
    }
    FG_ARRAY_FREE(&family);
}
