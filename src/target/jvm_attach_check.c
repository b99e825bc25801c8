/* Decides whether a JVM may be sent SIGQUIT, from its signal handlers, its thread names and the
 * counters in its hsperfdata file. */
#include "jvm_attach_check.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

/* The largest that -XX:PerfDataMemorySize allows. */
#define COUNTERS_LIMIT ((size_t)2 << 20)

/* The layout of hsperfdata, version 2, in the byte order of the machine. */
struct prologue {
    unsigned char magic[4];
    unsigned char order_version_and_state[4];
    uint32_t used;
    uint32_t overflow;
    uint64_t modified;
    uint32_t first_entry;
    uint32_t entry_count;
};

struct entry {
    uint32_t length;
    uint32_t name_offset;
    uint32_t vector_length;
    unsigned char type_flags_unit_and_variability[4];
    uint32_t data_offset;
};

static struct fg_span string_at(struct fg_span bytes, size_t offset)
{
    struct fg_span rest = fg_span_drop(bytes, FG_MIN(offset, bytes.length));
    return fg_span_split(&rest, '\0');
}

struct fg_span fg_hotspot_counter(struct fg_span counters, const char *name)
{
    static const struct fg_span none = {"", 0};
    struct prologue prologue;
    struct entry entry;
    if (counters.length < sizeof(prologue) || !fg_span_starts_with(counters, "\xca\xfe\xc0\xc0"))
        return none;
    memcpy(&prologue, counters.bytes, sizeof(prologue));
    struct fg_span rest = fg_span_drop(counters, FG_MIN(prologue.first_entry, counters.length));
    while (rest.length >= sizeof(entry)) {
        memcpy(&entry, rest.bytes, sizeof(entry));
        if (entry.length < sizeof(entry) || entry.length > rest.length)
            break;
        struct fg_span bytes = fg_span_take(rest, entry.length);
        if (fg_span_is(string_at(bytes, entry.name_offset), name))
            return string_at(bytes, entry.data_offset);
        rest = fg_span_drop(rest, entry.length);
    }
    return none;
}

/* The folder is named for the user as the JVM's own passwd file has it, so it is taken from the
 * process's mappings. That also shows the file to be this process's. */
static int open_counters(const struct fg_process_handle *process)
{
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    fg_handle_read(process, "maps", &maps);
    FG_AUTO_FREE char *ending = fg_format("/%d", process->own_pid);
    for (struct fg_span rest = fg_buffer_span(&maps); rest.length > 0;) {
        struct fg_span row = fg_span_split(&rest, '\n');
        if (!fg_span_ends_with(row, ending))
            continue;
        struct fg_span folder = fg_span_base_name(fg_span_take(row, row.length - strlen(ending)));
        if (!fg_span_starts_with(folder, "hsperfdata_"))
            continue;
        const char *problem = NULL;
        FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(folder));
        FG_AUTO_CLOSE int found = fg_handle_find(process, process->tmp, name, S_IFDIR, &problem);
        return fg_handle_open_file(process, found, ending + 1, &problem);
    }
    return -1;
}

static void read_counters(const struct fg_process_handle *process, struct fg_buffer *counters)
{
    FG_AUTO_CLOSE int file = open_counters(process);
    if (file < 0)
        return;
    FG_ARRAY_RESERVE(counters, COUNTERS_LIMIT);
    ssize_t count = pread(file, counters->items, COUNTERS_LIMIT, 0);
    counters->count = (size_t)FG_MAX(count, 0);
}

bool fg_hotspot_add_options(const struct fg_process_handle *process, struct fg_buffer *options)
{
    FG_AUTO_BUFFER struct fg_buffer counters = {0};
    read_counters(process, &counters);
    struct fg_span arguments = fg_hotspot_counter(fg_buffer_span(&counters), "java.rt.vmArgs");
    struct fg_span flags = fg_hotspot_counter(fg_buffer_span(&counters), "java.rt.vmFlags");
    if (arguments.length == 0 && flags.length == 0)
        return false;
    fg_buffer_printf(options, "%.*s %.*s ", FG_SPAN_ARGUMENTS(arguments), FG_SPAN_ARGUMENTS(flags));
    return true;
}

/* For a JVM that publishes no counters, as with -XX:+PerfDisableSharedMem. Only the standard
 * launcher is known to add no options of its own. */
static enum fg_hotspot_readiness judge_options(struct fg_span options)
{
    static const char *const indirections[] = {" @", "-XX:Flags=", "-XX:VMOptionsFile="};
    if (fg_span_find(options, "+DisableAttachMechanism"))
        return FG_HOTSPOT_DISABLED;
    for (size_t index = 0; index < FG_COUNT(indirections); index++)
        if (fg_span_find(options, indirections[index]))
            return FG_HOTSPOT_UNSURE;
    bool is_standard = fg_span_is(fg_span_base_name(fg_span_word(&options)), "java");
    return is_standard ? FG_HOTSPOT_READY : FG_HOTSPOT_UNSURE;
}

enum fg_hotspot_readiness fg_hotspot_readiness(struct fg_process_handle *process,
                                               struct fg_span options)
{
    struct fg_handle_status status = fg_handle_status(process);
    if (!status.is_alive || status.is_stopped || !(status.caught_signals >> (SIGQUIT - 1) & 1) ||
        !fg_handle_has_thread(process, "Signal Dispatch"))
        return FG_HOTSPOT_NOT_NOW;
    /* The JVM removes old attach sockets after Signal Dispatcher starts, and before this does. */
    if (!fg_handle_has_thread(process, "Service Thread"))
        return FG_HOTSPOT_NOT_NOW;

    FG_AUTO_BUFFER struct fg_buffer counters = {0};
    read_counters(process, &counters);
    struct fg_span abilities =
        fg_hotspot_counter(fg_buffer_span(&counters), "sun.rt.jvmCapabilities");
    if (abilities.length == 0)
        return judge_options(options);
    return abilities.bytes[0] == '1' ? FG_HOTSPOT_READY : FG_HOTSPOT_DISABLED;
}
