/* The table of runtimes, by which a mapped file tells what a process runs. */
#include <fnmatch.h>

#include "runtime.h"

/* The first match counts. */
static const struct fg_runtime *const runtimes[] = {
    &fg_jvm_runtime,  &fg_node_runtime, &fg_python_runtime,
    &fg_ruby_runtime, &fg_php_runtime,  &fg_go_runtime,
};

const struct fg_runtime *fg_runtime_of(const char *path)
{
    /* Without " (deleted)". */
    struct fg_span rest = fg_span_base_name(fg_span_of(path));
    struct fg_span word = fg_span_word(&rest);
    FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(word));
    for (size_t index = 0; index < FG_COUNT(runtimes); index++)
        for (const char *const *pattern = runtimes[index]->files; pattern && *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return runtimes[index];
    return NULL;
}

const struct fg_runtime *fg_runtime_in(struct fg_target *target, struct fg_module *module)
{
    for (size_t index = 0; index < FG_COUNT(runtimes); index++)
        if (runtimes[index]->recognises && runtimes[index]->recognises(target, module))
            return runtimes[index];
    return NULL;
}
