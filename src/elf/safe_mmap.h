/* A large ELF file mapped into memory, while its owner may still cut it short or write to it. */
#ifndef FG_ELF_SAFE_MMAP_H
#define FG_ELF_SAFE_MMAP_H

#include <stddef.h>

/* Makes the lost pages of a truncated file read as zeros, in threads that do not block SIGBUS. */
void fg_safe_mmap_prepare(void);

/* The file's header and table of sections stay as they are now, and a zero follows its last byte.
 * NULL if it cannot be mapped, or if it has such holes that reading them would take for ever. */
char *fg_safe_mmap(int descriptor, size_t size);
void fg_safe_munmap(char *bytes, size_t size);

#endif
