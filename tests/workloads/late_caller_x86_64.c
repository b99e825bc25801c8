/* When it is no longer young, it generates code that calls `work` and hardly runs itself. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static DISTINCT void work(void)
{
    burn(0.2);
}

int main(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    sleep(1);
    burn(0.05);
    void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    ((void (*)(void (*)(void)))memcpy(page, code, sizeof(code)))(work);
    return 0;
}
