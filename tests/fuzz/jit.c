/* What a runtime writes: a map file, which grows and is then rewritten, and a JVM's counters. */
#include <fcntl.h>
#include <unistd.h>

#include "fg/base/number.h"
#include "runtime/runtime.h"
#include "support/fuzz.h"
#include "target/jvm_attach_check.h"
#include "target/jvm_snapshots.h"
#include "target/perf_map.h"

/* So small that old entries are dropped. */
#define TABLE_LIMIT 2048

static void check_code(const struct fg_code_table *table, struct fg_jvm_snapshots *snapshots,
                       struct fg_span text)
{
    uint64_t address;
    while (text.length > 0) {
        struct fg_span line = fg_span_split(&text, '\n');
        if (!fg_parse_hex(fg_span_word(&line), &address))
            continue;
        const struct fg_code_entry *code = fg_code_table_newest(table, address);
        if (!code)
            continue;
        require(code->start <= address && address < code->end, "an entry holds the address");
        require(code->name.length > 0 && !strchr(code->name.bytes, '\n'), "a name is one line");
        const struct fg_code_entry *old = fg_code_table_find(table, address, 1, 0).entry;
        require(!old || (old->start <= address && address < old->end), "so does an earlier one");
        fg_jvm_snapshots_find(snapshots, address, snapshots->count);
        FG_AUTO_BUFFER struct fg_buffer untiered = {0};
        fg_add_untiered_name(&untiered, code->name);
    }
}

static void read_map(struct fg_span text)
{
    struct fg_process_handle target = {
        .pid = NO_SUCH_PID, .own_pid = NO_SUCH_PID, .proc = -1, .tmp = -1};
    struct fg_perf_map map;
    fg_perf_map_init(&map, &target);
    map.code.size_limit = TABLE_LIMIT;
    struct fg_jvm_snapshots snapshots;
    fg_jvm_snapshots_init(&snapshots, TABLE_LIMIT);
    map.file.descriptor = open(io_of(text).inputs[0], O_RDONLY | O_CLOEXEC);
    size_t half = text.length / 2;
    const struct fg_span versions[] = {fg_span_take(text, half), text, fg_span_drop(text, half)};
    for (size_t index = 0; index < FG_COUNT(versions); index++) {
        io_of(versions[index]);
        fg_perf_map_update(&map, &target, 0);
        fg_jvm_snapshots_add(&snapshots, &map.code, (struct fg_time_bounds){index + 1, index + 2},
                             true);
        check_code(&map.code, &snapshots, text);
    }
    fg_jvm_snapshots_deinit(&snapshots);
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
