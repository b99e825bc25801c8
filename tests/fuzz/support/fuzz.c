#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "fg/base/program.h"

const struct fg_program fg_program = {"fuzz", FG_EXIT_TROUBLE};

void require(bool holds, const char *claim)
{
    if (holds)
        return;
    fprintf(stderr, "it is not so that %s\n", claim);
    abort();
}

void take_bytes(struct fg_span *rest, void *value, size_t size)
{
    size_t length = FG_MIN(size, rest->length);
    memset(value, 0, size);
    memcpy(value, rest->bytes, length);
    *rest = fg_span_drop(*rest, length);
}

uint8_t take_byte(struct fg_span *rest)
{
    uint8_t byte;
    take_bytes(rest, &byte, sizeof(byte));
    return byte;
}

void touch(const void *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++)
        (void)((const volatile char *)bytes)[index];
}

struct fg_io_options io_of(struct fg_span content)
{
    static char path[32];
    static const char *const inputs[] = {path};
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    }
    require(ftruncate(file, (off_t)content.length) == 0 &&
                pwrite(file, content.bytes, content.length, 0) == (ssize_t)content.length,
            "the input can be stored");
    return (struct fg_io_options){.inputs = inputs, .input_count = 1, .is_quiet = true};
}

struct fg_output *open_sink(void)
{
    struct fg_error error = {0};
    struct fg_output *output = fg_output_open("/dev/null", FG_OUTPUT_STREAM, &error);
    require(output, "/dev/null opens");
    return output;
}
