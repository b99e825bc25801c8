/* transfers SECONDS [MODE...]: moves bytes in large calls between two processes, for that long in
 * each mode or in all. It names each mode in which a call returned another count or other bytes
 * than it must, and then fails. With SECONDS 0 it goes round until there is a file called "enough".
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZE = 1 << 20,
    PIECES = 16,
    PIECE = SIZE / PIECES,
    DATAGRAM_COUNT = 512,
    DATAGRAM = SIZE / DATAGRAM_COUNT,
    TERMINAL_MINIMUM = 64,
};

static unsigned char sent[SIZE];
static unsigned char got[SIZE];
static int source; /* a file that holds `sent` */

/* Each moves one block of SIZE bytes, and says whether its calls returned what they must. */
typedef bool mover(int end);

struct thirds {
    struct iovec parts[4];
};

static struct thirds thirds_of(unsigned char *bytes, size_t size)
{
    return (struct thirds){{{bytes, size / 3},
                            {bytes, 0},
                            {bytes + size / 3, size / 3},
                            {bytes + size / 3 * 2, size - size / 3 * 2}}};
}

static bool by_write(int end)
{
    return write(end, sent, SIZE) == SIZE;
}

static bool by_writev(int end)
{
    return writev(end, thirds_of(sent, SIZE).parts, 4) == SIZE;
}

static bool by_pwritev2(int end)
{
    return syscall(SYS_pwritev2, end, thirds_of(sent, SIZE).parts, 4, -1L, -1L, 0) == SIZE;
}

static bool by_send(int end)
{
    return send(end, sent, SIZE, 0) == SIZE;
}

/* By its own number, where the C library would use socketcall. */
static bool by_sendto(int end)
{
    return syscall(SYS_sendto, end, sent, SIZE, 0, NULL, 0) == SIZE;
}

static bool by_sendmsg(int end)
{
    struct thirds thirds = thirds_of(sent, SIZE);
    return sendmsg(end, &(struct msghdr){.msg_iov = thirds.parts, .msg_iovlen = 4}, 0) == SIZE;
}

union rights {
    struct cmsghdr header;
    char room[CMSG_SPACE(8 * sizeof(int))];
};

static bool by_sendmsg_with_descriptor(int end)
{
    union rights rights = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), &source, sizeof(source));
    struct thirds thirds = thirds_of(sent, SIZE);
    struct msghdr message = {NULL, 0, thirds.parts, 4, &rights, CMSG_SPACE(sizeof(int))};
    return sendmsg(end, &message, 0) == SIZE;
}

static bool move_batch(int end, unsigned char *bytes, int count, int flags)
{
    static struct mmsghdr messages[DATAGRAM_COUNT];
    static struct thirds thirds[DATAGRAM_COUNT];
    size_t size = SIZE / count;
    for (int index = 0; index < count; index++) {
        thirds[index] = thirds_of(bytes + index * size, size);
        messages[index] = (struct mmsghdr){{.msg_iov = thirds[index].parts, .msg_iovlen = 4}};
    }
    bool is_right = (bytes == sent ? sendmmsg(end, messages, count, flags)
                                   : recvmmsg(end, messages, count, flags, NULL)) == count;
    for (int index = 0; index < count; index++)
        is_right &= messages[index].msg_len == size;
    return is_right;
}

static bool by_sendmmsg(int end)
{
    return move_batch(end, sent, 4, 0);
}

static bool by_sending_datagrams(int end)
{
    return move_batch(end, sent, DATAGRAM_COUNT, 0);
}

static bool by_sendfile(int end)
{
    off_t offset = 0;
    return sendfile(end, source, &offset, SIZE) == SIZE && offset == SIZE;
}

/* It asks for more than there is, and so must stop at the end of the file. */
static bool by_sendfile_to_the_end(int end)
{
    return lseek(source, 0, SEEK_SET) == 0 && sendfile(end, source, NULL, 2 * SIZE) == SIZE;
}

/* Each step of the way takes all that the pipe before it holds. */
static bool by_splicing(int end)
{
    static int first[2];
    static int second[2];
    bool is_right = first[1] != 0 || (pipe(first) == 0 && pipe(second) == 0 &&
                                      fcntl(first[1], F_SETPIPE_SZ, SIZE) == SIZE &&
                                      fcntl(second[1], F_SETPIPE_SZ, SIZE) == SIZE);
    loff_t offset = 0;
    static unsigned char copy[SIZE];
    return is_right && splice(source, &offset, first[1], NULL, SIZE, 0) == SIZE &&
           tee(first[0], second[1], SIZE, 0) == SIZE &&
           vmsplice(second[0], &(struct iovec){copy, SIZE}, 1, 0) == SIZE &&
           memcmp(copy, sent, SIZE) == 0 && splice(first[0], NULL, end, NULL, 2 * SIZE, 0) == SIZE;
}

