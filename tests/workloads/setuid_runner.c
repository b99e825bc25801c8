/* setuid_runner COUNT PROGRAM: executes PROGRAM, a setuid copy of itself, that many times, and
 * prints how many of the runs lacked their privileges, name, arguments or environment. Its many
 * arguments make each exec long, so that samples meet it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define ARGUMENT_COUNT 2000

static int check(char **argv)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return geteuid() == getuid() || strcmp(name, basename(argv[0])) != 0 ||
           strcmp(argv[ARGUMENT_COUNT - 1], "word") != 0 || !getenv("KILN");
}

int main(int argc, char **argv)
{
    if (argc == ARGUMENT_COUNT)
        return check(argv);
    if (argc != 3)
        return 2;
    static char *arguments[ARGUMENT_COUNT + 1];
    for (int index = 0; index < ARGUMENT_COUNT; index++)
        arguments[index] = index == 0 ? argv[2] : "word";
    int wrong = 0;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
        int status = 1;
        if (fork() == 0) {
            burn(0.0005);
            execve(argv[2], arguments, (char *[]){"KILN=hot", NULL});
            _exit(1);
        }
        wait(&status);
        wrong += status != 0;
    }
    printf("%d wrong\n", wrong);
    return 0;
}
