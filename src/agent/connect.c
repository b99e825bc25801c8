/* Finding the shared memory. No descriptor is inherited or kept, so a program may close them all.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent.h"

/* A recorder that has been stopped delays a program by no more than this. */
static const struct timeval patience = {.tv_usec = 500000};

static int open_by_path(const char *name, const char *path)
{
    /* The recorder's pid may have passed to a process whose files must not even be opened. */
    char target[2 * FG_AGENT_WORD_LENGTH];
    ssize_t length = readlink(path, target, sizeof(target));
    if (length < 0 || !memmem(target, (size_t)length, name, FG_AGENT_WORD_LENGTH))
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

static int receive_descriptor(int link)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
    int descriptor = -1;
    if (recvmsg(link, &message, MSG_CMSG_CLOEXEC) < 0)
        return -1;
    const struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    if (part && part->cmsg_type == SCM_RIGHTS && part->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&descriptor, CMSG_DATA(part), sizeof(descriptor));
    return descriptor;
}

/* Once the recorder has gone, anyone may bind its name; they must not be sent our stacks. */
static bool is_recorder(int link, const char *path)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return false;
    char prefix[32];
    int length = snprintf(prefix, sizeof(prefix), "/proc/%d/", peer.pid);
    return peer.uid == 0 || peer.uid == geteuid() ||
           (peer.pid > 0 && strncmp(path, prefix, (size_t)length) == 0);
}

static int ask_recorder(const char *name, const char *secret, const char *path)
{
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (link < 0)
        return -1;
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path + 1, name, FG_AGENT_WORD_LENGTH);
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    int descriptor = -1;
    if (connect(link, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        is_recorder(link, path) && send(link, secret, FG_AGENT_WORD_LENGTH, MSG_NOSIGNAL) > 0)
        descriptor = receive_descriptor(link);
    close(link);
    return descriptor;
}

struct fg_channel *connect_channel(const char *address)
{
    const size_t field = FG_AGENT_WORD_LENGTH + 1;
    if (strlen(address) <= 2 * field)
        return NULL;
    int descriptor = open_by_path(address, address + 2 * field);
    if (descriptor < 0)
        descriptor = ask_recorder(address, address + field, address + 2 * field);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    void *memory = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && status.st_size == sizeof(struct fg_channel))
        memory =
            mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, sizeof(struct fg_channel), MADV_DONTDUMP);
    return memory;
}
