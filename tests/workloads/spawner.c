/* spawner COUNT: for each line of its input, runs /bin/true that many times, one after another, and
 * prints how many nanoseconds that took. */
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

static void run_true(void)
{
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        exit(1);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        long start = wall_now();
        for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
            run_true();
        dprintf(STDOUT_FILENO, "%ld\n", wall_now() - start);
    }
    return 0;
}