static bool by_vmsplice(int end)
{
    for (ssize_t done = 0, count = 0; done < SIZE; done += count)
        if ((count = vmsplice(end, &(struct iovec){sent + done, SIZE - done}, 1, 0)) <= 0)
            return false;
    return true;
}

/* In pieces that no reader's minimum is a multiple of. */
static bool by_small_writes(int end)
{
    for (ssize_t done = 0, count = 0; done < SIZE; done += count)
        if ((count = write(end, sent + done, SIZE - done < 1000 ? SIZE - done : 1000)) <= 0)
            return false;
    return true;
}

static bool by_reading(int end)
{
    for (ssize_t done = 0, count = 0; done < SIZE; done += count)
        if ((count = read(end, got + done, SIZE - done)) <= 0)
            return false;
    return true;
}

static bool by_reading_terminal(int end)
{
    for (size_t done = 0; done < SIZE; done += TERMINAL_MINIMUM)
        if (read(end, got + done, TERMINAL_MINIMUM) != TERMINAL_MINIMUM)
            return false;
    return true;
}

static bool by_recv(int end)
{
    return recv(end, got, SIZE, MSG_WAITALL) == SIZE;
}

static bool by_peeking(int end)
{
    static unsigned char seen[PIECE / 4];
    for (size_t done = 0; done < SIZE; done += sizeof(seen))
        if (recv(end, seen, sizeof(seen), MSG_WAITALL | MSG_PEEK) != sizeof(seen) ||
            read(end, got + done, sizeof(seen)) != sizeof(seen) ||
            memcmp(seen, got + done, sizeof(seen)) != 0)
            return false;
    return true;
}

static bool by_low_water_mark(int end)
{
    bool is_right = setsockopt(end, SOL_SOCKET, SO_RCVLOWAT, &(int){SIZE}, sizeof(int)) == 0;
    return is_right && read(end, got, SIZE / 2) == SIZE / 2 &&
           readv(end, thirds_of(got + SIZE / 2, SIZE / 2).parts, 4) == SIZE / 2;
}

static bool by_recvmsg(int end)
{
    struct thirds thirds = thirds_of(got, SIZE);
    struct msghdr message = {.msg_iov = thirds.parts, .msg_iovlen = 4};
    return recvmsg(end, &message, MSG_WAITALL) == SIZE;
}

/* A descriptor ends a receive, so a block takes two: the first with it, and the second without. */
static bool by_recvmsg_with_descriptor(int end)
{
    ssize_t done = 0;
    for (int wanted = 1; wanted >= 0; wanted--) {
        union rights rights;
        struct thirds thirds = thirds_of(got + done, SIZE - done);
        struct msghdr message = {NULL, 0, thirds.parts, 4, &rights, sizeof(rights)};
        done += recvmsg(end, &message, MSG_WAITALL);
        int descriptor = -1;
        if (message.msg_controllen != (wanted ? CMSG_SPACE(sizeof(int)) : 0) || message.msg_flags)
            return false;
        if (wanted) {
            memcpy(&descriptor, CMSG_DATA(&rights.header), sizeof(descriptor));
            close(descriptor);
        }
    }
    return done == SIZE;
}

static bool by_recvmsg_with_credentials(int end)
{
    union rights rights;
    struct thirds thirds = thirds_of(got, SIZE);
    struct msghdr message = {NULL, 0, thirds.parts, 4, &rights, sizeof(rights)};
    return recvmsg(end, &message, MSG_WAITALL) == SIZE && message.msg_flags == 0 &&
           message.msg_controllen == CMSG_SPACE(sizeof(struct ucred)) &&
           rights.header.cmsg_type == SCM_CREDENTIALS;
}

static bool by_recvmmsg(int end)
{
    return move_batch(end, got, 4, MSG_WAITALL);
}

static bool by_receiving_datagrams(int end)
{
    return move_batch(end, got, DATAGRAM_COUNT, 0);
}

/* These have no other end. */

