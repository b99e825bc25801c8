/* What a module has beyond its own symbols: a debug file, MiniDebugInfo and DWARF. */
#include <sys/resource.h>

#include "inflate.h"
#include "modules.h"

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

Elf *fg_module_debug_elf(struct fg_module *module)
{
    if (!module->has_sought_debug_file && module->image.elf)
        fg_debug_file_find(&module->image, module->path, module->places, &module->debug_file);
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

static bool find_shared_file(struct fg_module *module, const char *path,
                             struct fg_debug_places places)
{
    if (has_own_dwarf(module))
        return fg_debug_file_find_shared(&module->image, path, places, &module->shared_file);
    return fg_debug_file_find_shared(&module->debug_file.image, module->debug_file.path, places,
                                     &module->shared_file);
}

void fg_module_search_root(struct fg_module *module, const struct fg_root *root, const char *path)
{
    if (root->folder < 0 || root->identity == module->searched_root || !module->image.elf ||
        module->has_sought_debug_file || module->has_sought_dwarf)
        return;
    module->searched_root = root->identity;
    struct fg_debug_places places = {.root = root};
    path = fg_root_inner_path(root, path);
    fg_debug_file_find(&module->image, path, places, &module->debug_file);
    find_shared_file(module, path, places);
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
    if (!find_shared_file(module, module->path, module->places))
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
