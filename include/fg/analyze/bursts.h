/* When a profile in windows was unusual: its bursts and gaps, as fg-top(1) defines them. */
#ifndef FG_ANALYZE_BURSTS_H
#define FG_ANALYZE_BURSTS_H

#include "fg/analyze/frame_name.h"
#include "fg/profile/windows.h"

#define FG_BURST_LIMIT 5

enum fg_burst_kind {
    FG_BURST_MORE,       /* more running time than usual */
    FG_BURST_GAP,        /* less than usual, or none */
    FG_BURST_OTHER_CODE, /* about the usual amount, spent in code that seldom runs */
    FG_BURST_WAIT,       /* threads waited where they seldom do, and the rest went on */
};

/* One occurrence: whole, consecutive windows. */
struct fg_episode {
    size_t first; /* indexes into fg_profile_windows; `end` is one past the last */
    size_t end;
    double from; /* in seconds, from the first sample */
    double to;
    double excess; /* the weight beyond the usual, or that is missing from it; above 0 */
};

/* A function whose weight differs most between the episodes and the time around them. Its running,
 * blocked and runnable time are three different things here. Frames after "--" are never named. */
struct fg_contrast {
    /* The function's heaviest frame; FG_ROOT if no function stands out, and then the rest is 0.
     * Of callers and callees that differ about equally this is the innermost outside the kernel. */
    fg_node node;
    fg_node branch;      /* its outermost caller that is all but absent otherwise; or itself */
    enum fg_role state;  /* FG_ROLE_BLOCKED or FG_ROLE_RUNNABLE; FG_ROLE_FUNCTION if it ran */
    double share_inside; /* of all the weight in the episodes, from 0 to 1 */
    double share_outside;
    double level_inside; /* as the levels below */
    double level_outside;
};

/* All the repeats of one thing. */
struct fg_burst {
    enum fg_burst_kind kind;
    FG_ARRAY(struct fg_episode) episodes; /* earliest first; at least one */
    size_t strongest;                     /* the one with the greatest `excess` */
    double seconds;                       /* their lengths, added up */
    double period;                        /* in seconds; 0 unless three or more come regularly */

    /* Running weight per second, in the episodes and around them. fg_seconds_of turns it into CPUs.
     * In an off-CPU profile it is the waiting weight, and so a number of threads. */
    double level;
    double usual_level;

    /* What ran or waited then and seldom otherwise. Always set for FG_BURST_OTHER_CODE and
     * FG_BURST_WAIT; a burst without it is more of the usual work. */
    struct fg_contrast risen;
    struct fg_contrast stopped; /* what usually runs, and did not; in off-CPU time, usually waits */
};

/* Whether users are told of it as a gap, and not as a burst. */
static inline bool fg_burst_is_gap(const struct fg_burst *burst)
{
    return burst->kind == FG_BURST_GAP || burst->kind == FG_BURST_WAIT;
}

struct fg_bursts {
    FG_ARRAY(struct fg_burst) groups; /* most excess first; no two share a window */
    size_t omitted;                   /* groups past FG_BURST_LIMIT */
    bool is_searched;                 /* the profile has enough windows to look for any */
    double window_seconds;            /* the usual length of a window; 0 if there are none */
};

/* Finds what sampling noise and the program's own unevenness do not explain: steady work gives a
 * group in about 1 recording in 100, or fewer. A profile with no windows, or with its leaves first,
 * has none. Nodes are those of `profile`, which was loaded with `keeps_windows`. */
struct fg_bursts fg_bursts_of(const struct fg_profile *profile);
void fg_bursts_deinit(struct fg_bursts *bursts);
#define FG_AUTO_BURSTS FG_CLEANUP(fg_bursts_deinit)

/* Adds the "--from 12.34 --to 12.56" that selects the episode in fg-filter and in fg-fold. */
void fg_add_episode_range(struct fg_buffer *text, const struct fg_profile *profile,
                          const struct fg_episode *episode);

#endif
