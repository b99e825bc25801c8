/* Chooses the grid of a heat map and adds up its cells. A window is never divided: one that is
 * longer than a cell makes a longer cell, and shorter ones are joined. */
#include "fg/analyze/heat.h"

#include <math.h>

#include "fg/analyze/functions.h"
#include "fg/profile/modes.h"

#define MOST_ROWS 60
#define FEWEST_ROWS 4
#define FEWEST_COLUMNS 4

/* The top of the scale is at least this many times the median busy cell, and at most this many
 * times the 99th percentile. */
#define TOP_OVER_MEDIAN 1.5
#define TOP_OVER_NEARLY_ALL 3

#define MINUTE (60 * FG_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Columns' lengths in seconds. Longer ones double the last. */
static const unsigned lengths[] = {1,   2,    5,    10,   20,   30,    60,    120,  300,
                                   600, 1200, 1800, 3600, 7200, 21600, 43200, 86400};

static uint64_t length_at(size_t step)
{
    size_t last = FG_COUNT(lengths) - 1;
    return lengths[FG_MIN(step, last)] * FG_SECOND << (step - FG_MIN(step, last));
}

static size_t count_columns(uint64_t from, uint64_t to, uint64_t length)
{
    return (size_t)((to - 1) / length - from / length + 1);
}

static void choose_grid(struct fg_heat *heat, uint64_t window, uint64_t from, uint64_t to,
                        size_t most_columns)
{
    uint64_t natural = 2 * window <= FG_SECOND          ? FG_SECOND
                       : FEWEST_ROWS * window <= MINUTE ? MINUTE
                       : FEWEST_ROWS * window <= HOUR   ? HOUR
                                                        : DAY;
    size_t step = 0;
    while (length_at(step) < FG_MAX(natural, FG_MIN(window, to) / 2 + 1))
        step++;
    while (step > 0 && count_columns(from, to, length_at(step)) < FEWEST_COLUMNS &&
           length_at(step - 1) / FEWEST_ROWS >= window)
        step--;
    while (count_columns(from, to, length_at(step)) > most_columns)
        step++;
    heat->column_length = length_at(step);
    heat->start = from - from % heat->column_length;
    heat->column_count = count_columns(from, to, heat->column_length);

    /* Cells line up in rows if a whole number of them fills a column. */
    uint64_t rows = (heat->column_length + window / 2) / window;
    uint64_t least = FG_MAX((rows + MOST_ROWS - 1) / MOST_ROWS, 1);
    uint64_t joined = least;
    while (joined < 2 * least && rows % joined != 0)
        joined++;
    heat->cell_length = FG_MIN((rows % joined == 0 ? joined : least) * window, heat->column_length);
}

struct summer {
    const struct fg_profile *profile;
    const struct fg_window *windows;
    bool is_off_cpu;
    uint8_t *states;         /* by node, or NULL */
    fg_name *owners;         /* likewise */
    bool *is_unsampled;      /* by node */
    double *mean_waits;      /* by name: its self weight that waited, in a nanosecond */
    double (*sums)[2];       /* by name: of the present cell, what ran and what waited */
    FG_ARRAY(fg_name) names; /* that have any */
};

static bool is_wait(const struct summer *summer, fg_node node)
{
    return summer->is_off_cpu || (summer->states && fg_role_is_state(summer->states[node]));
}

static fg_name owner_of(const struct summer *summer, fg_node node)
{
    return summer->owners ? summer->owners[node] : fg_profile_name(summer->profile, node);
}

static void summer_init(struct summer *summer, const struct fg_profile *profile)
{
    size_t count;
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE uint8_t *roles = fg_roles_of(profile);
    *summer =
        (struct summer){profile, fg_profile_windows(profile, &count),
                        fg_is_off_cpu(fg_profile_facts(profile)), fg_states_of(profile, roles)};
    summer->owners = fg_self_owners_of(profile, roles, summer->is_off_cpu);
    summer->mean_waits = fg_allocate(name_count, sizeof(*summer->mean_waits));
    summer->sums = fg_allocate(name_count, sizeof(*summer->sums));
    size_t node_count = fg_profile_node_count(profile);
    summer->is_unsampled = fg_allocate(node_count, sizeof(*summer->is_unsampled));
    for (fg_node node = FG_ROOT + 1; node < node_count; node++)
        summer->is_unsampled[node] = roles[fg_profile_name(profile, node)] == FG_ROLE_UNSAMPLED;
    double length = 0;
    for (size_t i = 0; i < count; i++)
        length += (double)summer->windows[i].length;
    for (fg_node node = FG_ROOT; node < node_count; node++)
        if (is_wait(summer, node))
            summer->mean_waits[owner_of(summer, node)] +=
                fg_weight_to_double(fg_profile_self(profile, node, FG_AFTER)) / length;
}

