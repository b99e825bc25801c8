/* The state of the interactive screen. Keys change it and it is drawn on a canvas, so all of it
 * works without a terminal. */
#ifndef FG_VIEW_CONSOLE_H
#define FG_VIEW_CONSOLE_H

#include "boxes.h"
#include "function_table.h"

enum fg_page {
    FG_PAGE_GRAPH,
    FG_PAGE_TABLE,
    FG_PAGE_HELP,
    FG_PAGE_STACK,
};

struct fg_console {
    struct fg_explorer explorer;
    enum fg_page page;
    bool is_upright;
    bool uses_mouse;
    bool is_typing;
    bool needs_repaint;
    bool has_quit;

    struct fg_buffer old_search; /* while typing, what Escape restores */
    struct fg_buffer notice;     /* shown until the next key */
    struct fg_buffer messages;   /* the latest that would have gone to standard error, as lines */
    size_t dropped_messages;
    const char *failure; /* why the input could not be read to its end, or NULL */

    /* As last drawn. The captions only grow, so that a live graph does not jump. */
    struct fg_viewport body;
    struct fg_display display;
    size_t heading_height;
    bool follows_selection; /* false after scrolling with the wheel */

    struct fg_function_table table;
    bool is_table_current; /* whoever changes the window, the search or the order resets this */
    bool is_table_by_total;
    struct fg_buffer table_function; /* the chosen row's, or empty for whichever is first */
    size_t table_row;
    size_t table_top;

    enum fg_page page_below; /* the help or the stack */
    size_t text_top;
};

void fg_console_init(struct fg_console *console, const struct fg_view_options *options);
void fg_console_deinit(struct fg_console *console);

/* Keeps whole lines for the help, and shows the last as a notice. */
void fg_console_add_messages(struct fg_console *console, struct fg_span lines);

/* Brings the explorer up to date, and the table if it is shown. */
void fg_console_update(struct fg_console *console);

#endif
