#include "fg/base/prompt.h"

#include "fg/base/memory.h"

/* Of a line with colours, what is looked at. */
#define LONGEST_PROMPT 512

static bool ends_with_any(struct fg_span word, const char *marks)
{
    char last = word.length > 0 ? word.bytes[word.length - 1] : '\0';
    return last != '\0' && strchr(marks, last);
}

/* The length of the escape sequence that `text` starts with: a colour, or a window's title. */
static size_t escape_length(struct fg_span text)
{
    if (text.length < 2 || text.bytes[0] != '\033' || !ends_with_any(fg_span_take(text, 2), "[]"))
        return 0;
    for (size_t i = 2; i < text.length; i++)
        if (text.bytes[1] == ']' ? text.bytes[i] == '\a' : text.bytes[i] >= '@')
            return i + 1;
    return 0;
}

static struct fg_span without_escapes(struct fg_span line, char room[LONGEST_PROMPT])
{
    size_t length = 0;
    while (line.length > 0 && length < LONGEST_PROMPT) {
        size_t escape = escape_length(line);
        if (escape == 0)
            room[length++] = line.bytes[0];
        line = fg_span_drop(line, FG_MAX(escape, 1));
    }
    return (struct fg_span){room, length};
}

/* Shells and people put a space after a semicolon, and stacks do not. */
static bool has_frames(struct fg_span line)
{
    const char *separator = fg_span_find(line, ";");
    return separator && separator + 1 < line.bytes + line.length && !fg_is_blank(separator[1]);
}

/* A function's name can end like a prompt, but is followed by its weight or its place. */
static bool is_command(struct fg_span rest)
{
    struct fg_span word = fg_span_word(&rest);
    return word.length == 0 || (!fg_is_digit(word.bytes[0]) && !strchr("([", word.bytes[0]));
}

/* "$ ls", "bash-5.2$ ls", "/ # ls", "[me@host bin]$ ls", "(venv) me@host bin % ls". */
static bool has_prompt_mark(struct fg_span line)
{
    struct fg_span rest = line;
    bool names_host = false;
    for (int words = 0; words < 4; words++) {
        struct fg_span word = fg_span_word(&rest);
        if (fg_span_find(word, ";"))
            return false;
        names_host |= fg_span_find(word, "@") && !fg_span_starts_with(word, "@");
        if (ends_with_any(word, "$#%"))
            return names_host || (is_command(rest) && !has_frames(line));
    }
    return false;
}

/* As date(1) prints it: "Sun Mar  1 12:00:00 UTC 2026". */
static bool is_date(struct fg_span line)
{
    static const char *const days[] = {"Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "};
    for (size_t i = 0; i < FG_COUNT(days); i++)
        if (fg_span_starts_with(line, days[i]))
            return fg_span_find(line, ":") && !fg_span_find(line, ";");
    return false;
}

bool fg_is_prompt(struct fg_span line)
{
    static const char *const starts[] = {"Last login: ", "Script started on ", "Script done on ",
                                         "\u279c ", "\u276f "};
    char room[LONGEST_PROMPT];
    if (fg_span_find(line, "\033"))
        line = without_escapes(line, room);
    if (line.length == 0 || fg_is_blank(line.bytes[0]))
        return false;
    for (size_t i = 0; i < FG_COUNT(starts); i++)
        if (fg_span_starts_with(line, starts[i]))
            return true;
    bool is_powershell = line.length > strlen("PS C") && fg_span_starts_with(line, "PS ") &&
                         fg_span_starts_with(fg_span_drop(line, strlen("PS C")), ":\\");
    return is_powershell || is_date(line) || has_prompt_mark(line);
}
