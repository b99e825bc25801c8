/* brief_tasks threads|processes SECONDS: starts one task after another, and works in `steady`
 * beside each. A task uses 0.2 to 8 ms of CPU time in three phases, under `under_1ms` or
 * `over_1ms`. Half the processes execute the program afresh. Prints its true shares; see truth.h.
 *     gcc -O2 -D_GNU_SOURCE -pthread -o brief_tasks brief_tasks.c && ./brief_tasks threads 4 */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

#define PHASES 3
#define SHARED_FD 100

/* Shared with the one task that is alive. */
struct shared {
    long durations[PHASES];
    long spent[PHASES];
    long under_1ms, over_1ms;
};

PHASE(steady)
PHASE(opening)
PHASE(middle)
PHASE(closing)

/* Uses only the stack, since a new process's first touch of shared memory is a slow page fault. */
INLINE long run_phases(struct shared *copy, long *clock)
{
    long start = *clock;
    copy->spent[0] += opening(clock, copy->durations[0]);
    copy->spent[1] += middle(clock, copy->durations[1]);
    copy->spent[2] += closing(clock, copy->durations[2]);
    return *clock - start;
}

static DISTINCT void under_1ms(struct shared *copy, long *clock)
{
    copy->under_1ms += run_phases(copy, clock);
}

static DISTINCT void over_1ms(struct shared *copy, long *clock)
{
    copy->over_1ms += run_phases(copy, clock);
}

static void *run_task(void *argument)
{
    struct shared *shared = argument;
    struct shared copy = *shared;
    long clock = cpu_now();
    if (copy.durations[0] + copy.durations[1] + copy.durations[2] < MILLISECOND)
        under_1ms(&copy, &clock);
    else
        over_1ms(&copy, &clock);
    *shared = copy;
    return NULL;
}

static struct shared *map_shared(void)
{
    void *shared =
        mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
    if (shared == MAP_FAILED)
        exit(1);
    return shared;
}

/* This and the next return the time spent in `steady`. */
static long run_beside_thread(struct shared *shared, long duration)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_task, shared) != 0)
        exit(1);
    long clock = cpu_now();
    long spent = steady(&clock, duration);
    pthread_join(thread, NULL);
    return spent;
}

static long run_beside_process(struct shared *shared, long duration, const char *program)
{
    pid_t child = fork();
    if (child == 0) {
        if (program) {
            execlp(program, program, "task", NULL);
            _exit(1);
        }
        run_task(shared);
        _exit(0);
    }
    long clock = cpu_now();
    long spent = steady(&clock, duration);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        exit(1);
    return spent;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "task") == 0) {
        run_task(map_shared());
        return 0;
    }
    bool has_threads = argc == 3 && strcmp(argv[1], "threads") == 0;
    if (!has_threads && (argc != 3 || strcmp(argv[1], "processes") != 0))
        return 2;
    if (dup2(memfd_create("shared", MFD_CLOEXEC), SHARED_FD) < 0 ||
        ftruncate(SHARED_FD, sizeof(struct shared)) != 0)
        return 1;
    struct shared *shared = map_shared();

    uint64_t seed = choose_seed();
    uint64_t state = seed;
    long percents[PHASES] = {draw(&state, 15, 40), draw(&state, 15, 40)};
    percents[2] = 100 - percents[0] - percents[1];
    long in_steady = 0;
    for (long end = wall_now() + parse_seconds(argv[2]); wall_now() < end;) {
        /* Without more of the briefest tasks, their share would be too small to judge. */
        long longest = draw(&state, 0, 1) ? 8 * MILLISECOND : MILLISECOND;
        long lifetime = draw_duration(&state, 200 * MICROSECOND, longest);
        for (int phase = 0; phase < PHASES; phase++)
            shared->durations[phase] = lifetime * percents[phase] / 100;
        long duration = draw(&state, 0, MILLISECOND);
        const char *program = draw(&state, 0, 1) ? argv[0] : NULL;
        in_steady += has_threads ? run_beside_thread(shared, duration)
                                 : run_beside_process(shared, duration, program);
    }

    long whole = begin_truth(seed);
    print_share("steady", in_steady, whole);
    print_share("opening", shared->spent[0], whole);
    print_share("middle", shared->spent[1], whole);
    print_share("closing", shared->spent[2], whole);
    print_share("under_1ms", shared->under_1ms, whole);
    print_share("over_1ms", shared->over_1ms, whole);
    fputc('\n', stderr);
    return 0;
}
