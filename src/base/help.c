/* Formats the usage and --help text. */
#include "help.h"

#include "fg/base/program.h"

enum {
    HELP_COLUMN = 28,
    LINE_WIDTH = 80,
};

static void add_lines(struct fg_buffer *text, const char *lines, const char *indent)
{
    for (struct fg_span rest = fg_span_of(lines); rest.length > 0;) {
        struct fg_span line = fg_span_split(&rest, '\n');
        fg_buffer_printf(text, "%s%.*s\n", line.length > 0 ? indent : "", FG_SPAN_ARGUMENTS(line));
    }
}

void fg_add_usage(struct fg_buffer *text, const struct fg_command *command)
{
    const char *lead = "usage:";
    for (struct fg_span rest = fg_span_of(command->usage); rest.length > 0; lead = "") {
        struct fg_span form = fg_span_split(&rest, '\n');
        fg_buffer_printf(text, "%6s %s %.*s\n", lead, fg_program.name, FG_SPAN_ARGUMENTS(form));
    }
}

static void add_spelling(struct fg_buffer *text, const struct fg_option *option)
{
    if (option->letter)
        fg_buffer_printf(text, "  -%c%s", option->letter, option->name ? ", " : "");
    else
        fg_buffer_add_text(text, "      ");
    if (option->name)
        fg_buffer_printf(text, "--%s", option->name);
    if (option->value && option->value[0] == '[')
        fg_buffer_printf(text, "[%s%s", option->name ? "=" : "", option->value + 1);
    else if (option->value)
        fg_buffer_printf(text, "%c%s", option->name ? '=' : ' ', option->value);
}

static void add_option(struct fg_buffer *text, const struct fg_option *option)
{
    size_t line_start = text->count;
    add_spelling(text, option);
    bool must_break = text->count - line_start + 2 > HELP_COLUMN;
    struct fg_span rest = fg_span_of(option->help);
    for (struct fg_span word; (word = fg_span_word(&rest)).length > 0; must_break = false) {
        if (must_break || text->count - line_start + 1 + word.length > LINE_WIDTH) {
            fg_buffer_add_byte(text, '\n');
            line_start = text->count;
        }
        do
            fg_buffer_add_byte(text, ' ');
        while (text->count - line_start < HELP_COLUMN);
        fg_buffer_add(text, word);
    }
    fg_buffer_add_byte(text, '\n');
}

void fg_add_help(struct fg_buffer *text, const struct fg_command *command)
{
    fg_add_usage(text, command);
    fg_buffer_add_byte(text, '\n');
    add_lines(text, command->summary, "");
    for (size_t i = 0; i < command->option_count; i++) {
        const struct fg_option *option = &command->options[i];
        if (!option->set) {
            fg_buffer_printf(text, "\n%s:\n", option->help);
            continue;
        }
        if (i == 0)
            fg_buffer_add_text(text, "\nOptions:\n");
        add_option(text, option);
    }
    fg_buffer_add_text(text, "\nExamples:\n");
    add_lines(text, command->examples, "  ");
    fg_buffer_printf(text, "\nThe manual has the rest: man %s\n", fg_program.name);
}
