#include "fg/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "fg/base/buffer.h"

/* Keeps both ends of a message that is too long: the place is first and the remedy last. */
static void store(struct fg_error *error, const char *text)
{
    size_t length = strlen(text);
    size_t room = sizeof(error->message) - 1;
    if (length <= room) {
        memcpy(error->message, text, length + 1);
        return;
    }
    size_t half = (room - strlen("...")) / 2;
    snprintf(error->message, sizeof(error->message), "%.*s...%.*s", (int)half, text, (int)half,
             text + length - half);
}

void fg_error_set(struct fg_error *error, int number, const char *format, ...)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (number != 0)
        fg_buffer_printf(&text, ": %s", strerror(number));
    error->number = number;
    store(error, fg_buffer_text(&text));
}

void fg_error_locate(struct fg_error *error, const char *format, ...)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    fg_buffer_printf(&text, ": %s", error->message);
    store(error, fg_buffer_text(&text));
}
