#include "fg/process/go.h"
#include "modules.h"

void fg_module_destroy(struct fg_module *module)
{
    fg_debug_frame_deinit(&module->debug_frame);
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    fg_debug_file_deinit(&module->shared_file);
    fg_debug_file_deinit(&module->debug_file);
    fg_image_deinit(&module->mini_image);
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
    if (!module->problem && module->debug_file.lacked_memory)
        return "out of memory for its debug file; raise ulimit -v";
    return module->problem;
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
