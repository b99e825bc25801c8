/* The name tidier, with and without the demangler. */
#include "fg/reader/name.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int demangles = 0; demangles <= 1; demangles++) {
        struct fg_buffer buffer = {0};
        fg_add_tidy_name(&buffer, (struct fg_span){(const char *)data, size}, demangles);
        struct fg_span name = fg_buffer_span(&buffer);
        require(name.length > 0 || size == 0, "a symbol keeps a name");
        require(name.length == 0 ||
                    (!fg_span_find_last(name, ';') && !fg_span_find_last(name, '\n')),
                "a name ends no frame and no line");
        fg_buffer_deinit(&buffer);
    }
    return 0;
}
