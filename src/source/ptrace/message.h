/* The buffers and headers of a stopped thread's transfer, in its memory and with its word size. */
#ifndef FG_SOURCE_PTRACE_MESSAGE_H
#define FG_SOURCE_PTRACE_MESSAGE_H

#include "stop.h"

/* The words of a struct mmsghdr. A struct msghdr lacks the last. */
enum fg_header_word {
    FG_HEADER_NAME,
    FG_HEADER_NAME_LENGTH,
    FG_HEADER_VECTOR,
    FG_HEADER_VECTOR_COUNT,
    FG_HEADER_CONTROL,
    FG_HEADER_CONTROL_LENGTH,
    FG_HEADER_FLAGS,
    FG_HEADER_MOVED,
    FG_HEADER_WORD_COUNT,
};

struct fg_header {
    uint64_t address;
    uint64_t words[FG_HEADER_WORD_COUNT];
};

/* `has_moved` says whether it is a struct mmsghdr. */
bool fg_header_read(const struct fg_stop *stop, uint64_t address, bool has_moved,
                    struct fg_header *header);

/* Changes one word, in the thread's memory too. */
void fg_header_set(const struct fg_stop *stop, struct fg_header *header, enum fg_header_word word,
                   uint64_t value);

/* Puts it at the start of the scratch memory, and sets its address. */
bool fg_header_write_scratch(struct fg_stop *stop, struct fg_header *header);

/* An array of struct iovec. Zeroed is empty. */
struct fg_vector {
    uint64_t address;
    size_t count;
    uint64_t length;  /* of all the buffers together */
    uint64_t *values; /* the base and the length of each */
};

/* It is left empty if it cannot be read. */
struct fg_vector fg_vector_read(const struct fg_stop *stop, uint64_t address, uint64_t count);
void fg_vector_deinit(struct fg_vector *vector);
#define FG_AUTO_VECTOR FG_CLEANUP(fg_vector_deinit)

/* An array, with no `values`, for the bytes from `start` to `end`, or for the first of them. It is
 * the rest of the thread's own, or else one buffer in the scratch memory, after a header. The
 * thread's own is not changed, since it may be constant or in use by others. Empty on failure. */
struct fg_vector fg_vector_slice(struct fg_stop *stop, const struct fg_vector *vector,
                                 uint64_t start, uint64_t end);

/* Each copies the first `size` bytes of the buffers. */
bool fg_vector_gather(pid_t tid, const struct fg_vector *vector, char *bytes, size_t size);
bool fg_vector_scatter(pid_t tid, const struct fg_vector *vector, const char *bytes, size_t size);

#endif
