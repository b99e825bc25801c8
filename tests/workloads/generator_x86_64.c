/* The smallest JIT compiler. Each argument is a step: "run" spends CPU time in the generated code,
 * "name:NAME" adds an entry for it to the map, "rewrite:NAME" starts the map again, "old:NAME"
 * makes a map that dates from before the process, "sleep:MILLISECONDS" sleeps, "await:NAME" waits
 * until most of a run at 997 Hz has that name in out.stream, "input" waits for a byte of standard
 * input, and "fork" leaves the rest to a child. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static const char *map_path(void)
{
    static char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    return path;
}

static void name_code(const char *path, const void *code, const char *name, const char *mode)
{
    FILE *map = fopen(path, mode);
    if (!map)
        exit(EXIT_FAILURE);
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
    fclose(map);
}

/* The recorder may look at any moment, so the file gets its old date before it gets its name. */
static void make_old_map(const void *code, const char *name)
{
    char draft[80];
    snprintf(draft, sizeof(draft), "%s.draft", map_path());
    name_code(draft, code, name, "w");
    if (utimensat(AT_FDCWD, draft, (struct timespec[]){{1, 0}, {1, 0}}, 0) != 0 ||
        rename(draft, map_path()) != 0)
        exit(EXIT_FAILURE);
}

static void run(void *code)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        ((void (*)(long))code)(1000000);
}

static int count_of(const char *name, const char *text)
{
    int count = 0;
    for (; (text = strstr(text, name)); text++)
        count++;
    return count;
}

/* A recorder that is kept from the CPU cannot tell when each name was written. */
static void await(const char *name)
{
    static char text[1 << 20];
    for (int tries = 0; tries < 1000 && count_of(name, text) < 100; tries++) {
        usleep(20000);
        int stream = open("out.stream", O_RDONLY);
        if (stream < 0 || read(stream, text, sizeof(text) - 1) < 0)
            exit(EXIT_FAILURE);
        close(stream);
    }
}

int main(int argc, char **argv)
{
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof(loop));
    for (int index = 1; index < argc; index++) {
        const char *step = argv[index];
        const char *value = strchr(step, ':') ? strchr(step, ':') + 1 : "";
        if (strcmp(step, "run") == 0)
            run(code);
        else if (strncmp(step, "name:", 5) == 0)
            name_code(map_path(), code, value, "a");
        else if (strncmp(step, "rewrite:", 8) == 0)
            name_code(map_path(), code, value, "w");
        else if (strncmp(step, "old:", 4) == 0)
            make_old_map(code, value);
        else if (strncmp(step, "sleep:", 6) == 0)
            usleep((useconds_t)strtol(value, NULL, 10) * 1000);
        else if (strncmp(step, "await:", 6) == 0)
            await(value);
        else if (strcmp(step, "input") == 0)
            getchar();
        else if (strcmp(step, "fork") == 0 && fork() > 0)
            return wait(NULL) < 0;
    }
    return 0;
}
