/* Each format lists runs of instructions in order, with the change of line for each. 3.9 and 3.10
 * have two bytes for a run. From 3.11 a run's first byte has the top bit set, and gives its form
 * and its length; the columns that follow are skipped. */
#include "lines.h"

#include "fg/base/memory.h"

#define CHUNK_SIZE 256
#define LARGEST_TABLE (1 << 20)

#define NO_LINE_IN_3_10 (-128)

enum form {
    FORM_SAME_LINE = 10, /* and all below; the next two advance by one and by two */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
};

struct reader {
    struct fg_walk *walk;
    uint64_t address;
    uint64_t size;
    uint64_t position;
    unsigned char chunk[CHUNK_SIZE];
};

static bool next_byte(struct reader *reader, unsigned char *byte)
{
    if (reader->position >= reader->size)
        return false;
    if (reader->position % CHUNK_SIZE == 0 &&
        !fg_walk_read(reader->walk, reader->address + reader->position, reader->chunk,
                      FG_MIN(reader->size - reader->position, CHUNK_SIZE)))
        return false;
    *byte = reader->chunk[reader->position++ % CHUNK_SIZE];
    return true;
}

/* The change takes effect at the end of its run. */
static uint32_t line_in_3_9(struct reader *reader, uint32_t line, uint64_t offset)
{
    uint64_t end = 0;
    for (unsigned char length, change; next_byte(reader, &length) && next_byte(reader, &change);) {
        end += length;
        if (end > offset)
            break;
        line += (uint32_t)(int8_t)change;
    }
    return line;
}

static uint32_t line_in_3_10(struct reader *reader, uint32_t line, uint64_t offset)
{
    uint64_t end = 0;
    for (unsigned char length, change; next_byte(reader, &length) && next_byte(reader, &change);) {
        bool has_line = (int8_t)change != NO_LINE_IN_3_10;
        line += has_line ? (uint32_t)(int8_t)change : 0;
        end += length;
        if (end > offset)
            return has_line ? line : 0;
    }
    return 0;
}

/* Six bits in each byte, lowest first, and the lowest of all is the sign. */
static uint32_t next_signed_number(struct reader *reader)
{
    uint32_t number = 0;
    unsigned char byte = 64;
    for (unsigned shift = 0; shift < 32 && (byte & 64) && next_byte(reader, &byte); shift += 6)
        number |= (uint32_t)(byte & 63) << shift;
    return number & 1 ? -(number >> 1) : number >> 1;
}

static uint32_t line_in_3_11(struct reader *reader, uint32_t line, uint64_t offset)
{
    uint64_t end = 0;
    for (unsigned char byte; next_byte(reader, &byte);) {
        if (byte < 128)
            continue;
        unsigned form = byte >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += next_signed_number(reader);
        else if (form > FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form - FORM_SAME_LINE;
        end += 2 * ((uint64_t)(byte & 7) + 1);
        if (end > offset)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t fg_python_line(struct fg_python python, uint64_t table, uint32_t first_line,
                        uint64_t offset)
{
    /* The size and a hash come before the bytes. */
    uint64_t fields = table + fg_python_header_size(python);
    uint64_t size = fg_walk_word(python.walk, fields);
    struct reader reader = {python.walk, fields + 2 * sizeof(size), FG_MIN(size, LARGEST_TABLE)};
    uint32_t minor = python.layout->minor_version;
    uint32_t line = minor < 10    ? line_in_3_9(&reader, first_line, offset)
                    : minor == 10 ? line_in_3_10(&reader, first_line, offset)
                                  : line_in_3_11(&reader, first_line, offset);
    return line > 0 ? line : first_line;
}
