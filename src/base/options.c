/* Translates a command's table of options for getopt_long, formats it as --help, and reports
 * mistakes on the command line. */
#include "fg/base/options.h"

#include <errno.h>
#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#include "completion.h"
#include "fg/base/descriptor.h"
#include "fg/base/program.h"
#include "perl_options.h"

/* getopt_long reports row N, when it is given by name, as this plus N. */
#define FIRST_NAME_CODE 256

#define HELP_COLUMN 28
#define LINE_WIDTH 80

static const struct fg_option help_row = {"help", 'h', NULL, "show this help", fg_set_nothing};
static const struct fg_option version_row = {"version", 0, NULL, "show the version",
                                             fg_set_nothing};

/* A command's rows, followed by those two, in the forms that getopt_long takes. */
struct parser {
    struct fg_command command;
    FG_ARRAY(struct fg_option) rows;
    FG_ARRAY(struct option) names;
    struct fg_buffer letters;
};

static void add_lines(struct fg_buffer *text, const char *lines, const char *indent)
{
    for (struct fg_span rest = fg_span_of(lines); rest.length > 0;) {
        struct fg_span line = fg_span_split(&rest, '\n');
        fg_buffer_printf(text, "%s%.*s\n", line.length > 0 ? indent : "", FG_SPAN_ARGUMENTS(line));
    }
}

static void add_usage(struct fg_buffer *text, const struct fg_command *command)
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
    if (fg_option_needs_value(option))
        fg_buffer_printf(text, "%c%s", option->name ? '=' : ' ', option->value);
    else if (option->value)
        fg_buffer_printf(text, "[%s%s", option->name ? "=" : "", option->value + 1);
}

static void add_option_help(struct fg_buffer *text, const struct fg_option *option)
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

static void add_help(struct fg_buffer *text, const struct fg_command *command)
{
    add_usage(text, command);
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
        add_option_help(text, option);
    }
    fg_buffer_add_text(text, "\nExamples:\n");
    add_lines(text, command->examples, "  ");
    fg_buffer_printf(text, "\nThe manual has the rest: man %s\n", fg_program.name);
}

static void add_row(struct parser *parser, const struct fg_option *row)
{
    int argument = no_argument;
    if (row->value)
        argument = fg_option_needs_value(row) ? required_argument : optional_argument;
    if (row->name)
        FG_ARRAY_PUSH(&parser->names, (struct option){row->name, argument, NULL,
                                                      FIRST_NAME_CODE + (int)parser->rows.count});
    if (row->letter)
        fg_buffer_printf(&parser->letters, "%c%s%s", row->letter,
                         argument != no_argument ? ":" : "",
                         argument == optional_argument ? ":" : "");
    FG_ARRAY_PUSH(&parser->rows, *row);
}

static void parser_init(struct parser *parser, const struct fg_command *command)
{
    *parser = (struct parser){.command = *command};
    fg_buffer_add_text(&parser->letters, command->stops_at_operand ? "+:" : ":");
    for (size_t i = 0; i < command->option_count; i++)
        add_row(parser, &command->options[i]);
    add_row(parser, &help_row);
    add_row(parser, &version_row);
    FG_ARRAY_PUSH(&parser->names, (struct option){0});
    parser->command.options = parser->rows.items;
    parser->command.option_count = parser->rows.count;
}

static void parser_deinit(struct parser *parser)
{
    FG_ARRAY_FREE(&parser->rows);
    FG_ARRAY_FREE(&parser->names);
    fg_buffer_deinit(&parser->letters);
}

static const struct fg_option *row_for(const struct parser *parser, int code)
{
    for (size_t i = 0; code != 0 && i < parser->rows.count; i++) {
        const struct fg_option *row = &parser->rows.items[i];
        if (code == row->letter || code == FIRST_NAME_CODE + (int)i)
            return row;
    }
    return NULL;
}

/* These exits skip the leak checker, since what their callers hold is not freed. */
void fg_usage_error(const char *format, ...)
{
    struct fg_buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    fg_log(&(struct fg_log){.stream = stderr}, "%s; see %s --help", fg_buffer_text(&message),
           fg_program.name);
    _exit(fg_program.trouble_status);
}

