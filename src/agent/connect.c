/* Reaching fg-record's socket. Nothing here waits, and all but read_address may follow a fork. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "agent.h"

/* Moves `text` past the number and its colon, or sets it to NULL. */
static uint64_t take_number(const char **text)
{
    if (!*text)
        return 0;
    char *end;
    uint64_t number = strtoull(*text, &end, 10);
    *text = *end == ':' ? end + 1 : NULL;
    return number;
}

/* One that does not fit is left without a family. */
static void set_address(struct sockaddr_un *address, const char *start, size_t length,
                        const char *rest)
{
    if (length + strlen(rest) >= sizeof(address->sun_path))
        return;
    address->sun_family = AF_UNIX;
    stpcpy(mempcpy(address->sun_path, start, length), rest);
}

bool read_address(const char *text)
{
    struct recorder *recorder = &agent.recorder;
    agent.safe_filters = (unsigned)take_number(&text);
    if (!text || strlen(text) <= FG_SECRET_LENGTH)
        return false;
    memcpy(recorder->secret, text, FG_SECRET_LENGTH);
    text += FG_SECRET_LENGTH + 1;
    const char *pid = text;
    recorder->pid = (pid_t)take_number(&text);
    recorder->user = (uid_t)take_number(&text);
    recorder->pid_namespace = take_number(&text);
    agent.period = (int64_t)take_number(&text);
    char root[32];
    size_t pid_length = strcspn(pid, ":");
    if (!text || text[0] != '/' || agent.period <= 0 || pid_length > sizeof(root) / 2)
        return false;
    stpcpy(mempcpy(stpcpy(root, "/proc/"), pid, pid_length), "/root");
    set_address(&recorder->addresses[0], "", 1, strrchr(text, '/') + 1);
    set_address(&recorder->addresses[1], "", 0, text);
    set_address(&recorder->addresses[2], root, strlen(root), text);
    return true;
}

/* A user namespace may show fg-record's user as ours, as its root, or as it shows the real root. */
static bool is_recorder_user(uid_t user)
{
    struct stat status = {0};
    return user == agent.recorder.user || user == 0 || user == KERNEL(SYS_geteuid, 0) ||
           (KERNEL(SYS_newfstatat, AT_FDCWD, "/proc", &status, 0) == 0 && user == status.st_uid);
}

/* Anyone may bind the name in another network namespace, or once fg-record has gone. */
static bool is_recorder(long link, bool is_for_samples)
{
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    if (KERNEL(SYS_getsockopt, link, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    return (peer.pid == agent.recorder.pid || (peer.pid == 0 && !is_for_samples)) &&
           is_recorder_user(peer.uid);
}

long connect_recorder(struct handover handover)
{
    long failure = -ECONNREFUSED;
    const struct sockaddr_un *addresses = agent.recorder.addresses;
    for (size_t index = 0; index < sizeof(agent.recorder.addresses) / sizeof(*addresses); index++) {
        if (addresses[index].sun_family != AF_UNIX)
            continue;
        long link = KERNEL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (link < 0)
            break;
        long result = KERNEL(SYS_connect, link, &addresses[index], sizeof(*addresses));
        if (result == 0 && is_recorder(link, handover.is_for_samples))
            return link;
        KERNEL(SYS_close, link);
        failure = result == -EAGAIN ? result : failure;
        /* The backlog of the next socket is the reserve. */
        if (result == -EAGAIN && !handover.is_urgent)
            break;
    }
    return failure;
}

static size_t put_control(char *place, int type, const void *data, size_t size)
{
    struct cmsghdr *header = (struct cmsghdr *)place;
    *header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, type};
    memcpy(CMSG_DATA(header), data, size);
    return CMSG_SPACE(size);
}

long send_greeting(long link, long memory, bool is_fork)
{
    struct fg_greeting greeting = {.time = (uint64_t)read_clock(CLOCK_MONOTONIC), is_fork};
    memcpy(greeting.secret, agent.recorder.secret, FG_SECRET_LENGTH);
    _Alignas(
        struct cmsghdr) char control[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))] = {
        0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&greeting, sizeof(greeting)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = put_control(control, SCM_RIGHTS, &(int){(int)memory}, sizeof(int)),
    };
    if (KERNEL(SYS_geteuid, 0) == 0) {
        struct ucred proof = {(pid_t)KERNEL(SYS_getpid, 0), FG_PRIVILEGE_PROOF_UID,
                              (gid_t)KERNEL(SYS_getegid, 0)};
        struct msghdr with_proof = message;
        with_proof.msg_controllen +=
            put_control(control + message.msg_controllen, SCM_CREDENTIALS, &proof, sizeof(proof));
        long result = KERNEL(SYS_sendmsg, link, &with_proof, MSG_NOSIGNAL);
        if (result > 0)
            return result;
    }
    return KERNEL(SYS_sendmsg, link, &message, MSG_NOSIGNAL);
}
