/* Counts of what was sampled, for the summary. Zeroed is empty. */
#ifndef FG_RECORD_STATISTICS_H
#define FG_RECORD_STATISTICS_H

#include "fg/base/map.h"
#include "fg/base/strings.h"
#include "fg/runtime/stack.h"

/* One module's part of the stacks that were truncated, or of the frames that have no name. */
struct fg_module_weight {
    const char *path;
    struct fg_module *module; /* NULL for the kernel and for anonymous memory */
    uint64_t weight;
    uint64_t with_entry; /* of unwind failures: the part at an address with a 64-bit unwind entry */
    uint64_t in_read_runtime; /* the part of the weight from stacks that have one */
};

struct fg_module_weights {
    struct fg_strings paths;
    FG_ARRAY(struct fg_module_weight) modules; /* by the id of the path */
    uint64_t weight;                           /* of all */
    const char *last_path; /* of the last lasting location, which the next is likely to share */
    uint32_t last_id;
};

struct fg_statistics {
    uint64_t samples;
    uint64_t weight;
    uint64_t by_state[FG_RUNNABLE + 1];
    uint64_t lost;
    uint64_t kernel_only;
    bool has_kernel_names;
    uint64_t stackless; /* time of which only the length is known */
    uint64_t truncated;
    uint64_t with_gap;        /* in a chain of frame pointers */
    uint64_t too_deep;        /* truncated at the end of the copy */
    uint64_t other_stack;     /* truncated at a switch of stacks */
    uint64_t unread_language; /* truncated at an interpreter's evaluator */
    uint64_t goroutines;      /* the time of those that had no thread */
    uint64_t cut_goroutines;  /* the part of that which is truncated */
    uint64_t idle;            /* of Go's threads; it is in no other figure */
    struct fg_module_weights
        unwind_failures;              /* truncated for another reason, by the last frame's module */
    uint64_t frame_weight;            /* each sample's weight, once for each of its frames */
    struct fg_module_weights unnamed; /* the part of that which has no name */
    struct fg_map children; /* the processes that were forked and have not exited, by pid */

    uint64_t next_schedstat_time;
    uint64_t schedstat_count;
    double wait_ratios; /* the sum, over those readings, of run queue time divided by CPU time */
};

void fg_statistics_deinit(struct fg_statistics *statistics);

void fg_count_sample(struct fg_statistics *statistics, const struct fg_sample *sample,
                     const struct fg_stack *stack);

/* Takes in any event, and counts those that are not samples. */
void fg_count_event(struct fg_statistics *statistics, const struct fg_event *event);

/* Takes any sample of a CPU profile, and reads the schedstat of its thread a few times a second.
 * That tells a program that sleeps from one that is kept waiting for a CPU. */
void fg_count_run_queue_time(struct fg_statistics *statistics, struct fg_target *target,
                             const struct fg_event *event);

/* An estimate of the wait for a CPU that went with `cpu_time`; 0 if nothing was read. */
uint64_t fg_run_queue_time(const struct fg_statistics *statistics, uint64_t cpu_time);

/* Puts the heaviest first. Nothing more may be counted afterwards. */
void fg_module_weights_rank(struct fg_module_weights *weights);

#endif
