/* plugin_host SECONDS LIBRARY...: loads, runs and unloads each in turn, and prints where it was. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int index = 2; index < argc; index++) {
        void *library = dlopen(argv[index], RTLD_NOW);
        void *entry = library ? dlsym(library, "plugin_run") : NULL;
        if (!entry) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        printf("%p\n", entry);
        ((void (*)(double))entry)(strtod(argv[1], NULL));
        dlclose(library);
    }
    return 0;
}
