/* Decodes the table that gives the source line of each instruction of a code object. */
#ifndef FG_LANGUAGE_PYTHON_LINES_H
#define FG_LANGUAGE_PYTHON_LINES_H

#include "objects.h"

/* The line of the instruction `offset` bytes into the bytecode. `table` is a bytes object. An
 * instruction that has no line, as in a function's prologue, gets `first_line`. */
uint32_t fg_python_line(struct fg_python python, uint64_t table, uint32_t first_line,
                        uint64_t offset);

#endif