static void summer_deinit(struct summer *summer)
{
    free(summer->states);
    free(summer->owners);
    free(summer->is_unsampled);
    free(summer->mean_waits);
    free(summer->sums);
    FG_ARRAY_FREE(&summer->names);
}

/* Sets the amount and the hottest function. Returns the length of the windows. */
static double add_up(struct summer *summer, struct fg_heat_cell *cell, bool is_running_only)
{
    double length = 0;
    bool has_run = false;
    for (size_t i = cell->first; i < cell->end; i++) {
        const struct fg_window *window = &summer->windows[i];
        length += (double)window->length;
        for (const struct fg_run *run = window->runs; run < window->runs + window->run_count;
             run++) {
            bool waits = is_wait(summer, run->node);
            if (!waits && summer->is_unsampled[run->node]) {
                cell->unplaced += run->weights[FG_AFTER];
                continue;
            }
            double *sums = summer->sums[owner_of(summer, run->node)];
            if (sums[0] == 0 && sums[1] == 0)
                FG_ARRAY_PUSH(&summer->names, owner_of(summer, run->node));
            sums[waits] += fg_weight_to_double(run->weights[FG_AFTER]);
            cell->amount += waits && is_running_only ? 0 : run->weights[FG_AFTER];
            has_run |= !waits && run->weights[FG_AFTER] > 0;
        }
    }
    /* Rounding alone must not single out a thread that always waits. */
    double most =
        has_run ? 0 : fg_weight_to_double(fg_profile_total(summer->profile, FG_AFTER)) * 1e-12;
    for (size_t i = 0; i < summer->names.count; i++) {
        fg_name name = summer->names.items[i];
        double *sums = summer->sums[name];
        double weight = has_run ? sums[0] : sums[1] - 1.05 * summer->mean_waits[name] * length;
        if (weight > most) {
            most = weight;
            cell->hottest = name;
        }
        sums[0] = sums[1] = 0;
    }
    cell->is_hottest_a_wait = !has_run;
    summer->names.count = 0;
    return length;
}

static uint64_t not_negative(int64_t time)
{
    return (uint64_t)FG_MAX(time, 0);
}

/* The cell that starts with window `first`: up to the window whose middle is in the next cell. */
static struct fg_heat_cell cell_at(const struct fg_heat *heat, const struct fg_profile *profile,
                                   size_t first)
{
    size_t count;
    const struct fg_window *windows = fg_profile_windows(profile, &count);
    uint64_t from = not_negative(windows[first].elapsed);
    uint64_t row = (from + windows[first].length / 2) / heat->cell_length;
    size_t end = first + 1;
    bool joins = 2 * windows[first].length <= heat->cell_length;
    while (joins && end < count && !fg_window_precedes_pause(&windows[end - 1]) &&
           (not_negative(windows[end].elapsed) + windows[end].length / 2) / heat->cell_length ==
               row)
        end++;
    const struct fg_window *last = &windows[end - 1];
    bool has_next = end < count && !fg_window_precedes_pause(last);
    uint64_t to = has_next ? not_negative(last[1].elapsed) : last->length + (uint64_t)last->elapsed;
    return (struct fg_heat_cell){.first = first, .end = end, from, FG_MAX(to, from + 1)};
}

/* Marks the empty cells that are near a loss. */
static void mark_losses(struct fg_heat *heat, const struct fg_window *windows)
{
    struct fg_heat_cell *cells = heat->cells.items;
    for (int direction = 0; direction < 2; direction++) {
        const struct fg_heat_cell *loss = NULL;
        for (size_t step = 0; step < heat->cells.count; step++) {
            struct fg_heat_cell *cell = &cells[direction ? step : heat->cells.count - 1 - step];
            for (size_t i = cell->first; i < cell->end; i++)
                loss = windows[i].lost > 0 ? cell : loss;
            if (loss && cell->kind == FG_CELL_IDLE && cell->from <= loss->to + FG_LOSS_REACH &&
                loss->from <= cell->to + FG_LOSS_REACH)
                cell->kind = FG_CELL_LOST;
        }
    }
}

static void mark_unsampled(struct fg_heat *heat)
{
    uint64_t reported = UINT64_MAX;
    for (size_t i = heat->cells.count; i-- > 0;) {
        struct fg_heat_cell *cell = &heat->cells.items[i];
        reported = cell->unplaced > 0 ? cell->from : reported;
        heat->unplaced += cell->unplaced;
        if (cell->kind == FG_CELL_IDLE &&
            reported - FG_MIN(reported, cell->to) < FG_UNSAMPLED_DELAY)
            cell->kind = FG_CELL_LOST;
    }
}

static int compare_levels(const void *left, const void *right)
{
    return FG_COMPARE(*(const double *)left, *(const double *)right);
}

