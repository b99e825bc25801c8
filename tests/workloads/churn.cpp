// churn SECONDS LIBRARY: for that much CPU time, does at once all that takes a lock in the C
// library or the unwinder, and so would deadlock with a signal handler that did the same.
#include <cstdlib>
#include <ctime>
#include <dlfcn.h>
#include <stdexcept>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static const char *library;

static void allocate()
{
    std::vector<std::string> texts;
    for (size_t size = 1; size < 300000; size *= 2)
        texts.emplace_back(size, 'x');
}

static void load()
{
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle || !dlsym(handle, "plugin_run") || dlclose(handle) != 0)
        abort();
}

static void throw_and_catch()
{
    try {
        throw std::runtime_error("thrown");
    } catch (const std::exception &) {
    }
}

static void start_process(bool executes)
{
    pid_t child = fork();
    if (child == 0) {
        allocate();
        if (executes)
            execlp("true", "true", nullptr);
        _exit(executes);
    }
    int status = -1;
    if (waitpid(child, &status, 0) != child || status != 0)
        abort();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    library = argv[2];
    clock_t end = static_cast<clock_t>(atof(argv[1]) * CLOCKS_PER_SEC);
    void (*const chores[])() = {
        allocate,
        load,
        throw_and_catch,
        [] { start_process(false); },
        [] { start_process(true); },
        [] { std::thread(throw_and_catch).join(); },
    };
    std::vector<std::thread> threads;
    for (auto chore : chores)
        threads.emplace_back([=] {
            do
                chore();
            while (clock() < end);
        });
    for (auto &thread : threads)
        thread.join();
}
