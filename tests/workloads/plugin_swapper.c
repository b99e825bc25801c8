/* plugin_swapper TURNS FIRST OTHER: runs each of two libraries built from plugin.c in turn, for two
 * milliseconds and under a caller of its own. The loader puts both at one address. -DSECONDS and
 * -DFIRST_SECONDS give other times. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

#ifndef SECONDS
#define SECONDS 0.002
#endif
#ifndef FIRST_SECONDS
#define FIRST_SECONDS SECONDS
#endif

static inline __attribute__((always_inline)) int use(const char *path, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    void *entry = library ? dlsym(library, "plugin_run") : NULL;
    if (!entry) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    ((void (*)(double))entry)(seconds);
    return dlclose(library) != 0;
}

static DISTINCT int use_first(const char *path)
{
    return use(path, FIRST_SECONDS);
}

static DISTINCT int use_other(const char *path)
{
    return use(path, SECONDS);
}

int main(int argc, char **argv)
{
    int status = argc != 4;
    for (long turns = status ? 0 : strtol(argv[1], NULL, 10); turns > 0; turns--)
        status |= use_first(argv[2]) | use_other(argv[3]);
    return status;
}
