/* The CPU time of unwinding one frame once the caches are warm, by rules and by libunwind. The
 * samples are of this program, taken at many depths of a sort that calls back. */
#include <stdio.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/program.h"
#include "unwind/live.h"

#define SAMPLE_COUNT 256
#define COPY_SIZE (16 << 10)

const struct fg_program fg_program = {"unwind", FG_EXIT_TROUBLE};

struct samples {
    struct fg_sample items[SAMPLE_COUNT];
    unsigned char copies[SAMPLE_COUNT][COPY_SIZE];
    size_t count;
};

static int compare_and_sample(const void *a, const void *b, void *argument)
{
    struct samples *samples = argument;
    if (samples->count < SAMPLE_COUNT) {
        ucontext_t context;
        getcontext(&context);
        samples->items[samples->count] = take_sample(getpid(), registers_of_context(&context),
                                                     samples->copies[samples->count], COPY_SIZE);
        samples->count++;
    }
    return FG_COMPARE(*(const int *)a, *(const int *)b);
}

/* Returns 0 if a stack was not whole. */
static double nanoseconds_per_frame(enum fg_unwind_method method, struct fg_process *process,
                                    const struct samples *samples)
{
    struct fg_unwinder *unwinder = fg_unwinder_create(method);
    struct fg_frames frames = {0};
    bool is_whole = true;
    for (size_t index = 0; index < samples->count; index++)
        is_whole &=
            fg_unwind(unwinder, process, &samples->items[index], &frames) == FG_UNWIND_COMPLETE;

    uint64_t start = fg_clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t used = 0;
    uint64_t total = 0;
    for (; used < FG_SECOND / 2; used = fg_clock_read(CLOCK_THREAD_CPUTIME_ID) - start) {
        for (size_t index = 0; index < samples->count; index++) {
            fg_unwind(unwinder, process, &samples->items[index], &frames);
            total += frames.count;
        }
    }
    FG_ARRAY_FREE(&frames);
    fg_unwinder_destroy(unwinder);
    return is_whole ? (double)used / (double)total : 0;
}

int main(void)
{
    FG_AUTO_FREE struct samples *samples = FG_NEW(struct samples);
    size_t count = 1 << 20;
    FG_AUTO_FREE int *numbers = fg_allocate(count, sizeof(*numbers));
    qsort_r(numbers, count, sizeof(*numbers), compare_and_sample, samples);

    struct fg_target *target = fg_target_create(NULL, NULL);
    announce_mappings(target, getpid());
    struct fg_process *process = fg_target_process(target, getpid());
    double rules = nanoseconds_per_frame(FG_UNWIND_AUTO, process, samples);
    double reference = nanoseconds_per_frame(FG_UNWIND_LIBUNWIND, process, samples);
    fg_target_destroy(target);
    if (rules == 0 || reference == 0)
        return fg_report(&(struct fg_error){.message = "a stack did not reach its root"});

    printf("unwinding, warm, per frame: rules %.1f ns, libunwind %.1f ns, %.1f times faster\n",
           rules, reference, reference / rules);
    return FG_EXIT_DONE;
}
