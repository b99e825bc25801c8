/* Creates the channel, the memory that this process shares with fg-record, and sends it over
 * fg-record's socket. fg/agent/handshake.h describes the protocol.
 *
 * Nothing here waits for fg-record, and everything but parse_agent_variable is safe after a fork.
 * No descriptor stays open, so a program may close them all. The mapping is MADV_DONTFORK, so no
 * child inherits it, however the child is made, and no process can read another's samples. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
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

/* An address that does not fit is left with no sun_family, and is skipped. */
static void set_address(struct sockaddr_un *address, const char *start, size_t length,
                        const char *rest)
{
    if (length + strlen(rest) >= sizeof(address->sun_path))
        return;
    address->sun_family = AF_UNIX;
    stpcpy(mempcpy(address->sun_path, start, length), rest);
}

bool parse_agent_variable(const char *text)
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
    agent.first_grace = (int64_t)take_number(&text);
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

/* In a user namespace, fg-record's uid may appear as ours, as 0, or as the uid that the real root
 * appears as, which owns /proc. */
static bool is_recorder_user(uid_t user)
{
    struct stat status = {0};
    return user == agent.recorder.user || user == 0 || user == SYSCALL(SYS_geteuid, 0) ||
           (SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc", &status, 0) == 0 && user == status.st_uid);
}

/* Anyone may bind the name in another network namespace, or once fg-record has gone. */
static bool is_recorder(long connection, bool is_for_samples)
{
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    if (SYSCALL(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    return (peer.pid == agent.recorder.pid || (peer.pid == 0 && !is_for_samples)) &&
           is_recorder_user(peer.uid);
}

/* Returns a socket that is connected to fg-record, or -errno: -EAGAIN if its backlog is full. */
static long connect_recorder(struct registration_options options)
{
    long failure = -ECONNREFUSED;
    const struct sockaddr_un *addresses = agent.recorder.addresses;
    for (size_t index = 0; index < sizeof(agent.recorder.addresses) / sizeof(*addresses); index++) {
        if (addresses[index].sun_family != AF_UNIX)
            continue;
        long connection =
            SYSCALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (connection < 0)
            break;
        long result = SYSCALL(SYS_connect, connection, &addresses[index], sizeof(*addresses));
        if (result == 0 && is_recorder(connection, options.is_for_samples))
            return connection;
        SYSCALL(SYS_close, connection);
        failure = result == -EAGAIN ? result : failure;
        /* The backlog of the next socket is the reserve. */
        if (result == -EAGAIN && !options.is_urgent)
            break;
    }
    return failure;
}

#define CONTROL_BYTES (CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct ucred)))

static size_t put_control(char *place, int type, const void *data, size_t size)
{
    struct cmsghdr *header = (struct cmsghdr *)place;
    *header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, type};
    memcpy(CMSG_DATA(header), data, size);
    return CMSG_SPACE(size);
}

/* Returns the result of sendmsg. */
static long send_handshake(long connection, long memory, bool is_fork)
{
    struct fg_handshake handshake = {.time = (uint64_t)read_clock(CLOCK_MONOTONIC), is_fork};
    memcpy(handshake.secret, agent.recorder.secret, FG_SECRET_LENGTH);
    _Alignas(struct cmsghdr) char control[CONTROL_BYTES] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&handshake, sizeof(handshake)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = put_control(control, SCM_RIGHTS, &(int){(int)memory}, sizeof(int)),
    };
    if (SYSCALL(SYS_geteuid, 0) == 0) {
        struct ucred proof = {(pid_t)SYSCALL(SYS_getpid, 0), FG_PRIVILEGE_PROOF_UID,
                              (gid_t)SYSCALL(SYS_getegid, 0)};
        struct msghdr with_proof = message;
        with_proof.msg_controllen +=
            put_control(control + message.msg_controllen, SCM_CREDENTIALS, &proof, sizeof(proof));
        long result = SYSCALL(SYS_sendmsg, connection, &with_proof, MSG_NOSIGNAL);
        if (result > 0)
            return result;
    }
    return SYSCALL(SYS_sendmsg, connection, &message, MSG_NOSIGNAL);
}

/* MADV_WIPEONFORK clears this page in every child, so that no child uses the address of a mapping
 * that it lacks. A whole page of .bss is anonymous memory, as that advice requires. */
static struct {
    _Alignas(FG_ARCH_PAGE_BYTES) struct fg_agent_channel *channel;
    bool is_deferred;
    bool is_wiped_on_fork; /* not before Linux 4.14 */
} process;

struct fg_agent_channel *own_channel(void)
{
    if (process.channel && !process.is_wiped_on_fork && SYSCALL(SYS_getpid, 0) != agent.pid)
        return NULL;
    return process.channel;
}

bool registration_is_deferred(void)
{
    return process.is_deferred;
}

void channel_abandon(void)
{
    process.is_deferred = false;
    process.channel = NULL;
}

static long create_memory(void)
{
    /* Growing a file past the limit would raise SIGXFSZ. */
    struct rlimit limit = {0};
    SYSCALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (limit.rlim_cur < sizeof(struct fg_agent_channel))
        return -1;
    long memory = SYSCALL(SYS_memfd_create, "fg-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0)
        return -1;
    if (SYSCALL(SYS_ftruncate, memory, sizeof(struct fg_agent_channel)) == 0 &&
        SYSCALL(SYS_fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return memory;
    SYSCALL(SYS_close, memory);
    return -1;
}

static void limit_descriptors(const struct rlimit *limit, rlim_t count)
{
    SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){count, limit->rlim_max}), NULL);
}

static bool send_memory(long memory, struct registration_options options,
                        const struct rlimit *limit)
{
    long connection = connect_recorder(options);
    process.is_deferred = connection == -EAGAIN;
    if (connection < 0)
        return false;
    /* The kernel refuses to pass a descriptor while the user has more in flight than the sender's
     * RLIMIT_NOFILE. With a lower limit, ours are refused well before the program's own would
     * be. */
    rlim_t quarter = limit->rlim_cur / 4;
    limit_descriptors(limit, limit->rlim_cur - (options.is_urgent ? quarter : 2 * quarter));
    long result = send_handshake(connection, memory, options.is_fork);
    process.is_deferred = result == -ETOOMANYREFS;
    SYSCALL(SYS_close, connection);
    return result > 0;
}

static struct fg_agent_channel *create_and_send(struct registration_options options,
                                                const struct rlimit *limit)
{
    const size_t size = sizeof(struct fg_agent_channel);
    long memory = create_memory();
    if (memory < 0)
        return NULL;
    long mapping = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    bool is_sent = false;
    if (mapping >= 0) {
        SYSCALL(SYS_madvise, mapping, size, MADV_DONTDUMP);
        is_sent = SYSCALL(SYS_madvise, mapping, size, MADV_DONTFORK) == 0 &&
                  send_memory(memory, options, limit);
        if (!is_sent)
            SYSCALL(SYS_munmap, mapping, size);
    }
    SYSCALL(SYS_close, memory);
    return is_sent ? (struct fg_agent_channel *)mapping : NULL;
}

bool channel_register(struct registration_options options)
{
    struct rlimit limit = {0};
    if (SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) != 0)
        return false;
    /* The program's signal handlers must not see the descriptors or the limit, or fork with
     * them. */
    uint64_t mask = 0;
    SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &mask, sizeof(mask));
    /* The program may have used all that its soft limit allows. */
    limit_descriptors(&limit, limit.rlim_max);
    /* A sample taken just before the signals were blocked may have registered already. */
    if (!own_channel()) {
        process.is_deferred = false;
        process.channel = create_and_send(options, &limit);
    }
    limit_descriptors(&limit, limit.rlim_cur);
    if (process.channel || process.is_deferred) {
        agent.pid = (pid_t)SYSCALL(SYS_getpid, 0);
        process.is_wiped_on_fork =
            SYSCALL(SYS_madvise, &process, sizeof(process), MADV_WIPEONFORK) == 0;
    }
    SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
    return process.channel != NULL;
}
