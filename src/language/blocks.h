/* Reads a halted thread's memory for one walk, in few system calls. */
#ifndef FG_LANGUAGE_BLOCKS_H
#define FG_LANGUAGE_BLOCKS_H

#include "fg/language/thread.h"

#define FG_BLOCK_SIZE 512
#define FG_BLOCK_COUNT 2048
#define FG_MOST_PREFETCHED 256

/* Enough for some thousands of frames, and few enough to end a walk within milliseconds. */
#define FG_MOST_SYSTEM_CALLS 8192

struct fg_block {
    uint64_t address;
    uint64_t read_in; /* the number of the walk whose memory it holds */
    uint64_t used_in;
};

/* Zeroed is ready. */
struct fg_blocks {
    const struct fg_walked_thread *thread;
    uint32_t serial; /* of the plan */
    uint64_t walk_number;
    size_t call_count;
    bool is_forbidden;
    size_t repeated_count;
    uint16_t repeated[FG_MOST_PREFETCHED]; /* the blocks that the last two walks both used */
    struct iovec local[FG_MOST_PREFETCHED];
    struct iovec remote[FG_MOST_PREFETCHED];
    struct fg_block blocks[FG_BLOCK_COUNT];
    char bytes[FG_BLOCK_COUNT][FG_BLOCK_SIZE];
};

/* Forgets all that the last walk read. */
void fg_blocks_begin(struct fg_blocks *blocks, const struct fg_walked_thread *thread,
                     uint32_t serial);

bool fg_blocks_read(struct fg_blocks *blocks, uint64_t address, char *bytes, size_t size);

#endif
