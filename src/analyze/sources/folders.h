/* The folders in which source files may be read, and the only code that reads them. */
#ifndef FG_ANALYZE_SOURCES_FOLDERS_H
#define FG_ANALYZE_SOURCES_FOLDERS_H

#include "fg/analyze/sources.h"
#include "fg/base/strings.h"

struct fg_source_folder {
    const char *given;
    char *real; /* absolute, with no symbolic link and no final slash: "" for the root */
};

struct fg_source_candidate {
    struct fg_source_file file;
    char *real; /* NULL if it is refused for where it leads */
    bool is_loaded;
};

struct fg_source_candidates {
    struct fg_source_candidate **items;
    size_t count;
    size_t capacity;
};

struct fg_sources {
    FG_ARRAY(struct fg_source_folder) folders;
    bool are_named; /* by the user */
    bool is_searched;
    struct fg_strings base_names;
    FG_ARRAY(struct fg_source_candidates) candidates; /* by base name */
};

/* The candidate that `file`, as a profile has it, stands for in one folder with no search: a
 * relative path starts there, and an absolute one must lie there. NULL if there is none. */
struct fg_source_candidate *fg_sources_at(struct fg_sources *sources, size_t folder,
                                          struct fg_span file);

/* All files with the base name of `file`, each once. */
const struct fg_source_candidates *fg_sources_named(struct fg_sources *sources,
                                                    struct fg_span file);

/* Fills in the candidate's text and lines, or else its refusal. */
void fg_source_load(struct fg_source_candidate *candidate);

#endif
