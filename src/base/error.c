/* Formats error messages into a fixed buffer. */
#include "fg/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Sets the message to the formatted text, followed by ": " and `suffix` unless that is NULL. A
 * message that is too long keeps both ends: the location comes first and the advice last. */
__attribute__((format(printf, 3, 0))) static void
set_message(struct fg_error *error, const char *suffix, const char *format, va_list arguments)
{
    char *start;
    char *text;
    int length = vasprintf(&start, format, arguments);
    if (length >= 0) {
        length = asprintf(&text, "%s%s%s", start, suffix ? ": " : "", suffix ? suffix : "");
        free(start);
    }
    int room = sizeof(error->message) - 1;
    int half = (room - (int)strlen("...")) / 2;
    if (length <= room)
        snprintf(error->message, sizeof(error->message), "%s", length < 0 ? "out of memory" : text);
    else
        snprintf(error->message, sizeof(error->message), "%.*s...%.*s", half, text, half,
                 text + length - half);
    if (length >= 0)
        free(text);
}

void fg_error_set(struct fg_error *error, int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(error, number != 0 ? strerror(number) : NULL, format, arguments);
    va_end(arguments);
    error->number = number;
}

void fg_error_locate(struct fg_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(error, error->message, format, arguments);
    va_end(arguments);
}
