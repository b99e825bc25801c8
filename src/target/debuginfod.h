/* Debug files from debuginfod servers. libdebuginfod, which brings curl and TLS with it, is loaded
 * only here, so nothing else can make a request. */
#ifndef FG_TARGET_DEBUGINFOD_H
#define FG_TARGET_DEBUGINFOD_H

#include "fg/base/log.h"
#include "fg/base/span.h"

struct fg_downloads;

/* NULL, having said why, if the library or DEBUGINFOD_URLS is missing. `log` must outlast it. */
struct fg_downloads *fg_downloads_create(const struct fg_log *log);
void fg_downloads_destroy(struct fg_downloads *downloads);

/* Waits for the debug file of `path`, and returns a descriptor or -1. `downloads` may be NULL. */
int fg_downloads_open(struct fg_downloads *downloads, struct fg_span build_id, const char *path);

#endif
