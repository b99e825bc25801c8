/* Moves its own code to other memory at the same address, as programs do that want it on huge
 * pages, and then runs main;bake;knead until standard input has a byte or ends. The argument is:
 *   part       one page, to anonymous memory
 *   whole      the whole segment, to anonymous memory that is executable before it is filled
 *   hugetlbfs  the whole segment, to a removed file that is named as libhugetlbfs names its own
 *   other      one page, which then gets other code: that is not knead */
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define PAGE 4096UL
#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static volatile long sink;

DISTINCT __attribute__((aligned(PAGE), section("kneading"))) static void knead(long count)
{
    for (long index = 0; index < count; index++)
        sink += index;
}

DISTINCT static void bake(void)
{
    knead(1000000);
    sink++;
}

/* Maps the memory and fills it. It is run from a copy, since its own page may be among those. */
void move_code(void *start, size_t size, const void *saved, int flags, int file);
extern const char move_code_end[];
__asm__(".text\n"
        "move_code:\n"
        "    push %rdx\n"
        "    mov %rcx, %r10\n"
        "    xor %r9d, %r9d\n"
        "    mov $7, %edx\n"
        "    mov $9, %eax\n"
        "    syscall\n"
        "    mov %rsi, %rcx\n"
        "    pop %rsi\n"
        "    rep movsb\n"
        "    ret\n"
        "move_code_end:\n");

struct range {
    char *start;
    size_t size;
};

static int find_text(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    for (int index = 0; index < info->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[index];
        size_t start = (info->dlpi_addr + segment->p_vaddr) & ~(PAGE - 1);
        size_t end =
            (info->dlpi_addr + segment->p_vaddr + segment->p_memsz + PAGE - 1) & ~(PAGE - 1);
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            *(struct range *)context = (struct range){(char *)start, end - start};
    }
    return 1;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    struct range text = {(char *)knead, PAGE};
    if (strcmp(way, "whole") == 0 || strcmp(way, "hugetlbfs") == 0)
        dl_iterate_phdr(find_text, &text);
    char *saved = mmap(NULL, text.size + PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(saved, text.start, text.size);
    if (strcmp(way, "other") == 0)
        memcpy(saved, loop, sizeof(loop));
    int file = -1;
    if (strcmp(way, "hugetlbfs") == 0) {
        char name[] = "libhugetlbfs.tmp.XXXXXX";
        file = mkstemp(name);
        if (unlink(name) != 0 || ftruncate(file, (off_t)text.size) != 0)
            return EXIT_FAILURE;
    }
    __typeof__(move_code) *move =
        memcpy(saved + text.size, (const char *)move_code, move_code_end - (const char *)move_code);
    move(text.start, text.size, saved, MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0),
         file);
    puts("ready");
    fflush(stdout);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) == 0)
        bake();
    return 0;
}
