/* Accepts the agents' connections, and maps the channel that each sends. A process makes a new
 * channel after each fork or exec, and SO_PEERCRED tells us whose it is, so no process can read or
 * alter another's samples.
 *
 * Any local user can connect, so nothing here blocks on a peer. Closing a descriptor that a peer
 * has sent can block for as long as the peer likes: a FUSE file is flushed to its server, and a
 * socket may linger. So the handshake is only peeked at, since reading it would close any
 * descriptor that did not fit in the control buffer, and whatever may hold such a descriptor is
 * closed on another thread. That can delay fg-record's exit, but not the recording. */
#include "listener.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/file.h"
#include "fg/base/number.h"
#include "fg/os/procfs.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

#define SOCKET_PREFIX ".fg-record-"

enum {
    /* A younger socket may be about to listen. */
    STALE_SECONDS = 60,
    /* How many processes may start while we are not running. The kernel may allow fewer. */
    BACKLOG = 4096,
    /* An agent's connection is pending only if it is preempted between connect and sendmsg. */
    MOST_PENDING = 256,
    MOST_CLOSING_THREADS = 256,
    CLOSING_STACK_BYTES = 128 << 10,
};

static bool make_random_hex(char text[FG_SECRET_LENGTH + 1])
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof(bits)) != 0)
        return false;
    snprintf(text, FG_SECRET_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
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
    FG_AUTO_CLOSE int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return descriptor >= 0 && (size_t)length < sizeof(address.sun_path) &&
           connect(descriptor, (struct sockaddr *)&address, sizeof(address)) != 0 &&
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

/* The command inherits our seccomp filters, which evidently allow the calls that agents make. */
static unsigned count_seccomp_filters(void)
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

static size_t pending_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return FG_MIN(limit.rlim_cur / 8 + 1, MOST_PENDING);
}

bool fg_listener_init(struct fg_listener *listener, const char *agent, uint64_t period,
                      uint64_t grace, struct fg_error *error)
{
    *listener = (struct fg_listener){{-1, -1}, .most_pending = pending_limit()};
    char suffix[FG_SECRET_LENGTH + 1];
    /* If we cannot create a memfd, neither can the agents. */
    FG_AUTO_CLOSE int trial = memfd_create("fg-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (trial < 0 || !make_random_hex(suffix) || !make_random_hex(listener->secret))
        return fg_fail_errno(error, errno, "the timer source cannot make shared memory");
    FG_AUTO_FREE char *folder = fg_format("%.*s", (int)(strrchr(agent, '/') + 1 - agent), agent);
    remove_stale_sockets(folder);
    listener->path = fg_format("%s" SOCKET_PREFIX "%.16s", folder, suffix);
    listener->sockets[0] = listen_at(listener->path + strlen(folder), true);
    if (listener->sockets[0] < 0)
        return fg_fail_errno(error, errno, "the timer source cannot make its socket");
    /* Without the file, only other network namespaces are missed. Any user may have to connect. */
    listener->sockets[1] = listen_at(listener->path, false);
    if (listener->sockets[1] >= 0)
        chmod(listener->path, 0666);
    struct stat status;
    uint64_t pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
    listener->address = fg_format("%02u:%s:%d:%u:%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%s",
                                  count_seccomp_filters(), listener->secret, getpid(), geteuid(),
                                  pid_namespace, period, grace, listener->path);
    return true;
}

static void *close_descriptor(void *descriptor)
{
    close((int)(intptr_t)descriptor);
    return NULL;
}

/* Closes it on a thread of its own. While too many of those are blocked, it is left open. */
static void close_in_background(struct fg_listener *listener, int descriptor)
{
    size_t kept = 0;
    for (size_t index = 0; index < listener->closing_threads.count; index++)
        if (pthread_tryjoin_np(listener->closing_threads.items[index], NULL) != 0)
            listener->closing_threads.items[kept++] = listener->closing_threads.items[index];
    listener->closing_threads.count = kept;
    if (kept >= MOST_CLOSING_THREADS)
        return;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, CLOSING_STACK_BYTES);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, close_descriptor, (void *)(intptr_t)descriptor) == 0)
        FG_ARRAY_PUSH(&listener->closing_threads, thread);
    pthread_attr_destroy(&attributes);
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
    close_in_background(listener, waiting);
    close_in_background(listener, socket);
}

