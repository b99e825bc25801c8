#include "closer.h"

#include <unistd.h>

#define MOST_THREADS 256
#define STACK_BYTES ((size_t)128 << 10)

void fg_closer_deinit(struct fg_closer *closer)
{
    for (size_t index = 0; index < closer->threads.count; index++)
        pthread_detach(closer->threads.items[index]);
    FG_ARRAY_FREE(&closer->threads);
}

static void *close_descriptor(void *descriptor)
{
    close((int)(intptr_t)descriptor);
    return NULL;
}

static void join_finished(struct fg_closer *closer)
{
    size_t kept = 0;
    for (size_t index = 0; index < closer->threads.count; index++)
        if (pthread_tryjoin_np(closer->threads.items[index], NULL) != 0)
            closer->threads.items[kept++] = closer->threads.items[index];
    closer->threads.count = kept;
}

void fg_closer_close(struct fg_closer *closer, int descriptor)
{
    join_finished(closer);
    if (closer->threads.count >= MOST_THREADS)
        return;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, close_descriptor, (void *)(intptr_t)descriptor) == 0)
        FG_ARRAY_PUSH(&closer->threads, thread);
    pthread_attr_destroy(&attributes);
}
