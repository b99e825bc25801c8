/* late_loader: once the file `go` exists, another thread loads libm, and the main one works in it.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

static void *load(void *unused)
{
    (void)unused;
    while (access("go", F_OK) != 0)
        usleep(2000);
    return dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
}

int main(void)
{
    pthread_t thread;
    void *symbol = NULL;
    if (pthread_create(&thread, NULL, load, NULL) != 0 || pthread_join(thread, &symbol) != 0)
        return 2;
    double (*root)(double) = (double (*)(double))symbol;
    while (thread_seconds() < 0.1)
        for (int round = 1; round < 10000; round++)
            root(round);
    return 0;
}
