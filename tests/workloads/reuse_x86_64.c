/* A JIT compiler that has room for one function. Usage: reuse MILLISECONDS [WORD]...
 *
 * For that long it makes jit_oat, which only run_oat calls, and jit_rye, which only run_rye calls,
 * by turns and at one address. Then run_last calls jit_last until standard input has a byte or
 * ends. The words are: dump      list the code in ./jit-PID.dump, at line 7 of mill.js, and not in
 * a perf map counter   give the times there by the processor's counter buffered  leave it to stdio
 * to flush the file late      list each function after it has run memfd     keep the code in shared
 * memory that is mapped twice */
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define MILLISECOND UINT64_C(1000000)

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static char **words;
static FILE *listing;
static void (*code)(long);
static volatile int calls[3];

static bool has(const char *word)
{
    for (char **next = words; *next; next++)
        if (strcmp(*next, word) == 0)
            return true;
    return false;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MILLISECOND + (uint64_t)time.tv_nsec;
}

#define CALLER(name, index)                          \
    __attribute__((noinline)) static void name(void) \
    {                                                \
        code(1000000);                               \
        calls[index]++;                              \
    }

CALLER(run_oat, 0)
CALLER(run_rye, 1)
CALLER(run_last, 2)

static void put(const void *bytes, size_t size)
{
    if (fwrite(bytes, size, 1, listing) != 1)
        exit(EXIT_FAILURE);
}

static void put_record_header(uint64_t type, uint64_t body_size)
{
    uint64_t header[] = {type | (16 + body_size) << 32,
                         has("counter") ? __builtin_ia32_rdtsc() : now()};
    put(header, sizeof(header));
}

static void list(const char *name)
{
    uint64_t address = (uint64_t)code;
    if (has("dump")) {
        static const char file[] = "/srv/mill.js";
        uint64_t lines[] = {address, 1, address, 7};
        put_record_header(2, sizeof(lines) + sizeof(file));
        put(lines, sizeof(lines));
        put(file, sizeof(file));
        uint64_t load[] = {(uint64_t)getpid(), address, address, sizeof(loop), now()};
        put_record_header(0, sizeof(load) + strlen(name) + 1 + sizeof(loop));
        put(load, sizeof(load));
        put(name, strlen(name) + 1);
        put(loop, sizeof(loop));
    } else {
        fprintf(listing, "%lx %zx %s\n", address, sizeof(loop), name);
    }
    if (!has("buffered"))
        fflush(listing);
}

static void open_listing(void)
{
    char path[64];
    snprintf(path, sizeof(path), has("dump") ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    listing = fopen(path, "w+");
    if (!listing)
        exit(EXIT_FAILURE);
    if (!has("dump"))
        return;
    uint32_t header[10] = {
        0x4a695444, 1, sizeof(header), 62, 0, (uint32_t)getpid(), [8] = has("counter")};
    put(header, sizeof(header));
    if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(listing), 0) == MAP_FAILED)
        exit(EXIT_FAILURE);
}

static void *generate(void)
{
    if (!has("memfd"))
        return memcpy(mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                      loop, sizeof(loop));
    int memory = memfd_create("code", 0);
    if (ftruncate(memory, PAGE) != 0)
        exit(EXIT_FAILURE);
    memcpy(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, memory, 0), loop, sizeof(loop));
    return mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, memory, 0);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    words = argv + 2;
    open_listing();
    code = (void (*)(long))generate();
    puts("ready");
    fflush(stdout);
    if (has("wait"))
        poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, -1);
    unsigned short seed[3] = {1, 2, 3};
    uint64_t end = now() + strtoull(argv[1], NULL, 10) * MILLISECOND;
    for (bool is_oat = true; now() < end; is_oat = !is_oat) {
        const char *name = is_oat ? "jit_oat" : "jit_rye";
        if (!has("late"))
            list(name);
        for (uint64_t turn = now() + (40 + nrand48(seed) % 20) * MILLISECOND; now() < turn;)
            (is_oat ? run_oat : run_rye)();
        if (has("late"))
            list(name);
    }
    list("jit_last");
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) == 0)
        run_last();
    return 0;
}
