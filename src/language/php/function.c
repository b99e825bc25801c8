/* A name is "php::Acme\Parser::parse:/srv/app.php". The top level of a script is "{main}", and a
 * closure is "{closure:LINE}" by the line on which it starts, whatever the version calls it. */
#include "function.h"

#include "fg/base/memory.h"

#define TYPE_INTERNAL 1
#define TYPE_USER 2
#define TYPE_EVAL 4

#define FLAG_CLOSURE (1U << 22)
#define FLAG_FAKE_CLOSURE (1U << 23) /* a named function that was made into one, by f(...) */

#define CLASS_NAME_OFFSET 8

/* As much of a zend_function as any version needs. */
#define FUNCTION_SIZE 184

struct common_part {
    uint8_t type;
    uint8_t argument_flags[3];
    uint32_t flags;
    uint64_t name;
    uint64_t class;
};

static uint64_t field_of(const char *bytes, size_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset + size <= FUNCTION_SIZE)
        memcpy(&number, bytes + offset, size);
    return number;
}

bool fg_php_read_function(struct fg_php_memory *memory, uint64_t address,
                          struct fg_php_function *function)
{
    const struct fg_php_offsets *offsets = &memory->layout->offsets;
    char bytes[FUNCTION_SIZE] = {0};
    /* An internal function is shorter, and may end where its mapping does. */
    size_t internal_size = FG_MIN(offsets->handler + sizeof(uint64_t), sizeof(bytes));
    bool is_whole = fg_php_read(memory, address, bytes, sizeof(bytes));
    if (!is_whole && !fg_php_read(memory, address, bytes, internal_size))
        return false;
    struct common_part common;
    memcpy(&common, bytes, sizeof(common));
    *function = (struct fg_php_function){
        .is_internal = common.type == TYPE_INTERNAL,
        .is_closure = (common.flags & (FLAG_CLOSURE | FLAG_FAKE_CLOSURE)) == FLAG_CLOSURE,
        .name = common.name,
        .class = common.class,
    };
    if (function->is_internal) {
        function->handler = field_of(bytes, offsets->handler, sizeof(uint64_t));
        return true;
    }
    function->file = field_of(bytes, offsets->file, sizeof(uint64_t));
    function->first_line =
        (uint32_t)field_of(bytes, offsets->file + sizeof(uint64_t), sizeof(uint32_t));
    function->ops = field_of(bytes, offsets->ops, sizeof(uint64_t));
    function->op_count = (uint32_t)field_of(bytes, offsets->op_count, sizeof(uint32_t));
    return is_whole && (common.type == TYPE_USER || common.type == TYPE_EVAL);
}

static bool add_own_name(struct fg_php_memory *memory, const struct fg_php_function *function,
                         struct fg_walk_text *text)
{
    /* A script that a method includes has the method's class. */
    if (function->name == 0) {
        fg_walk_text_add(text, fg_span_of("{main}"));
        return true;
    }
    if (function->class != 0) {
        uint64_t name;
        if (!fg_php_read(memory, function->class + CLASS_NAME_OFFSET, &name, sizeof(name)) ||
            !fg_php_read_string(memory, name, text))
            return false;
        fg_walk_text_add(text, fg_span_of("::"));
    }
    if (!function->is_closure || function->is_internal)
        return fg_php_read_string(memory, function->name, text);
    fg_walk_text_add(text, fg_span_of("{closure:"));
    fg_walk_text_add_decimal(text, function->first_line);
    fg_walk_text_add(text, fg_span_of("}"));
    return true;
}

bool fg_php_name_function(struct fg_php_memory *memory, const struct fg_php_function *function,
                          struct fg_walk_text *text, struct fg_span *file)
{
    text->length = 0;
    *file = fg_span_of("");
    fg_walk_text_add(text, fg_span_of("php::"));
    if (!add_own_name(memory, function, text))
        return false;
    if (function->is_internal)
        return true;
    fg_walk_text_add(text, fg_span_of(":"));
    size_t start = text->length;
    if (!fg_php_read_string(memory, function->file, text))
        return false;
    *file = fg_span_drop(fg_walk_text_span(text), start);
    return true;
}

bool fg_php_read_op(struct fg_php_memory *memory, const struct fg_php_function *function,
                    uint64_t address, struct fg_php_op *op)
{
    uint64_t offset = address - function->ops;
    return offset % sizeof(*op) == 0 && offset / sizeof(*op) < function->op_count &&
           fg_php_read(memory, address, op, sizeof(*op));
}
