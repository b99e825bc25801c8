/* Downloads debug files with the calls of debuginfod_find_debuginfo(3), from a library that is
 * loaded only when --debuginfod is given. */
#include "debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

#include "fg/base/clock.h"
#include "fg/base/memory.h"

#define LIBRARY "libdebuginfod.so.1"

struct client;

struct calls {
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    int (*find)(struct client *client, const char *build_id, int length, char **path);
};

struct fg_downloads {
    struct calls calls;
    struct client *client;
    const struct fg_log *log;
    bool has_given_up;
};

/* It is never unloaded, since the libraries behind it leave exit handlers. */
static bool load(struct calls *calls)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return library && (calls->begin = dlsym(library, "debuginfod_begin")) &&
           (calls->end = dlsym(library, "debuginfod_end")) &&
           (calls->find = dlsym(library, "debuginfod_find_debuginfo"));
}

struct fg_downloads *fg_downloads_create(const struct fg_log *log)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || fg_span_trim(fg_span_of(servers)).length == 0) {
        fg_log(log, "--debuginfod: DEBUGINFOD_URLS names no server, so nothing is downloaded; "
                    "set it to your distribution's (sudo drops it)");
        return NULL;
    }
    struct fg_downloads downloads = {.log = log};
    if (!load(&downloads.calls)) {
        fg_log(log,
               "--debuginfod: %s, so nothing is downloaded; it needs libdebuginfod, and a build "
               "that is not static",
               dlerror());
        return NULL;
    }
    downloads.client = downloads.calls.begin();
    if (!downloads.client) {
        fg_log(log, "--debuginfod: " LIBRARY " cannot start, so nothing is downloaded");
        return NULL;
    }
    return memcpy(FG_NEW(struct fg_downloads), &downloads, sizeof(downloads));
}

void fg_downloads_destroy(struct fg_downloads *downloads)
{
    if (downloads)
        downloads->calls.end(downloads->client);
    free(downloads);
}

int fg_downloads_open(struct fg_downloads *downloads, struct fg_span build_id, const char *path)
{
    if (!downloads || downloads->has_given_up || build_id.length == 0)
        return -1;
    uint64_t start = fg_now();
    int result =
        downloads->calls.find(downloads->client, build_id.bytes, (int)build_id.length, NULL);
    uint64_t seconds = (fg_now() - start) / FG_SECOND;
    if (result >= 0 && seconds > 0)
        fg_log(downloads->log, "--debuginfod: waited %u s for the debug file of %s",
               (unsigned)seconds, path);
    if (result >= 0 || result == -ENOENT)
        return FG_MAX(result, -1);

    /* A server that is silent would cost the same wait for every module. */
    downloads->has_given_up = result == -ETIME;
    fg_log(downloads->log, "--debuginfod: no debug file for %s: %s; check DEBUGINFOD_URLS", path,
           strerror(-result));
    return -1;
}
