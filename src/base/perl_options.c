/* Getopt::Long, as it is by default, starts an option with "--", "-" or "+", ignores its case and
 * takes any abbreviation that is unique. Its numbers may have a sign, underscores and exponents. */
#include "perl_options.h"

#include <strings.h>

#include "fg/base/number.h"

/* Far past any option's range. It bounds the zeros that an exponent adds. */
#define HIGHEST_EXPONENT 99

/* The one option that `word` names or abbreviates, or NULL. `among` limits the candidates. */
static const struct fg_option *find_option(const struct fg_command *command, struct fg_span word,
                                           const char *const *among)
{
    const struct fg_option *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < command->option_count && word.length > 0; i++) {
        const struct fg_option *row = &command->options[i];
        if (!row->name || strncasecmp(row->name, word.bytes, word.length) != 0 ||
            (among && !fg_span_matches_any(fg_span_of(row->name), fg_span_is, among)))
            continue;
        if (row->name[word.length] == '\0')
            return row;
        found = row;
        count++;
    }
    return count == 1 ? found : NULL;
}

void fg_respell_perl_options(const struct fg_command *command, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (argv[i][0] != '-' && argv[i][0] != '+')
            continue;
        const char *name = argv[i] + (strncmp(argv[i], "--", 2) == 0 ? 2 : 1);
        struct fg_span word = {name, strcspn(name, "=")};
        /* The script's options are tried first, so that ours make none of its abbreviations
         * ambiguous. */
        const struct fg_option *row = find_option(command, word, command->perl_options);
        if (!row && argv[i][0] == '-')
            row = find_option(command, word, NULL);
        if (!row)
            continue;
        const char *value = name + word.length;
        if (strcmp(argv[i], (char[]){'-', row->letter, '\0'}) != 0)
            argv[i] = fg_format("--%s%s", row->name, value);
        if (fg_option_needs_value(row) && *value == '\0')
            i++;
    }
}

/* Moves the digits that start `rest` to `digits`, dropping underscores. */
static void take_digits(struct fg_span *rest, struct fg_buffer *digits)
{
    for (; rest->length > 0 && (fg_is_digit(rest->bytes[0]) || rest->bytes[0] == '_');
         *rest = fg_span_drop(*rest, 1))
        if (rest->bytes[0] != '_')
            fg_buffer_add_byte(digits, rest->bytes[0]);
}

/* Adds "1200" for "+1.2e3". The digits are moved, not computed with, so that none is lost. */
static bool add_plain_number(struct fg_buffer *plain, struct fg_span rest)
{
    FG_AUTO_BUFFER struct fg_buffer digits = {0};
    fg_span_skip(&rest, "+");
    take_digits(&rest, &digits);
    int64_t point = (int64_t)digits.count;
    if (fg_span_skip(&rest, "."))
        take_digits(&rest, &digits);
    if (fg_span_skip(&rest, "e") || fg_span_skip(&rest, "E")) {
        bool is_negative = !fg_span_skip(&rest, "+") && fg_span_skip(&rest, "-");
        uint64_t exponent;
        if (!fg_parse_decimal(rest, &exponent) || exponent > HIGHEST_EXPONENT)
            return false;
        point += is_negative ? -(int64_t)exponent : (int64_t)exponent;
        rest.length = 0;
    }
    if (digits.count == 0 || rest.length > 0)
        return false;

    while (digits.count > 0 && FG_ARRAY_LAST(&digits) == '0')
        digits.count--;
    int64_t count = (int64_t)digits.count;
    for (int64_t i = FG_MIN(point - 1, 0); i < FG_MAX(point, count); i++) {
        if (i == point)
            fg_buffer_add_byte(plain, '.');
        fg_buffer_add_byte(plain, i >= 0 && i < count ? digits.items[i] : '0');
    }
    return true;
}

bool fg_set_perl_number(fg_option_setter *set, const struct fg_option *option, const char *value,
                        void *field, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer plain = {0};
    if (add_plain_number(&plain, fg_span_trim(fg_span_of(value))) &&
        set(option, fg_buffer_text(&plain), field, &(struct fg_error){0}))
        return true;
    /* So that the message quotes what was typed. */
    return set(option, value, field, error);
}
