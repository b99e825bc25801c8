/* What fg-record knows of a language runtime. Each has a folder here, and a row in table.c. */
#ifndef FG_RUNTIME_RUNTIME_H
#define FG_RUNTIME_RUNTIME_H

#include "fg/base/buffer.h"
#include "fg/language/frames.h"
#include "fg/language/plan.h"
#include "fg/runtime/options.h"
#include "fg/runtime/stack.h"

/* One runtime in one process. */
struct fg_instance {
    const struct fg_runtime *runtime;
    const struct fg_runtime_options *options;
    struct fg_target *target;
    pid_t pid;
    struct fg_module *module; /* the file that was recognised */
    uint64_t bias;            /* process address - bias = module address */
    bool is_passed_over;      /* the source follows the plan of another runtime in its process */

    /* The runtime sets the rest, at any time. */
    void *state;
    uint64_t passed_over_count; /* for merge.c */
    /* Its `language` and `layout`, if it has a walker. A change is passed on to the source. */
    struct fg_language_plan plan;
    bool reads_memory;   /* for its frames, so it is asked for no perf map and given no hint */
    const char *problem; /* one line on why its frames are missing; static, or held by `state` */
};

/* Any member but the name may be NULL. */
struct fg_runtime {
    const char *name; /* of the language, as in a message */

    /* Whether the file holds the runtime. It is asked once for each file. */
    bool (*recognises)(struct fg_target *target, struct fg_module *module);

    /* Called when the file is mapped, which may be before any of it is relocated or has run; and
     * for each forked child. The planner calls it too, on another thread and for an instance of its
     * own. */
    void (*open)(struct fg_instance *instance);
    void (*close)(struct fg_instance *instance);

    /* Takes each later event of the process but its samples. */
    void (*apply)(struct fg_instance *instance, const struct fg_event *event);

    /* Called before each sample is unwound. It may change the event, which is a shallow copy. */
    void (*begin_sample)(struct fg_instance *instance, struct fg_event *event);

    /* As the `step` of a struct fg_stepper. */
    enum fg_step (*step)(struct fg_instance *instance, struct fg_unwind_cursor *cursor,
                         struct fg_frame frame);

    /* Changes the stack, whose native frames have been named. JIT frames are unnamed so far. */
    void (*name_frames)(struct fg_instance *instance, const struct fg_event *event,
                        struct fg_stack *stack);

    const char *(*thread_name)(struct fg_instance *instance, const struct fg_event *event);

    /* As fg_runtimes_poll. */
    void (*poll)(struct fg_instance *instance, const struct fg_event *progress, bool is_last,
                 fg_sample_taker *take, void *context);

    /* It reads the process as it names a sample, so samples should come within milliseconds. */
    bool reads_late;

    /* With --wall and --off-cpu, its `poll` should be called as often. */
    bool polls_waits;

    /* The recording resumes at `time`. There has been no poll since the last one before the pause.
     */
    void (*resume)(struct fg_instance *instance, uint64_t time);

    /* The rest is for its perf map, which serves where its memory cannot be read. */

    /* Shell patterns for the base name of its executable or library. Both lists end with NULL. */
    const char *const *files;
    const char *const *option_variables; /* of the environment, from which it takes options */

    /* It writes its perf map only when asked through HotSpot's attach protocol. If this is
     * false, any map that it writes gets each entry before the code runs. */
    bool is_asked_for_map;

    /* Whether all the functions that it compiles under `options` keep a frame pointer. A replay
     * has only those options that target/jit_queries.c lists. */
    bool (*keeps_frame_pointers)(struct fg_span options);

    /* What to tell the user of a process that ran with `options`; NULL if nothing was missing. */
    const char *(*hint)(struct fg_span options, bool has_map);
};

extern const struct fg_runtime fg_go_runtime;
extern const struct fg_runtime fg_jvm_runtime;
extern const struct fg_runtime fg_node_runtime;
extern const struct fg_runtime fg_php_runtime;
extern const struct fg_runtime fg_python_runtime;
extern const struct fg_runtime fg_ruby_runtime;

/* The runtime that a mapped file belongs to by its name, or NULL. */
const struct fg_runtime *fg_runtime_of(const char *path);

/* The runtime that recognises the file, or NULL. */
const struct fg_runtime *fg_runtime_in(struct fg_target *target, struct fg_module *module);

static inline struct fg_span fg_language_records(const struct fg_event *event)
{
    return (struct fg_span){event->sample.language, event->sample.language_size};
}

/* Adds a name from a perf map, without what tells one V8 tier of a function from another. Many
 * programs embed V8, so this is for the names of any process. */
void fg_add_untiered_name(struct fg_buffer *name, struct fg_span text);

/* Whether it is V8's interpreted or baseline code. In a jitdump file, the lines of those are by
 * offsets in the bytecode, and so say nothing of an address. */
bool fg_has_bytecode_lines(struct fg_span name);

#endif
