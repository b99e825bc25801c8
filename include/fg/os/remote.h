/* Another process's memory. Reading needs the same permission as ptrace, but does not stop it. */
#ifndef FG_OS_REMOTE_H
#define FG_OS_REMOTE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* As process_vm_readv, for one range. */
ssize_t fg_read_remote(pid_t tid, uint64_t address, void *bytes, size_t size);

struct fg_remote_range {
    uint64_t address;
    size_t size;
};

#define FG_MOST_RANGES 256

/* The same for several, which are read in their order and stored one after another. */
ssize_t fg_read_remote_ranges(pid_t tid, const struct fg_remote_range *ranges, size_t count,
                              void *bytes);

/* Reads unsigned words of 4 or 8 bytes. Those that cannot be read are 0, and make it fail. */
bool fg_read_words(pid_t tid, uint64_t address, size_t word_size, uint64_t *words, size_t count);

/* Each is for a thread that the caller has stopped. Unlike process_vm_writev, they reach a part of
 * the stack that has not been used yet. */
bool fg_write_remote(pid_t tid, uint64_t address, const void *bytes, size_t size);
bool fg_write_words(pid_t tid, uint64_t address, size_t word_size, const uint64_t *words,
                    size_t count);

#endif