static bool copies_file(bool is_by_range)
{
    int copy = memfd_create("copy", 0);
    loff_t from = 0;
    off_t offset = 0;
    bool is_right = (is_by_range ? copy_file_range(source, &from, copy, NULL, SIZE, 0)
                                 : sendfile(copy, source, &offset, SIZE)) == SIZE &&
                    from + offset == SIZE && pread(copy, got, SIZE, 0) == SIZE;
    return close(copy) == 0 && is_right && memcmp(got, sent, SIZE) == 0;
}

static bool by_copy_file_range(int end)
{
    return copies_file(end < 0);
}

static bool by_sendfile_to_file(int end)
{
    return copies_file(end >= 0);
}

/* A call that starts at the limit would raise SIGXFSZ. */
static bool by_copying_to_the_limit(int end)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){SIZE / 2, limit.rlim_max});
    int copy = memfd_create("copy", 0);
    bool is_right =
        end < 0 && copy_file_range(source, &(loff_t){0}, copy, NULL, SIZE, 0) == SIZE / 2;
    return setrlimit(RLIMIT_FSIZE, &limit) == 0 && close(copy) == 0 && is_right;
}

static bool by_filling_a_pipe(int end)
{
    int ends[2];
    bool is_right = end < 0 && pipe2(ends, O_NONBLOCK) == 0 &&
                    write(ends[1], sent, SIZE) == fcntl(ends[1], F_GETPIPE_SZ) &&
                    read(ends[0], got, SIZE) == fcntl(ends[1], F_GETPIPE_SZ);
    return is_right && close(ends[0]) == 0 && close(ends[1]) == 0;
}

static bool by_getrandom(int end)
{
    static const unsigned char zeros[16];
    memset(got + SIZE - sizeof(zeros), 0, sizeof(zeros));
    return end < 0 && syscall(SYS_getrandom, got, SIZE, 0) == SIZE &&
           memcmp(got + SIZE - sizeof(zeros), zeros, sizeof(zeros)) != 0;
}

static bool by_devices(int end)
{
    int zero = open("/dev/zero", O_RDONLY);
    int random = open("/dev/urandom", O_RDWR);
    got[SIZE - 1] = 1;
    bool is_right = end < 0 && read(zero, got, SIZE) == SIZE && got[SIZE - 1] == 0 &&
                    readv(random, thirds_of(got, SIZE).parts, 4) == SIZE &&
                    pread(random, got, SIZE, 0) == SIZE && pwrite(random, sent, PIECE, 0) == PIECE;
    return close(zero) == 0 && close(random) == 0 && is_right;
}

static bool by_fallocate(int end)
{
    int file = memfd_create("room", 0);
    bool is_right = end < 0 && fallocate(file, 0, 0, 4 * SIZE) == 0;
    return close(file) == 0 && is_right;
}

static bool by_getdents(int end)
{
    static long first;
    int folder = open("/usr/bin", O_RDONLY | O_DIRECTORY);
    long size = syscall(SYS_getdents64, folder, got, SIZE);
    bool is_right = end < 0 && size > 0 && (first == 0 || size == first) &&
                    syscall(SYS_getdents64, folder, got, SIZE) == 0;
    first = size;
    return close(folder) == 0 && is_right;
}

/* Each makes a receiving end and a sending one. */

static int open_unix(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
}

static int open_timed(int ends[2])
{
    const struct timeval time = {.tv_sec = 100};
    return open_unix(ends) || setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)) ||
           setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &time, sizeof(time));
}

static int open_with_credentials(int ends[2])
{
    return open_unix(ends) || setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
}

static int open_datagrams(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
}

static int open_tcp(int ends[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    /* With the loopback's huge segments, a few unread bytes could keep the window shut on a peek.
     */
    return setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){2 * PIECE}, sizeof(int)) ||
           setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){3 * PIECE}, sizeof(int)) ||
           setsockopt(listener, IPPROTO_TCP, TCP_MAXSEG, &(int){4096}, sizeof(int)) ||
           setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
           bind(listener, name, sizeof(address)) || listen(listener, 1) ||
           getsockname(listener, name, &(socklen_t){sizeof(address)}) ||
           connect(ends[1], name, sizeof(address)) ||
           (ends[0] = accept(listener, NULL, NULL)) < 0 || close(listener);
}

static int open_terminal(int *master, int *slave)
{
    struct termios settings;
    *master = posix_openpt(O_RDWR | O_NOCTTY);
    if (unlockpt(*master) || (*slave = open(ptsname(*master), O_RDWR | O_NOCTTY)) < 0 ||
        tcgetattr(*slave, &settings))
        return -1;
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = TERMINAL_MINIMUM;
    return tcsetattr(*slave, TCSANOW, &settings);
}

