/* Maps a file that may be truncated or overwritten while it is read. A SIGBUS handler puts zeros in
 * place of lost pages, and the headers that libelf checks only once are copied. */
#include "safe_mmap.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/memory.h"

/* Some file systems store any run of zeros as a hole, so a real program may have a few. */
#define MOST_HOLE_BYTES ((off_t)256 << 20)

/* How much is copied of a section table that is too long for e_shnum. */
#define LONGEST_TABLE ((size_t)16 << 20)

/* Writable, because libelf updates a section's header when it inflates the section. */
#define PROTECTION (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_NORESERVE)

static size_t page_size(void)
{
    return getauxval(AT_PAGESZ);
}

static bool map_zeros(char *start, size_t size)
{
    return mmap(start, size, PROTECTION, PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void replace_lost_page(int number, siginfo_t *details, void *context)
{
    (void)context;
    int saved = errno;
    char *page = (char *)((uintptr_t)details->si_addr & ~(page_size() - 1));
    if (details->si_code != BUS_ADRERR || !map_zeros(page, page_size())) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved;
}

void fg_safe_mmap_prepare(void)
{
    struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

static bool is_mostly_holes(int descriptor, off_t size)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && size - status.st_blocks * S_BLKSIZE <= MOST_HOLE_BYTES)
        return false;
    /* Few blocks may also mean a file system that compresses. */
    off_t holes = 0;
    for (off_t offset = 0; offset < size && holes <= MOST_HOLE_BYTES;) {
        off_t hole = lseek(descriptor, offset, SEEK_HOLE);
        if (hole < offset || hole >= size)
            break;
        off_t data = lseek(descriptor, hole, SEEK_DATA);
        offset = data > hole ? data : size;
        holes += offset - hole;
    }
    return holes > MOST_HOLE_BYTES;
}

/* Writing to the pages would not do: truncation takes even a private copy of a file's page. */
static bool freeze(char *bytes, int descriptor, size_t start, size_t end)
{
    start &= ~(page_size() - 1);
    size_t length = (end - start + page_size() - 1) & ~(page_size() - 1);
    return map_zeros(bytes + start, length) &&
           pread(descriptor, bytes + start, length, (off_t)start) >= 0;
}

/* libelf checks the offsets in these once, and then uses them where they lie. */
static bool freeze_headers(char *bytes, size_t size, int descriptor)
{
    if (!freeze(bytes, descriptor, 0, sizeof(Elf64_Ehdr)))
        return false;
    const Elf64_Ehdr *wide = (const void *)bytes;
    const Elf32_Ehdr *narrow = (const void *)bytes;
    bool is_wide = bytes[EI_CLASS] == ELFCLASS64;
    size_t start = is_wide ? wide->e_shoff : narrow->e_shoff;
    size_t count = is_wide ? wide->e_shnum : narrow->e_shnum;
    size_t length = count > 0 ? count * sizeof(Elf64_Shdr) : LONGEST_TABLE;
    if (start == 0 || start >= size)
        return true;
    size_t end = start + FG_MIN(length, size - start);
    /* The first page is not read again, since it may have changed. */
    return end <= page_size() || freeze(bytes, descriptor, FG_MAX(start, page_size()), end);
}

char *fg_safe_mmap(int descriptor, size_t size)
{
    if (is_mostly_holes(descriptor, (off_t)size))
        return NULL;
    /* An extra page of zeros ends any string whose NUL is overwritten after it was checked. */
    char *bytes = mmap(NULL, size + page_size(), PROTECTION, PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    if (mmap(bytes, size, PROTECTION, PRIVATE | MAP_FIXED, descriptor, 0) != MAP_FAILED &&
        freeze_headers(bytes, size, descriptor))
        return bytes;
    fg_safe_munmap(bytes, size);
    return NULL;
}

void fg_safe_munmap(char *bytes, size_t size)
{
    munmap(bytes, size + page_size());
}
