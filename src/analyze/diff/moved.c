#include "moved.h"

#include "fg/analyze/frame_name.h"

struct module {
    bool has_vanished;
    bool has_appeared;
};

/* All that precedes the address, with its "0x"; empty if the name is not an address. */
static struct fg_span module_of(const struct fg_change *change)
{
    const char *address = fg_span_find(change->name, "0x");
    if (!address || fg_role_of(change->name) != FG_ROLE_UNNAMED)
        return fg_span_of("");
    return fg_span_between(change->name.bytes, address + strlen("0x"));
}

void fg_doubt_moved_addresses(struct fg_comparison *comparison)
{
    size_t count = comparison->changes.count;
    FG_AUTO_PROFILE struct fg_profile *names = fg_profile_create();
    FG_AUTO_FREE fg_name *owners = fg_allocate(count, sizeof(*owners));
    for (size_t i = 0; i < count; i++) {
        struct fg_span module = module_of(&comparison->changes.items[i]);
        owners[i] = module.length > 0 ? fg_profile_intern(names, module) : 0;
    }
    FG_AUTO_FREE struct module *modules =
        fg_allocate(fg_profile_name_count(names), sizeof(*modules));
    for (size_t i = 0; i < count; i++) {
        const struct fg_change *change = &comparison->changes.items[i];
        struct module *module = &modules[owners[i]];
        module->has_vanished |=
            change->finding == FG_FINDING_SHRANK && change->means[FG_AFTER] == 0;
        module->has_appeared |= change->finding == FG_FINDING_GREW && change->means[FG_BEFORE] == 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct fg_change *change = &comparison->changes.items[i];
        if (owners[i] == 0 || !modules[owners[i]].has_vanished || !modules[owners[i]].has_appeared)
            continue;
        change->finding = FG_FINDING_UNKNOWN;
        if (comparison->doubt.count == 0)
            fg_buffer_printf(&comparison->doubt,
                             "addresses moved around %.*s, as they do in a new build; "
                             "use -s, or keep the symbols",
                             FG_SPAN_ARGUMENTS(change->name));
    }
}
