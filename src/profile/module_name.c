/* Functions have backticks of their own: .NET's "List`1.Add", Visual C++'s "Oven::`vftable'", and
 * a script's path. Those follow a byte that no module is written with, or precede a number. */
#include "fg/profile/module_name.h"

static bool is_reserved(char byte)
{
    return byte == '`' || byte == ':' || byte == '<' || byte == '(' || byte == '[';
}

static bool can_follow_module(struct fg_span function)
{
    return function.length > 0 &&
           (!fg_is_digit(function.bytes[0]) || fg_span_starts_with(function, "0x"));
}

struct fg_span fg_take_module(struct fg_span *name)
{
    const struct fg_span none = fg_span_take(*name, 0);
    const char *backtick = name->length > 0 ? memchr(name->bytes, '`', name->length) : NULL;
    if (!backtick || backtick == name->bytes)
        return none;
    struct fg_span module = fg_span_between(name->bytes, backtick);
    struct fg_span function = fg_span_drop(*name, module.length + 1);
    for (size_t i = 0; i < module.length; i++)
        if (is_reserved(module.bytes[i]))
            return none;
    if (!can_follow_module(function))
        return none;
    *name = function;
    return module;
}

void fg_add_with_module(struct fg_buffer *name, struct fg_span module, struct fg_span function)
{
    if (module.length > 0 && can_follow_module(function) &&
        fg_without_module(function).length == function.length) {
        for (size_t i = 0; i < module.length; i++)
            fg_buffer_add_byte(name, is_reserved(module.bytes[i]) ? '_' : module.bytes[i]);
        fg_buffer_add_byte(name, '`');
    }
    fg_buffer_add(name, function);
}
