#include "share.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "fg/base/descriptor.h"

static bool draw_word(char word[FG_AGENT_WORD_LENGTH + 1])
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof(bits)) != 0)
        return false;
    snprintf(word, FG_AGENT_WORD_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return true;
}

static bool create_memory(struct fg_share *share, const char *name)
{
    share->memory = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* If a target could shrink it, our next read would fault. */
    if (share->memory < 0 || ftruncate(share->memory, sizeof(*share->channel)) != 0 ||
        fcntl(share->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *memory =
        mmap(NULL, sizeof(*share->channel), PROT_READ | PROT_WRITE, MAP_SHARED, share->memory, 0);
    share->channel = memory == MAP_FAILED ? NULL : memory;
    return share->channel != NULL;
}

static int listen_as(const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path + 1, name, FG_AGENT_WORD_LENGTH);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
                          listen(listener, SOMAXCONN) != 0))
        fg_close(&listener);
    return listener;
}

bool fg_share_init(struct fg_share *share, uint64_t period, struct fg_error *error)
{
    *share = (struct fg_share){.memory = -1};
    for (size_t index = 0; index < FG_SHARE_WATCH_COUNT; index++)
        share->sockets[index] = -1;
    char name[FG_AGENT_WORD_LENGTH + 1];
    if (!draw_word(name) || !draw_word(share->secret) || !create_memory(share, name))
        return fg_fail_errno(error, errno, "the timer source cannot make its shared memory");
    share->channel->period = period;
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0)
        share->channel->pid_namespace = status.st_ino;
    /* Without the socket, only children that change their user are missed, and reported. */
    share->sockets[0] = listen_as(name);
    share->address =
        fg_format("%s:%s:/proc/%d/fd/%d", name, share->secret, getpid(), share->memory);
    return true;
}

void fg_share_deinit(struct fg_share *share)
{
    if (share->channel) {
        atomic_store(&share->channel->is_closed, true);
        munmap(share->channel, sizeof(*share->channel));
    }
    fg_close(&share->memory);
    for (size_t index = 0; index < FG_SHARE_WATCH_COUNT; index++)
        fg_close(&share->sockets[index]);
    free(share->address);
}

void fg_share_watch(const struct fg_share *share, struct pollfd *watches)
{
    for (size_t index = 0; index < FG_SHARE_WATCH_COUNT; index++)
        watches[index] = (struct pollfd){share->sockets[index], POLLIN};
}

static void answer(const struct fg_share *share, int caller, struct fg_trust *trust)
{
    char word[FG_AGENT_WORD_LENGTH];
    if (recv(caller, word, sizeof(word), MSG_DONTWAIT) != sizeof(word))
        return;
    /* How long the comparison takes must not tell how much of a guess was right. */
    int difference = 0;
    for (size_t index = 0; index < sizeof(word); index++)
        difference |= word[index] ^ share->secret[index];
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (difference != 0 || getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return;
    fg_trust_add_guest(trust, (struct fg_user){peer.uid, peer.gid});
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
    struct cmsghdr *part = (struct cmsghdr *)control;
    *part = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(part), &share->memory, sizeof(int));
    sendmsg(caller, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void fg_share_serve(struct fg_share *share, const struct pollfd *watches, struct fg_trust *trust)
{
    for (size_t index = 1; index < FG_SHARE_WATCH_COUNT; index++) {
        if (watches[index].revents) {
            answer(share, share->sockets[index], trust);
            fg_close(&share->sockets[index]);
        }
    }
    if (watches[0].revents) {
        /* A caller that stays silent is dropped when its place comes round again. */
        int *place = &share->sockets[1 + share->calls++ % (FG_SHARE_WATCH_COUNT - 1)];
        fg_close(place);
        *place = accept4(share->sockets[0], NULL, NULL, SOCK_CLOEXEC);
    }
}
