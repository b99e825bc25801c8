/* Reads CPython's strings, dictionaries and attributes. */
#ifndef FG_LANGUAGE_PYTHON_OBJECTS_H
#define FG_LANGUAGE_PYTHON_OBJECTS_H

#include "../walker.h"
#include "fg/language/python.h"

struct fg_python {
    struct fg_walk *walk;
    const struct fg_python_layout *layout;
};

/* Of PyObject. Most objects' first field lies there. */
static inline uint64_t fg_python_header_size(struct fg_python python)
{
    return python.layout->is_free_threaded ? 32 : 16;
}

/* False unless `string` looks like a str. */
bool fg_python_read_string(struct fg_python python, uint64_t string, struct fg_walk_text *text);

/* Each gives the address of an object, or 0 if there is none. */
uint64_t fg_python_item_by_name(struct fg_python python, uint64_t dictionary, const char *key);
uint64_t fg_python_item_by_number(struct fg_python python, uint64_t dictionary, uint64_t key);
uint64_t fg_python_attribute(struct fg_python python, uint64_t instance, const char *name);

#endif
