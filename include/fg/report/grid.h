/* Rows of figures and names, written for a terminal, a review, a spreadsheet or a program. No name
 * can put an escape sequence in the first, markup in the second, a formula in the third, or invalid
 * text in the last. */
#ifndef FG_REPORT_GRID_H
#define FG_REPORT_GRID_H

#include "fg/base/log.h"
#include "fg/base/output.h"
#include "fg/profile/facts.h"

enum fg_grid_format {
    FG_GRID_TEXT,
    FG_GRID_JSON,
    FG_GRID_CSV,
    FG_GRID_MARKDOWN,
};

static inline bool fg_grid_is_for_people(enum fg_grid_format format)
{
    return format == FG_GRID_TEXT || format == FG_GRID_MARKDOWN;
}

/* By format; ends with NULL. */
extern const char *const fg_grid_format_names[];

struct fg_column {
    const char *heading; /* in text: one word, so that awk can count; NULL hides it there */
    const char *key;     /* in JSON and CSV; NULL hides it there */
    bool is_text;        /* aligned to the left; figures are aligned to the right */
    bool wraps;          /* the last column is prose, which is wrapped instead of elided */
    bool is_source;      /* the last column is source text, which is never elided */
};

struct fg_grid;

/* `columns` outlives the grid. */
struct fg_grid *fg_grid_create(const struct fg_column *columns, size_t column_count);
void fg_grid_destroy(struct fg_grid *grid);

static inline void fg_grid_cleanup(struct fg_grid **grid)
{
    fg_grid_destroy(*grid);
}
#define FG_AUTO_GRID FG_CLEANUP(fg_grid_cleanup)

/* Cells are added from left to right, hidden ones too, and row after row. Each is copied. */

void fg_grid_add_text(struct fg_grid *grid, struct fg_span text);

/* Only text and Markdown show the indentation, and only in the last column. */
void fg_grid_add_indented(struct fg_grid *grid, size_t indent, struct fg_span text);

/* A command for the reader to copy, in a last column that wraps. It is never wrapped or cut. */
void fg_grid_add_command(struct fg_grid *grid, struct fg_span text);

/* `shown` is for people, and `exact` for programs: a JSON number, or NULL if it is not known. */
void fg_grid_add_number(struct fg_grid *grid, const char *shown, const char *exact);

/* In text, time and bytes are one word in a convenient unit: "1.23s". `unit` may be NULL. */
void fg_grid_add_weight(struct fg_grid *grid, fg_weight weight, const char *unit);

/* As a percentage. */
void fg_grid_add_share(struct fg_grid *grid, fg_weight part, fg_weight whole);

/* A line about the whole table, such as what was measured; nothing if it is empty. */
void fg_grid_add_note(struct fg_grid *grid, const char *format, ...) FG_PRINTF(2);

/* For people, the rows that follow are a table of their own under a heading of `name` and
 * `details`. */
void fg_grid_start_section(struct fg_grid *grid, struct fg_span name, struct fg_span details);

/* A note that people see under the heading just added, and programs among the other notes, after
 * the section's name. */
void fg_grid_add_section_note(struct fg_grid *grid, const char *format, ...) FG_PRINTF(2);

/* Shows people that rows are left out before the next. */
void fg_grid_add_gap(struct fg_grid *grid);

size_t fg_grid_row_count(const struct fg_grid *grid);

struct fg_grid_style {
    enum fg_grid_format format;
    size_t width; /* of the terminal, to which the last column is cut; 0 is no limit */
};

/* Text has the notes and the headings first, each line after a "#". JSON is one line:
 * {"facts": {...}, "notes": [...], "rows": [{KEY: value...}...]}. CSV has only the keys and the
 * rows, so its notes go to `log`. Markdown has a list of the notes, and the columns of text. */
void fg_grid_write(const struct fg_grid *grid, const struct fg_facts *facts,
                   struct fg_grid_style style, struct fg_output *output, const struct fg_log *log);

/* Adds the first `height` lines of the text format. */
void fg_grid_add_page(struct fg_buffer *page, const struct fg_grid *grid, size_t width,
                      size_t height);

#endif