static int open_screen(int ends[2])
{
    return open_terminal(&ends[0], &ends[1]);
}

static int open_keyboard(int ends[2])
{
    return open_terminal(&ends[1], &ends[0]);
}

static const struct mode {
    const char *name;
    mover *send;
    int (*open)(int ends[2]);
    mover *receive;
} modes[] = {
    {"write", by_write, pipe, by_reading},
    {"writev", by_writev, pipe, by_reading},
    {"pwritev2", by_pwritev2, pipe, by_reading},
    {"vmsplice", by_vmsplice, pipe, by_reading},
    {"send", by_send, open_unix, by_recv},
    {"timed", by_sendto, open_timed, by_recv},
    {"tcp", by_writev, open_tcp, by_recvmsg},
    {"peek", by_small_writes, open_tcp, by_peeking},
    {"low-water", by_write, open_unix, by_low_water_mark},
    {"sendmsg", by_sendmsg, open_unix, by_recvmsg},
    {"descriptor", by_sendmsg_with_descriptor, open_unix, by_recvmsg_with_descriptor},
    {"credentials", by_sendmsg, open_with_credentials, by_recvmsg_with_credentials},
    {"mmsg", by_sendmmsg, open_unix, by_recvmmsg},
    {"datagrams", by_sending_datagrams, open_datagrams, by_receiving_datagrams},
    {"sendfile", by_sendfile, open_tcp, by_recv},
    {"sendfile-end", by_sendfile_to_the_end, open_unix, by_recv},
    {"splice", by_splicing, open_unix, by_recv},
    {"screen", by_write, open_screen, by_reading},
    {"keyboard", by_small_writes, open_keyboard, by_reading_terminal},
    {"copy_file_range", by_copy_file_range},
    {"sendfile-file", by_sendfile_to_file},
    {"file-limit", by_copying_to_the_limit},
    {"non-blocking", by_filling_a_pipe},
    {"getrandom", by_getrandom},
    {"devices", by_devices},
    {"fallocate", by_fallocate},
    {"getdents", by_getdents},
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Each byte from `orders` announces a block. */
static bool receive_blocks(const struct mode *mode, int end, int orders)
{
    char order;
    while (read(orders, &order, 1) == 1) {
        memset(got, 0, SIZE);
        if (!mode->receive(end) || memcmp(got, sent, SIZE) != 0)
            return false;
    }
    return true;
}

static bool run(const struct mode *mode, double seconds)
{
    int ends[2] = {-1, -1};
    int orders[2] = {-1, -1};
    if (mode->open && (mode->open(ends) != 0 || pipe(orders) != 0))
        return false;
    pid_t receiver = mode->open ? fork() : -1;
    if (receiver == 0) {
        close(orders[1]);
        close(ends[1]);
        _exit(!receive_blocks(mode, ends[0], orders[0]));
    }
    close(orders[0]);
    close(ends[0]);
    bool is_right = true;
    for (double end = now() + seconds; is_right && now() < end;)
        is_right = (!mode->open || write(orders[1], "", 1) == 1) && mode->send(ends[1]);
    close(orders[1]);
    int status = 0;
    if (receiver > 0 && !is_right)
        kill(receiver, SIGKILL);
    if (receiver > 0)
        waitpid(receiver, &status, 0);
    close(ends[1]);
    return is_right && status == 0;
}

static bool is_chosen(const struct mode *mode, char **names)
{
    bool is_named = !*names;
    for (; *names; names++)
        is_named |= strcmp(*names, mode->name) == 0;
    return is_named;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);
    uint32_t state = 1;
    for (size_t index = 0; index < SIZE; index++) {
        state = state * 1664525 + 1013904223;
        sent[index] = (unsigned char)(state >> 24);
    }
    source = memfd_create("source", 0);
    if (argc < 2 || write(source, sent, SIZE) != SIZE)
        return 2;
    double seconds = strtod(argv[1], NULL);
    int wrong = 0;
    do {
        for (size_t index = 0; index < sizeof(modes) / sizeof(modes[0]); index++) {
            if (is_chosen(&modes[index], argv + 2) &&
                !run(&modes[index], seconds > 0 ? seconds : 0.02)) {
                printf("%s went wrong\n", modes[index].name);
                wrong++;
            }
        }
    } while (seconds == 0 && access("enough", F_OK) != 0);
    printf("%d wrong\n", wrong);
    return wrong != 0;
}
