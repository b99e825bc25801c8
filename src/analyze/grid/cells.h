/* How a grid is stored, for the writers of its formats. */
#ifndef FG_ANALYZE_CELLS_H
#define FG_ANALYZE_CELLS_H

#include "fg/analyze/grid.h"
#include "fg/base/arena.h"

struct fg_cell {
    struct fg_span shown; /* any bytes */
    const char *exact;    /* of a number that is known */
    bool is_number;
    uint32_t indent;
};

/* What a column's last share was, since sorted rows repeat theirs and formatting one is slow. */
struct fg_last_share {
    fg_weight part;
    fg_weight whole;
    struct fg_cell cell;
};

struct fg_grid {
    const struct fg_column *columns;
    size_t column_count;
    FG_ARRAY(struct fg_cell) cells;
    FG_ARRAY(struct fg_span) notes;
    struct fg_last_share *last_shares; /* by column */
    struct fg_arena arena;
};

void fg_grid_write_text(const struct fg_grid *grid, size_t width, struct fg_output *output);
void fg_grid_write_csv(const struct fg_grid *grid, struct fg_output *output);
void fg_grid_write_json(const struct fg_grid *grid, const struct fg_facts *facts,
                        struct fg_output *output);

#endif
