#include "listener.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"

#define SOCKET_PREFIX ".fg-record-"

enum {
    /* A younger socket may be about to listen. */
    STALE_SECONDS = 60,
    /* How many processes may start while we are not running. The kernel may allow fewer. */
    BACKLOG = 4096,
    /* An agent is silent only if it is preempted between two system calls. */
    MOST_SILENT = 256,
};

static bool draw_word(char word[FG_SECRET_LENGTH + 1])
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof(bits)) != 0)
        return false;
    snprintf(word, FG_SECRET_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return true;
}

static int listen_at(const char *name, bool is_abstract)
{
    struct sockaddr_un address = {AF_UNIX};
    if (is_abstract + strlen(name) >= sizeof(address.sun_path))
        return -1;
    memcpy(address.sun_path + is_abstract, name, strlen(name));
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        (setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0 ||
         bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
         listen(listener, BACKLOG) != 0))
        fg_close(&listener);
    return listener;
}

static bool refuses_connections(const char *folder, const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    int length = snprintf(address.sun_path, sizeof(address.sun_path), "%s%s", folder, name);
    FG_AUTO_CLOSE int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return link >= 0 && (size_t)length < sizeof(address.sun_path) &&
           connect(link, (struct sockaddr *)&address, sizeof(address)) != 0 &&
           errno == ECONNREFUSED;
}

