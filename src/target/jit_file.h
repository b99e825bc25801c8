/* A file that a runtime appends to, together with what the runtime has written to it and stdio has
 * not flushed yet. V8 and CPython keep their newest, and so their hottest, functions there until
 * they exit. */
#ifndef FG_TARGET_JIT_FILE_H
#define FG_TARGET_JIT_FILE_H

#include "process_handle.h"

struct fg_jit_file {
    int descriptor;             /* or -1 */
    struct stat status;         /* at the last refresh */
    struct fg_buffer unflushed; /* the bytes that follow the file's */

    int memory;           /* the process's, or -1 */
    uint64_t stream_list; /* the address of glibc's list of streams; or 0 */
    uint64_t stream;      /* that of the file's FILE; or 0 */
    int stream_number;    /* its descriptor in the process */
    int stream_info;      /* /proc's fdinfo for that descriptor, or -1 */
    uint64_t next_search;
    uint64_t search_count;
};

void fg_jit_file_init(struct fg_jit_file *file);
void fg_jit_file_deinit(struct fg_jit_file *file);

/* Takes over `descriptor`, in place of the one that it had. */
void fg_jit_file_adopt(struct fg_jit_file *file, int descriptor);

/* Looks for the stream through which the process writes the file, unless that is known or was
 * looked for recently. It uses libelf, so it is for the main thread. */
void fg_jit_file_find_stream(struct fg_jit_file *file, const struct fg_process_handle *process);

/* False if there is no file. */
bool fg_jit_file_refresh(struct fg_jit_file *file);

/* Both are as of the last refresh. The second returns how much was there to read. */
uint64_t fg_jit_file_size(const struct fg_jit_file *file);
size_t fg_jit_file_read(const struct fg_jit_file *file, uint64_t offset, void *bytes, size_t size);

#endif
