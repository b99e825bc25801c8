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
    /* Thousands of units may claim one inline function, and each takes time to read. */
    SEARCHED_UNIT_LIMIT = 16,
};

struct unit {
    FG_ARRAY(struct fg_dwarf_scope) scopes; /* in the order of the file, so a parent comes first */
    struct fg_ranges ranges;                /* stand for `scopes` */
    struct fg_map copies; /* a function's declaration, to an address in its code */
    bool has_sought_split;
    Dwarf_Die split_root; /* of the unit that this skeleton stands for, or zeros */
    /* Of a split unit alone: */
    const struct fg_split_unit *split;
    Dwarf_Die skeleton;
};

/* An entry being visited, and what the visitor made of its parent. */
struct level {
    Dwarf_Die entry;
    size_t parent;
};

/* Returns an address among those added, or 0 if there are none. `split` may be NULL. */
static uint64_t add_ranges(struct fg_ranges *ranges, const struct fg_split_unit *split,
                           Dwarf_Die *entry, size_t index)
{
    size_t first = ranges->count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    if (split && dwarf_hasattr(entry, DW_AT_ranges))
        fg_split_unit_ranges(split, entry, ranges, index);
    else
        for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
            fg_ranges_add_code(ranges, start, end, index);
    return ranges->count > first ? ranges->items[first].start : 0;
}

/* Units give their own ranges: clang leaves .debug_aranges out, so even one that is there may be
 * incomplete. */
void fg_scopes_open(struct fg_scopes *scopes)
{
    if (scopes->is_open)
        return;
    scopes->is_open = true;
    Dwarf *dwarf = fg_module_dwarf(scopes->module);
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf;) {
        fg_dwarf_check_memory();
        if (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) != 0)
            break;
        if (root.addr && add_ranges(&scopes->root_ranges, NULL, &root, scopes->roots.count))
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
    fg_map_deinit(&scopes->lines_after);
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

