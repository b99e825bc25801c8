/* Starts and ends the interactive state, and keeps its table and messages. */
#include "console.h"

#include "captions.h"

#define MESSAGES_LIMIT 16384

void fg_console_init(struct fg_console *console, const struct fg_view_options *options)
{
    *console = (struct fg_console){.is_upright = options->is_upright,
                                   .uses_mouse = !options->ignores_mouse,
                                   .follows_selection = true};
    fg_explorer_init(&console->explorer, options);
}

void fg_console_deinit(struct fg_console *console)
{
    fg_explorer_deinit(&console->explorer);
    fg_buffer_deinit(&console->old_search);
    fg_buffer_deinit(&console->notice);
    fg_buffer_deinit(&console->messages);
    fg_buffer_deinit(&console->table_function);
    FG_ARRAY_FREE(&console->table.names);
}

void fg_console_add_messages(struct fg_console *console, struct fg_span lines)
{
    if (lines.length == 0)
        return;
    struct fg_buffer *messages = &console->messages;
    fg_buffer_add(messages, lines);
    struct fg_span kept = fg_buffer_span(messages);
    for (; kept.length > MESSAGES_LIMIT; console->dropped_messages++)
        fg_span_split(&kept, '\n');
    memmove(messages->items, kept.bytes, kept.length);
    messages->count = kept.length;
    while (lines.length > 0) {
        console->notice.count = 0;
        fg_buffer_add(&console->notice, fg_span_split(&lines, '\n'));
    }
}

void fg_console_update(struct fg_console *console)
{
    struct fg_explorer *explorer = &console->explorer;
    struct fg_window_range shown = fg_window_store_shown(&explorer->windows);
    if (!explorer->is_search_done || shown.first != explorer->shown.first ||
        shown.last != explorer->shown.last)
        console->is_table_current = false;
    fg_explorer_update(explorer);
    if (console->page != FG_PAGE_TABLE || console->is_table_current)
        return;
    fg_function_table_fill(&console->table, explorer, console->is_table_by_total);
    console->is_table_current = true;
    console->table_row = 0;
    for (size_t i = 0; i < console->table.names.count; i++)
        if (fg_span_equals(fg_shown_name(explorer, console->table.names.items[i]),
                           fg_buffer_span(&console->table_function)))
            console->table_row = i;
}
