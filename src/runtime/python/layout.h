/* Works out the version of a CPython, and the offsets that its walker needs. */
#ifndef FG_RUNTIME_PYTHON_LAYOUT_H
#define FG_RUNTIME_PYTHON_LAYOUT_H

#include "../runtime.h"
#include "fg/language/python.h"

/* Returns NULL, or a static text that says why the frames cannot be read. */
const char *fg_python_find_layout(const struct fg_instance *instance,
                                  struct fg_python_layout *layout);

#endif
