#include "fg/analyze/frame_name.h"

#include <fnmatch.h>

static const struct {
    const char *name;
    enum fg_role role;
} fixed_names[] = {
    {"-", FG_ROLE_SEPARATOR},           {"--", FG_ROLE_SEPARATOR},
    {"[truncated]", FG_ROLE_TRUNCATED}, {"[stitched]", FG_ROLE_STITCHED},
    {"[unsampled]", FG_ROLE_UNSAMPLED}, {"[starting]", FG_ROLE_UNSAMPLED},
    {"[blocked]", FG_ROLE_BLOCKED},     {"[runnable]", FG_ROLE_RUNNABLE},
};

char fg_take_annotation(struct fg_span *name)
{
    static const char *const marks[] = {"_[k]", "_[j]", "_[i]", "_[w]"};
    for (size_t i = 0; fg_span_ends_with(*name, "]") && i < FG_COUNT(marks); i++) {
        if (fg_span_ends_with(*name, marks[i])) {
            name->length -= strlen(marks[i]);
            return marks[i][2];
        }
    }
    return 0;
}

/* "0x4a10", or DTrace's "libc.so.1`0x4a10". */
static bool is_address(struct fg_span name)
{
    while (name.length > 0 && fg_hex_digit(name.bytes[name.length - 1]) >= 0)
        name.length--;
    return fg_span_is(name, "0x") || fg_span_ends_with(name, "`0x");
}

enum fg_role fg_role_of(struct fg_span name)
{
    fg_take_annotation(&name);
    if (is_address(name))
        return FG_ROLE_UNNAMED;
    bool is_bracketed = fg_span_starts_with(name, "[") && fg_span_ends_with(name, "]");
    if (!is_bracketed && !fg_span_starts_with(name, "-"))
        return FG_ROLE_FUNCTION;
    for (size_t i = 0; i < FG_COUNT(fixed_names); i++)
        if (fg_span_is(name, fixed_names[i].name))
            return fixed_names[i].role;
    return is_bracketed ? FG_ROLE_UNNAMED : FG_ROLE_FUNCTION;
}

uint8_t *fg_roles_of(const struct fg_profile *profile)
{
    size_t count = fg_profile_name_count(profile);
    uint8_t *roles = fg_allocate(count, sizeof(*roles));
    for (fg_name name = 0; name < count; name++)
        roles[name] = (uint8_t)fg_role_of(fg_profile_text(profile, name));
    return roles;
}

bool fg_is_among(struct fg_span name, const char *const *patterns, size_t count)
{
    FG_AUTO_FREE char *text = NULL;
    for (size_t i = 0; name.length > 0 && i < count; i++) {
        if (patterns[i][0] != name.bytes[0] && patterns[i][0] != '\\' && patterns[i][0] != '[')
            continue;
        if (!text)
            text = fg_format("%.*s", FG_SPAN_ARGUMENTS(name));
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    }
    return false;
}

bool fg_is_kernel_entry(struct fg_span name)
{
    static const char *const entries[] = {
        "entry_SYS*", "do_syscall_64", "asm_exc_*",      "asm_sysvec_*",
        "el0_*",      "el0t_*",        "ret_from_fork*", "asm_common_interrupt",
    };
    return fg_is_among(name, entries, FG_COUNT(entries));
}
