/* The kernel's events and their rings. An inherited event can be mapped only if it is bound to a
 * CPU, so each CPU has its own rings, which all events on it share. Each has two, so that a flood
 * of samples cannot push out the map, fork and exec records that all later samples depend on. */
#ifndef FG_SOURCE_PERF_CHANNELS_H
#define FG_SOURCE_PERF_CHANNELS_H

#include "events.h"
#include "fg/base/map.h"
#include "fg/offcpu/switches.h"
#include "fg/os/system.h"
#include "ring.h"

enum fg_channel_role {
    FG_CHANNEL_SAMPLES,
    FG_CHANNEL_CHANGES,
    /* Only for time off the CPU. Apart, so that a flood of stacks cannot push out a switch. */
    FG_CHANNEL_SWITCHES,
    FG_CHANNEL_STACKS, /* of threads as they leave the CPU */
    FG_CHANNEL_ROLE_COUNT,
};

/* A ring. It belongs to an idle event of our own, and so outlasts whatever is sampled. */
struct fg_channel {
    enum fg_channel_role role;
    int cpu;
    int descriptor;
    struct fg_ring ring;
};

/* An event that writes to a channel. */
struct fg_tap {
    enum fg_channel_role role;
    int descriptor;
    bool is_dense; /* it copies the stack at every switch */
};

enum fg_subject_kind {
    FG_SUBJECT_COMMAND, /* a held process from its next exec, and all that it starts */
    FG_SUBJECT_FAMILY,  /* a thread, and all that it starts */
    FG_SUBJECT_THREAD,
    FG_SUBJECT_BYSTANDER, /* as a family, but only its changes are wanted */
    FG_SUBJECT_CGROUP,
    FG_SUBJECT_SYSTEM,
};

struct fg_subject {
    enum fg_subject_kind kind;
    int id; /* a thread's, the descriptor of a cgroup's folder, or -1 */
};

struct fg_channel_totals {
    uint64_t count;                       /* of the event: for a clock, nanoseconds */
    uint64_t lost[FG_CHANNEL_ROLE_COUNT]; /* records; 0 before Linux 6.0 */
};

/* Zeroed is closed. All channels of one role stand together, in the order of the roles. */
struct fg_channels {
    struct fg_channel *items;
    size_t count;
    size_t capacity;
    size_t sample_channels;
    FG_ARRAY(struct fg_tap) taps;
    struct fg_map anchors;            /* by thread id: a descriptor */
    struct fg_channel_totals retired; /* of taps that have been closed */

    const struct fg_perf_event *event;
    bool sees_kernel;
    bool counts_lost;
    bool is_thinned;
    bool has_shrunk; /* the rings, to fit the limit on locked memory */
    bool is_frugal;  /* set it to halve the descriptors: changes then share the samples' rings */
};

/* Makes rings, as large as the limit on locked memory allows, for samples on `cpus` and for changes
 * on every CPU. `event` outlives them. */
bool fg_channels_open(const struct fg_perf_event *event, const struct fg_cpus *cpus,
                      struct fg_channels *channels, struct fg_error *error);
void fg_channels_close(struct fg_channels *channels);

/* The optional fields that the records of a role have, for fg_perf_decode. */
uint64_t fg_channels_extras(const struct fg_channels *channels, enum fg_channel_role role);

/* Starts to sample the subject; without the kernel, if that is refused and nothing else is tapped.
 * On failure none of its taps is left, and the error's number is the kernel's answer. */
bool fg_channels_tap(struct fg_channels *channels, struct fg_subject subject,
                     struct fg_error *error);

/* When a thread hands its CPU to one with the same inherited events, the kernel just swaps their
 * sets, so a parent's part-used period ends with each short-lived child and it is never sampled.
 * An idle event that is not inherited, its anchor, makes the sets differ. Failure is passed over.
 */
void fg_channels_anchor(struct fg_channels *channels, pid_t tid);
void fg_channels_unanchor(struct fg_channels *channels, pid_t tid);

/* Closes every tap. What they wrote stays in the rings, and their totals are kept. */
void fg_channels_untap(struct fg_channels *channels);

/* Throws away the samples so far, to make room. */
void fg_channels_discard(struct fg_channels *channels);

/* Stops copying the stack at every switch, or starts again. */
void fg_channels_thin(struct fg_channels *channels, bool is_thinned);

void fg_channels_disable(const struct fg_channels *channels);
struct fg_channel_totals fg_channels_read(const struct fg_channels *channels);

#endif