/* The usual level is kept from both ends of the scale, so that both more and less can be seen. */
static void choose_top(struct fg_heat *heat)
{
    FG_AUTO_FREE double *levels = fg_allocate(heat->cells.count, sizeof(*levels));
    size_t count = 0;
    for (size_t i = 0; i < heat->cells.count; i++)
        if (heat->cells.items[i].kind == FG_CELL_BUSY)
            levels[count++] = heat->cells.items[i].level;
    if (count == 0 || heat->lowest > 0)
        return;
    qsort(levels, count, sizeof(*levels), compare_levels);
    double limit = TOP_OVER_NEARLY_ALL * levels[count - 1 - count / 100];
    heat->is_clipped = heat->highest > limit;
    heat->highest = fmax(fmin(heat->highest, limit), TOP_OVER_MEDIAN * levels[count / 2]);
}

static void add_cells(struct fg_heat *heat, struct summer *summer, size_t first)
{
    size_t count;
    fg_profile_windows(summer->profile, &count);
    while (first < count) {
        struct fg_heat_cell cell = cell_at(heat, summer->profile, first);
        uint64_t covered = heat->cells.count > 0 ? FG_ARRAY_LAST(&heat->cells).to : cell.from;
        if (covered < cell.from)
            FG_ARRAY_PUSH(&heat->cells,
                          (struct fg_heat_cell){FG_CELL_PAUSE, first, first, covered, cell.from});
        double length = add_up(summer, &cell, heat->is_running_only);
        /* Threads may have waited before the first sample, but none was seen to run. */
        if (!summer->is_off_cpu && summer->windows[first].elapsed < 0)
            length = fmin(length, (double)(cell.to - cell.from));
        /* At a seam, a window may have been shortened to fit between another recording's. */
        double least = (double)heat->cell_length / (summer->windows[first].is_at_seam ? 1 : 2);
        cell.seconds = length < least ? 0 : length / FG_SECOND;
        cell.level = fg_weight_to_double(cell.amount) * (double)heat->cell_length / length;
        cell.kind = cell.amount > 0 ? FG_CELL_BUSY : FG_CELL_IDLE;
        FG_ARRAY_PUSH(&heat->cells, cell);
        first = cell.end;
    }
}

/* One sample in a sliver of time is no hot spot. So a sliver is scaled up to a whole cell only as
 * far as the level of a neighbour. */
static void limit_slivers(struct fg_heat *heat)
{
    struct fg_heat_cell *cells = heat->cells.items;
    for (size_t i = 0; i < heat->cells.count; i++) {
        if (cells[i].seconds > 0)
            continue;
        double limit = fg_weight_to_double(cells[i].amount);
        for (size_t near = i - (i > 0); near <= i + 1 && near < heat->cells.count; near++)
            limit = cells[near].seconds > 0 ? fmax(limit, cells[near].level) : limit;
        cells[i].level = fmin(cells[i].level, limit);
    }
}

static void find_extremes(struct fg_heat *heat, const struct summer *summer)
{
    heat->lowest = INFINITY;
    for (size_t i = 0; i < heat->cells.count; i++) {
        const struct fg_heat_cell *cell = &heat->cells.items[i];
        heat->lowest = cell->seconds > 0 ? fmin(heat->lowest, cell->level) : heat->lowest;
        heat->highest = fmax(heat->highest, cell->level);
    }
    /* Threads that always wait would take up most of the scale. */
    bool has_waits = fg_mode_of(fg_profile_facts(summer->profile))->states & FG_STATES_WAITING;
    if (!has_waits || heat->is_running_only || heat->lowest >= 0.99 * heat->highest)
        heat->lowest = 0;
}

struct fg_heat fg_heat_of(const struct fg_profile *profile, size_t most_columns)
{
    struct fg_heat heat = {0};
    size_t count;
    const struct fg_window *windows = fg_profile_windows(profile, &count);
    struct fg_heat_cell before = {0};
    while (before.end < count &&
           (__int128)windows[before.end].elapsed + windows[before.end].length <= 0)
        before.end++;
    if (before.end == count)
        return heat;

    struct summer summer;
    summer_init(&summer, profile);
    for (fg_node node = FG_ROOT; summer.states && node < fg_profile_node_count(profile); node++)
        heat.is_running_only |=
            !is_wait(&summer, node) && fg_profile_self(profile, node, FG_AFTER) > 0;
    add_up(&summer, &before, heat.is_running_only);
    heat.before_first = before.amount;

    uint64_t from = not_negative(windows[before.end].elapsed);
    uint64_t to =
        FG_MAX((uint64_t)windows[count - 1].elapsed + windows[count - 1].length, from + 1);
    choose_grid(&heat, fg_usual_window_length(profile), from, to, most_columns);
    add_cells(&heat, &summer, before.end);
    limit_slivers(&heat);
    find_extremes(&heat, &summer);
    for (size_t i = before.end + 1; i < count; i++)
        heat.has_seams |= windows[i].is_at_seam && !fg_window_precedes_pause(&windows[i - 1]);
    mark_losses(&heat, windows);
    mark_unsampled(&heat);
    choose_top(&heat);
    summer_deinit(&summer);
    return heat;
}
