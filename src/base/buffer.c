/* Appends numbers and formatted text to a buffer. */
#include "fg/base/buffer.h"

#include <stdio.h>

void fg_buffer_deinit(struct fg_buffer *buffer)
{
    FG_ARRAY_FREE(buffer);
}

static inline void add_digits(struct fg_buffer *buffer, uint64_t number, unsigned base)
{
    char digits[20];
    char *end = digits + sizeof(digits);
    char *first = end;
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number > 0);
    fg_buffer_add(buffer, fg_span_between(first, end));
}

void fg_buffer_add_decimal(struct fg_buffer *buffer, uint64_t number)
{
    add_digits(buffer, number, 10);
}

void fg_buffer_add_hex(struct fg_buffer *buffer, uint64_t number)
{
    add_digits(buffer, number, 16);
}

void fg_buffer_vprintf(struct fg_buffer *buffer, const char *format, va_list arguments)
{
    enum {
        USUAL_LENGTH = 64
    };
    size_t wanted = USUAL_LENGTH;
    for (;;) {
        FG_ARRAY_RESERVE(buffer, buffer->count + wanted + 1);
        size_t room = buffer->capacity - buffer->count;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(buffer->items + buffer->count, room, format, copy);
        va_end(copy);
        if (length < 0)
            fg_out_of_memory();
        wanted = (size_t)length;
        if (wanted < room)
            break;
    }
    buffer->count += wanted;
}

void fg_buffer_printf(struct fg_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *fg_buffer_text(struct fg_buffer *buffer)
{
    FG_ARRAY_RESERVE(buffer, buffer->count + 1);
    buffer->items[buffer->count] = '\0';
    return buffer->items;
}
