/* A JVM listens on /tmp/.java_pidPID once it has had SIGQUIT while /tmp/.attach_pidPID exists. A
 * request is a version, a command and three arguments, each ended by NUL. The answer is a status
 * line and the command's output, and then the JVM hangs up. */
#include "jvm_attach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "jvm_attach_check.h"

/* For a JVM to become ready, to start listening, and to answer. */
#define TIMEOUT (30 * FG_SECOND)

#define ANSWER_LIMIT 1024

static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";

static const char *const refusals[] = {
    [FG_HOTSPOT_NOT_NOW] = "it does not handle SIGQUIT as HotSpot does",
    [FG_HOTSPOT_DISABLED] = "it runs with -XX:+DisableAttachMechanism",
    [FG_HOTSPOT_UNSURE] = "without its hsperfdata file, it is not known to accept that request",
};

void fg_jvm_attach_init(struct fg_jvm_attach *attach)
{
    *attach = (struct fg_jvm_attach){.connection = -1};
}

bool fg_jvm_attach_is_busy(const struct fg_jvm_attach *attach)
{
    return attach->connection >= 0 || attach->signal_time != 0;
}

static char *trigger_name(const struct fg_process_handle *process)
{
    return fg_format(".attach_pid%d", process->own_pid);
}

static void remove_trigger(struct fg_jvm_attach *attach, const struct fg_process_handle *process)
{
    FG_AUTO_FREE char *name = trigger_name(process);
    if (attach->owns_trigger)
        unlinkat(process->tmp, name, 0);
    attach->owns_trigger = false;
    attach->signal_time = 0;
}

static bool make_trigger(struct fg_jvm_attach *attach, const struct fg_process_handle *process)
{
    FG_AUTO_FREE char *name = trigger_name(process);
    FG_AUTO_CLOSE int file =
        openat(process->tmp, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    attach->owns_trigger = file >= 0;
    /* In a user namespace, our root maps to no user that the JVM accepts. */
    return file >= 0 &&
           (geteuid() == process->user || fchown(file, process->user, process->group) == 0);
}

static void wake_listener(struct fg_jvm_attach *attach, struct fg_process_handle *process,
                          struct fg_span options)
{
    enum fg_hotspot_readiness readiness = fg_hotspot_readiness(process, options);
    bool has_time_left = fg_now() - attach->first_try_time < TIMEOUT;
    if (readiness == FG_HOTSPOT_NOT_NOW && (has_time_left || fg_handle_status(process).is_stopped))
        return;
    if (readiness != FG_HOTSPOT_READY) {
        attach->refusal = refusals[readiness];
    } else if (!make_trigger(attach, process)) {
        /* Another tool may be attaching at this moment. */
        if (errno != EEXIST || !has_time_left)
            attach->refusal = "a file cannot be made in its /tmp";
    } else if (!fg_handle_signal(process, SIGQUIT)) {
        attach->refusal = "it cannot be signalled";
    } else {
        attach->was_signalled = true;
        attach->signal_time = fg_now();
    }
}

/* The JVM serves its own user and group. The raw calls change this thread alone. */
static bool connect_as_owner(int connection, const struct fg_process_handle *process,
                             int socket_file)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", socket_file);
    gid_t group = getegid();
    bool switches = geteuid() == 0 && (process->user != 0 || process->group != group);
    if (switches) {
        syscall(SYS_setresgid, -1, process->group, -1);
        syscall(SYS_setresuid, -1, process->user, -1);
    }
    bool is_connected = connect(connection, (struct sockaddr *)&address, sizeof(address)) == 0;
    if (switches) {
        syscall(SYS_setresuid, -1, 0, -1);
        syscall(SYS_setresgid, -1, group, -1);
    }
    return is_connected;
}

/* -1 unless the process itself is listening. */
static int connect_to_listener(const struct fg_process_handle *process)
{
    const char *problem = NULL;
    FG_AUTO_FREE char *name = fg_format(".java_pid%d", process->own_pid);
    FG_AUTO_CLOSE int file = fg_handle_find(process, process->tmp, name, S_IFSOCK, &problem);
    if (file < 0)
        return -1;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    if (connection >= 0 && (!connect_as_owner(connection, process, file) ||
                            getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
                            peer.pid != process->pid))
        fg_close(&connection);
    return connection;
}

static void ask(struct fg_jvm_attach *attach, struct fg_process_handle *process,
                struct fg_span options, const struct fg_perf_map *map)
{
    /* The JVM would write through a link, and hang on a FIFO with its compilers locked out. */
    const char *problem = NULL;
    FG_AUTO_CLOSE int existing =
        fg_handle_find(process, process->tmp, map->name, S_IFREG, &problem);
    if (problem) {
        attach->refusal = "something else is in the place of its map file";
        return;
    }
    attach->connection = connect_to_listener(process);
    if (attach->connection >= 0) {
        remove_trigger(attach, process);
        attach->owns_map = existing < 0;
        attach->asked_time = fg_now();
        attach->answer.count = 0;
        if (send(attach->connection, request, sizeof(request), MSG_NOSIGNAL) < 0)
            fg_close(&attach->connection);
    } else if (!attach->was_signalled) {
        wake_listener(attach, process, options);
    } else if (fg_now() - FG_MAX(attach->signal_time, attach->asked_time) > TIMEOUT) {
        attach->refusal = "it does not listen on its attach socket";
    }
}

static void take_map(struct fg_jvm_attach *attach, const struct fg_process_handle *process,
                     struct fg_perf_map *map)
{
    fg_close(&attach->connection);
    fg_perf_map_rewind(map);
    fg_perf_map_update(map, process, 0);
    if (attach->owns_map)
        unlinkat(process->tmp, map->name, 0);
    attach->owns_map = false;
}

static bool read_answer(struct fg_jvm_attach *attach, const struct fg_process_handle *process,
                        struct fg_perf_map *map)
{
    struct fg_buffer *answer = &attach->answer;
    FG_ARRAY_RESERVE(answer, ANSWER_LIMIT);
    ssize_t count = 0;
    while ((count = read(attach->connection, answer->items + answer->count,
                         ANSWER_LIMIT - answer->count)) > 0)
        answer->count += (size_t)count;
    if (count < 0 && errno == EAGAIN) {
        if (fg_now() - attach->asked_time > TIMEOUT)
            attach->refusal = "it did not answer";
        return false;
    }
    take_map(attach, process, map);
    struct fg_span text = fg_buffer_span(answer);
    if (fg_span_find(text, "Unknown diagnostic command"))
        attach->refusal = "Compiler.perfmap needs Java 17 or later";
    else if (fg_span_starts_with(text, "0\n"))
        return true;
    else if (text.length > 0)
        attach->refusal = "it turned the request down";
    return false;
}

bool fg_jvm_attach_step(struct fg_jvm_attach *attach, struct fg_process_handle *process,
                        struct fg_span options, struct fg_perf_map *map)
{
    if (attach->refusal)
        return false;
    if (attach->first_try_time == 0)
        attach->first_try_time = fg_now();
    bool has_snapshot = false;
    if (attach->connection >= 0)
        has_snapshot = read_answer(attach, process, map);
    else
        ask(attach, process, options, map);
    if (attach->refusal)
        fg_jvm_attach_end(attach, process, map);
    return has_snapshot;
}

void fg_jvm_attach_end(struct fg_jvm_attach *attach, const struct fg_process_handle *process,
                       struct fg_perf_map *map)
{
    if (attach->connection >= 0)
        take_map(attach, process, map);
    remove_trigger(attach, process);
    fg_buffer_deinit(&attach->answer);
    attach->answer = (struct fg_buffer){0};
}
