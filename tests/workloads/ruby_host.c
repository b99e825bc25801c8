/* usage: ruby_host LIBRUBY SCRIPT...: a program that loads Ruby late, so that Ruby's thread-local
 * variables are not in the static block, and calls it from a function of its own. */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((noinline)) static int run_embedded(void *library, int argc, char **argv)
{
    void (*init_stack)(void *) = (void (*)(void *))dlsym(library, "ruby_init_stack");
    void (*init)(void) = (void (*)(void))dlsym(library, "ruby_init");
    void *(*options)(int, char **) = (void *(*)(int, char **))dlsym(library, "ruby_options");
    int (*run_node)(void *) = (int (*)(void *))dlsym(library, "ruby_run_node");
    if (!init_stack || !init || !options || !run_node)
        return 0;
    void *stack_start = NULL;
    init_stack(&stack_start);
    init();
    return run_node(options(argc, argv)) == 0;
}

int main(int argc, char **argv)
{
    void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (library && run_embedded(library, argc - 1, argv + 1))
        return 0;
    fputs("ruby_host: that failed\n", stderr);
    return 1;
}
