/* A plan tells a source how to read a language's frames in one process. An interpreter's frames are
 * on its heap and change within microseconds, so they are read while the sampled thread is halted,
 * and travel in its sample. The record loop makes the plans; a source only follows them. */
#ifndef FG_LANGUAGE_PLAN_H
#define FG_LANGUAGE_PLAN_H

#include <stdbool.h>
#include <stdint.h>

/* Each has a walker, in the table of walk.c. */
enum fg_language {
    FG_LANGUAGE_NONE,
    FG_LANGUAGE_PYTHON,
    FG_LANGUAGE_RUBY,
    FG_LANGUAGE_PHP,
    FG_LANGUAGE_V8,
    FG_LANGUAGE_GO,
    FG_LANGUAGE_JVM,
    FG_LANGUAGE_COUNT,
};

#define FG_LAYOUT_SIZE 496

/* It holds no pointer of ours, since it is passed to other processes. */
struct fg_language_plan {
    uint32_t language;
    uint32_t serial; /* a hash of the layout, and odd */
    uint8_t wants_lines;
    uint8_t keeps_memory; /* all that a walk reads goes into the sample, for a replay file */
    /* The language's own struct of addresses and offsets. A walker must end, and stay within its
     * buffers, whatever this holds. */
    uint64_t layout[FG_LAYOUT_SIZE / sizeof(uint64_t)];
};

#endif
