/* Text for GitHub Flavored Markdown that stays text. It may hold any bytes, and is fit for a list
 * item or a table's cell. */
#ifndef FG_REPORT_MARKDOWN_H
#define FG_REPORT_MARKDOWN_H

#include "fg/base/buffer.h"

enum fg_markdown_place {
    FG_MARKDOWN_LINE,
    FG_MARKDOWN_CELL,
};

/* As code, which renders as fg_add_printable would write `text`. */
void fg_add_markdown_code(struct fg_buffer *markdown, struct fg_span text,
                          enum fg_markdown_place place);

/* Sentences that may quote names and commands. All but ordinary words and numbers become code. */
void fg_add_markdown_prose(struct fg_buffer *markdown, struct fg_span text,
                           enum fg_markdown_place place);

#endif
