// Parks four threads under awkward names and arguments, and then creates the file "ready".
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>

static std::atomic<int> parked;

static void park()
{
    if (++parked == 4)
        fclose(fopen("ready", "w"));
    for (;;)
        pause();
}

namespace
{
struct Kiln {
    void operator()(const char *text, char sign) const
    {
        std::string copy = text;
        park();
    }

    bool operator<(const Kiln &other) const
    {
        other("SECRET) at SECRET.c:1 (\"a=\n#0  0x0000000000000001 in SECRET ()", '(');
        return true;
    }
};
} // namespace

template <class Function> int call(Function function, std::string text)
{
    return Kiln{} < Kiln{};
}

static void *compare(void *)
{
    pthread_setname_np(pthread_self(), "a \"b\"):");
    call((int (*)(int, char)) nullptr, "SECRET () from /SECRET");
    return nullptr;
}

static void handle(int)
{
    park();
}

static void *interrupt(void *)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    return nullptr;
}

static void descend(int depth)
{
    if (depth == 0)
        park();
    descend(depth - 1);
}

static inline __attribute__((always_inline)) void dive(char quote)
{
    descend(300);
}

static void *recurse(void *)
{
    dive('"');
    return nullptr;
}

int main()
{
    pthread_t thread;
    for (auto start : {compare, interrupt, recurse})
        pthread_create(&thread, nullptr, start, nullptr);
    park();
}
