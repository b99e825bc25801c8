/* What PHP's walker is told of a process, and what it says of each frame. */
#ifndef FG_LANGUAGE_PHP_H
#define FG_LANGUAGE_PHP_H

#include "fg/language/frames.h"

/* The offsets that differ between versions of PHP 8. */
struct fg_php_offsets {
    uint16_t current_frame; /* current_execute_data, in the executor's globals */
    uint16_t handler;       /* in zend_internal_function */
    /* In zend_op_array: */
    uint16_t op_count;
    uint16_t ops;
    uint16_t file; /* the first line follows it */
};

/* The addresses are the process's, and are those of variables unless they are called code. */
struct fg_php_layout {
    uint64_t globals;      /* executor_globals; in a thread-safe build, executor_globals_offset */
    uint64_t globals_slot; /* if not 0, it holds the address that is used in place of that */
    uint64_t empty_string;
    uint64_t frameless_functions; /* from PHP 8.4, as is the next */
    uint64_t frameless_handlers;
    uint64_t resume_start; /* the code of zend_generator_resume */
    uint64_t resume_size;

    /* A thread-safe build has a pointer to the thread's storage at an offset from the thread
     * pointer. A program has that offset in its code, and a library in a slot of its GOT. */
    uint64_t storage_offset;
    uint64_t storage_offset_slot;

    struct fg_php_offsets offsets;
};

/* The `anchor` of an entry frame is where its result goes, which is often in the native frame of a
 * caller. The `value` of an internal frame is the address of its C function. */
enum {
    FG_PHP_IS_INTERNAL = FG_FRAME_FIRST_OWN_FLAG,
    /* An internal function that is called with no frame. It may have returned already. */
    FG_PHP_IS_FRAMELESS = FG_FRAME_FIRST_OWN_FLAG << 1,

    /* These two have no name. The frames after the first are those that resumed a fiber. The second
     * gives the start of opcache's buffer for JIT code as `anchor`, and its size as `value`. */
    FG_PHP_IS_FIBER_BASE = FG_FRAME_FIRST_OWN_FLAG << 2,
    FG_PHP_IS_JIT_BUFFER = FG_FRAME_FIRST_OWN_FLAG << 3,
};

#endif
