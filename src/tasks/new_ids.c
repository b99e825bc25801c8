#include "fg/tasks/new_ids.h"

#include <fcntl.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/procfs.h"

/* Beyond this many, listing the processes is no slower than asking about each id. */
#define MOST_IDS 512

/* An id is given out before its thread shows in /proc, and the maker may be preempted in between.
 * Most that do not show have exited, so only the newest are looked for more than twice. */
#define LONGEST_BIRTH (20 * FG_MILLISECOND)
#define MOST_AWAITED 4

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

void fg_births_init(struct fg_births *births)
{
    /* Both end with the id. Some containers fake the second; some kernels lack the first. */
    int descriptor = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        descriptor = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    *births = (struct fg_births){.descriptor = descriptor, .last_id = read_last_id(descriptor)};
}

void fg_births_deinit(struct fg_births *births)
{
    fg_close(&births->descriptor);
    FG_ARRAY_FREE(&births->unseen);
    FG_ARRAY_FREE(&births->found);
}

static bool look_up(struct fg_births *births, pid_t tid)
{
    FG_AUTO_BUFFER struct fg_buffer status = {0};
    uint64_t pid = 0;
    uint64_t parent = 0;
    if (!fg_proc_read(tid, tid, "status", &status) ||
        !fg_parse_decimal(fg_status_field(fg_buffer_span(&status), "Tgid"), &pid) ||
        !fg_parse_decimal(fg_status_field(fg_buffer_span(&status), "PPid"), &parent))
        return false;
    FG_ARRAY_PUSH(&births->found, (struct fg_birth){tid, (pid_t)pid, (pid_t)parent});
    return true;
}

bool fg_births_poll(struct fg_births *births)
{
    births->found.count = 0;
    uint64_t now = fg_now();
    size_t kept = 0;
    for (size_t index = 0; index < births->unseen.count; index++) {
        struct fg_unseen_id unseen = births->unseen.items[index];
        if (!look_up(births, unseen.tid) && now < unseen.time + LONGEST_BIRTH &&
            index + MOST_AWAITED >= births->unseen.count)
            births->unseen.items[kept++] = unseen;
    }
    births->unseen.count = kept;

    pid_t known = births->last_id;
    births->last_id = read_last_id(births->descriptor);
    if (births->last_id == 0 || births->last_id < known || births->last_id - known > MOST_IDS)
        return false;
    for (pid_t tid = known + 1; tid <= births->last_id; tid++)
        if (!look_up(births, tid))
            FG_ARRAY_PUSH(&births->unseen, (struct fg_unseen_id){tid, now});
    return true;
}
