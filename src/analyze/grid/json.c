/* A grid as JSON. Each row is made and written by itself, so memory does not grow with them. */
#include <json-c/json.h>

#include "cells.h"
#include "fg/base/utf8.h"

static json_object *checked(json_object *object)
{
    if (!object)
        fg_out_of_memory();
    return object;
}

/* JSON must be valid UTF-8, and may well be shown on a terminal. */
static json_object *string_of(struct fg_span text)
{
    FG_AUTO_BUFFER struct fg_buffer printable = {0};
    fg_add_printable(&printable, text);
    return checked(json_object_new_string(fg_buffer_text(&printable)));
}

/* It is written as `exact` has it, with no trip through a double. */
static json_object *number_of(const char *exact)
{
    return exact ? checked(json_object_new_double_s(0, exact)) : NULL;
}

static void set(json_object *object, const char *key, json_object *value)
{
    if (json_object_object_add(object, key, value) != 0)
        fg_out_of_memory();
}

/* Writes `lead` and the object, which is then freed. */
static void put(struct fg_output *output, const char *lead, json_object *object)
{
    const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN |
                                                                  JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        fg_out_of_memory();
    fg_buffer_printf(fg_output_buffer(output), "%s%s", lead, text);
    json_object_put(object);
}

static json_object *object_of_facts(const struct fg_facts *facts)
{
    json_object *object = checked(json_object_new_object());
    for (size_t i = 0; i < facts->list.count; i++) {
        const struct fg_fact *fact = &facts->list.items[i];
        FG_AUTO_BUFFER struct fg_buffer key = {0};
        FG_AUTO_BUFFER struct fg_buffer exact = {0};
        fg_add_printable(&key, fg_span_of(fact->key));
        fg_weight number;
        if (!fg_span_ends_with(fg_span_of(fact->key), "command") &&
            fg_weight_parse(fg_span_of(fact->value), &number) && number <= FG_WEIGHT_LIMIT)
            fg_add_weight(&exact, number);
        set(object, fg_buffer_text(&key),
            exact.count > 0 ? number_of(fg_buffer_text(&exact))
                            : string_of(fg_span_of(fact->value)));
    }
    return object;
}

static json_object *object_of_row(const struct fg_grid *grid, const struct fg_cell *cells)
{
    json_object *object = checked(json_object_new_object());
    for (size_t column = 0; column < grid->column_count; column++) {
        const struct fg_cell *cell = &cells[column];
        if (grid->columns[column].key)
            set(object, grid->columns[column].key,
                cell->is_number ? number_of(cell->exact) : string_of(cell->shown));
    }
    return object;
}

void fg_grid_write_json(const struct fg_grid *grid, const struct fg_facts *facts,
                        struct fg_output *output)
{
    put(output, "{\"facts\":", object_of_facts(facts));
    fg_output_write(output, fg_span_of(",\"notes\":["));
    for (size_t i = 0; i < grid->notes.count; i++)
        put(output, i > 0 ? "," : "", string_of(grid->notes.items[i]));
    fg_output_write(output, fg_span_of("],\"rows\":["));
    for (size_t i = 0; i < grid->cells.count && fg_output_advance(output); i += grid->column_count)
        put(output, i > 0 ? "," : "", object_of_row(grid, &grid->cells.items[i]));
    fg_output_write(output, fg_span_of("]}\n"));
}
