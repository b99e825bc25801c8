#include <elfutils/libdwelf.h>

#include "fg/process/go.h"
#include "modules.h"

void fg_module_destroy(struct fg_module *module)
{
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    fg_debug_file_deinit(&module->shared_file);
    fg_debug_file_deinit(&module->debug_file);
    fg_eh_index_deinit(&module->unwind_index);
    fg_image_deinit(&module->image);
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

Elf *fg_module_elf(struct fg_module *module)
{
    return module->image.elf;
}

const char *fg_module_problem(struct fg_module *module)
{
    return module->problem;
}

struct fg_span fg_module_build_id(struct fg_module *module)
{
    return fg_image_build_id(&module->image);
}

Elf *fg_module_debug_elf(struct fg_module *module)
{
    if (!module->has_sought_debug_file && module->image.elf)
        fg_debug_file_find(&module->image, module->path, module->pid, &module->debug_file);
    module->has_sought_debug_file = true;
    return module->debug_file.image.elf;
}

static bool has_section(Elf *elf, const char *name, const char *compressed_name)
{
    return fg_elf_section(elf, name) || fg_elf_section(elf, compressed_name);
}

/* libdw inflates every section that it knows, unless the section is marked as having no contents.
 * These describe variables and macros, which a profile never shows. */
static Dwarf *begin_dwarf(Elf *elf)
{
    static const char *const unused[] = {".debug_loc", ".debug_loclists", ".debug_macinfo",
                                         ".debug_macro", ".debug_pubnames"};
    for (size_t index = 0; index < FG_COUNT(unused); index++) {
        Elf_Scn *section = fg_elf_section(elf, unused[index]);
        GElf_Shdr header;
        if (gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

/* Left to itself, libdw would open whatever the link names, unchecked, and keep the descriptor. */
static bool attach_shared_dwarf(struct fg_module *module, const char *path)
{
    const char *link;
    const void *build_id;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &link, &build_id);
    if (length <= 0)
        return true;
    if (!fg_debug_file_find_shared(link, (struct fg_span){build_id, (size_t)length}, path,
                                   module->pid, &module->shared_file))
        return false;
    module->shared_dwarf = begin_dwarf(module->shared_file.image.elf);
    dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->shared_dwarf != NULL;
}

Dwarf *fg_module_dwarf(struct fg_module *module)
{
    if (module->has_sought_dwarf || !module->image.elf)
        return module->dwarf;
    module->has_sought_dwarf = true;

    bool is_separate = !has_section(module->image.elf, ".debug_info", ".zdebug_info") &&
                       fg_module_debug_elf(module);
    Elf *elf = is_separate ? module->debug_file.image.elf : module->image.elf;
    module->dwarf = begin_dwarf(elf);
    if (module->dwarf &&
        !attach_shared_dwarf(module, is_separate ? module->debug_file.path : module->path)) {
        dwarf_end(module->dwarf);
        module->dwarf = NULL;
    }
    return module->dwarf;
}

Dwarf_CFI *fg_module_debug_frame(struct fg_module *module)
{
    if (!has_section(module->image.elf, ".debug_frame", ".zdebug_frame") &&
        !has_section(fg_module_debug_elf(module), ".debug_frame", ".zdebug_frame"))
        return NULL;
    return dwarf_getcfi(fg_module_dwarf(module));
}

const struct fg_go_table *fg_module_go_table(struct fg_module *module)
{
    if (!module->has_sought_go_table && module->image.elf)
        fg_go_table_find(&module->image, &module->go_table);
    module->has_sought_go_table = true;
    return module->go_table.format ? &module->go_table : NULL;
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

bool fg_module_function_start(struct fg_module *module, uint64_t address, uint64_t *start)
{
    struct fg_unwind_entry entry;
    if (!fg_module_unwind_entry(module, address, &entry))
        return false;
    *start = entry.start;
    return true;
}
