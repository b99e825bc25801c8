/* Where tracefs is not mounted, root reads it through a mount that is attached to no folder. Nobody
 * else can see that, and it ends when its descriptor is closed. */
#include "fg/os/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/base/number.h"

static const char *const tracing_folders[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

/* -1 on failure. */
static int mount_detached(void)
{
    FG_AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

enum search {
    FOUND,
    NO_TRACEFS,
    REFUSED,
    NO_TRACEPOINT,
};

static enum search read_format_in(const char *root, struct fg_span name, struct fg_buffer *format)
{
    struct fg_span system = fg_span_split(&name, ':');
    FG_AUTO_FREE char *folder = fg_format("%s/events", root);
    FG_AUTO_FREE char *path = fg_format("%s/%.*s/%.*s/format", folder, FG_SPAN_ARGUMENTS(system),
                                        FG_SPAN_ARGUMENTS(name));
    if (fg_read_file(path, format))
        return FOUND;
    if (errno == EACCES || errno == EPERM)
        return REFUSED;
    return access(folder, F_OK) == 0 ? NO_TRACEPOINT : NO_TRACEFS;
}

bool fg_tracepoint_read_format(struct fg_span name, struct fg_buffer *format,
                               struct fg_error *error)
{
    enum search worst = NO_TRACEFS;
    for (size_t index = 0; index < FG_COUNT(tracing_folders); index++) {
        enum search search = read_format_in(tracing_folders[index], name, format);
        if (search == FOUND)
            return true;
        if (search == NO_TRACEPOINT)
            return fg_fail(
                error, "this kernel has no tracepoint %.*s; the available ones are in %s/events",
                FG_SPAN_ARGUMENTS(name), tracing_folders[index]);
        worst = FG_MAX(worst, search);
    }
    FG_AUTO_CLOSE int mount = mount_detached();
    if (mount < 0)
        return fg_fail(error, "cannot look up the tracepoint %.*s: %s", FG_SPAN_ARGUMENTS(name),
                       worst == REFUSED ? "this user may not read tracefs; run as root"
                                        : "tracefs is not mounted; run as root, or "
                                          "mount -t tracefs none /sys/kernel/tracing");
    FG_AUTO_FREE char *root = fg_format("/proc/self/fd/%d", mount);
    return read_format_in(root, name, format) == FOUND ||
           fg_fail(error,
                   "this kernel has no tracepoint %.*s; to list those that it has, "
                   "mount -t tracefs none /sys/kernel/tracing",
                   FG_SPAN_ARGUMENTS(name));
}

/* The number that follows the first `label`. */
static bool number_after(struct fg_span text, const char *label, uint64_t *number)
{
    const char *found = fg_span_find(text, label);
    if (!found)
        return false;
    text = fg_span_drop(text, (size_t)(found - text.bytes) + strlen(label));
    return fg_parse_decimal(fg_span_take(text, fg_span_count_digits(text)), number);
}

bool fg_tracepoint_id(struct fg_span format, uint64_t *id)
{
    return number_after(format, "\nID: ", id);
}

/* A line is such as "<tab>field:pid_t pid;<tab>offset:24;<tab>size:4;<tab>signed:1;". */
bool fg_tracepoint_field(struct fg_span format, const char *name, size_t size, size_t *offset)
{
    FG_AUTO_FREE char *label = fg_format(" %s;\toffset:", name);
    while (format.length > 0) {
        struct fg_span line = fg_span_split(&format, '\n');
        uint64_t place, length;
        if (number_after(line, label, &place) && number_after(line, "size:", &length)) {
            *offset = place;
            return length == size;
        }
    }
    return false;
}
