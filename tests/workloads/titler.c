/* titler SECONDS ARGUMENT...: uses that much CPU time in `as_started` and, in a second thread, in
 * `beside`. With -DRETITLES it then sets its title for ever, as fast as PostgreSQL does:
 * to "titler: firing" for `fires`, and to "titler: glazing" for `glazes`. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "burn.h"

static double seconds;

static DISTINCT void as_started(void)
{
    burn(seconds);
}

static DISTINCT void *beside(void *unused)
{
    prctl(PR_SET_NAME, "helper");
    burn(seconds);
    return unused;
}

#ifdef RETITLES
static DISTINCT void fires(void)
{
    burn(0.0003);
}

static DISTINCT void glazes(void)
{
    burn(0.0003);
}

static void retitle(int argc, char **argv)
{
    size_t room = (size_t)(argv[argc - 1] - argv[0]) + strlen(argv[argc - 1]);
    for (;;) {
        strncpy(argv[0], "titler: firing", room);
        fires();
        strncpy(argv[0], "titler: glazing", room);
        glazes();
    }
}
#endif

int main(int argc, char **argv)
{
    seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
    pthread_t thread;
    pthread_create(&thread, NULL, beside, NULL);
    as_started();
    pthread_join(thread, NULL);
#ifdef RETITLES
    retitle(argc, argv);
#endif
    return 0;
}
