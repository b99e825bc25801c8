/* Whether a process is a HotSpot JVM that will take SIGQUIT as a request to attach. To any other
 * process that signal is deadly, and a JVM that does not attach prints its threads instead. */
#ifndef FG_TARGET_JVM_ATTACH_CHECK_H
#define FG_TARGET_JVM_ATTACH_CHECK_H

#include "process_handle.h"

enum fg_hotspot_readiness {
    FG_HOTSPOT_READY,
    FG_HOTSPOT_NOT_NOW, /* starting, stopped or ending; or it never handles signals */
    FG_HOTSPOT_DISABLED,
    FG_HOTSPOT_UNSURE, /* it has options that we cannot see */
};

/* `options` are from fg_handle_read_options. */
enum fg_hotspot_readiness fg_hotspot_readiness(struct fg_process_handle *process,
                                               struct fg_span options);

/* Adds the options that the JVM says it has, from wherever they came. False if it publishes none.
 */
bool fg_hotspot_add_options(const struct fg_process_handle *process, struct fg_buffer *options);

/* The value of a string counter in the bytes of an hsperfdata file; empty if there is none. */
struct fg_span fg_hotspot_counter(struct fg_span counters, const char *name);

#endif
