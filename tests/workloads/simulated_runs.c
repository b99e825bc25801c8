/* simulated_runs SHAPE SHARE HOT REST SPREAD RUNS TRIALS: writes the folded files TRIAL.beforeRUN
 * and TRIAL.afterRUN of a program that takes 10,000 samples, of which the function `hot` has SHARE.
 * After the change, hot costs HOT times as much and the other code REST times. Every run meets a
 * machine whose speed is drawn evenly from 1 - SPREAD to 1 + SPREAD. The seed is fixed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLES 10000

/* The costs of a group of functions follow Zipf's law. */
struct shape {
    const char *name;
    int hot_callees; /* with none, hot does the work itself */
    int others;
    int callers; /* that share the others between them */
    int depth;   /* of the chain from main to hot, and to each caller */
};

static const struct shape shapes[] = {
    {"two", 0, 1, 1, 0},    {"few", 0, 5, 5, 1},      {"wide", 0, 3000, 50, 1},
    {"deep", 0, 60, 6, 60}, {"spread", 300, 8, 4, 2},
};

static unsigned short seed[3] = {1, 2, 3};

static long poisson(double mean)
{
    long count = -1;
    for (double time = 0; time <= mean; count++)
        time -= log(1 - erand48(seed));
    return count;
}

static void write_group(FILE *file, const struct shape *shape, const char *group, int functions,
                        int callers, double mean)
{
    double harmonic = 0;
    for (int i = 1; i <= functions; i++)
        harmonic += 1.0 / i;
    for (int i = 0; i < functions; i++) {
        long count = poisson(mean / (i + 1) / harmonic);
        if (count == 0)
            continue;
        fputs("program;main", file);
        for (int level = 0; level < shape->depth; level++)
            fprintf(file, ";to_%s%d_%d", group, i % callers, level);
        if (strcmp(group, "hot") != 0)
            fprintf(file, ";other%d %ld\n", i, count);
        else if (shape->hot_callees > 0)
            fprintf(file, ";hot;callee%d %ld\n", i, count);
        else
            fprintf(file, ";hot %ld\n", count);
    }
}

static void write_run(const char *path, const struct shape *shape, double hot, double rest)
{
    FILE *file = fopen(path, "w");
    if (!file) {
        perror(path);
        exit(1);
    }
    fputs("# fg v=1 mode=cpu unit=samples rate=999 0\n", file);
    write_group(file, shape, "hot", shape->hot_callees > 0 ? shape->hot_callees : 1, 1, hot);
    write_group(file, shape, "other", shape->others, shape->callers, rest);
    fclose(file);
}

int main(int argc, char **argv)
{
    const struct shape *shape = NULL;
    for (size_t i = 0; argc == 8 && i < sizeof(shapes) / sizeof(shapes[0]); i++)
        shape = strcmp(argv[1], shapes[i].name) == 0 ? &shapes[i] : shape;
    if (!shape) {
        fputs("usage: simulated_runs SHAPE SHARE HOT REST SPREAD RUNS TRIALS\n", stderr);
        return 2;
    }
    double share = strtod(argv[2], NULL);
    double spread = strtod(argv[5], NULL);
    for (long trial = 1; trial <= strtol(argv[7], NULL, 10); trial++) {
        for (long run = 0; run < 2 * strtol(argv[6], NULL, 10); run++) {
            int is_after = run % 2 == 1;
            double samples = SAMPLES * (1 + spread * (2 * erand48(seed) - 1));
            char path[64];
            snprintf(path, sizeof(path), "%ld.%s%ld", trial, is_after ? "after" : "before",
                     run / 2);
            write_run(path, shape, samples * share * (is_after ? strtod(argv[3], NULL) : 1),
                      samples * (1 - share) * (is_after ? strtod(argv[4], NULL) : 1));
        }
    }
    return 0;
}
