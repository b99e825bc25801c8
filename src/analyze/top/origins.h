/* What a frame's name says about whose code it is, and about what a wait under it is for. Most
 * profiles have no modules, so the C library, the kernel and the runtimes are recognised by their
 * function names. */
#ifndef FG_ANALYZE_TOP_ORIGINS_H
#define FG_ANALYZE_TOP_ORIGINS_H

#include "fg/analyze/frame_name.h"

enum fg_origin {
    FG_ORIGIN_PROGRAM,
    FG_ORIGIN_SCRIPT,    /* the program's too */
    FG_ORIGIN_ARGUMENTS, /* no code, but a part of the thread's name */
    FG_ORIGIN_SYSTEM,
    FG_ORIGIN_LIBRARY_ENTRY, /* all that it calls is the library's too, whatever its name */
    FG_ORIGIN_CALLBACK_HOST, /* where the library runs the program's code after all */
    FG_ORIGIN_SYSTEM_CALL,   /* the kernel's entry if the library called it, else the program's */
    FG_ORIGIN_KERNEL_ENTRY,  /* all that it calls is the kernel's too, annotated or not */
};

enum fg_name_trait {
    FG_NAMES_WAIT = 1,     /* it has a word such as wait, sleep, lock or wake */
    FG_NAMES_LOCK = 2,     /* it has a word such as lock or mutex */
    FG_NAMES_TRANSFER = 4, /* it has a word such as read, send or connect */
    FG_NAMES_DELAY = 8,    /* any wait under it is for a lock, the disk or a safepoint */
    FG_NAMES_IDLE = 16,    /* any wait under it is for work to arrive */
    FG_NAMES_LOOP = 32,    /* its own waits are for work to arrive, but not those of that work */
    FG_NAMES_NOTHING = 64, /* it is code with no symbol */
};

struct fg_frame_class {
    uint8_t origin;
    uint8_t traits;
    /* Sets of the known work queues: those whose loop it is, and those whose wait it is. */
    uint8_t loop_of;
    uint8_t wait_of;
};

struct fg_frame_class fg_classify_frame(struct fg_span name);

/* Whether it is start-up code, or a step of every system call, which many stacks share and which
 * says nothing about any of them. */
bool fg_is_common_frame(struct fg_span name);

/* Whether it is where the kernel enables interrupts again. A sample that fell due while they were
 * disabled is taken there, so its self weight is really its callers'. */
bool fg_collects_late_samples(struct fg_span name);

bool fg_is_page_fault(struct fg_span name);

/* What is known of a stack's innermost call out of the program. Zeroed is the empty stack. Frames
 * are given by any ids that rise from caller to callee, and are not 0. */
struct fg_call_site {
    /* The program's innermost function, or the first of a run that are all named for waiting. */
    uint32_t owner;
    uint32_t caller; /* the nearest function with a name that leads to `owner`, or 0 */
    uint32_t call;   /* the first frame past the program's own, or 0 */
    uint32_t idler;  /* the outermost frame under which any wait is for work, or 0 */
    uint8_t traits;  /* LOCK, DELAY, IDLE and LOOP of the wait, and WAIT or NOTHING of the owner */
    uint8_t transfer_reach; /* not 0 if one of the last few functions is named for a transfer */
    uint8_t loop_of;        /* the owner's */
    bool is_in_script;      /* the owner is a script's function */
    bool is_in_kernel;
    bool is_in_library;
};

/* The site once the stack has one more frame, which is not a state. */
struct fg_call_site fg_call_site_after(struct fg_call_site site, uint32_t id,
                                       struct fg_frame_class frame);

#endif
