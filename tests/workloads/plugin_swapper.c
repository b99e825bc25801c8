/* plugin_swapper TURNS FIRST OTHER: runs each of two libraries built from plugin.c in turn, for two
 * milliseconds and under a caller of its own. The loader puts both at one address. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static inline __attribute__((always_inline)) int use(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void *entry = library ? dlsym(library, "plugin_run") : NULL;
    if (!entry) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    ((void (*)(double))entry)(0.002);
    return dlclose(library) != 0;
}

static DISTINCT int use_first(const char *path)
{
    return use(path);
}

static DISTINCT int use_other(const char *path)
{
    return use(path);
}

int main(int argc, char **argv)
{
    int status = argc != 4;
    for (long turns = status ? 0 : strtol(argv[1], NULL, 10); turns > 0; turns--)
        status |= use_first(argv[2]) | use_other(argv[3]);
    return status;
}
