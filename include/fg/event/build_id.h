/* A build id as perf stores it: no more than the first 20 bytes. */
#ifndef FG_EVENT_BUILD_ID_H
#define FG_EVENT_BUILD_ID_H

#include <stdint.h>

#include "fg/base/span.h"

#define FG_BUILD_ID_SIZE 20

/* Zeroed is none. */
struct fg_build_id {
    char bytes[FG_BUILD_ID_SIZE]; /* padded with zeros */
    uint8_t size;
};

/* perf writes zeros for an id that it could not read. */
static inline struct fg_build_id fg_build_id_of(struct fg_span bytes)
{
    struct fg_build_id id = {0};
    size_t size = bytes.length < sizeof(id.bytes) ? bytes.length : sizeof(id.bytes);
    for (size_t index = 0; index < size; index++)
        if ((id.bytes[index] = bytes.bytes[index]) != 0)
            id.size = (uint8_t)size;
    return id;
}

static inline struct fg_span fg_build_id_span(const struct fg_build_id *id)
{
    return (struct fg_span){id->bytes, id->size};
}

/* Sizes are not compared, since perf before 5.10 stored none. */
static inline bool fg_build_id_equals(struct fg_build_id a, struct fg_build_id b)
{
    return a.size > 0 && memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

#endif
