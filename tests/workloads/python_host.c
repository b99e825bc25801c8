/* usage: python_host LIBPYTHON SCRIPT...: a program that embeds Python, and calls it from its own
 * function. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) static int run_embedded(void *library, int argc, char **argv)
{
    int (*python_main)(int, char **) = (int (*)(int, char **))dlsym(library, "Py_BytesMain");
    return python_main && python_main(argc, argv) == 0;
}

int main(int argc, char **argv)
{
    void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (library && run_embedded(library, argc - 1, argv + 1))
        return 0;
    fputs("python_host: that failed\n", stderr);
    return 1;
}
