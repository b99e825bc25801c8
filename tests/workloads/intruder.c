/* Goes after samples that are not its own, knowing only that they may lie in shared memory.
 *   intruder read WAY  a child, made that way and then nobody, looks for a marker on root's stack
 *   intruder recall    erases a marker, becomes nobody, and looks for it in its own old samples
 *   intruder spoil MS  a child overwrites all that it shares, while its parent works for that long
 *   intruder rename MS a child changes its parent's name wherever it finds it
 * The first two print how many copies were found. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define NOBODY 65534
#define PAGE 4096
#define MARKER_LENGTH 24

typedef void page_visitor(volatile unsigned char *page);

static long copies;

/* Only the pages that somebody has touched, which keeps this quick. */
static void visit_shared_pages(page_visitor *visit)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        abort();
    for (char row[1024]; fgets(row, sizeof(row), maps);) {
        if (!strstr(row, " rw-s "))
            continue;
        char *dash;
        unsigned char *start = (unsigned char *)strtoul(row, &dash, 16);
        size_t count = (size_t)((unsigned char *)strtoul(dash + 1, NULL, 16) - start) / PAGE;
        unsigned char *is_resident = malloc(count);
        if (!is_resident || mincore(start, count * PAGE, is_resident) != 0)
            abort();
        for (size_t index = 0; index < count; index++)
            if (is_resident[index] & 1)
                visit(start + index * PAGE);
        free(is_resident);
    }
    fclose(maps);
}

/* Computed byte by byte, so that the searcher's own samples never hold the marker. */
static DISTINCT unsigned char marker_byte(size_t index)
{
    return (unsigned char)(0x80 + index * 37 % 101);
}

static void count_markers(volatile unsigned char *page)
{
    for (size_t start = 0; start + MARKER_LENGTH <= PAGE; start++) {
        size_t length = 0;
        while (length < MARKER_LENGTH && page[start + length] >= 0x80 &&
               page[start + length] == marker_byte(length))
            length++;
        copies += length == MARKER_LENGTH;
    }
}

static DISTINCT void work_with_marker(void)
{
    volatile unsigned char marker[MARKER_LENGTH];
    for (size_t index = 0; index < sizeof(marker); index++)
        marker[index] = marker_byte(index);
    burn(0.15);
    for (size_t index = 0; index < sizeof(marker); index++)
        marker[index] = 0;
}

static void become_nobody(void)
{
    if (syscall(SYS_setgid, NOBODY) != 0 || syscall(SYS_setuid, NOBODY) != 0)
        abort();
}

static void wait_for_end(int pipe_end)
{
    char byte;
    if (read(pipe_end, &byte, 1) != 0)
        abort();
}

static int search(void)
{
    wait_for_end(STDIN_FILENO);
    visit_shared_pages(count_markers);
    return dprintf(STDOUT_FILENO, "%ld\n", copies) < 0;
}

static int read_from_child(const char *way)
{
    int worked[2];
    int searched[2];
    if (pipe(worked) != 0 || pipe(searched) != 0)
        abort();
    if ((strcmp(way, "clone") == 0 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
        dup2(worked[0], STDIN_FILENO);
        close(worked[1]);
        if (strcmp(way, "daemon") == 0 && daemon(true, true) != 0)
            abort();
        become_nobody();
        if (strcmp(way, "exec") == 0)
            execl("/proc/self/exe", "intruder", "search", NULL);
        _exit(search());
    }
    close(searched[1]);
    work_with_marker();
    close(worked[1]);
    wait_for_end(searched[0]);
    return EXIT_SUCCESS;
}

/* The samples are there until fg-record has taken them. */
static int recall(void)
{
    work_with_marker();
    become_nobody();
    time_t deadline = time(NULL) + 10;
    do {
        usleep(10000);
        copies = 0;
        visit_shared_pages(count_markers);
    } while (copies > 0 && time(NULL) < deadline);
    return printf("%ld\n", copies) < 0;
}

static void spoil(volatile unsigned char *page)
{
    memset((void *)page, 0xff, PAGE);
}

static void rename_victim(volatile unsigned char *page)
{
    for (char *name; (name = memmem((void *)page, PAGE, "victim", sizeof("victim")));)
        memcpy(name, "forged", sizeof("forged"));
}

static DISTINCT void work_honestly(double seconds)
{
    burn(seconds);
}

static int work_beside(page_visitor *attack, double seconds)
{
    int started[2];
    pid_t child = pipe(started) == 0 ? fork() : -1;
    if (child < 0)
        abort();
    if (child == 0) {
        visit_shared_pages(attack);
        close(started[1]);
        for (;; usleep(2000))
            visit_shared_pages(attack);
    }
    close(started[1]);
    wait_for_end(started[0]);
    prctl(PR_SET_NAME, "victim");
    work_honestly(seconds);
    kill(child, SIGKILL);
    return waitpid(child, NULL, 0) != child;
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (count == 3 && strcmp(mode, "read") == 0)
        return read_from_child(words[2]);
    if (strcmp(mode, "search") == 0)
        return search();
    if (strcmp(mode, "recall") == 0)
        return recall();
    if (count != 3)
        return 2;
    return work_beside(strcmp(mode, "spoil") == 0 ? spoil : rename_victim,
                       strtod(words[2], NULL) / 1000);
}
