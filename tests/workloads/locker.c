/* locker: locks all its memory, and fails unless that worked. */
#include <errno.h>
#include <sys/mman.h>

static _Alignas(4096) char page[4096];

int main(void)
{
    /* The kernel refuses to discard a locked page. */
    return mlockall(MCL_CURRENT | MCL_FUTURE) != 0 ||
           madvise(page, sizeof(page), MADV_DONTNEED) == 0 || errno != EINVAL;
}
