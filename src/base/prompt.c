#include "fg/base/prompt.h"

#include "fg/base/memory.h"

static bool ends_with_any(struct fg_span word, const char *marks)
{
    char last = word.length > 0 ? word.bytes[word.length - 1] : '\0';
    return last != '\0' && strchr(marks, last);
}

/* "me@host:~$", "[me@host bin]$", "me@host bin %", "(venv) me@host:~#". */
static bool names_user_and_host(struct fg_span line)
{
    struct fg_span word = fg_span_word(&line);
    if (fg_span_starts_with(word, "(") && fg_span_ends_with(word, ")"))
        word = fg_span_word(&line);
    if (!fg_span_find(word, "@") || fg_span_starts_with(word, "@"))
        return false;
    for (int words = 0; words < 3 && !fg_span_find(word, ";"); words++) {
        if (ends_with_any(word, "$#%"))
            return true;
        word = fg_span_word(&line);
    }
    return false;
}

/* "$ perf script", "bash-5.2$ ls". A function can be called "$" too, so more must follow it than a
 * weight or its place. */
static bool is_bare_prompt(struct fg_span line)
{
    struct fg_span rest = line;
    struct fg_span word = fg_span_word(&rest);
    if (fg_span_starts_with(word, "bash-") || fg_span_starts_with(word, "sh-"))
        return ends_with_any(word, "$#") && !fg_span_find(word, ";");
    if (!fg_span_is(word, "$") && !fg_span_is(word, "%"))
        return false;
    word = fg_span_word(&rest);
    return word.length == 0 || (!fg_is_digit(word.bytes[0]) && !fg_span_starts_with(word, "(") &&
                                !fg_span_find(line, ";"));
}

bool fg_is_prompt(struct fg_span line)
{
    static const char *const starts[] = {"Last login: ", "Script started on ", "Script done on ",
                                         "PS C:\\"};
    for (size_t i = 0; i < FG_COUNT(starts); i++)
        if (fg_span_starts_with(line, starts[i]))
            return true;
    return names_user_and_host(line) || is_bare_prompt(line);
}
