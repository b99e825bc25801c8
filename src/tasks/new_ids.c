/* The kernel allocates thread ids in rising order and publishes the last one. So one read shows
 * whether any thread was created since the previous read, and which ids to look up in /proc. */
#include "fg/tasks/new_ids.h"

#include <fcntl.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/procfs.h"

/* Beyond this many, listing the processes is no slower than looking up each id. */
#define MOST_IDS 512

/* An id is allocated before its thread appears in /proc, and the creator may be preempted in
 * between. Most missing ids have exited, so only the newest are looked up more than twice. */
#define PENDING_TIMEOUT (20 * FG_MILLISECOND)
#define MOST_PENDING 4

/* 0 if it cannot be read. */
static pid_t read_last_id(int descriptor)
{
    char text[128];
    ssize_t length = descriptor < 0 ? 0 : pread(descriptor, text, sizeof(text), 0);
    if (length <= 0)
        return 0;
    struct fg_span rest = {text, (size_t)length - 1};
    struct fg_span word = fg_span_word(&rest);
    while (rest.length > 0)
        word = fg_span_word(&rest);
    uint64_t id = 0;
    return fg_parse_decimal(word, &id) ? (pid_t)id : 0;
}

void fg_new_ids_init(struct fg_new_ids *ids)
{
    /* Both end with the id. Some containers fake the second; some kernels lack the first. */
    int descriptor = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        descriptor = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    *ids = (struct fg_new_ids){.descriptor = descriptor, .last_id = read_last_id(descriptor)};
}

void fg_new_ids_deinit(struct fg_new_ids *ids)
{
    fg_close(&ids->descriptor);
    FG_ARRAY_FREE(&ids->pending);
    FG_ARRAY_FREE(&ids->found);
}

static bool look_up(struct fg_new_ids *ids, pid_t tid)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    uint64_t pid = 0;
    uint64_t parent = 0;
    if (!fg_proc_read(tid, tid, "status", &status) ||
        !fg_parse_decimal(fg_status_field(fg_buffer_span(&status), "Tgid"), &pid) ||
        !fg_parse_decimal(fg_status_field(fg_buffer_span(&status), "PPid"), &parent))
        return false;
    FG_ARRAY_PUSH(&ids->found, (struct fg_new_thread){tid, (pid_t)pid, (pid_t)parent});
    return true;
}

bool fg_new_ids_poll(struct fg_new_ids *ids)
{
    ids->found.count = 0;
    uint64_t now = fg_now();
    size_t kept = 0;
    for (size_t index = 0; index < ids->pending.count; index++) {
        struct fg_pending_id pending = ids->pending.items[index];
        if (!look_up(ids, pending.tid) && now < pending.time + PENDING_TIMEOUT &&
            index + MOST_PENDING >= ids->pending.count)
            ids->pending.items[kept++] = pending;
    }
    ids->pending.count = kept;

    pid_t known = ids->last_id;
    ids->last_id = read_last_id(ids->descriptor);
    if (ids->last_id == 0 || ids->last_id < known || ids->last_id - known > MOST_IDS)
        return false;
    for (pid_t tid = known + 1; tid <= ids->last_id; tid++)
        if (!look_up(ids, tid))
            FG_ARRAY_PUSH(&ids->pending, (struct fg_pending_id){tid, now});
    return true;
}
