/* Reads and writes flamegraph.pl's palette.map. */
#include "palette_map.h"

#include <errno.h>
#include <inttypes.h>

#include "fg/base/input.h"
#include "fg/base/number.h"
#include "fg/base/output.h"

#define ARROW "->rgb"

static bool parse_line(struct fg_span line, struct fg_span *name, uint32_t *colour)
{
    const char *open = fg_span_find_last(line, '(');
    if (!open || fg_span_find(line, ")\r") || !fg_span_ends_with(line, ")"))
        return false;
    *name = fg_span_between(line.bytes, open);
    if (!fg_span_ends_with(*name, ARROW))
        return false;
    name->length -= strlen(ARROW);

    struct fg_span numbers = fg_span_between(open + 1, line.bytes + line.length - 1);
    *colour = 0;
    for (int part = 0; part < 3; part++) {
        uint64_t number;
        if (!fg_parse_decimal(fg_span_trim(fg_span_split(&numbers, ',')), &number) || number > 0xff)
            return false;
        *colour = *colour << 8 | (uint32_t)number;
    }
    return numbers.length == 0;
}

bool fg_palette_map_read(struct fg_palette_map *file, const char *path, struct fg_error *error)
{
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, NULL, error);
    if (!input)
        return error->number == ENOENT;
    struct fg_span line;
    enum fg_read status;
    while ((status = fg_input_line(input, &line, error)) == FG_READ_MORE) {
        while (line.length > 0 && fg_is_blank(line.bytes[line.length - 1]))
            line.length--;
        struct fg_span name;
        uint32_t colour;
        if (parse_line(line, &name, &colour))
            fg_palette_map_add(file, name, colour);
        else if (line.length > 0)
            return fg_fail(error,
                           "%s:%" PRIu64 ": this is not NAME->rgb(R,G,B); mend it or remove it",
                           path, fg_input_line_number(input));
    }
    return status == FG_READ_END;
}

bool fg_palette_map_write(const struct fg_palette_map *file, const char *path,
                          struct fg_error *error)
{
    FG_AUTO_OUTPUT struct fg_output *output = fg_output_open(path, FG_OUTPUT_ATOMIC, error);
    if (!output)
        return false;
    for (uint32_t id = 0; id < file->colours.count; id++) {
        uint32_t colour = file->colours.items[id];
        fg_output_write(output, fg_strings_get(&file->names, id));
        fg_buffer_printf(fg_output_buffer(output), ARROW "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")\n",
                         colour >> 16, colour >> 8 & 0xff, colour & 0xff);
    }
    return fg_output_finish(output, error);
}

void fg_palette_map_deinit(struct fg_palette_map *file)
{
    fg_strings_deinit(&file->names);
    FG_ARRAY_FREE(&file->colours);
}

bool fg_palette_map_find(const struct fg_palette_map *file, struct fg_span name, uint32_t *colour)
{
    uint32_t id;
    if (!fg_strings_find(&file->names, name, &id))
        return false;
    *colour = file->colours.items[id];
    return true;
}

void fg_palette_map_add(struct fg_palette_map *file, struct fg_span name, uint32_t colour)
{
    if (fg_strings_intern(&file->names, name) == file->colours.count)
        FG_ARRAY_PUSH(&file->colours, colour);
}
