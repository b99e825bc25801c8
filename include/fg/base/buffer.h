/* A growable array of bytes. Zeroed is empty; set `count` to shorten it. */
#ifndef FG_BASE_BUFFER_H
#define FG_BASE_BUFFER_H

#include <stdarg.h>
#include <stdint.h>

#include "fg/base/array.h"
#include "fg/base/span.h"

struct fg_buffer {
    char *items;
    size_t count;
    size_t capacity;
};

void fg_buffer_deinit(struct fg_buffer *buffer);
#define FG_AUTO_BUFFER FG_CLEANUP(fg_buffer_deinit)

/* `span` must not point into the buffer itself. */
static inline void fg_buffer_add(struct fg_buffer *buffer, struct fg_span span)
{
    if (span.length == 0)
        return;
    FG_ARRAY_RESERVE(buffer, buffer->count + span.length);
    memcpy(buffer->items + buffer->count, span.bytes, span.length);
    buffer->count += span.length;
}

static inline void fg_buffer_add_text(struct fg_buffer *buffer, const char *text)
{
    fg_buffer_add(buffer, fg_span_of(text));
}

static inline void fg_buffer_add_byte(struct fg_buffer *buffer, char byte)
{
    FG_ARRAY_PUSH(buffer, byte);
}

void fg_buffer_add_decimal(struct fg_buffer *buffer, uint64_t number);
void fg_buffer_add_hex(struct fg_buffer *buffer, uint64_t number);
void fg_buffer_printf(struct fg_buffer *buffer, const char *format, ...) FG_PRINTF(2);
void fg_buffer_vprintf(struct fg_buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Both views last until the buffer next changes. */
static inline struct fg_span fg_buffer_span(const struct fg_buffer *buffer)
{
    return (struct fg_span){buffer->items ? buffer->items : "", buffer->count};
}

const char *fg_buffer_text(struct fg_buffer *buffer);

#endif
