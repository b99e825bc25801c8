/* How CPython is recognised, and the advice for one that writes no perf map. Since 3.12 it can
 * enter each function through a trampoline that its map names. */
#include "../runtime.h"

static const char *hint(struct fg_span options, bool has_map)
{
    (void)options;
    return has_map ? NULL
                   : "for the names of Python functions, start python with -X perf, or set "
                     "PYTHONPERFSUPPORT=1";
}

const struct fg_runtime fg_python_runtime = {
    .name = "Python",
    .files = (const char *const[]){"python3.1[2-9]*", "python3.[2-9][0-9]*", "libpython3.1[2-9]*",
                                   "libpython3.[2-9][0-9]*", NULL},
    .option_variables = (const char *const[]){NULL},
    .hint = hint,
};
