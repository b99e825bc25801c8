/* A module's parts, each loaded when it is first needed: the unwind index, Go's table, the separate
 * debug file, MiniDebugInfo, DWARF and .debug_frame. */
#include "fg/elf/module.h"

#include <sys/resource.h>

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

Dwarf_Die fg_module_split_unit(const struct fg_module *module, Dwarf_CU *skeleton, const char *path)
{
    return module->finder.load_split_unit(module->finder.context, skeleton, path);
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

/* Enough for a unit with several thousand abbreviations, and little enough to come from the heap
 * with no system call. */
#define DWARF_TABLE_BYTES ((size_t)512 << 10)

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void fg_dwarf_check_memory(void)
{
    /* With no limit a small allocation does not fail, and under ASan this one is slow. */
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return;
    /* A compiler may otherwise leave out an allocation that is never used. */
    void *volatile room = fg_reallocate(NULL, 1, DWARF_TABLE_BYTES);
    free(room);
}

static Elf_Scn *debug_section(Elf *elf, const char *name)
{
    FG_AUTO_FREE char *plain = fg_format(".debug_%s", name);
    FG_AUTO_FREE char *compressed = fg_format(".zdebug_%s", name);
    Elf_Scn *section = fg_elf_section(elf, plain);
    return section ? section : fg_elf_section(elf, compressed);
}

static void find_debug_file(struct fg_module *module, struct fg_debug_finder finder,
                            const char *path)
{
    if (!module->debug_file.image.elf)
        finder.find(finder.context, FG_DEBUG_SEPARATE, &module->image, path, &module->debug_file);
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
    return debug_section(module->image.elf, "info") != NULL;
}

/* False if the DWARF refers to such a file, and there is none. */
static bool find_shared_file(struct fg_module *module, struct fg_debug_finder finder,
                             const char *path)
{
    bool is_own = has_own_dwarf(module);
    const struct fg_image *image = is_own ? &module->image : &module->debug_file.image;
    if (!fg_elf_section(image->elf, ".gnu_debugaltlink"))
        return true;
    if (!module->shared_file.image.elf)
        finder.find(finder.context, FG_DEBUG_SHARED, image, is_own ? path : module->debug_file.path,
                    &module->shared_file);
    return module->shared_file.image.elf != NULL;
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
}

/* libdw inflates every section that it knows, unless the section is marked as having no contents.
 * These describe variables and macros, which a profile never shows, or are indexes that go unused.
 */
static Dwarf *begin_dwarf(struct fg_image *image)
{
    static const char *const unused[] = {"loc",          "loclists",    "macinfo",  "macro",
                                         "aranges",      "names",       "pubnames", "pubtypes",
                                         "gnu_pubnames", "gnu_pubtypes"};
    for (size_t index = 0; index < FG_COUNT(unused); index++) {
        Elf_Scn *section = debug_section(image->elf, unused[index]);
        GElf_Shdr header;
        if (gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    fg_inflate_zstd_sections(image);
    fg_dwarf_check_memory();
    Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    /* libdw's own handler exits with 1, which would pass for the command's status. */
    if (dwarf)
        dwarf_new_oom_handler(dwarf, fg_out_of_memory);
    return dwarf;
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
        module->shared_dwarf = begin_dwarf(&module->shared_file.image);
        if (!module->shared_dwarf)
            return NULL;
    }
    module->dwarf = begin_dwarf(is_separate ? &module->debug_file.image : &module->image);
    if (module->dwarf && module->shared_dwarf)
        dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->dwarf;
}

static void seek_debug_frame(struct fg_module *module)
{
    module->has_sought_debug_frame = true;
    bool is_separate = !debug_section(module->image.elf, "frame") && fg_module_debug_elf(module);
    struct fg_image *image = is_separate ? &module->debug_file.image : &module->image;
    Elf_Scn *section = debug_section(image->elf, "frame");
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
