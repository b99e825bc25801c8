/* The program in the recordings. Each argument is a step, from the table at the end.
 *
 * It has its own entry point and makes its own system calls, so that its stacks are whole without
 * the C library, which the recordings do not hold. Built with -DPLUGIN=NAME, it is a library
 * instead. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../workloads/burn.h"

#define INLINED static inline __attribute__((always_inline))
#define MILLISECOND 1000000L
#define STEP_TIME (40 * MILLISECOND)

/* Keeps the caller's frame on the stack, by preventing a tail call. */
#define AFTER_CALL() __asm__ volatile("")

/* strip-files.py keeps only the files that hold this. */
const char marker[] = "a file of fg-tools' replay tests";

INLINED long call_kernel(long number, long first, long second)
{
    register long fourth __asm__("r10") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(0L), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

INLINED long cpu_time(void)
{
    struct timespec time = {0};
    call_kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

INLINED void spin(long duration)
{
    for (long end = cpu_time() + duration; cpu_time() < end;)
        for (int round = 0; round < 1000000; round++)
            __asm__ volatile("");
}

#ifdef PLUGIN

DISTINCT static void PLUGIN(void)
{
    spin(STEP_TIME);
}

void (*const entry)(void) = PLUGIN;

#else

DISTINCT static void compute(void)
{
    spin(STEP_TIME);
}

DISTINCT static void in_child(void)
{
    spin(STEP_TIME);
}

DISTINCT static void after_exec(void)
{
    spin(STEP_TIME);
}

DISTINCT static void fork_and_exec(void)
{
    pid_t child = fork();
    if (child == 0) {
        in_child();
        execl("./second", "second", "after-exec", NULL);
        _exit(1);
    }
    call_kernel(SYS_wait4, child, 0);
}

DISTINCT static void call_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        _exit(1);
    (*(void (**)(void))dlsym(library, "entry"))();
    dlclose(library);
}

/* The second library is loaded at the address that the first had. */
DISTINCT static void load_plugins(void)
{
    call_plugin("./libold.so");
    call_plugin("./libnew.so");
    AFTER_CALL();
}

DISTINCT static void run_jit_code(void)
{
    /* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                         0xcf, 0x75, 0xfb, 0x5d, 0xc3};
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *code = memcpy(page + 1024, loop, sizeof(loop));
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map)
        _exit(1);
    fprintf(map, "%p %zx JS:*generated app.js:1:2\n", code, sizeof(loop));
    fclose(map);
    for (long end = cpu_time() + STEP_TIME; cpu_time() < end;)
        ((void (*)(long))code)(1000000);
}

DISTINCT static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    char frame[16 << 10];
    memset(frame, 0, sizeof(frame));
    if (depth > 0)
        descend(depth - 1);
    else
        spin(5 * STEP_TIME);
    __asm__ volatile("" : : "r"(frame) : "memory");
}

/* Deeper than perf's copy of 64 KiB. */
DISTINCT static void go_deep(void)
{
    descend(5);
    AFTER_CALL();
}

DISTINCT static void take_nap(void)
{
    call_kernel(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 3 * STEP_TIME}, 0);
}

DISTINCT static void touch_pages(void)
{
    enum {
        SIZE = 64 << 12
    };
    volatile char *pages =
        mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int offset = 0; offset < SIZE; offset += 4096)
        pages[offset] = 1;
}

/* Runs, while the recorder is stopped, for longer than perf's ring buffer lasts. */
DISTINCT static void overflow_buffers(void)
{
    call_kernel(SYS_kill, getppid(), SIGSTOP);
    spin(30 * STEP_TIME);
    call_kernel(SYS_kill, getppid(), SIGCONT);
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"compute", compute},     {"fork", fork_and_exec}, {"after-exec", after_exec},
    {"dlopen", load_plugins}, {"jit", run_jit_code},   {"deep", go_deep},
    {"sleep", take_nap},      {"faults", touch_pages}, {"overflow", overflow_buffers},
};

/* `stack` points to argc, which argv follows. */
__attribute__((used)) DISTINCT static void run_steps(char **stack)
{
    for (char **argument = stack + 2; *argument; argument++)
        for (size_t index = 0; index < sizeof(steps) / sizeof(*steps); index++)
            if (strcmp(*argument, steps[index].name) == 0)
                steps[index].run();
    call_kernel(SYS_exit_group, 0, 0);
}

__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start:\n"
        ".cfi_startproc\n"
        ".cfi_undefined rip\n"
        "xor %ebp, %ebp\n"
        "mov %rsp, %rdi\n"
        "call run_steps\n"
        "hlt\n"
        ".cfi_endproc\n"
        ".size _start, . - _start\n");

#endif
