/* The layout of a plan for CPython. A member that is named for a field of one of CPython's structs
 * is that field's offset; one that a version lacks is 0. */
#ifndef FG_LANGUAGE_PYTHON_H
#define FG_LANGUAGE_PYTHON_H

#include "fg/language/frames.h"
#include "fg/language/plan.h"

struct fg_python_layout {
    uint64_t interpreters; /* the address of the pointer to the newest */
    uint32_t minor_version;
    uint32_t is_free_threaded;

    uint32_t interpreter_next;
    uint32_t interpreter_threads;
    uint32_t interpreter_modules;

    uint32_t thread_next;
    uint32_t thread_id;
    uint32_t thread_frame;    /* in 3.11 and 3.12, the pointer to the innermost _PyCFrame */
    uint32_t thread_cframe;   /* that pointer, from 3.10 to 3.12 */
    uint32_t thread_data_top; /* `datastack_top`, which `datastack_limit` follows */
    uint32_t cframe_current_frame;
    uint32_t cframe_previous;

    uint32_t frame_previous;
    uint32_t frame_code;
    uint32_t frame_instruction; /* a pointer; before 3.11, an offset */
    uint32_t frame_owner;
    uint32_t frame_is_entry;
    uint32_t frame_stack_top;      /* up to 3.13: `f_stacktop`, `f_stackdepth` or `stacktop` */
    uint32_t frame_bytecode_index; /* into `code_bytecode_copies` */

    uint32_t code_name; /* the qualified one, from 3.11 */
    uint32_t code_file;
    uint32_t code_flags; /* before 3.11 */
    uint32_t code_first_line;
    uint32_t code_line_table;
    uint32_t code_bytecode;
    uint32_t code_bytecode_copies; /* one for each thread */

    uint32_t type_cached_keys;
};

_Static_assert(sizeof(struct fg_python_layout) <= FG_LAYOUT_SIZE, "a plan holds it");

/* On a record that is no frame. Its `file` is the name that Python has for the thread. */
#define FG_PYTHON_THREAD_NAME FG_FRAME_FIRST_OWN_FLAG

#endif
