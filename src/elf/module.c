/* A module's parts, each loaded when it is first needed: the unwind index, Go's table, the separate
 * debug file, MiniDebugInfo, DWARF, split DWARF and .debug_frame. */
#include "fg/elf/module.h"

#include "debug_frame.h"
#include "eh_frame.h"

struct fg_module {
    uint32_t id;
    char *path;
    const char *problem; /* why the image is empty */
    struct fg_image image;
    struct fg_eh_index unwind_index;

    bool has_sought_go_table;
    struct fg_go_table *go_table;

    struct fg_debug_finder finder;
    uint64_t searched_place;
    bool has_sought_debug_file;
    struct fg_debug_file debug_file;
    struct fg_image mini_image;

    bool has_sought_dwarf;
    Dwarf *dwarf;
    struct fg_debug_file shared_file;
    Dwarf *shared_dwarf;

    struct fg_debug_file package;
    bool is_package_proved; /* it has had a unit that was wanted */
    FG_ARRAY(struct fg_debug_file) split_files;
    FG_ARRAY(struct fg_split_unit *) split_units;

    bool has_sought_debug_frame;
    struct fg_debug_frame debug_frame;
};

struct fg_module *fg_module_create(uint32_t id, const char *path, struct fg_image image,
                                   const char *problem, struct fg_debug_finder finder)
{
    struct fg_module *module = FG_NEW(struct fg_module);
    *module = (struct fg_module){id, fg_duplicate(path), problem, image, .finder = finder};
    return module;
}

static void deinit_debug_file(struct fg_debug_file *file)
{
    fg_image_deinit(&file->image);
    free(file->path);
}

void fg_module_destroy(struct fg_module *module)
{
    fg_debug_frame_deinit(&module->debug_frame);
    for (size_t index = 0; index < module->split_units.count; index++)
        fg_split_unit_close(module->split_units.items[index]);
    FG_ARRAY_FREE(&module->split_units);
    for (size_t index = 0; index < module->split_files.count; index++)
        deinit_debug_file(&module->split_files.items[index]);
    FG_ARRAY_FREE(&module->split_files);
    deinit_debug_file(&module->package);
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    deinit_debug_file(&module->shared_file);
    deinit_debug_file(&module->debug_file);
    fg_image_deinit(&module->mini_image);
    fg_eh_index_deinit(&module->unwind_index);
    fg_image_deinit(&module->image);
    free(module->go_table);
    free(module->path);
    free(module);
}

uint32_t fg_module_id(const struct fg_module *module)
{
    return module->id;
}

const char *fg_module_path(const struct fg_module *module)
{
    return module->path;
}

const struct fg_image *fg_module_image(const struct fg_module *module)
{
    return &module->image;
}

Elf *fg_module_elf(struct fg_module *module)
{
    return module->image.elf;
}

const char *fg_module_problem(struct fg_module *module)
{
    if (!module->problem && module->debug_file.lacked_memory)
        return "out of memory for its debug file; raise ulimit -v";
    return module->problem;
}

const struct fg_go_table *fg_module_go_table(struct fg_module *module)
{
    if (!module->has_sought_go_table && module->image.elf)
        module->go_table = fg_go_table_find(&module->image);
    module->has_sought_go_table = true;
    return module->go_table;
}

struct fg_span fg_module_bytes(struct fg_module *module, uint64_t address)
{
    return fg_image_bytes(&module->image, address);
}

bool fg_module_unwind_entry(struct fg_module *module, uint64_t address,
                            struct fg_unwind_entry *entry)
{
    return fg_eh_index_find(&module->unwind_index, &module->image, address, entry);
}

bool fg_module_eh_program(struct fg_module *module, const struct fg_unwind_entry *entry,
                          struct fg_frame_program *program)
{
    return fg_eh_program(&module->image, entry->location, program);
}

bool fg_module_function_start(struct fg_module *module, uint64_t address, uint64_t *start)
{
    struct fg_unwind_entry entry;
    struct fg_frame_program program;
    if (fg_module_unwind_entry(module, address, &entry))
        *start = entry.start;
    else if (fg_module_debug_program(module, address, &program))
        *start = program.start;
    else
        return false;
    return true;
}

static void find_debug_file(struct fg_module *module, struct fg_debug_finder finder,
                            const char *path)
{
    struct fg_debug_request request = {FG_DEBUG_SEPARATE, &module->image, path, module->id};
    if (!module->debug_file.image.elf)
        finder.find(finder.context, &request, &module->debug_file);
}

Elf *fg_module_debug_elf(struct fg_module *module)
{
    if (!module->has_sought_debug_file && module->image.elf)
        find_debug_file(module, module->finder, module->path);
    module->has_sought_debug_file = true;
    return module->debug_file.image.elf;
}

Elf *fg_module_mini_debug_elf(struct fg_module *module)
{
    if (!module->mini_image.elf)
        fg_inflate_mini_debug_info(&module->image, &module->mini_image);
    return module->mini_image.elf;
}

static bool has_own_dwarf(const struct fg_module *module)
{
    return fg_debug_section(module->image.elf, "info") != NULL;
}

