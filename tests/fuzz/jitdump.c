/* A jitdump file, read when half of it is there and again when it is whole. */
#include <fcntl.h>

#include "support/fuzz.h"
#include "target/jitdump.h"

/* So small that old entries are dropped. */
#define TABLE_LIMIT 4096

static void check_code(struct fg_jitdump *dump)
{
    for (const struct fg_current_code *current = TAILQ_FIRST(&dump->code.by_age); current;
         current = TAILQ_NEXT(current, by_age)) {
        uint64_t address = current->range.end - 1;
        const struct fg_code_entry *entry = &current->range.code->entry;
        require(entry->start <= address && address < entry->end, "an entry holds its range");
        require(strlen(entry->name.bytes) == entry->name.length, "a name is a string");
        struct fg_jitdump_line line = fg_jitdump_line(dump, entry, address);
        touch(line.file.bytes, line.file.length);
        entry = fg_code_table_find(&dump->code, address, entry->arrival.earliest - 1, 1).entry;
        require(!entry || (entry->start <= address && address < entry->end),
                "an earlier entry holds the address");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span bytes = {(const char *)data, size};
    struct fg_jitdump dump;
    fg_jitdump_init(&dump);
    dump.code.size_limit = TABLE_LIMIT;
    fg_jit_file_adopt(&dump.file, open(io_of(bytes).inputs[0], O_RDONLY | O_CLOEXEC));
    const struct fg_span versions[] = {fg_span_take(bytes, size / 2), bytes};
    for (size_t index = 0; index < FG_COUNT(versions); index++) {
        io_of(versions[index]);
        fg_jitdump_update(&dump);
        check_code(&dump);
    }
    fg_jitdump_deinit(&dump);
    return 0;
}
