/* Reads another process's memory with process_vm_readv, and writes it with ptrace. */
#include "fg/os/remote.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "fg/base/memory.h"

ssize_t fg_read_remote(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size};
    struct iovec remote = {.iov_len = size};
    memcpy((void *)&remote.iov_base, &address, sizeof(remote.iov_base));
    return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

ssize_t fg_read_remote_ranges(pid_t tid, const struct fg_remote_range *ranges, size_t count,
                              void *bytes)
{
    struct iovec local = {bytes, 0};
    struct iovec remote[FG_MOST_RANGES];
    count = FG_MIN(count, FG_MOST_RANGES);
    for (size_t index = 0; index < count; index++) {
        memcpy((void *)&remote[index].iov_base, &ranges[index].address, sizeof(void *));
        remote[index].iov_len = ranges[index].size;
        local.iov_len += ranges[index].size;
    }
    return process_vm_readv(tid, &local, 1, remote, count, 0);
}

bool fg_read_words(pid_t tid, uint64_t address, size_t word_size, uint64_t *words, size_t count)
{
    memset(words, 0, count * sizeof(*words));
    bool is_whole =
        fg_read_remote(tid, address, words, count * word_size) == (ssize_t)(count * word_size);
    /* Narrow words are widened in place, so from the last to the first. */
    for (size_t index = count; word_size == sizeof(uint32_t) && index-- > 0;) {
        uint32_t narrow;
        memcpy(&narrow, (char *)words + index * sizeof(narrow), sizeof(narrow));
        words[index] = narrow;
    }
    return is_whole;
}

bool fg_write_remote(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        long word = 0;
        size_t lead = (address + done) % sizeof(word);
        size_t length = FG_MIN(size - done, sizeof(word) - lead);
        uint64_t place = address + done - lead;
        errno = 0;
        if (length < sizeof(word))
            word = ptrace(PTRACE_PEEKDATA, tid, place, NULL);
        memcpy((char *)&word + lead, (const char *)bytes + done, length);
        if (errno != 0 || ptrace(PTRACE_POKEDATA, tid, place, word) != 0)
            return false;
        done += length;
    }
    return true;
}

bool fg_write_words(pid_t tid, uint64_t address, size_t word_size, const uint64_t *words,
                    size_t count)
{
    if (word_size == sizeof(*words))
        return fg_write_remote(tid, address, words, count * word_size);
    for (size_t index = 0; index < count; index++) {
        uint32_t narrow = (uint32_t)words[index];
        if (!fg_write_remote(tid, address + index * sizeof(narrow), &narrow, sizeof(narrow)))
            return false;
    }
    return true;
}