_Noreturn static void print_and_exit(const struct fg_buffer *text)
{
    if (fg_write_all(STDOUT_FILENO, fg_buffer_span(text)))
        _exit(FG_EXIT_DONE);
    struct fg_error error;
    fg_error_set(&error, errno, "standard output: cannot write");
    _exit(fg_report(&error));
}

_Noreturn static void show(const struct parser *parser, bool is_help)
{
    struct fg_buffer text = {0};
    if (is_help)
        add_help(&text, &parser->command);
    else
        fg_buffer_printf(&text, "%s (fg-tools) %s\n", fg_program.name, FG_VERSION);
    print_and_exit(&text);
}

/* --completion is not in the table, where it would make abbreviations such as --co ambiguous. */
static void show_completion_if_asked(const struct parser *parser, const char *word)
{
    struct fg_span shell = fg_span_of(word);
    if (!fg_span_skip(&shell, "--completion="))
        return;
    struct fg_buffer text = {0};
    if (!fg_add_completion(&text, &parser->command, shell.bytes))
        fg_usage_error("--completion: '%s' is not one of bash, zsh", shell.bytes);
    print_and_exit(&text);
}

_Noreturn static void refuse_value(const struct fg_option *row, int code, const char *cause)
{
    if (code >= FIRST_NAME_CODE)
        fg_usage_error("--%s: %s", row->name, cause);
    fg_usage_error("-%c: %s", row->letter, cause);
}

/* `code` is what getopt_long left in optopt, and `word` the last argument that it passed. */
_Noreturn static void refuse(const struct parser *parser, int code, const char *word)
{
    const struct fg_option *row = row_for(parser, code);
    if (row)
        refuse_value(row, code, row->value ? "a value must follow" : "takes no value");
    if (code != 0)
        fg_usage_error("unknown option -%c", code);

    struct fg_span rest = fg_span_of(word + strspn(word, "-"));
    struct fg_span name = fg_span_split(&rest, '=');
    __typeof__(strncmp) *compare = parser->command.perl_options ? strncasecmp : strncmp;
    struct fg_buffer meanings = {0};
    for (const struct option *known = parser->names.items; known->name; known++)
        if (name.length > 0 && compare(known->name, name.bytes, name.length) == 0)
            fg_buffer_printf(&meanings, "%s--%s", meanings.count > 0 ? " or " : "", known->name);
    if (meanings.count > 0)
        fg_usage_error("--%.*s could be %s", FG_SPAN_ARGUMENTS(name), fg_buffer_text(&meanings));
    fg_usage_error("unknown option --%.*s", FG_SPAN_ARGUMENTS(name));
}

int fg_options_parse(const struct fg_command *command, int argc, char **argv, void *options)
{
    FG_CLEANUP(parser_deinit) struct parser parser;
    parser_init(&parser, command);
    if (argc == 2)
        show_completion_if_asked(&parser, argv[1]);
    const struct fg_option *first_built_in = &parser.rows.items[command->option_count];
    const char *letters = fg_buffer_text(&parser.letters);
    __typeof__(getopt_long) *next = command->perl_options ? getopt_long_only : getopt_long;
    if (command->perl_options)
        fg_respell_perl_options(&parser.command, argc, argv);
    for (int code; (code = next(argc, argv, letters, parser.names.items, NULL)) != -1;) {
        const struct fg_option *row = row_for(&parser, code);
        struct fg_error error = {0};
        if (!row)
            refuse(&parser, optopt, argv[optind - 1]);
        if (row >= first_built_in)
            show(&parser, row == first_built_in);
        if (!row->set(row, optarg, (char *)options + row->offset, &error))
            refuse_value(row, code, error.message);
    }
    return optind;
}

void fg_options_parse_io(const struct fg_command *command, int argc, char **argv, void *options,
                         struct fg_io_options *io)
{
    static const char *const standard_input[] = {"-"};
    int first = fg_options_parse(command, argc, argv, options);
    io->log.stream = io->is_quiet ? NULL : stderr;
    io->inputs = first < argc ? (const char *const *)argv + first : standard_input;
    io->input_count = first < argc ? (size_t)(argc - first) : 1;
    if (first < argc || !isatty(STDIN_FILENO))
        return;
    struct fg_buffer usage = {0};
    add_usage(&usage, command);
    fputs(fg_buffer_text(&usage), stderr);
    fg_usage_error("no input: name a file, or pipe one in");
}