void fg_listener_deinit(struct fg_listener *listener)
{
    if (listener->sockets[1] >= 0)
        unlink(listener->path);
    for (size_t index = 0; index < FG_LISTENER_COUNT; index++)
        if (listener->sockets[index] >= 0)
            close_socket(listener, listener->sockets[index]);
    for (size_t index = 0; index < listener->pending.count; index++)
        close_in_background(listener, listener->pending.items[index].descriptor);
    FG_ARRAY_FREE(&listener->pending);
    for (size_t index = 0; index < listener->closing_threads.count; index++)
        pthread_detach(listener->closing_threads.items[index]);
    FG_ARRAY_FREE(&listener->closing_threads);
    free(listener->path);
    free(listener->address);
}

/* With no control buffer, so that nobody without the secret gets a descriptor into this process. */
static bool has_secret(struct fg_connection *connection, const char *secret)
{
    struct fg_handshake *handshake = &connection->handshake;
    if (recv(connection->descriptor, handshake, sizeof(*handshake), MSG_PEEK | MSG_DONTWAIT) !=
        sizeof(*handshake))
        return false;
    /* How long the comparison takes must not tell how much of a guess was right. */
    int difference = 0;
    for (size_t index = 0; index < FG_SECRET_LENGTH; index++)
        difference |= handshake->secret[index] ^ secret[index];
    return difference == 0;
}

