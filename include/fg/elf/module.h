/* An ELF file behind some mapping, or the vDSO. Processes that map the same file share one module,
 * which lasts as long as the target. Addresses "in a module" are the file's own virtual
 * addresses, as its symbols and unwind tables have them. */
#ifndef FG_ELF_MODULE_H
#define FG_ELF_MODULE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "fg/elf/cfi.h"
#include "fg/elf/go.h"
#include "fg/elf/split_dwarf.h"

struct fg_module;

enum fg_debug_kind {
    FG_DEBUG_SEPARATE, /* the debug file that a build id or a debug link names */
    FG_DEBUG_SHARED,   /* the file into which dwz has moved what several files have in common */
    FG_DEBUG_PACKAGE,  /* the .dwp that has the units of split DWARF */
    FG_DEBUG_SPLIT,    /* the .dwo that has one unit */
};

struct fg_debug_request {
    enum fg_debug_kind kind;
    const struct fg_image *image; /* of the file that refers to the wanted one */
    const char *path;             /* of that image */
    uint32_t module_id;
    /* For split DWARF alone: */
    const char *debug_path;             /* of the separate debug file, or NULL */
    const struct fg_skeleton *skeleton; /* of a unit that it must have; NULL for any package */
};

/* Zeroed is none. */
struct fg_debug_file {
    struct fg_image image;
    char *path;
    bool lacked_memory; /* for a file that may have been the one */
};

/* How a module gets its other files. A module opens none itself. */
struct fg_debug_finder {
    /* Fills in `file` if there is one that matches. */
    void (*find)(void *context, const struct fg_debug_request *request, struct fg_debug_file *file);
    void *context;
};

/* Takes over `image`. If that is empty, `problem` says why; it outlasts the module. */
struct fg_module *fg_module_create(uint32_t id, const char *path, struct fg_image image,
                                   const char *problem, struct fg_debug_finder finder);
void fg_module_destroy(struct fg_module *module);

/* Looks for debug files with another finder, now, unless they have been needed already or `place`
 * was the last to be searched. This is for a container, which may be gone when they are needed. */
void fg_module_search(struct fg_module *module, struct fg_debug_finder finder, uint64_t place,
                      const char *path);

const struct fg_image *fg_module_image(const struct fg_module *module);

/* Dense, from 0, so that others can keep an array of what they know about each module. */
uint32_t fg_module_id(const struct fg_module *module);

/* As the process saw it, without " (deleted)"; or "[vdso]". */
const char *fg_module_path(const struct fg_module *module);

/* NULL if the file could not be opened, is no longer the one that was mapped, or is not ELF;
 * fg_module_problem then says which. It also tells of a debug file that did not fit in memory, and
 * is otherwise NULL. */
Elf *fg_module_elf(struct fg_module *module);
const char *fg_module_problem(struct fg_module *module);

/* The separate debug file, found by build id or debug link and checked to match; or NULL. */
Elf *fg_module_debug_elf(struct fg_module *module);

/* MiniDebugInfo: the file, kept within a stripped one, that has its local symbols; or NULL. */
Elf *fg_module_mini_debug_elf(struct fg_module *module);

/* The DWARF of the file itself or else of its debug file; or NULL. Opening it may inflate large
 * sections, so ask only when it is needed. */
Dwarf *fg_module_dwarf(struct fg_module *module);

/* The unit that the root entry `skeleton` stands for; NULL if it is no skeleton, or the unit's file
 * is not found. It lasts as long as the module. Ask once for each. */
const struct fg_split_unit *fg_module_split_unit(struct fg_module *module, Dwarf_Die *skeleton);

/* The file's bytes from `address` to the end of their segment; empty if none is loaded there. */
struct fg_span fg_module_bytes(struct fg_module *module, uint64_t address);

/* Finds the FDE that covers `address` and gives its first address: the start of the
 * function, even where there is no symbol. */
bool fg_module_function_start(struct fg_module *module, uint64_t address, uint64_t *start);

bool fg_module_unwind_entry(struct fg_module *module, uint64_t address,
                            struct fg_unwind_entry *entry);

bool fg_module_eh_program(struct fg_module *module, const struct fg_unwind_entry *entry,
                          struct fg_frame_program *program);

/* From .debug_frame, in the module or its debug file. It is cheap if there is none. */
bool fg_module_debug_program(struct fg_module *module, uint64_t address,
                             struct fg_frame_program *program);

/* NULL, at little cost, unless the module was built by Go for a 64-bit processor.
 * The table, and every string from it, lasts as long as the module. */
const struct fg_go_table *fg_module_go_table(struct fg_module *module);

#endif
