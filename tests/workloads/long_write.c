/* long_write: writes 512 MiB of zeros in one call, and fails unless they were all written. */
#include <sys/mman.h>
#include <unistd.h>

#define SIZE 0x20000000

int main(void)
{
    void *zeros = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return write(STDOUT_FILENO, zeros, SIZE) != SIZE;
}
