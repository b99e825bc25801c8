#include "message.h"

#include <limits.h>

#include "fg/os/remote.h"

static size_t word_size_of(const struct fg_stop *stop)
{
    return stop->machine.syscall.word_size;
}

/* Beside the others, a 64-bit header has padding. */
static bool is_integer(enum fg_header_word word)
{
    return word == FG_HEADER_NAME_LENGTH || word == FG_HEADER_FLAGS || word == FG_HEADER_MOVED;
}

bool fg_header_read(const struct fg_stop *stop, uint64_t address, bool has_moved,
                    struct fg_header *header)
{
    *header = (struct fg_header){address};
    bool is_read = fg_read_words(stop->tid, address, word_size_of(stop), header->words,
                                 has_moved ? FG_HEADER_WORD_COUNT : FG_HEADER_MOVED);
    for (enum fg_header_word word = 0; word < FG_HEADER_WORD_COUNT; word++)
        if (is_integer(word))
            header->words[word] &= UINT32_MAX;
    return is_read;
}

void fg_header_set(const struct fg_stop *stop, struct fg_header *header, enum fg_header_word word,
                   uint64_t value)
{
    header->words[word] = value;
    fg_write_words(stop->tid, header->address + word * word_size_of(stop),
                   is_integer(word) ? sizeof(uint32_t) : word_size_of(stop), &value, 1);
}

bool fg_header_write_scratch(struct fg_stop *stop, struct fg_header *header)
{
    header->address = fg_stop_scratch(stop);
    return fg_write_words(stop->tid, header->address, word_size_of(stop), header->words,
                          FG_HEADER_WORD_COUNT);
}

struct fg_vector fg_vector_read(const struct fg_stop *stop, uint64_t address, uint64_t count)
{
    if (count == 0 || count > IOV_MAX)
        return (struct fg_vector){0};
    struct fg_vector vector = {address, count, .values = fg_allocate(2 * count, sizeof(uint64_t))};
    if (!fg_read_words(stop->tid, address, word_size_of(stop), vector.values, 2 * count))
        fg_vector_deinit(&vector);
    for (size_t index = 0; index < vector.count; index++)
        vector.length += vector.values[2 * index + 1];
    return vector;
}

void fg_vector_deinit(struct fg_vector *vector)
{
    free(vector->values);
    *vector = (struct fg_vector){0};
}

struct fg_vector fg_vector_slice(struct fg_stop *stop, const struct fg_vector *vector,
                                 uint64_t start, uint64_t end)
{
    size_t word_size = word_size_of(stop);
    size_t index = 0;
    uint64_t offset = start;
    for (; index < vector->count && offset >= vector->values[2 * index + 1]; index++)
        offset -= vector->values[2 * index + 1];
    if (index == vector->count)
        return (struct fg_vector){0};
    if (offset == 0 && end == vector->length)
        return (struct fg_vector){vector->address + 2 * index * word_size, vector->count - index,
                                  end - start};
    uint64_t buffer[] = {vector->values[2 * index] + offset,
                         FG_MIN(vector->values[2 * index + 1] - offset, end - start)};
    uint64_t place = fg_stop_scratch(stop) + FG_HEADER_WORD_COUNT * word_size;
    return fg_write_words(stop->tid, place, word_size, buffer, FG_COUNT(buffer))
               ? (struct fg_vector){place, 1, buffer[1]}
               : (struct fg_vector){0};
}

bool fg_vector_gather(pid_t tid, const struct fg_vector *vector, char *bytes, size_t size)
{
    for (size_t index = 0; index < vector->count && size > 0; index++) {
        size_t length = FG_MIN(vector->values[2 * index + 1], size);
        if (fg_read_remote(tid, vector->values[2 * index], bytes, length) != (ssize_t)length)
            return false;
        bytes += length;
        size -= length;
    }
    return size == 0;
}

bool fg_vector_scatter(pid_t tid, const struct fg_vector *vector, const char *bytes, size_t size)
{
    for (size_t index = 0; index < vector->count && size > 0; index++) {
        size_t length = FG_MIN(vector->values[2 * index + 1], size);
        if (!fg_write_remote(tid, vector->values[2 * index], bytes, length))
            return false;
        bytes += length;
        size -= length;
    }
    return size == 0;
}
