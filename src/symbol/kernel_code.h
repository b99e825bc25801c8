/* Tells whether the kernel has gained code, far more cheaply than by reading its symbols. */
#ifndef FG_SYMBOL_KERNEL_CODE_H
#define FG_SYMBOL_KERNEL_CODE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed is none. */
struct fg_kernel_code {
    uint64_t modules;      /* a hash of their names and addresses */
    uint32_t last_program; /* BPF programs are numbered in rising order; root alone may ask */
};

/* Whether it changed. The list of modules is the file "modules" beside that of the symbols. */
bool fg_kernel_code_update(struct fg_kernel_code *code, const char *symbols_path);

#endif
