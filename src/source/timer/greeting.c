/* The message is only peeked at. Reading it would drop the last reference to any descriptor that
 * did not fit in the control buffer, and that can block. */
#include "greeting.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

/* With no control buffer, so that nobody without the secret gets a descriptor into this process. */
static bool has_secret(struct fg_arrival *arrival, const char *secret)
{
    struct fg_greeting *greeting = &arrival->greeting;
    if (recv(arrival->link, greeting, sizeof(*greeting), MSG_PEEK | MSG_DONTWAIT) !=
        sizeof(*greeting))
        return false;
    /* How long the comparison takes must not tell how much of a guess was right. */
    int difference = 0;
    for (size_t index = 0; index < FG_SECRET_LENGTH; index++)
        difference |= greeting->secret[index] ^ secret[index];
    return difference == 0;
}

/* Returns the first descriptor, or -1. */
static int peek_descriptor(struct fg_arrival *arrival, bool *has_more)
{
    /* CMSG_SPACE would leave room for a second descriptor. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(sizeof(int))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){&arrival->greeting, sizeof(arrival->greeting)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };
    if (recvmsg(arrival->link, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return -1;
    *has_more = message.msg_flags & MSG_CTRUNC;
    int descriptor = -1;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        if (part->cmsg_type == SCM_RIGHTS && part->cmsg_len >= CMSG_LEN(sizeof(int))) {
            memcpy(&descriptor, CMSG_DATA(part), sizeof(descriptor));
        } else if (part->cmsg_type == SCM_CREDENTIALS) {
            struct ucred claimed;
            memcpy(&claimed, CMSG_DATA(part), sizeof(claimed));
            arrival->has_privilege_proof = claimed.uid == FG_PRIVILEGE_PROOF_UID;
        }
    }
    return descriptor;
}

/* Whether no access to it can fault or block. The seals come first: only a memfd has them, and
 * asking involves no file system. One of huge pages faults when the pool is empty. */
static bool is_sound_memory(int descriptor)
{
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs volume;
    struct stat status;
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(descriptor, &volume) == 0 &&
           volume.f_type == TMPFS_MAGIC && fstat(descriptor, &status) == 0 &&
           status.st_size == sizeof(struct fg_channel);
}

enum fg_reception fg_greeting_receive(struct fg_arrival *arrival, const char *secret,
                                      struct fg_closer *closer)
{
    /* A descriptor travels only with bytes, so their count shows that all has been seen. */
    int size = -1;
    if (shutdown(arrival->link, SHUT_RD) == 0 && ioctl(arrival->link, FIONREAD, &size) == 0 &&
        size == 0)
        return FG_RECEIVED_NOTHING;
    if (size != sizeof(arrival->greeting) || !has_secret(arrival, secret))
        return FG_RECEIVED_FOREIGN;
    bool has_more = false;
    int memory = peek_descriptor(arrival, &has_more);
    if (memory < 0)
        return FG_RECEIVED_UNUSABLE;
    if (has_more || !is_sound_memory(memory)) {
        fg_closer_close(closer, memory);
        return FG_RECEIVED_UNUSABLE;
    }
    void *mapping =
        mmap(NULL, FG_FIRST_MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    close(memory);
    if (mapping == MAP_FAILED)
        return FG_RECEIVED_UNUSABLE;
    /* The programs that fg-record starts have no business with it. */
    madvise(mapping, FG_FIRST_MAPPING_SIZE, MADV_DONTFORK);
    arrival->channel = mapping;
    return FG_RECEIVED;
}

bool fg_arrival_is_reaped(const struct fg_arrival *arrival)
{
    FG_AUTO_CLOSE int process = -1;
    socklen_t size = sizeof(process);
    if (getsockopt(arrival->link, SOL_SOCKET, SO_PEERPIDFD, &process, &size) != 0)
        return errno == EINVAL || errno == ESRCH;
    return syscall(SYS_pidfd_send_signal, process, 0, NULL, 0) != 0 && errno == ESRCH;
}
