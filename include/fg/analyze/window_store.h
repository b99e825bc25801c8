/* The recent windows of a stream and their sum, in bounded memory, and which of them is shown. */
#ifndef FG_ANALYZE_WINDOW_STORE_H
#define FG_ANALYZE_WINDOW_STORE_H

#include "fg/profile/profile.h"

/* About how many bytes a profile takes. */
size_t fg_profile_footprint(const struct fg_profile *profile);

/* The sum of consecutive windows, which are numbered from 1. Zeroed holds none. */
struct fg_window_range {
    struct fg_profile *profile;
    uint64_t first;
    uint64_t last;
    size_t footprint;
};

/* Set the two limits, in bytes, and leave the rest zeroed. */
struct fg_window_store {
    size_t recent_limit; /* the oldest windows are dropped, but not the newest or the shown one */
    size_t sum_limit;    /* past it, the sum starts again with the next window of a live stream */

    FG_ARRAY(struct fg_window_range) recent;
    size_t recent_footprint;
    struct fg_window_range sum;     /* none while there is only one window */
    struct fg_window_range backlog; /* what has come since the sum was paused */
    uint64_t count;

    bool shows_sum;
    bool is_paused;
    uint64_t paused_window;
};

void fg_window_store_deinit(struct fg_window_store *store);

/* Takes `window`. Fails, dropping it, if it measures something else than the earlier ones. */
bool fg_window_store_add(struct fg_window_store *store, struct fg_profile *window, bool is_live,
                         struct fg_error *error);

/* The store has a window. The profile lasts, unchanged, until this gives other numbers. */
struct fg_window_range fg_window_store_shown(const struct fg_window_store *store);

/* While it is paused, windows are still stored and summed, but what is shown stays the same. */
void fg_window_store_pause(struct fg_window_store *store, bool is_paused);

/* Pauses at the next or the previous window that is kept, or from the sum at the latest. Returns
 * false if there is none. */
bool fg_window_store_step(struct fg_window_store *store, bool is_forwards);

#endif
