/* What a runtime writes: a map file, which grows and is then rewritten, and a JVM's counters. */
#include <fcntl.h>
#include <unistd.h>

#include "fg/base/number.h"
#include "runtime/runtime.h"
#include "support/fuzz.h"
#include "target/jvm_attach_check.h"
#include "target/perf_map.h"

/* So small that old entries are dropped. */
#define TABLE_LIMIT 2048

static void check_code(const struct fg_code_table *table, struct fg_span text)
{
    uint64_t address;
    while (text.length > 0) {
        struct fg_span line = fg_span_split(&text, '\n');
        if (!fg_parse_hex(fg_span_word(&line), &address))
            continue;
        const struct fg_code_range *code = fg_code_table_find(table, address);
        if (!code)
            continue;
        require(code->entry <= code->start && code->start <= address && address < code->end,
                "an entry holds the address");
        require(code->name[0] != '\0' && !strchr(code->name, '\n'), "a name is one line");
        FG_AUTO_BUFFER struct fg_buffer untiered = {0};
        fg_add_untiered_name(&untiered, fg_span_of(code->name));
    }
}

static void read_map(struct fg_span text)
{
    struct fg_process_handle target = {
        .pid = NO_SUCH_PID, .own_pid = NO_SUCH_PID, .proc = -1, .tmp = -1};
    struct fg_perf_map map;
    fg_perf_map_init(&map, &target);
    map.code.size_limit = TABLE_LIMIT;
    map.descriptor = open(io_of(text).inputs[0], O_RDONLY | O_CLOEXEC);
    size_t half = text.length / 2;
    const struct fg_span versions[] = {fg_span_take(text, half), text, fg_span_drop(text, half)};
    for (size_t index = 0; index < FG_COUNT(versions); index++) {
        io_of(versions[index]);
        fg_perf_map_update(&map, &target);
        check_code(&map.code, text);
    }
    fg_perf_map_deinit(&map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span bytes = {(const char *)data, size};
    read_map(bytes);
    struct fg_span value = fg_hotspot_counter(bytes, "key");
    touch(value.bytes, value.length);
    return 0;
}
