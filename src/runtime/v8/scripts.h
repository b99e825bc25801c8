/* Turns positions in a process's scripts into lines and columns. */
#ifndef FG_RUNTIME_V8_SCRIPTS_H
#define FG_RUNTIME_V8_SCRIPTS_H

#include "fg/language/v8.h"
#include "fg/target/target.h"

/* Set `target`, and zero the rest. */
struct fg_v8_scripts {
    struct fg_target *target;
    struct fg_map by_key;
    size_t size;        /* about what they take */
    bool has_lost_text; /* some source was not where the walker said; the caller resets this */
};

void fg_v8_scripts_deinit(struct fg_v8_scripts *scripts);

struct fg_v8_script;

/* The script of a function in the sample `event`; NULL if its source cannot be read. It lasts until
 * the next call. */
const struct fg_v8_script *fg_v8_find_script(struct fg_v8_scripts *scripts,
                                             const struct fg_event *event,
                                             const struct fg_v8_place *place);

struct fg_v8_line fg_v8_line_of(const struct fg_v8_script *script, const struct fg_v8_place *place,
                                uint32_t position);

#endif
