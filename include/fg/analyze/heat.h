/* The cells of a heat map: a profile's windows, laid out in columns of equal time. Times are in
 * nanoseconds from the first sample. */
#ifndef FG_ANALYZE_HEAT_H
#define FG_ANALYZE_HEAT_H

#include "fg/profile/windows.h"

enum fg_cell_kind {
    FG_CELL_BUSY,
    FG_CELL_IDLE,
    FG_CELL_LOST,  /* it is empty, but samples were lost or [unsampled] at about that time */
    FG_CELL_PAUSE, /* time between windows, which was not recorded */
};

/* Consecutive windows. A cell goes on at the foot of the next column if it passes the top of one.
 */
struct fg_heat_cell {
    enum fg_cell_kind kind;
    size_t first; /* indexes into fg_profile_windows; equal for a pause */
    size_t end;
    uint64_t from;
    uint64_t to;
    fg_weight amount; /* in a wall-clock profile only what ran, as all of it is about constant */
    fg_weight
        unplaced;   /* [unsampled] running time, which is reported late and is not in `amount` */
    double seconds; /* in which `amount` was spent; 0 in a sliver, which is too short for a rate */
    double level;   /* the amount that a cell of the usual length would have */

    /* The function with the most self weight in `amount`; or, if that is waiting or is 0, the one
     * that waited most beyond its own mean. 0 if there is none. */
    fg_name hottest;
    bool is_hottest_a_wait;
};

struct fg_heat {
    FG_ARRAY(struct fg_heat_cell) cells; /* earliest first, with no time between them */
    uint64_t column_length;
    uint64_t cell_length; /* the usual one; at most `column_length` */
    uint64_t start;       /* of the first column */
    size_t column_count;
    bool is_running_only;
    double lowest; /* the levels at the ends of the scale; `lowest` is 0 unless threads waited */
    double highest;
    bool is_clipped;        /* a few cells are above `highest` */
    bool has_seams;         /* one recording begins or ends while another goes on */
    fg_weight before_first; /* the amount in windows that end before the first sample */
    fg_weight unplaced;
};

/* Columns are seconds, or for windows of a second or more minutes, hours or days; and longer where
 * they would be more than `most_columns`, which is at least 2. The profile has its callers first.
 * There are no cells if it has no window after its first sample. The caller frees `cells`. */
struct fg_heat fg_heat_of(const struct fg_profile *profile, size_t most_columns);

#endif
