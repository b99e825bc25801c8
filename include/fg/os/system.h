/* What the kernel says about this machine. */
#ifndef FG_OS_SYSTEM_H
#define FG_OS_SYSTEM_H

#include <stdint.h>

#include "fg/base/buffer.h"
#include "fg/base/error.h"
#include "fg/base/span.h"

/* Zeroed is empty; FG_ARRAY_FREE frees it. */
struct fg_cpus {
    int *items;
    size_t count;
    size_t capacity;
};

/* Adds the CPUs of a list such as "0-3,8". */
bool fg_cpus_parse(struct fg_span list, struct fg_cpus *cpus);

/* Fills an empty `cpus` with those that are online. */
void fg_cpus_online(struct fg_cpus *cpus);

/* Keeps of the `online` CPUs those in the user's list, each once. Fails if it names any other. */
bool fg_cpus_select(struct fg_cpus *online, const char *list, struct fg_error *error);

/* The number in /proc/sys/kernel/NAME. */
bool fg_kernel_setting(const char *name, long *value);

/* How far our CLOCK_MONOTONIC is ahead of the kernel's own: 0 outside a time namespace. It wraps
 * around when it is behind. */
uint64_t fg_monotonic_offset(void);

/* The same for another process, from its timens_offsets file. */
uint64_t fg_parse_monotonic_offset(struct fg_buffer *offsets);

/* Whether our process ids are the kernel's own, as they are outside containers. */
bool fg_is_in_first_pid_namespace(void);

/* How many of the system's threads are on a CPU or waiting for one; 0 if that is not known. */
uint64_t fg_runnable_threads(void);

#endif
