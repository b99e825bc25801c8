/* The files under the folders given with --symbols, by build id and by name. */
#ifndef FG_TARGET_SYMBOL_FOLDERS_H
#define FG_TARGET_SYMBOL_FOLDERS_H

#include "fg/base/error.h"
#include "fg/event/build_id.h"

struct fg_symbol_folders;

/* Reads the build id of every ELF file in them, at any depth. `paths` ends with NULL. */
struct fg_symbol_folders *fg_symbol_folders_create(char *const *paths, struct fg_error *error);
void fg_symbol_folders_destroy(struct fg_symbol_folders *folders);

/* Each gives a list of paths that ends with NULL, and lasts as long as `folders`. That may be NULL.
 * A file may have changed since, so check it. */
const char *const *fg_symbol_files_with_id(const struct fg_symbol_folders *folders,
                                           struct fg_build_id id);
const char *const *fg_symbol_files_named(const struct fg_symbol_folders *folders,
                                         struct fg_span name);

#endif
