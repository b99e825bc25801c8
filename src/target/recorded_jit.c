/* These files have nothing but a pid to tell whose they are. One from another process names
 * nothing as a rule, since each process has its code at random addresses. Still, the recorded path
 * is tried only on the same machine, and for a file that no other user can have put there. */
#include "recorded_jit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

int fg_recorded_jit_open(const struct fg_perf_data_facts *recording,
                         const struct fg_symbol_folders *folders, const char *path)
{
    const char *const *given = fg_symbol_files_named(folders, fg_span_base_name(fg_span_of(path)));
    if (given[0])
        return given[1] ? -1 : fg_open_regular(given[0]);
    int descriptor = fg_recorded_on_this_host(recording) ? fg_open_regular(path) : -1;
    struct stat status;
    if (descriptor >= 0 &&
        (fstat(descriptor, &status) != 0 || (status.st_uid != 0 && status.st_uid != geteuid() &&
                                             status.st_uid != recording->status.st_uid)))
        fg_close(&descriptor);
    return descriptor;
}