/* Returns the first descriptor, or -1. */
static int peek_descriptor(struct fg_connection *connection, bool *has_more)
{
    /* CMSG_SPACE would leave room for a second descriptor. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(sizeof(int))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){&connection->handshake, sizeof(connection->handshake)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };
    if (recvmsg(connection->descriptor, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return -1;
    *has_more = message.msg_flags & MSG_CTRUNC;
    int descriptor = -1;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_RIGHTS && part->cmsg_len >= CMSG_LEN(sizeof(int))) {
            memcpy(&descriptor, CMSG_DATA(part), sizeof(descriptor));
        } else if (part->cmsg_type == SCM_CREDENTIALS) {
            struct ucred claimed;
            memcpy(&claimed, CMSG_DATA(part), sizeof(claimed));
            connection->has_privilege_proof = claimed.uid == FG_PRIVILEGE_PROOF_UID;
        }
    }
    return descriptor;
}

/* Whether no access to it can fault or block. The seals are checked first: only a memfd has them,
 * and the check calls no file system. A hugetlb memfd faults when the pool is empty. */
static bool is_safe_memory(int descriptor)
{
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs volume;
    struct stat status;
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(descriptor, &volume) == 0 &&
           volume.f_type == TMPFS_MAGIC && fstat(descriptor, &status) == 0 &&
           status.st_size == sizeof(struct fg_agent_channel);
}

/* Maps the channel that came with the handshake, if it is safe to use. */
static bool map_channel(struct fg_listener *listener, struct fg_connection *connection)
{
    bool has_more = false;
    int memory = peek_descriptor(connection, &has_more);
    if (memory < 0)
        return false;
    if (has_more || !is_safe_memory(memory)) {
        close_in_background(listener, memory);
        return false;
    }
    void *mapping =
        mmap(NULL, FG_FIRST_MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    close(memory);
    if (mapping == MAP_FAILED)
        return false;
    /* Programs that fg-record starts must not inherit it. */
    madvise(mapping, FG_FIRST_MAPPING_SIZE, MADV_DONTFORK);
    connection->channel = mapping;
    return true;
}

/* Takes the channel from whatever the peer has sent by now, and closes the connection. */
static void finish(struct fg_listener *listener, struct fg_connection connection)
{
    /* A descriptor travels only with bytes, so their count shows that all has been seen. */
    int size = -1;
    if (shutdown(connection.descriptor, SHUT_RD) == 0 &&
        ioctl(connection.descriptor, FIONREAD, &size) == 0 && size == 0) {
        close(connection.descriptor);
    } else if (size != sizeof(connection.handshake) || !has_secret(&connection, listener->secret)) {
        close_in_background(listener, connection.descriptor);
    } else if (!map_channel(listener, &connection)) {
        listener->unusable_channels++;
        close_in_background(listener, connection.descriptor);
    } else {
        listener->handle(listener->context, &connection);
        close(connection.descriptor);
    }
}

static void finish_pending(struct fg_listener *listener, size_t index)
{
    struct fg_connection *place = &listener->pending.items[index];
    finish(listener, *place);
    memmove(place, place + 1, (--listener->pending.count - index) * sizeof(*place));
}

/* A process may have only one pending connection, so that it cannot evict the others. */
static void add_connection(struct fg_listener *listener, struct fg_connection connection)
{
    socklen_t size = sizeof(connection.peer);
    getsockopt(connection.descriptor, SOL_SOCKET, SO_PEERCRED, &connection.peer, &size);
    for (size_t index = listener->pending.count; index-- > 0;)
        if (listener->pending.items[index].peer.pid == connection.peer.pid)
            finish_pending(listener, index);
    if (poll(&(struct pollfd){connection.descriptor, POLLIN}, 1, 0) > 0) {
        finish(listener, connection);
        return;
    }
    if (listener->pending.count == listener->most_pending)
        finish_pending(listener, 0);
    FG_ARRAY_PUSH(&listener->pending, connection);
}

static void poll_pending(struct fg_listener *listener)
{
    struct pollfd descriptors[MOST_PENDING];
    size_t count = listener->pending.count;
    for (size_t index = 0; index < count; index++)
        descriptors[index] = (struct pollfd){listener->pending.items[index].descriptor, POLLIN};
    if (count == 0 || poll(descriptors, count, 0) <= 0)
        return;
    for (size_t index = count; index-- > 0;)
        if (descriptors[index].revents)
            finish_pending(listener, index);
}

/* One backlog's worth at most, so that a flood does not keep the samples waiting. */
static size_t accept_all(struct fg_listener *listener, unsigned index)
{
    size_t count = 0;
    for (; count <= BACKLOG; count++) {
        int descriptor = accept4(listener->sockets[index], NULL, NULL, SOCK_CLOEXEC);
        if (descriptor < 0)
            return count + (errno != EAGAIN);
        add_connection(listener, (struct fg_connection){descriptor, .listener = index});
    }
    return count;
}

size_t fg_listener_serve(struct fg_listener *listener, fg_connection_handler *handle, void *context)
{
    listener->handle = handle;
    listener->context = context;
    poll_pending(listener);
    /* Even an accept that finds nothing allocates a socket. */
    struct pollfd descriptors[FG_LISTENER_COUNT];
    for (unsigned index = 0; index < FG_LISTENER_COUNT; index++)
        descriptors[index] = (struct pollfd){listener->sockets[index], POLLIN};
    poll(descriptors, FG_LISTENER_COUNT, 0);
    size_t count = 0;
    for (unsigned index = 0; index < FG_LISTENER_COUNT; index++)
        if (descriptors[index].revents)
            count += accept_all(listener, index);
    return count;
}

bool fg_connection_peer_is_reaped(const struct fg_connection *connection)
{
    FG_AUTO_CLOSE int process = -1;
    socklen_t size = sizeof(process);
    if (getsockopt(connection->descriptor, SOL_SOCKET, SO_PEERPIDFD, &process, &size) != 0)
        return errno == EINVAL || errno == ESRCH;
    return syscall(SYS_pidfd_send_signal, process, 0, NULL, 0) != 0 && errno == ESRCH;
}
