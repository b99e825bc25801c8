/* long_write: writes as many zeros as one call can, and fails unless they were all written. */
#include <sys/mman.h>
#include <unistd.h>

#define MOST_BYTES 0x7ffff000

int main(void)
{
    void *zeros = mmap(NULL, MOST_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return write(STDOUT_FILENO, zeros, MOST_BYTES) != MOST_BYTES;
}
