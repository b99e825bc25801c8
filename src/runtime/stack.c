/* Locations that are made for one sample. */
#include "fg/runtime/stack.h"

static const char *copy_text(char **place, const char *text)
{
    const char *copy = *place;
    *place = stpcpy(*place, text) + 1;
    return copy;
}

struct fg_location *fg_location_create(uint64_t address, const char *module,
                                       const struct fg_function *functions, size_t count)
{
    size_t size = sizeof(struct fg_location) + count * sizeof(*functions) + strlen(module) + 1;
    for (size_t index = 0; index < count; index++)
        size += strlen(functions[index].name) + 1 +
                (functions[index].file ? strlen(functions[index].file) + 1 : 0);
    struct fg_location *location = fg_allocate(1, size);
    struct fg_function *copies = (struct fg_function *)(location + 1);
    char *place = (char *)(copies + count);
    for (size_t index = 0; index < count; index++) {
        copies[index].name = copy_text(&place, functions[index].name);
        if (functions[index].file)
            copies[index].file = copy_text(&place, functions[index].file);
        copies[index].line = functions[index].line;
    }
    *location = (struct fg_location){
        .id = FG_LOCATION_TEMPORARY,
        .address = address,
        .module = copy_text(&place, module),
        .is_named = true,
        .function_count = count,
        .functions = copies,
    };
    return location;
}

struct fg_location *fg_gap_create(void)
{
    return fg_location_create(0, "[unknown]", &(struct fg_function){.name = "[truncated]"}, 1);
}

void fg_stack_frame_release(const struct fg_stack_frame *frame)
{
    if (frame->location->id == FG_LOCATION_TEMPORARY)
        free((void *)frame->location);
}
