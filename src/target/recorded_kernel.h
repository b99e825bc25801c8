/* The names of the kernel that a perf.data recording was made on. */
#ifndef FG_TARGET_RECORDED_KERNEL_H
#define FG_TARGET_RECORDED_KERNEL_H

#include "fg/elf/symbol_table.h"
#include "recorded_files.h"

struct fg_recorded_kernel;

/* What the arguments point to must outlast it. */
struct fg_recorded_kernel *fg_recorded_kernel_create(const struct fg_perf_data_facts *recording,
                                                     struct fg_debug_places places);
void fg_recorded_kernel_destroy(struct fg_recorded_kernel *kernel);

/* Takes an FG_EVENT_KERNEL_MAP or an FG_EVENT_BUILD_ID. */
void fg_recorded_kernel_apply(struct fg_recorded_kernel *kernel, const struct fg_event *event);

/* As fg_kallsyms_find, at the addresses of the recording. */
const struct fg_symbol *fg_recorded_kernel_find(struct fg_recorded_kernel *kernel,
                                                uint64_t address);

/* Why it has named nothing, and the remedy. */
const char *fg_recorded_kernel_remedy(const struct fg_recorded_kernel *kernel);

#endif
