/* The lines of HotSpot's thread dumps. The JVM prints them itself for jstack, jcmd Thread.print and
 * SIGQUIT. Its debugger, the Serviceability Agent, prints them for jhsdb jstack and for the
 * jstack -F and -m of JDK 8. */
#ifndef FG_FORMAT_JSTACK_SYNTAX_H
#define FG_FORMAT_JSTACK_SYNTAX_H

#include "fg/reader/format.h"
#include "fg/reader/java.h"

/* A bit for each of java.lang.Thread.State, so that a set can say what a thread may be in. */
enum {
    FG_STATE_NEW = 1,
    FG_STATE_RUNNABLE = 2,
    FG_STATE_BLOCKED = 4,
    FG_STATE_WAITING = 8,
    FG_STATE_TIMED_WAITING = 16,
    FG_STATE_TERMINATED = 32,
};

/* The line that starts a thread. */
struct fg_dump_header {
    struct fg_span name; /* from the start of the line to the closing quote; or empty */
    uint64_t tid;        /* the system's; or 0 */
    unsigned states;     /* 0 if this line does not say */
    bool is_mixed;
};

/* The bit of the state with that name, in any case; or 0. */
unsigned fg_dump_state(struct fg_span name);

/* Whether the line starts a dump. `prefix` is what a log has put before it. */
bool fg_dump_is_banner(struct fg_span line, struct fg_span *prefix);

/* Removes from the line a prefix that differs from `prefix` only in the values of its numbers. */
struct fg_span fg_dump_without_prefix(struct fg_span line, struct fg_span prefix);

/* These take a trimmed line. The JVM, the agent and the agent's mixed mode print a frame as:
 *
 *     at Kiln.fire(Kiln.java:12)
 *     - Kiln.fire(int) @bci=4, line=12 (Compiled frame)
 *     0x00007f2514941260 * Kiln.fire(int) bci:4 line:12 (Compiled frame) */
bool fg_dump_parse_header(struct fg_span text, struct fg_dump_header *header);
bool fg_dump_parse_frame(struct fg_span text, bool is_mixed, struct fg_frame_text *frame);

#endif
