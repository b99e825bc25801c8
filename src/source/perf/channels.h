/* The kernel's events and their rings. An inherited event can be mapped only if it is bound to a
 * CPU, so each CPU has its own. Each has two, so that a flood of samples cannot push out the map,
 * fork and exec records that all later samples depend on. */
#ifndef FG_SOURCE_PERF_CHANNELS_H
#define FG_SOURCE_PERF_CHANNELS_H

#include "fg/base/array.h"
#include "ring.h"

enum fg_channel_role {
    FG_CHANNEL_SAMPLES,
    FG_CHANNEL_CHANGES,
    FG_CHANNEL_ROLE_COUNT,
};

struct fg_channel {
    enum fg_channel_role role;
    int descriptor;
    struct fg_ring ring;
    uint64_t lost; /* the records that the ring has so far reported as lost */
};

/* Zeroed is empty. All channels of one role stand together, in the order of the roles. */
struct fg_channels {
    struct fg_channel *items;
    size_t count;
    size_t capacity;
    bool sees_kernel;
    bool counts_lost;
};

struct fg_channel_reading {
    uint64_t value; /* of the event, over all threads: for samples, nanoseconds of CPU */
    uint64_t lost;  /* records in all; 0 before Linux 6.0 */
};

/* Samples `pid` and all that it starts, from its next exec. Asks for less until the kernel agrees:
 * no kernel frames, smaller rings. */
bool fg_channels_open(pid_t pid, uint64_t rate, struct fg_channels *channels,
                      struct fg_error *error);
void fg_channels_close(struct fg_channels *channels);

void fg_channels_disable(const struct fg_channels *channels);

struct fg_channel_reading fg_channel_read(const struct fg_channel *channel);

#endif
