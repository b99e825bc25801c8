/* A system call costs more than copying a little extra, so memory is read in aligned blocks, which
 * are kept until the walk ends. And one call for many blocks costs half as much as a call for each.
 * Samples in a row share most of their frames, so a walk begins by reading again, all at once, the
 * blocks that the last two both needed. */
#include "blocks.h"

#include <errno.h>

#include "fg/base/memory.h"

#define LARGEST_BLOCK_READ 1024

static uint64_t address_of(const struct fg_blocks *blocks, size_t index)
{
    return blocks->blocks[blocks->repeated[index]].address;
}

/* Shell's sort, since qsort may allocate. */
static void sort_repeated(struct fg_blocks *blocks, size_t count)
{
    for (size_t gap = 40; gap > 0; gap /= 3) {
        for (size_t index = gap; index < count; index++) {
            uint16_t moved = blocks->repeated[index];
            size_t place = index;
            for (; place >= gap && address_of(blocks, place - gap) > blocks->blocks[moved].address;
                 place -= gap)
                blocks->repeated[place] = blocks->repeated[place - gap];
            blocks->repeated[place] = moved;
        }
    }
}

/* The kernel looks up the page of each remote range, so neighbours are made one range. */
static void prefetch(struct fg_blocks *blocks, size_t count)
{
    size_t range_count = 0;
    sort_repeated(blocks, count);
    for (size_t index = 0; index < count; index++) {
        blocks->local[index] =
            (struct iovec){blocks->bytes[blocks->repeated[index]], FG_BLOCK_SIZE};
        if (index == 0 ||
            address_of(blocks, index) != address_of(blocks, index - 1) + FG_BLOCK_SIZE)
            blocks->remote[range_count++] =
                (struct iovec){(void *)(uintptr_t)address_of(blocks, index)};
        blocks->remote[range_count - 1].iov_len += FG_BLOCK_SIZE;
    }
    ssize_t size = blocks->thread->vector_reader(blocks->thread->tid, blocks->local, count,
                                                 blocks->remote, range_count);
    for (ssize_t index = 0; index < size / FG_BLOCK_SIZE; index++)
        blocks->blocks[blocks->repeated[index]].read_in = blocks->walk_number;
}

void fg_blocks_begin(struct fg_blocks *blocks, const struct fg_walked_thread *thread,
                     uint32_t serial)
{
    size_t count = serial == blocks->serial && thread->vector_reader ? blocks->repeated_count : 0;
    blocks->thread = thread;
    blocks->serial = serial;
    blocks->walk_number++;
    blocks->call_count = blocks->repeated_count = 0;
    blocks->is_forbidden = false;
    if (count > 0)
        prefetch(blocks, count);
}

static bool read_remote(struct fg_blocks *blocks, uint64_t address, void *bytes, size_t size)
{
    if (++blocks->call_count > FG_MOST_SYSTEM_CALLS || blocks->is_forbidden)
        return false;
    const struct fg_walked_thread *thread = blocks->thread;
    if (thread->late_reader)
        return thread->late_reader(thread->context, thread->tid, address, bytes, size) == size;
    ssize_t count = thread->reader(thread->tid, address, bytes, size);
    blocks->is_forbidden = count == -EPERM || count == -ENOSYS;
    return count == (ssize_t)size;
}

/* NULL if it cannot be read. */
static const char *bytes_of_block(struct fg_blocks *blocks, uint64_t address)
{
    size_t place = (address / FG_BLOCK_SIZE * UINT64_C(0x9e3779b97f4a7c15) >> 40) % FG_BLOCK_COUNT;
    struct fg_block *block = &blocks->blocks[place];
    if (block->address != address)
        *block = (struct fg_block){address};
    if (block->read_in != blocks->walk_number &&
        !read_remote(blocks, address, blocks->bytes[place], FG_BLOCK_SIZE))
        return NULL;
    if (block->used_in + 1 == blocks->walk_number && blocks->repeated_count < FG_MOST_PREFETCHED)
        blocks->repeated[blocks->repeated_count++] = (uint16_t)place;
    block->read_in = block->used_in = blocks->walk_number;
    return blocks->bytes[place];
}

bool fg_blocks_read(struct fg_blocks *blocks, uint64_t address, char *bytes, size_t size)
{
    if (size > LARGEST_BLOCK_READ)
        return read_remote(blocks, address, bytes, size);
    while (size > 0) {
        size_t offset = address % FG_BLOCK_SIZE;
        const char *block = bytes_of_block(blocks, address - offset);
        if (!block)
            return false;
        size_t length = FG_MIN(size, FG_BLOCK_SIZE - offset);
        memcpy(bytes, block + offset, length);
        address += length;
        bytes += length;
        size -= length;
    }
    return true;
}
