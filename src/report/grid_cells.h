/* What a grid holds, for the code that writes it in each format. */
#ifndef FG_REPORT_GRID_CELLS_H
#define FG_REPORT_GRID_CELLS_H

#include "fg/base/arena.h"
#include "fg/report/grid.h"

struct grid_cell {
    struct fg_span shown; /* any bytes */
    const char *exact;    /* of a number that is known */
    bool is_number;
    bool is_command;
    uint32_t indent;
};

/* A column's previous share. Sorted rows often repeat it, and formatting one is slow. */
struct cached_share {
    fg_weight part;
    fg_weight whole;
    struct grid_cell cell;
};

enum grid_remark_kind {
    REMARK_HEADING,
    REMARK_NOTE, /* of a section */
    REMARK_GAP,
};

/* What comes between rows. */
struct grid_remark {
    enum grid_remark_kind kind;
    size_t row;          /* that follows it */
    struct fg_span name; /* of the section */
    struct fg_span text;
};

struct fg_grid {
    const struct fg_column *columns;
    size_t column_count;
    FG_ARRAY(struct grid_cell) cells;
    FG_ARRAY(struct fg_span) notes;
    FG_ARRAY(struct grid_remark) remarks;
    struct cached_share *last_shares; /* by column */
    struct fg_arena arena;
};

/* The remark at `*next` if it comes before `row`, in which case `*next` moves on; or NULL. */
static inline const struct grid_remark *fg_grid_next_remark(const struct fg_grid *grid, size_t row,
                                                            size_t *next)
{
    bool is_due = *next < grid->remarks.count && grid->remarks.items[*next].row == row;
    return is_due ? &grid->remarks.items[(*next)++] : NULL;
}

#endif