/* A recorder that ends by a signal, such as that of a closed pipe, leaves its socket behind. */
static void remove_stale_sockets(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (strncmp(entry->d_name, SOCKET_PREFIX, strlen(SOCKET_PREFIX)) == 0 &&
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISSOCK(status.st_mode) && status.st_uid == geteuid() &&
            time(NULL) - status.st_mtime > STALE_SECONDS &&
            refuses_connections(folder, entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

/* The command inherits them, and they evidently allow what the agents will do. */
static unsigned count_own_filters(void)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_read_file("/proc/self/status", &text))
        return 0;
    uint64_t count = 0;
    /* Before Linux 5.9 there is only the mode. */
    if (!fg_parse_decimal(fg_status_field(fg_buffer_span(&text), "Seccomp_filters"), &count))
        return fg_parse_decimal(fg_status_field(fg_buffer_span(&text), "Seccomp"), &count) &&
               count > 0;
    return (unsigned)FG_MIN(count, FG_MOST_FILTERS);
}

static size_t silent_allowance(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return FG_MIN(limit.rlim_cur / 8 + 1, MOST_SILENT);
}

bool fg_listener_init(struct fg_listener *listener, const char *agent, uint64_t period,
                      struct fg_error *error)
{
    *listener = (struct fg_listener){{-1, -1}, .most_silent = silent_allowance()};
    char word[FG_SECRET_LENGTH + 1];
    /* If we may not make one, neither may the agents. */
    FG_AUTO_CLOSE int trial = memfd_create("fg-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (trial < 0 || !draw_word(word) || !draw_word(listener->secret))
        return fg_fail_errno(error, errno, "the timer source cannot make shared memory");
    FG_AUTO_FREE char *folder = fg_format("%.*s", (int)(strrchr(agent, '/') + 1 - agent), agent);
    remove_stale_sockets(folder);
    listener->path = fg_format("%s" SOCKET_PREFIX "%.16s", folder, word);
    listener->sockets[0] = listen_at(listener->path + strlen(folder), true);
    if (listener->sockets[0] < 0)
        return fg_fail_errno(error, errno, "the timer source cannot make its socket");
    /* Without the file, only other network namespaces are missed. Any user may have to connect. */
    listener->sockets[1] = listen_at(listener->path, false);
    if (listener->sockets[1] >= 0)
        chmod(listener->path, 0666);
    struct stat status;
    uint64_t pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    listener->address =
        fg_format("%02u:%s:%d:%u:%" PRIu64 ":%" PRIu64 ":%s", count_own_filters(), listener->secret,
                  getpid(), geteuid(), pid_namespace, period, listener->path);
    return true;
}

/* Nothing can be sent once it is shut down, so one with nothing waiting is safe to close here. */
static void close_socket(struct fg_listener *listener, int socket)
{
    shutdown(socket, SHUT_RD);
    int waiting = accept4(socket, NULL, NULL, SOCK_CLOEXEC);
    if (waiting < 0 && errno != EMFILE && errno != ENFILE) {
        close(socket);
        return;
    }
    fg_closer_close(&listener->closer, waiting);
    fg_closer_close(&listener->closer, socket);
}

void fg_listener_deinit(struct fg_listener *listener)
{
    if (listener->sockets[1] >= 0)
        unlink(listener->path);
    for (size_t index = 0; index < FG_LISTENER_COUNT; index++)
        if (listener->sockets[index] >= 0)
            close_socket(listener, listener->sockets[index]);
    for (size_t index = 0; index < listener->silent.count; index++)
        fg_closer_close(&listener->closer, listener->silent.items[index].link);
    FG_ARRAY_FREE(&listener->silent);
    fg_closer_deinit(&listener->closer);
    free(listener->path);
    free(listener->address);
}

struct service {
    struct fg_listener *listener;
    fg_arrival_taker *take;
    void *context;
};

static void finish(const struct service *service, struct fg_arrival arrival)
{
    struct fg_listener *listener = service->listener;
    enum fg_reception reception =
        fg_greeting_receive(&arrival, listener->secret, &listener->closer);
    if (reception == FG_RECEIVED)
        service->take(service->context, &arrival);
    listener->unusable_channels += reception == FG_RECEIVED_UNUSABLE;
    if (reception == FG_RECEIVED || reception == FG_RECEIVED_NOTHING)
        close(arrival.link);
    else
        fg_closer_close(&listener->closer, arrival.link);
}

static void finish_silent(const struct service *service, size_t index)
{
    struct fg_listener *listener = service->listener;
    struct fg_arrival *place = &listener->silent.items[index];
    finish(service, *place);
    memmove(place, place + 1, (--listener->silent.count - index) * sizeof(*place));
}

/* A process gets one place among the silent, so that it cannot push the others out. */
static void greet(const struct service *service, struct fg_arrival arrival)
{
    struct fg_listener *listener = service->listener;
    socklen_t size = sizeof(arrival.peer);
    getsockopt(arrival.link, SOL_SOCKET, SO_PEERCRED, &arrival.peer, &size);
    for (size_t index = listener->silent.count; index-- > 0;)
        if (listener->silent.items[index].peer.pid == arrival.peer.pid)
            finish_silent(service, index);
    if (poll(&(struct pollfd){arrival.link, POLLIN}, 1, 0) > 0) {
        finish(service, arrival);
        return;
    }
    if (listener->silent.count == listener->most_silent)
        finish_silent(service, 0);
    FG_ARRAY_PUSH(&listener->silent, arrival);
}

static void revisit_silent(const struct service *service)
{
    const struct fg_listener *listener = service->listener;
    struct pollfd watches[MOST_SILENT];
    size_t count = listener->silent.count;
    for (size_t index = 0; index < count; index++)
        watches[index] = (struct pollfd){listener->silent.items[index].link, POLLIN};
    if (count == 0 || poll(watches, count, 0) <= 0)
        return;
    for (size_t index = count; index-- > 0;)
        if (watches[index].revents)
            finish_silent(service, index);
}

/* One backlog's worth at most, so that a flood does not keep the samples waiting. */
static size_t accept_all(const struct service *service, unsigned index)
{
    size_t count = 0;
    for (; count <= BACKLOG; count++) {
        int link = accept4(service->listener->sockets[index], NULL, NULL, SOCK_CLOEXEC);
        if (link < 0)
            return count + (errno != EAGAIN);
        greet(service, (struct fg_arrival){link, .listener = index});
    }
    return count;
}

size_t fg_listener_serve(struct fg_listener *listener, fg_arrival_taker *take, void *context)
{
    struct service service = {listener, take, context};
    revisit_silent(&service);
    /* Even an accept that finds nothing allocates a socket. */
    struct pollfd watches[FG_LISTENER_COUNT];
    for (unsigned index = 0; index < FG_LISTENER_COUNT; index++)
        watches[index] = (struct pollfd){listener->sockets[index], POLLIN};
    poll(watches, FG_LISTENER_COUNT, 0);
    size_t count = 0;
    for (unsigned index = 0; index < FG_LISTENER_COUNT; index++)
        if (watches[index].revents)
            count += accept_all(&service, index);
    return count;
}
