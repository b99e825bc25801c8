/* The lines of HotSpot's thread dumps. The JVM prints them itself for jstack, jcmd Thread.print and
 * SIGQUIT. Its debugger, the Serviceability Agent, prints them for jhsdb jstack and for the
 * jstack -F and -m of JDK 8. Java code prints them for jcmd Thread.dump_to_file, and from the
 * ThreadInfo objects of java.lang.management. */
#ifndef FG_FORMAT_JSTACK_SYNTAX_H
#define FG_FORMAT_JSTACK_SYNTAX_H

#include "fg/reader/java.h"
#include "fg/reader/thread_dump.h"

/* The line that starts a thread. */
struct fg_dump_header {
    enum fg_dump_source source;
    struct fg_span name; /* from the start of the line to the closing quote; or empty */
    uint64_t tid;        /* or 0 */
    unsigned states;     /* 0 if this line does not say */
    bool is_mixed;
};

/* Whether the line starts a dump. `prefix` is what a log has put before it. */
bool fg_dump_is_banner(struct fg_span line, struct fg_span *prefix);

/* Removes from the line a prefix that differs from `prefix` only in the values of its numbers. */
struct fg_span fg_dump_without_prefix(struct fg_span line, struct fg_span prefix);

/* The rest take a trimmed line. */

bool fg_dump_parse_header(struct fg_span text, struct fg_dump_header *header);

/* Whether it starts as a header of Thread.dump_to_file does. The name may end on a later line. */
bool fg_dump_starts_numbered_name(struct fg_span text);

/* The JVM, the agent and the agent's mixed mode print a frame as:
 *
 *     at Kiln.fire(Kiln.java:12)
 *     - Kiln.fire(int) @bci=4, line=12 (Compiled frame)
 *     0x00007f2514941260 * Kiln.fire(int) bci:4 line:12 (Compiled frame) */
bool fg_dump_parse_frame(struct fg_span text, bool is_mixed, struct fg_frame_text *frame);

/* The first of those without its "at", as in JSON and in JDK 21's Thread.dump_to_file. */
bool fg_dump_parse_element(struct fg_span text, struct fg_frame_text *frame);

#endif
