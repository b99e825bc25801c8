/* A library to preload. When the program empties a file, as fg-record does before its first write,
 * it gets the signal numbered in CRASH_SIGNAL, with errno as a failed allocation leaves it. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int ftruncate64(int descriptor, off64_t length)
{
    (void)descriptor;
    (void)length;
    const char *text = getenv("CRASH_SIGNAL");
    int number = text ? (int)strtol(text, NULL, 10) : 0;
    errno = ENOMEM;
    return raise(number);
}
