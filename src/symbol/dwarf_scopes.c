/* Indexes DWARF lazily. Only the address ranges of units are read at first; a unit's tree of DIEs
 * is read when an address in it is first sampled, into a flat array in which a parent comes first.
 */
#include "dwarf_scopes.h"

#include <dwarf.h>

#include "fg/elf/module.h"

enum {
    /* Real chains have three links or so; a damaged one may be a loop. */
    REFERENCE_LIMIT = 16,
    /* Finding a sibling may pass over all that lies between, so depth multiplies the work. */
    DEPTH_LIMIT = 1024,
};

struct unit {
    FG_ARRAY(struct fg_dwarf_scope) scopes; /* in the order of the file, so a parent comes first */
    struct fg_ranges ranges;                /* stand for `scopes` */
    struct fg_map copies; /* a function's declaration, to an address in its code */
    bool has_sought_split;
    Dwarf_Die split; /* the root of the unit that this skeleton stands for, or zeros */
};

/* An entry being visited, and the position plus one of the scope around it, or 0. */
struct level {
    Dwarf_Die entry;
    size_t parent;
};

/* Returns an address among those added, or 0 if there are none. */
static uint64_t add_ranges(struct fg_ranges *ranges, Dwarf_Die *entry, size_t index)
{
    uint64_t first = 0;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        /* Linkers move the code that they discard to 0 or 1, where it may overlap live code. */
        if (start <= 1 || start >= end)
            continue;
        fg_ranges_add(ranges, start, end, index);
        first = first ? first : start;
    }
    return first;
}

/* Units give their own ranges: clang leaves .debug_aranges out, so even one that is there may be
 * incomplete. */
void fg_scopes_init(struct fg_scopes *scopes, struct fg_module *module, Dwarf *dwarf)
{
    *scopes = (struct fg_scopes){module};
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf;) {
        fg_dwarf_check_memory();
        if (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) != 0)
            break;
        if (root.addr && add_ranges(&scopes->root_ranges, &root, scopes->roots.count))
            FG_ARRAY_PUSH(&scopes->roots, root);
    }
    fg_ranges_sort(&scopes->root_ranges);
}

void fg_scopes_deinit(struct fg_scopes *scopes)
{
    for (size_t i = 0; i < scopes->units.entries.count; i++) {
        struct unit *unit = scopes->units.entries.items[i].pointer;
        FG_ARRAY_FREE(&unit->scopes);
        FG_ARRAY_FREE(&unit->ranges);
        fg_map_deinit(&unit->copies);
        free(unit);
    }
    fg_map_deinit(&scopes->units);
    FG_ARRAY_FREE(&scopes->roots);
    FG_ARRAY_FREE(&scopes->root_ranges);
}

Dwarf_Die fg_declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute link;
    Dwarf_Die target;
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        bool has_link = dwarf_attr(&entry, DW_AT_abstract_origin, &link) ||
                        dwarf_attr(&entry, DW_AT_specification, &link);
        if (!has_link || !dwarf_formref_die(&link, &target))
            break;
        entry = target;
    }
    return entry;
}

