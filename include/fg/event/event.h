/* The events that every source delivers, in time order. An event's pointers belong to the source,
 * and last until it is asked for the next. Process and thread ids are as fg-record sees them. */
#ifndef FG_EVENT_EVENT_H
#define FG_EVENT_EVENT_H

#include <stddef.h>
#include <sys/types.h>

#include "fg/arch/registers.h"
#include "fg/event/build_id.h"

/* Which of a thread's time is recorded. */
enum fg_mode {
    FG_MODE_CPU,
    FG_MODE_OFF_CPU,
    FG_MODE_WALL,
};

enum fg_thread_state {
    FG_RUNNING,
    FG_BLOCKED,  /* asleep */
    FG_RUNNABLE, /* waiting for a CPU */
};

/* The return addresses found by following frame pointers beyond the copy of the stack, at the
 * instant of the sample. In code without frame pointers, it is empty or garbage. */
struct fg_chain {
    uint64_t start;          /* the first frame pointer outside the copy */
    const uint64_t *returns; /* the return address of that frame, and of each caller */
    size_t count;
    /* On Go's system stack, a source may instead start from what was saved of the goroutine. It
     * then gives the saved pc and the word at the saved stack pointer; otherwise they are 0. */
    uint64_t saved_pc;
    uint64_t saved_word;
};

/* With --wakers, a waker's stack is a sample of its own, which weighs nothing. The samples of the
 * wait that it ended come later, and refer to it by its number. */
enum fg_wake_role {
    FG_WAKE_ENDED,        /* any other sample; if it is blocked, its wait has ended */
    FG_WAKE_AWAITED,      /* blocked time in a wait that has not */
    FG_WAKE_BY_THREAD,    /* the stack of a waker */
    FG_WAKE_BY_INTERRUPT, /* the kernel frames of an interrupt, and of whatever it interrupted */
    FG_WAKE_RENEWED,      /* no stack: more samples may still refer to that waker */
};

struct fg_wake {
    enum fg_wake_role role;
    uint64_t waker; /* from 1; 0 if it is not known */
    uint64_t wait;  /* from 1, on the awaited parts of a wait and on the one that ends it; or 0 */
};

/* How a sample gives the callers of its user code. All but the first come from perf.data alone. */
enum fg_callers {
    FG_CALLERS_IN_STACK,
    FG_CALLERS_BY_FRAME_POINTER, /* the chain has every return address that the kernel found so */
    FG_CALLERS_LISTED,           /* the chain has addresses just after calls, with none skipped */
    FG_CALLERS_UNRECORDED,
};

/* The raw sample. */
struct fg_sample {
    uint64_t weight; /* in the stream's unit */
    enum fg_thread_state state;
    struct fg_registers registers; /* none is known for a thread with no user side */
    bool is_foreign;               /* it runs code that we cannot unwind, such as 32-bit code */
    bool lacks_kernel_callers;     /* its one kernel frame is all that perf.data has of those */
    enum fg_callers callers;
    const unsigned char *stack; /* a copy of the memory from the stack pointer upwards */
    size_t stack_size;
    const uint64_t *kernel_frames; /* innermost first */
    size_t kernel_frame_count;
    const char
        *wait; /* where there are no kernel frames: the system call or wait channel; or NULL */
    struct fg_chain chain;
    const char *language; /* the records of fg/language/frames.h, as of the sample; or NULL */
    size_t language_size;
    uint64_t delay; /* by how much queues have put its time later, to keep events in order */
    struct fg_wake wake;
};

static inline bool fg_is_waker(const struct fg_sample *sample)
{
    return sample->wake.role >= FG_WAKE_BY_THREAD;
}

/* An executable mapping, which replaces whatever it overlaps. */
struct fg_map_event {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    dev_t device; /* with `inode`, which file it is; 0 if there is none */
    uint64_t inode;
    uint64_t generation; /* of the inode; 0 if unknown */
    const char *path;    /* as the kernel gives it: "/lib/x.so (deleted)", "[vdso]", "//anon", "" */
    struct fg_pin *pin;  /* holds the file open; NULL until the event is queued, or if it cannot */
    bool is_forbidden;   /* the program named this file, and its user may not read it */
    struct fg_build_id build_id; /* where perf.data has it */
};

/* Whether the path of a mapping stands for memory that is in no file on a disk, as JIT code is.
 * Shared memory has a path, and may hold a program all the same. */
bool fg_is_anonymous_memory(struct fg_span path);

enum fg_event_kind {
    FG_EVENT_SAMPLE,
    FG_EVENT_MAP,
    FG_EVENT_FORK,     /* `tid` is new; so is the process, unless `pid` is the parent's */
    FG_EVENT_EXEC,     /* the process has lost its mappings and other threads, and has a new name */
    FG_EVENT_NAME,     /* the thread has a new name */
    FG_EVENT_EXIT,     /* of the thread; a process ends with its last one */
    FG_EVENT_LOST,     /* records were dropped, perhaps map events among them */
    FG_EVENT_PROGRESS, /* nothing older than `time` will follow */
    FG_EVENT_PAUSE,    /* the sampling is paused or resumed; all time before it has been reported */

    /* From perf.data alone. Both have a `map`. */
    FG_EVENT_KERNEL_MAP, /* of the kernel or a module, as perf names it; or of one named function */
    FG_EVENT_BUILD_ID,   /* of the file at a path, which may have been mapped without it */
};

struct fg_event {
    enum fg_event_kind kind;
    uint64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
    pid_t pid;
    pid_t tid;
    union {
        struct fg_sample sample;
        struct fg_map_event map;
        struct {
            pid_t pid;
            pid_t tid;
        } parent;           /* FORK */
        const char *name;   /* EXEC, NAME */
        uint64_t lost;      /* LOST: the weight, in the stream's unit */
        bool has_all_waits; /* PROGRESS: every wait has been reported up to `time` */
        bool is_paused;     /* PAUSE */
    };
    /* The ids are only what the sampled program claimed, and no process had them when they were
     * checked. Any process that has them now is unrelated, and must not be read. */
    bool is_unverified;
};

/* The pid by which the event's process may be read; 0 if it may not. */
static inline pid_t fg_event_verified_pid(const struct fg_event *event)
{
    return event->is_unverified ? 0 : event->pid;
}

/* An event can be packed, with all that it points to, into one block that starts with the event.
 * The size is a multiple of 8, and the block must be aligned to 8. */
size_t fg_event_packed_size(const struct fg_event *event);
struct fg_event *fg_event_pack(const struct fg_event *event, void *block);

/* Repairs the pointers of a packed event whose block was moved or came from another process. */
struct fg_event *fg_event_relocate(void *block);

/* A packed copy of the sample, for the caller to free(). */
struct fg_sample *fg_sample_copy(const struct fg_sample *sample);

#endif
