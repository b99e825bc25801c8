/* cyclelab: a program whose profile is known beforehand. Workers compute while main waits. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cyclelab.h"

static void *worker_main(void *worker)
{
    compute_worker(worker);
    return NULL;
}

static void start_workers(struct worker *workers, const struct options *options, double deadline)
{
    for (int index = 0; index < options->threads; index++) {
        struct worker *worker = &workers[index];
        *worker = (struct worker){.options = options, .deadline = deadline};
        int failure = pthread_create(&worker->thread, NULL, worker_main, worker);
        if (failure)
            errx(EXIT_TROUBLE, "cannot start worker %d: %s", index + 1, strerror(failure));
    }
}

static void report(FILE *output, const struct options *options, const struct worker *workers,
                   double seconds)
{
    uint64_t operations = 0;
    uint64_t checksum = 0;
    for (int index = 0; index < options->threads; index++) {
        operations += workers[index].operations;
        checksum += workers[index].checksum;
    }
    double rate = (double)operations / seconds;
    fprintf(output,
            "{\"op\": \"%s\", \"threads\": %d, \"chains\": %d, \"seconds\": %.3f, "
            "\"operations\": %" PRIu64 ", \"per_second\": %.0f, \"checksum\": \"%016" PRIx64
            "\"}\n",
            operation_name(options->operation), options->threads, options->chains, seconds,
            operations, rate, checksum);
    if (!options->quiet)
        warnx("%.0f million operations a second, for %.2f s", rate / 1e6, seconds);
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    /* Opened first, so that a bad path does not cost a whole run. */
    FILE *output = options.output ? fopen(options.output, "w") : stdout;
    if (!output)
        err(EXIT_TROUBLE, "%s", options.output);

    struct worker workers[MAX_THREADS];
    double start = timing_now_seconds();
    start_workers(workers, &options, start + options.duration);
    for (int index = 0; index < options.threads; index++)
        pthread_join(workers[index].thread, NULL);

    report(output, &options, workers, timing_now_seconds() - start);
    if (ferror(output) || fclose(output) != 0)
        err(EXIT_TROUBLE, "%s", options.output ? options.output : "standard output");
    return EXIT_SUCCESS;
}