static bool is_scope(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

static bool is_block(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void add_scope(struct unit *unit, struct level *level, int tag)
{
    size_t index = unit->scopes.count;
    struct fg_dwarf_scope scope = {
        .entry = level->entry,
        .distance = level->parent ? (uint32_t)(index + 1 - level->parent) : 0,
        .tag = (uint16_t)tag,
    };
    if (tag == DW_TAG_inlined_subroutine) {
        /* The calls within a discarded function keep their offsets from its address of 0. */
        scope.has_code = level->parent && unit->scopes.items[level->parent - 1].has_code;
        if (scope.has_code)
            add_ranges(&unit->ranges, &level->entry, index);
    } else if (tag == DW_TAG_subprogram && !dwarf_hasattr(&level->entry, DW_AT_declaration)) {
        uint64_t address = add_ranges(&unit->ranges, &level->entry, index);
        scope.has_code = address != 0;
        if (scope.has_code)
            fg_map_put(&unit->copies, (uintptr_t)fg_declaration_of(scope.entry).addr)->number =
                address;
    }
    FG_ARRAY_PUSH(&unit->scopes, scope);
    fg_dwarf_check_memory();
}

static void read_unit(struct unit *unit, Dwarf_Die *root)
{
    FG_ARRAY(struct level) levels = {0};
    struct level level = {0};
    /* Entries are visited in the order of the file; a damaged link must not lead back. */
    const void *last = root->addr;
    fg_dwarf_check_memory();
    bool has_entry = dwarf_child(root, &level.entry) == 0;
    while (has_entry || levels.count > 0) {
        if (!has_entry) {
            level = levels.items[--levels.count];
        } else if (level.entry.addr <= last) {
            break;
        } else {
            last = level.entry.addr;
            int tag = dwarf_tag(&level.entry);
            struct level child = {.parent = level.parent};
            if (is_scope(tag)) {
                add_scope(unit, &level, tag);
                child.parent = unit->scopes.count;
            }
            if ((is_scope(tag) || is_block(tag)) && levels.count < DEPTH_LIMIT &&
                dwarf_child(&level.entry, &child.entry) == 0) {
                FG_ARRAY_PUSH(&levels, level);
                level = child;
                continue;
            }
        }
        has_entry = dwarf_siblingof(&level.entry, &level.entry) == 0;
    }
    FG_ARRAY_FREE(&levels);
    fg_ranges_sort(&unit->ranges);
}

static struct unit *unit_of(struct fg_scopes *scopes, Dwarf_Die *entry)
{
    struct fg_map_entry *slot = fg_map_put(&scopes->units, (uintptr_t)entry->cu);
    if (!slot->pointer) {
        slot->pointer = FG_NEW(struct unit);
        Dwarf_Die root;
        if (dwarf_diecu(entry, &root, NULL, NULL))
            read_unit(slot->pointer, &root);
    }
    return slot->pointer;
}

Dwarf_Die *fg_scopes_root(struct fg_scopes *scopes, uint64_t address)
{
    /* When several units compiled one inline function, each may claim the copy that was kept. It is
     * the first unit's, and the others may have been optimised differently. */
    const struct fg_range *first = fg_ranges_next(&scopes->root_ranges, address, NULL);
    for (const struct fg_range *range = first; range;
         range = fg_ranges_next(&scopes->root_ranges, address, range))
        if (range->index < first->index)
            first = range;
    return first ? &scopes->roots.items[first->index] : NULL;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static Dwarf_Die load_split_unit(const struct fg_scopes *scopes, Dwarf_Die *root)
{
    const char *name = text_of(root, DW_AT_dwo_name);
    name = name ? name : text_of(root, DW_AT_GNU_dwo_name);
    if (!name)
        return (Dwarf_Die){0};
    const char *folder = name[0] == '/' ? "" : text_of(root, DW_AT_comp_dir);
    FG_AUTO_FREE char *path = fg_format("%s/%s", folder ? folder : ".", name);
    return fg_module_split_unit(scopes->module, root->cu, path);
}

/* With -gsplit-dwarf the entries of a unit are in another file. */
static void follow_skeleton(struct fg_scopes *scopes, Dwarf_Die *root)
{
    uint8_t type;
    if (dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return;
    struct unit *skeleton = unit_of(scopes, root);
    if (!skeleton->has_sought_split)
        skeleton->split = load_split_unit(scopes, root);
    skeleton->has_sought_split = true;
    if (skeleton->split.addr)
        *root = skeleton->split;
}

struct fg_dwarf_scope *fg_scopes_at(struct fg_scopes *scopes, uint64_t address)
{
    Dwarf_Die *root = fg_scopes_root(scopes, address);
    if (!root)
        return NULL;
    fg_dwarf_check_memory();
    Dwarf_Die full = *root;
    follow_skeleton(scopes, &full);

    struct unit *unit = unit_of(scopes, &full);
    struct fg_dwarf_scope *innermost = NULL;
    const struct fg_range *range = NULL;
    while ((range = fg_ranges_next(&unit->ranges, address, range)))
        if (!innermost || &unit->scopes.items[range->index] > innermost)
            innermost = &unit->scopes.items[range->index];
    return innermost;
}

static int compare_with_scope(const void *entry, const void *scope)
{
    return FG_COMPARE((uintptr_t)((const Dwarf_Die *)entry)->addr,
                      (uintptr_t)((const struct fg_dwarf_scope *)scope)->entry.addr);
}

struct fg_dwarf_scope *fg_scopes_of(struct fg_scopes *scopes, Dwarf_Die *entry)
{
    struct unit *unit = unit_of(scopes, entry);
    if (unit->scopes.count == 0)
        return NULL;
    return bsearch(entry, unit->scopes.items, unit->scopes.count, sizeof(struct fg_dwarf_scope),
                   compare_with_scope);
}

bool fg_scopes_copy_of(struct fg_scopes *scopes, Dwarf_Die *call, uint64_t *address)
{
    const struct fg_map_entry *copy =
        fg_map_find(&unit_of(scopes, call)->copies, (uintptr_t)fg_declaration_of(*call).addr);
    if (copy)
        *address = copy->number;
    return copy != NULL;
}
