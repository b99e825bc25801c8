/* usage: python_host LIBPYTHON SCRIPT...: a program that embeds Python, and calls it from its own
 * function. With OTHER_LIBRARY, it loads that first, and then loads Python twice, at two addresses.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

__attribute__((noinline)) static int run_embedded(void *library, int argc, char **argv)
{
    int (*python_main)(int, char **) = (int (*)(int, char **))dlsym(library, "Py_BytesMain");
    return python_main && python_main(argc, argv) == 0;
}

/* Loads and unloads the library, and takes its place. */
static int load_and_block(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    Dl_info place;
    return library && dladdr(dlsym(library, "Py_BytesMain"), &place) && dlclose(library) == 0 &&
           mmap(place.dli_fbase, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

int main(int argc, char **argv)
{
    const char *other = getenv("OTHER_LIBRARY");
    if (other && (argc <= 2 || !dlopen(other, RTLD_NOW) || !load_and_block(argv[1])))
        return 1;
    void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (library && run_embedded(library, argc - 1, argv + 1))
        return 0;
    fputs("python_host: that failed\n", stderr);
    return 1;
}