/* False if the DWARF refers to such a file, and there is none. */
static bool find_shared_file(struct fg_module *module, struct fg_debug_finder finder,
                             const char *path)
{
    bool is_own = has_own_dwarf(module);
    const struct fg_image *image = is_own ? &module->image : &module->debug_file.image;
    if (!fg_elf_section(image->elf, ".gnu_debugaltlink"))
        return true;
    struct fg_debug_request request = {FG_DEBUG_SHARED, image,
                                       is_own ? path : module->debug_file.path, module->id};
    if (!module->shared_file.image.elf)
        finder.find(finder.context, &request, &module->shared_file);
    return module->shared_file.image.elf != NULL;
}

static struct fg_debug_file find_split_file(struct fg_module *module, struct fg_debug_finder finder,
                                            enum fg_debug_kind kind, const char *path,
                                            const struct fg_skeleton *skeleton)
{
    struct fg_debug_request request = {
        kind, &module->image, path, module->id, module->debug_file.path, skeleton,
    };
    struct fg_debug_file file = {0};
    finder.find(finder.context, &request, &file);
    return file;
}

/* Split DWARF needs .debug_addr, which most other DWARF lacks. */
static bool may_be_split(const struct fg_module *module)
{
    return fg_debug_section(module->image.elf, "addr") ||
           fg_debug_section(module->debug_file.image.elf, "addr");
}

void fg_module_search(struct fg_module *module, struct fg_debug_finder finder, uint64_t place,
                      const char *path)
{
    if (place == module->searched_place || !module->image.elf || module->has_sought_debug_file ||
        module->has_sought_dwarf)
        return;
    module->searched_place = place;
    find_debug_file(module, finder, path);
    find_shared_file(module, finder, path);
    if (!module->package.image.elf && may_be_split(module))
        module->package = find_split_file(module, finder, FG_DEBUG_PACKAGE, path, NULL);
}

Dwarf *fg_module_dwarf(struct fg_module *module)
{
    if (module->has_sought_dwarf || !module->image.elf)
        return module->dwarf;
    module->has_sought_dwarf = true;

    bool is_separate = !has_own_dwarf(module) && fg_module_debug_elf(module);
    /* Left to itself, libdw would open whatever the link names, unchecked, and keep the descriptor.
     */
    if (!find_shared_file(module, module->finder, module->path))
        return NULL;
    if (module->shared_file.image.elf) {
        module->shared_dwarf = fg_image_dwarf(&module->shared_file.image);
        if (!module->shared_dwarf)
            return NULL;
    }
    module->dwarf = fg_image_dwarf(is_separate ? &module->debug_file.image : &module->image);
    if (module->dwarf && module->shared_dwarf)
        dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->dwarf;
}

/* A package has no build id, and one that lacks this unit may yet have others. So the search is
 * made for each unit, until a package has had one. */
static struct fg_split_unit *open_from_package(struct fg_module *module, Dwarf_Die *root,
                                               const struct fg_skeleton *skeleton)
{
    struct fg_image *image = &module->package.image;
    struct fg_split_unit *unit = image->elf ? fg_split_unit_open(image, root) : NULL;
    if (!unit && !module->is_package_proved) {
        struct fg_debug_file found =
            find_split_file(module, module->finder, FG_DEBUG_PACKAGE, module->path, skeleton);
        if (found.image.elf) {
            deinit_debug_file(&module->package);
            module->package = found;
            unit = fg_split_unit_open(image, root);
        }
    }
    module->is_package_proved |= unit != NULL;
    return unit;
}

const struct fg_split_unit *fg_module_split_unit(struct fg_module *module, Dwarf_Die *skeleton)
{
    struct fg_skeleton wanted;
    if (!fg_skeleton_read(skeleton, &wanted))
        return NULL;
    struct fg_split_unit *unit = open_from_package(module, skeleton, &wanted);
    if (!unit) {
        struct fg_debug_file file =
            find_split_file(module, module->finder, FG_DEBUG_SPLIT, module->path, &wanted);
        if (!file.image.elf)
            return NULL;
        unit = fg_split_unit_open(&file.image, skeleton);
        FG_ARRAY_PUSH(&module->split_files, file);
    }
    if (unit)
        FG_ARRAY_PUSH(&module->split_units, unit);
    return unit;
}

static void seek_debug_frame(struct fg_module *module)
{
    module->has_sought_debug_frame = true;
    bool is_separate = !fg_debug_section(module->image.elf, "frame") && fg_module_debug_elf(module);
    struct fg_image *image = is_separate ? &module->debug_file.image : &module->image;
    Elf_Scn *section = fg_debug_section(image->elf, "frame");
    if (!section)
        return;
    fg_inflate_section(image, section);
    fg_debug_frame_init(&module->debug_frame, image->elf, section);
}

bool fg_module_debug_program(struct fg_module *module, uint64_t address,
                             struct fg_frame_program *program)
{
    if (!module->has_sought_debug_frame)
        seek_debug_frame(module);
    return fg_debug_frame_find(&module->debug_frame, address, program);
}
