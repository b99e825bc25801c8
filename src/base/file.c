/* Reads a file to its end, since files in /proc and /sys do not report their size. */
#include "fg/base/file.h"

#include <fcntl.h>

#include "fg/base/descriptor.h"

enum {
    READ_SIZE = 4096
};

bool fg_read_file(const char *path, struct fg_buffer *content)
{
    content->count = 0;
    FG_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = descriptor < 0 ? -1 : 1;
    while (count > 0) {
        FG_ARRAY_RESERVE(content, content->count + READ_SIZE);
        count = fg_read_some(descriptor, content->items + content->count,
                             content->capacity - content->count);
        content->count += (size_t)FG_MAX(count, 0);
    }
    fg_buffer_text(content);
    return count == 0;
}
