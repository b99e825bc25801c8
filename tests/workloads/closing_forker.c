/* closing_forker reading|closing: forks beside a thread that is within dl_iterate_phdr, or that
 * keeps opening and closing a library that stays loaded. It fails if a child that uses the loader
 * then hangs. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_COUNT 50
#define HANG_SECONDS 30

static sem_t has_begun;

static int stay(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)object, (void)size, (void)context;
    sem_post(&has_begun);
    for (;;)
        pause();
    return 0;
}

static void *reads(void *context)
{
    dl_iterate_phdr(stay, context);
    return NULL;
}

static void *closes(void *context)
{
    sem_post(&has_begun);
    while (dlclose(dlopen("libc.so.6", RTLD_NOW)) == 0)
        continue;
    return context;
}

int main(int argc, char **argv)
{
    bool is_reading = argc == 2 && strcmp(argv[1], "reading") == 0;
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    pthread_t thread;
    if (!libc || sem_init(&has_begun, 0, 0) != 0 ||
        pthread_create(&thread, NULL, is_reading ? reads : closes, NULL) != 0)
        return 2;
    while (sem_wait(&has_begun) != 0)
        continue;
    int status = 0;
    for (int count = 0; status == 0 && count < CHILD_COUNT; count++) {
        if (fork() == 0) {
            alarm(HANG_SECONDS);
            _exit(is_reading ? dlclose(libc) != 0 : !dlopen("libm.so.6", RTLD_NOW));
        }
        if (wait(&status) < 0)
            _exit(2);
    }
    _exit(status != 0);
}
