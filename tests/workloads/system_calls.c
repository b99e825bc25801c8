/* system_calls quick|long SECONDS: never sleeps, and takes turns in `compute` and in one system
 * call in `call_kernel`. A quick call comes every few microseconds. A long one lasts for
 * milliseconds, and a signal or a stop can interrupt it. Prints its true shares; see truth.h.
 *     gcc -O2 -D_GNU_SOURCE -o system_calls system_calls.c && ./system_calls long 3 */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "truth.h"

static char bytes[1 << 20];

PHASE(compute)

static DISTINCT long call_kernel(long *clock, long size)
{
    long start = *clock;
    if (size == 0)
        getppid();
    else if (syscall(SYS_getrandom, bytes, size, 0) != size)
        exit(1);
    *clock = cpu_now();
    return *clock - start;
}

int main(int argc, char **argv)
{
    int is_quick = argc == 3 && strcmp(argv[1], "quick") == 0;
    if (!is_quick && (argc != 3 || strcmp(argv[1], "long") != 0))
        return 2;
    uint64_t seed = choose_seed();
    uint64_t state = seed;
    long longest = is_quick ? 16 * MICROSECOND : 4 * MILLISECOND;
    long computing = 0;
    long calling = 0;
    long clock = cpu_now();
    for (long end = wall_now() + parse_seconds(argv[2]); wall_now() < end;) {
        computing += compute(&clock, draw(&state, 0, longest));
        calling += call_kernel(&clock, is_quick ? 0 : draw(&state, 1, sizeof(bytes)));
    }

    long whole = begin_truth(seed);
    print_share("compute", computing, whole);
    print_share("call_kernel", calling, whole);
    fputc('\n', stderr);
    return 0;
}