Dwarf_Word fg_dwarf_number(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0 ? number
                                                                                        : 0;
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

bool fg_is_block(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* `parent` is the position plus one of the scope around the entry, or 0. */
static void add_scope(struct unit *unit, Dwarf_Die *entry, size_t parent, int tag)
{
    size_t index = unit->scopes.count;
    struct fg_dwarf_scope scope = {
        .entry = *entry,
        .distance = parent ? (uint32_t)(index + 1 - parent) : 0,
        .tag = (uint16_t)tag,
    };
    if (tag == DW_TAG_inlined_subroutine) {
        /* The calls within a discarded function keep their offsets from its address of 0. */
        scope.has_code = parent && unit->scopes.items[parent - 1].has_code;
        if (scope.has_code)
            add_ranges(&unit->ranges, unit->split, entry, index);
    } else if (tag == DW_TAG_subprogram && !dwarf_hasattr(entry, DW_AT_declaration)) {
        uint64_t address = add_ranges(&unit->ranges, unit->split, entry, index);
        scope.is_definition = true;
        scope.has_code = address != 0;
        if (scope.has_code)
            fg_map_put(&unit->copies, (uintptr_t)fg_declaration_of(scope.entry).addr)->number =
                address;
    }
    FG_ARRAY_PUSH(&unit->scopes, scope);
    fg_dwarf_check_memory();
}

void fg_dwarf_visit(Dwarf_Die *top, bool (*visit)(void *context, Dwarf_Die *entry, size_t *parent),
                    void *context)
{
    FG_ARRAY(struct level) levels = {0};
    struct level level = {0};
    /* Entries are visited in the order of the file; a damaged link must not lead back. */
    const void *last = top->addr;
    fg_dwarf_check_memory();
    bool has_entry = dwarf_child(top, &level.entry) == 0;
    while (has_entry || levels.count > 0) {
        if (!has_entry) {
            level = levels.items[--levels.count];
        } else if (level.entry.addr <= last) {
            break;
        } else {
            last = level.entry.addr;
            struct level child = {.parent = level.parent};
            if (visit(context, &level.entry, &child.parent) && levels.count < DEPTH_LIMIT &&
                dwarf_child(&level.entry, &child.entry) == 0) {
                FG_ARRAY_PUSH(&levels, level);
                level = child;
                continue;
            }
        }
        has_entry = dwarf_siblingof(&level.entry, &level.entry) == 0;
    }
    FG_ARRAY_FREE(&levels);
}

static bool visit_scope(void *context, Dwarf_Die *entry, size_t *parent)
{
    struct unit *unit = context;
    int tag = dwarf_tag(entry);
    if (!is_scope(tag))
        return fg_is_block(tag);
    add_scope(unit, entry, *parent, tag);
    *parent = unit->scopes.count;
    return true;
}

static void read_unit(struct unit *unit, Dwarf_Die *root)
{
    fg_dwarf_visit(root, visit_scope, unit);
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

/* The first unit from position `from` on that claims `address`; or NULL. */
static Dwarf_Die *next_root(struct fg_scopes *scopes, uint64_t address, size_t from)
{
    const struct fg_range *first = NULL;
    for (const struct fg_range *range = NULL;
         (range = fg_ranges_next(&scopes->root_ranges, address, range));)
        if (range->index >= from && (!first || range->index < first->index))
            first = range;
    return first ? &scopes->roots.items[first->index] : NULL;
}

/* When several units compiled one inline function, each may claim the copy that was kept. It is the
 * first unit's, and the others may have been optimised differently. */
Dwarf_Die *fg_scopes_root(struct fg_scopes *scopes, uint64_t address)
{
    return next_root(scopes, address, 0);
}

/* With -gsplit-dwarf the entries of a unit are in another file. */
static void follow_skeleton(struct fg_scopes *scopes, Dwarf_Die *root)
{
    struct unit *skeleton = unit_of(scopes, root);
    const struct fg_split_unit *split =
        skeleton->has_sought_split ? NULL : fg_module_split_unit(scopes->module, root);
    skeleton->has_sought_split = true;
    if (split) {
        skeleton->split_root = fg_split_unit_root(split);
        struct unit *unit = FG_NEW(struct unit);
        *unit = (struct unit){.split = split, .skeleton = *root};
        fg_map_put(&scopes->units, (uintptr_t)skeleton->split_root.cu)->pointer = unit;
        read_unit(unit, &skeleton->split_root);
    }
    if (skeleton->split_root.addr)
        *root = skeleton->split_root;
}

struct fg_dwarf_scope *fg_scope_function(struct fg_dwarf_scope *scope)
{
    while (scope && scope->tag == DW_TAG_inlined_subroutine)
        scope = fg_scope_parent(scope);
    return scope;
}

static struct fg_dwarf_scope *search_unit(struct fg_scopes *scopes, Dwarf_Die root,
                                          uint64_t address,
                                          bool (*accepts)(void *context, Dwarf_Die *function),
                                          void *context)
{
    fg_dwarf_check_memory();
    follow_skeleton(scopes, &root);
    struct unit *unit = unit_of(scopes, &root);
    struct fg_dwarf_scope *innermost = NULL;
    const struct fg_range *range = NULL;
    while ((range = fg_ranges_next(&unit->ranges, address, range))) {
        struct fg_dwarf_scope *scope = &unit->scopes.items[range->index];
        if ((!innermost || scope > innermost) &&
            (!accepts || accepts(context, &fg_scope_function(scope)->entry)))
            innermost = scope;
    }
    return innermost;
}

struct fg_dwarf_scope *fg_scopes_at(struct fg_scopes *scopes, uint64_t address)
{
    Dwarf_Die *root = fg_scopes_root(scopes, address);
    return root ? search_unit(scopes, *root, address, NULL, NULL) : NULL;
}

struct fg_dwarf_scope *fg_scopes_search(struct fg_scopes *scopes, uint64_t address,
                                        bool (*accepts)(void *context, Dwarf_Die *function),
                                        void *context)
{
    struct fg_dwarf_scope *found = NULL;
    Dwarf_Die *root = fg_scopes_root(scopes, address);
    for (int tries = 0; root && !found && tries < SEARCHED_UNIT_LIMIT; tries++) {
        found = search_unit(scopes, *root, address, accepts, context);
        root = next_root(scopes, address, (size_t)(root - scopes->roots.items) + 1);
    }
    return found;
}

struct fg_dwarf_scope *fg_scopes_next_definition(struct fg_scopes *scopes, Dwarf_Die *entry,
                                                 struct fg_dwarf_scope *previous)
{
    struct unit *unit = unit_of(scopes, entry);
    size_t next = previous ? (size_t)(previous - unit->scopes.items) + 1 : 0;
    for (; next < unit->scopes.count; next++)
        if (unit->scopes.items[next].is_definition)
            return &unit->scopes.items[next];
    return NULL;
}

bool fg_scopes_line_root(struct fg_scopes *scopes, Dwarf_CU *unit, Dwarf_Die *root)
{
    const struct unit *known = fg_map_pointer(&scopes->units, (uintptr_t)unit);
    if (!known || !known->skeleton.addr)
        return dwarf_cu_die(unit, root, NULL, NULL, NULL, NULL, NULL, NULL) != NULL;
    *root = known->skeleton;
    return true;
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
