/* What the fuzz targets share. */
#ifndef FG_TESTS_FUZZ_SUPPORT_FUZZ_H
#define FG_TESTS_FUZZ_SUPPORT_FUZZ_H

#include <stdint.h>

#include "fg/base/options.h"
#include "fg/base/output.h"

/* Above the kernel's limit, so that no input leads to a real process. */
#define NO_SUCH_PID 5000000

/* libFuzzer calls this with each input. Every target defines it, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stops the run, as a finding, unless `holds`. */
void require(bool holds, const char *claim);

/* Moves `size` bytes from the start of `rest` to `value`, with zeros for any that are missing. */
void take_bytes(struct fg_span *rest, void *value, size_t size);
uint8_t take_byte(struct fg_span *rest);

/* Reads every byte, so that ASan checks them. */
void touch(const void *bytes, size_t size);

/* Silent options whose one input is a file of `content`, until the next call. */
struct fg_io_options io_of(struct fg_span content);

/* An output that keeps nothing. */
struct fg_output *open_sink(void);

#endif
