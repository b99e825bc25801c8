/* Each test stops a child that is blocked in a system call, which is certain to interrupt the call,
 * and acts as its peer once the tracer has injected a call that blocks. */
#include "fg/tracee/restart.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/os/task_files.h"
#include "support/test.h"

#define SIZE (16 << 20)
#define HOUR 3600
#define CALL_PIDFD_GETFD 438

static char bytes[SIZE];
static int ends[2]; /* the peer's and the child's */
static long *results;
static pid_t child;
static pthread_t tracer;
static sem_t progress;
static uint64_t backdating; /* of the stop */
static bool has_own_namespace;
static void (*before_stop)(void); /* runs once the child is blocked */
static _Atomic uint64_t frozen_time;

/* Replaces libc's, so that a test can keep a time limit in the tracer from expiring. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    uint64_t frozen = frozen_time;
    if (frozen == 0)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){(time_t)(frozen / FG_SECOND), (long)(frozen % FG_SECOND)};
    return 0;
}

static long outcome(long result)
{
    return result < 0 ? -errno : result;
}

static void signal_progress(void *context)
{
    const struct fg_stop *stop = context;
    if (stop->has_changed_registers)
        sem_post(&progress);
}

static void *stop_and_restart(void *unused)
{
    struct fg_stop stop = {child, child, signal_progress, &stop};
    if (fg_stop_request(&stop)) {
        stop.request_time -= backdating;
        if (fg_stop_await(&stop))
            fg_restart_syscall(&stop);
        fg_stop_release(&stop);
    }
    sem_post(&progress);
    return unused;
}

/* Returns once an injected call is blocked, or the child has been released. */
static void interrupt(void (*body)(void), long call)
{
    memset(results, 0, 4 * sizeof(*results));
    child =
        has_own_namespace ? (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0) : fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(30);
        close(ends[0]);
        body();
        _exit(0);
    }
    struct fg_task_files files = fg_task_files_of(child, child);
    struct fg_task_stat stat = {0};
    long number = -1;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    while (
        fg_task_read_stat(&files, &stat) && stat.state != 'Z' &&
        !(stat.state == 'S' && fg_task_read_syscall(&files, &number, arguments) && number == call))
        usleep(1000);
    fg_task_files_close(&files);
    assert_int_equal(stat.state, 'S');
    if (before_stop)
        before_stop();
    close(ends[1]);
    sem_init(&progress, 0, 0);
    assert_int_equal(pthread_create(&tracer, NULL, stop_and_restart, NULL), 0);
    TEMP_FAILURE_RETRY(sem_wait(&progress));
}

static void finish(int expected_status)
{
    int status = 0;
    pthread_join(tracer, NULL);
    assert_int_equal(waitpid(child, &status, 0), child);
    close(ends[0]);
    ends[0] = ends[1] = -1;
    backdating = 0;
    frozen_time = 0;
    before_stop = NULL;
    has_own_namespace = false;
    assert_int_equal(status, expected_status);
}

static long drain(void)
{
    long total = 0;
    for (ssize_t count; (count = read(ends[0], bytes, SIZE)) > 0;)
        total += count;
    return total;
}

static void say(const char *text)
{
    assert_int_equal(write(ends[0], text, strlen(text)), strlen(text));
}

static void hang_up(void)
{
    close(ends[0]);
    ends[0] = -1;
}

static void open_unix(void)
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
}

static struct sockaddr_in address;

static int listen_on_loopback(int type)
{
    address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, type, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
    assert_true(type == SOCK_DGRAM || listen(listener, 0) == 0);
    return listener;
}

static int connect_to_loopback(int type)
{
    int end = socket(AF_INET, type, 0);
    assert_int_equal(connect(end, (struct sockaddr *)&address, sizeof(address)), 0);
    return end;
}

static void open_tcp(void)
{
    int listener = listen_on_loopback(SOCK_STREAM);
    ends[1] = connect_to_loopback(SOCK_STREAM);
    ends[0] = accept(listener, NULL, NULL);
    close(listener);
}

static void open_terminal(cc_t minimum, cc_t tenths)
{
    struct termios settings;
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
    assert_int_equal(unlockpt(ends[0]), 0);
    ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
    assert_int_equal(tcgetattr(ends[1], &settings), 0);
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = minimum;
    settings.c_cc[VTIME] = tenths;
    assert_int_equal(tcsetattr(ends[1], TCSANOW, &settings), 0);
}

/* A terminal passes its input on a moment later. */
static void type_ahead(const char *text)
{
    say(text);
    assert_int_equal(poll(&(struct pollfd){ends[1], POLLIN}, 1, -1), 1);
}

static void set_timeout(int option, struct timeval time)
{
    assert_int_equal(setsockopt(ends[1], SOL_SOCKET, option, &time, sizeof(time)), 0);
}

/* A blocked call keeps the timeout that it started with, and the tracer reads the current one. So
 * the child cannot time out before it is stopped, however late that is, and yet the test is quick.
 */
static void shorten_socket_timeouts(void)
{
    set_timeout(SO_SNDTIMEO, (struct timeval){.tv_usec = 200000});
    set_timeout(SO_RCVTIMEO, (struct timeval){.tv_usec = 200000});
}

static void shorten_terminal_timer(void)
{
    struct termios settings;
    assert_int_equal(tcgetattr(ends[1], &settings), 0);
    settings.c_cc[VTIME] = 1;
    assert_int_equal(tcsetattr(ends[1], TCSANOW, &settings), 0);
}

static void refuse_call(long number, uint32_t action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){FG_COUNT(code), code}), 0);
}

static void write_once(void)
{
    results[0] = outcome(write(ends[1], bytes, SIZE));
}

static void write_watching_registers(void)
{
    long result = SYS_write;
    const char *start = bytes;
    long size = SIZE;
    __asm__ volatile("syscall"
                     : "+a"(result), "+S"(start), "+d"(size)
                     : "D"(ends[1])
                     : "rcx", "r11", "memory");
    results[0] = result;
    results[1] = start == bytes && size == SIZE;
}

TEST(a_write_is_completed_and_keeps_its_registers)
{
    assert_int_equal(pipe(ends), 0);
    interrupt(write_watching_registers, SYS_write);
    assert_int_equal(drain(), SIZE);
    finish(0);
    assert_int_equal(results[0], SIZE);
    assert_true(results[1]);
}

static void count_signal(int number)
{
    results[1] += number == SIGUSR1;
}

static void write_with_handler(void)
{
    signal(SIGUSR1, count_signal);
    signal(SIGHUP, SIG_IGN);
    write_once();
}

TEST(its_own_signal_ends_a_write_with_the_sum_so_far)
{
    assert_int_equal(pipe(ends), 0);
    long room = fcntl(ends[0], F_GETPIPE_SZ);
    interrupt(write_with_handler, SYS_write);
    assert_int_equal(read(ends[0], bytes, (size_t)room), room);
    assert_int_equal(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1), 1);
    kill(child, SIGUSR1);
    finish(0);
    assert_int_equal(results[0], 2 * room);
    assert_int_equal(results[1], 1);
}

TEST(signals_that_it_ignores_do_not)
{
    static const int ignored[] = {SIGCHLD, SIGHUP, SIGWINCH, SIGCONT};
    assert_int_equal(pipe(ends), 0);
    interrupt(write_with_handler, SYS_write);
    for (size_t index = 0; index < FG_COUNT(ignored); index++) {
        kill(child, ignored[index]);
        TEMP_FAILURE_RETRY(sem_wait(&progress));
    }
    assert_int_equal(drain(), SIZE);
    finish(0);
    assert_int_equal(results[0], SIZE);
}

TEST(nor_does_sigterm_for_the_first_process_of_a_namespace)
{
    pid_t trial = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
    if (trial == 0)
        _exit(0);
    if (trial < 0)
        skip(); /* a pid namespace needs root */
    waitpid(trial, NULL, 0);
    assert_int_equal(pipe(ends), 0);
    has_own_namespace = true;
    interrupt(write_once, SYS_write);
    kill(child, SIGTERM);
    TEMP_FAILURE_RETRY(sem_wait(&progress));
    assert_int_equal(drain(), SIZE);
    finish(0);
}

TEST(job_control_and_fatal_signals_act_during_an_injected_call)
{
    int status = 0;
    assert_int_equal(pipe(ends), 0);
    interrupt(write_once, SYS_write);
    kill(child, SIGSTOP);
    pthread_join(tracer, NULL);
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_true(WIFSTOPPED(status));
    kill(child, SIGCONT);
    long total = drain();
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(results[0], total);
    hang_up();

    assert_int_equal(pipe(ends), 0);
    interrupt(write_once, SYS_write);
    kill(child, SIGTERM);
    finish(SIGTERM);
}

TEST(a_write_that_times_out_stays_short)
{
    open_unix();
    set_timeout(SO_SNDTIMEO, (struct timeval){HOUR});
    before_stop = shorten_socket_timeouts;
    interrupt(write_once, SYS_write);
    int reader = dup(ends[0]);
    finish(0);
    ends[0] = reader;
    assert_in_range(results[0], 1, SIZE - 1);
    assert_int_equal(drain(), results[0]);
    hang_up();
}

static void write_with_sigpipe_blocked(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    write_once();
    sigset_t before;
    sigprocmask(SIG_UNBLOCK, &signals, &before);
    results[1] = sigismember(&before, SIGPIPE) && !sigismember(&before, SIGTERM);
}

TEST(a_closed_pipe_raises_sigpipe_and_a_closed_socket_does_not)
{
    assert_int_equal(pipe(ends), 0);
    interrupt(write_once, SYS_write);
    hang_up();
    finish(SIGPIPE);
    for (int is_blocked = 0; is_blocked <= 1; is_blocked++) {
        open_tcp();
        interrupt(is_blocked ? write_with_sigpipe_blocked : write_once, SYS_write);
        /* After a FIN, a reset is reported as EPIPE. */
        shutdown(ends[0], SHUT_WR);
        hang_up();
        finish(0);
        assert_in_range(results[0], 1, SIZE - 1);
        assert_int_equal(results[1], is_blocked);
    }
}

static void write_and_ask_for_the_error(void)
{
    write_once();
    int error = 0;
    getsockopt(ends[1], SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    results[1] = -error;
}

/* As with a list of allowed calls, the number of a cancelled one is fatal. */
static void write_twice_in_a_sandbox(void)
{
    refuse_call(-1, SECCOMP_RET_KILL);
    refuse_call(SYS_poll, SECCOMP_RET_KILL);
    write_once();
    results[2] = getppid();
    results[1] = outcome(write(ends[1], bytes, SIZE));
}

static void receive_twice(void)
{
    results[0] = outcome(recv(ends[1], bytes, 10, MSG_WAITALL));
    results[1] = outcome(recv(ends[1], bytes, 10, MSG_WAITALL));
}

TEST(a_reset_is_left_for_the_next_call)
{
    for (int is_sandboxed = 0; is_sandboxed <= 1; is_sandboxed++) {
        open_tcp();
        interrupt(is_sandboxed ? write_twice_in_a_sandbox : write_and_ask_for_the_error, SYS_write);
        /* The tracer waits only 100 ms for the sandboxed child's next write. */
        frozen_time = fg_now();
        hang_up();
        finish(0);
        assert_in_range(results[0], 1, SIZE - 1);
        assert_int_equal(results[1], -ECONNRESET);
    }
    assert_int_equal(results[2], getpid());

    open_tcp();
    say("abc");
    interrupt(receive_twice, SYS_recvfrom);
    setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    hang_up();
    finish(0);
    assert_int_equal(results[0], 3);
    assert_int_equal(results[1], -ECONNRESET);
}

TEST(a_receive_ends_at_the_end_of_the_data_and_at_urgent_data)
{
    for (int is_urgent = 0; is_urgent <= 1; is_urgent++) {
        open_tcp();
        say("abc");
        interrupt(receive_twice, SYS_recvfrom);
        assert_int_equal(send(ends[0], "de!", 3, is_urgent ? MSG_OOB : 0), 3);
        say("f");
        hang_up();
        finish(0);
        assert_int_equal(results[0], is_urgent ? 5 : 7);
        assert_int_equal(results[1], is_urgent ? 1 : 0);
    }
}

static void read_once(void)
{
    results[0] = outcome(read(ends[1], bytes, 100));
}

TEST(a_read_waits_for_its_low_water_mark)
{
    open_unix();
    setsockopt(ends[1], SOL_SOCKET, SO_RCVLOWAT, &(int){8}, sizeof(int));
    say("abc");
    interrupt(read_once, SYS_read);
    say("defgh");
    finish(0);
    assert_int_equal(results[0], 8);
}

TEST(a_terminal_read_waits_for_its_minimum_or_its_timer)
{
    open_terminal(8, 250);
    type_ahead("abc");
    interrupt(read_once, SYS_read);
    say("defgh");
    finish(0);
    assert_int_equal(results[0], 8);

    open_terminal(8, 250);
    before_stop = shorten_terminal_timer;
    type_ahead("abc");
    interrupt(read_once, SYS_read);
    finish(0);
    assert_int_equal(results[0], 3);
}

static void receive_message(void)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))];
    for (int index = 0; index < 4 && results[1] == 0; index += 2) {
        struct iovec buffer = {bytes, (size_t)(8 - results[0])};
        struct msghdr message = {NULL, 0, &buffer, 1, control, sizeof(control)};
        results[index] = outcome(recvmsg(ends[1], &message, MSG_WAITALL));
        const struct cmsghdr *part = CMSG_FIRSTHDR(&message);
        results[index + 1] = part ? (long)((part->cmsg_len - CMSG_LEN(0)) / sizeof(int)) : 0;
    }
}

static void say_with_descriptors(const char *text, size_t count)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))] = {0};
    *(struct cmsghdr *)control =
        (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    struct iovec buffer = {(void *)text, strlen(text)};
    struct msghdr message = {NULL, 0, &buffer, 1, control, CMSG_SPACE(count * sizeof(int))};
    assert_int_equal(sendmsg(ends[0], &message, 0), strlen(text));
}

TEST(descriptors_that_come_during_an_injected_call_are_received)
{
    open_unix();
    say("abc");
    interrupt(receive_message, SYS_recvmsg);
    say_with_descriptors("defgh", 1);
    finish(0);
    assert_int_equal(results[0], 8);
    assert_int_equal(results[1], 1);

    open_unix();
    say("abc");
    interrupt(receive_message, SYS_recvmsg);
    say_with_descriptors("de", 3);
    finish(0);
    assert_int_equal(results[0] + results[2], 5);
    assert_int_equal(results[1] + results[3], 3);
}

static void receive_credentials(void)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {NULL, 0, &(struct iovec){bytes, SIZE}, 1, control, sizeof(control)};
    struct ucred sender = {0};
    results[0] = outcome(recvmsg(ends[1], &message, MSG_WAITALL));
    if (CMSG_FIRSTHDR(&message))
        memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(sender));
    results[1] = sender.pid;
}

TEST(credentials_are_those_of_the_sender_even_if_the_data_ends)
{
    open_unix();
    setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    say("abc");
    interrupt(receive_credentials, SYS_recvmsg);
    say("de");
    hang_up();
    finish(0);
    assert_int_equal(results[0], 5);
    assert_int_equal(results[1], getpid());
}

TEST(a_trickle_does_not_put_off_a_timeout)
{
    open_unix();
    set_timeout(SO_RCVTIMEO, (struct timeval){HOUR});
    before_stop = shorten_socket_timeouts;
    say("a");
    interrupt(receive_credentials, SYS_recvmsg);
    while (send(ends[0], "b", 1, MSG_NOSIGNAL) == 1)
        usleep(20000);
    finish(0);
    assert_in_range(results[0], 1, SIZE - 1);
}

static int other_file;

static void *replace_descriptor(void *unused)
{
    while (!((volatile long *)results)[2])
        usleep(1000);
    results[3] = dup2(other_file, ends[1]);
    return unused;
}

static void write_two_buffers(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, replace_descriptor, NULL);
    const struct iovec halves[] = {{bytes, SIZE / 2}, {bytes, SIZE / 2}};
    results[0] = outcome(writev(ends[1], halves, 2));
}

TEST(the_rest_does_not_go_to_a_file_that_has_taken_the_descriptor)
{
    other_file = memfd_create("other", 0);
    assert_int_equal(pipe(ends), 0);
    interrupt(write_two_buffers, SYS_writev);
    for (results[2] = 1; !((volatile long *)results)[3];)
        usleep(1000);
    long total = drain();
    finish(0);
    assert_int_equal(results[0], total);
    assert_int_equal(lseek(other_file, 0, SEEK_END), 0);
    close(other_file);
}

static void receive_messages_twice(void)
{
    struct iovec buffer = {bytes, 10};
    struct mmsghdr messages[3] = {0};
    for (size_t index = 0; index < FG_COUNT(messages); index++)
        messages[index].msg_hdr = (struct msghdr){.msg_iov = &buffer, .msg_iovlen = 1};
    results[0] = outcome(recvmmsg(ends[1], messages, 3, 0, NULL));
    results[1] = messages[0].msg_len + messages[1].msg_len + messages[2].msg_len;
    results[2] = outcome(recvmmsg(ends[1], messages, 3, MSG_DONTWAIT, NULL));
}

/* An interrupted recvmmsg leaves its error in the socket. */
TEST(recvmmsg_is_completed_and_leaves_no_error_behind)
{
    ends[1] = listen_on_loopback(SOCK_DGRAM);
    ends[0] = connect_to_loopback(SOCK_DGRAM);
    say("a");
    interrupt(receive_messages_twice, SYS_recvmmsg);
    say("bc");
    say("def");
    finish(0);
    assert_int_equal(results[0], 3);
    assert_int_equal(results[1], 6);
    assert_int_equal(results[2], -EAGAIN);
}

static void wait_in_epoll(void)
{
    struct epoll_event event;
    results[0] = outcome(epoll_wait(epoll_create1(0), &event, 1, HOUR * 1000));
}

static void wait_for_signal(void)
{
    sigset_t none;
    sigemptyset(&none);
    results[0] = outcome(sigtimedwait(&none, NULL, &(struct timespec){HOUR}));
}

static void wait_for_semaphore(void)
{
    int set = semget(IPC_PRIVATE, 1, 0600);
    results[0] = outcome(semtimedop(set, &(struct sembuf){0, -1}, 1, &(struct timespec){HOUR}));
    semctl(set, 0, IPC_RMID);
}

static void connect_once(void)
{
    results[0] = outcome(connect(ends[1], (struct sockaddr *)&address, sizeof(address)));
}

/* The stop is dated back, so that only a moment of the hour is left. */
static void assert_times_out(void (*body)(void), long call, long result)
{
    uint64_t left = 20 * FG_MILLISECOND;
    uint64_t start = fg_now();
    backdating = HOUR * FG_SECOND - left;
    interrupt(body, call);
    finish(0);
    assert_int_equal(results[0], result);
    assert_true(fg_now() - start >= left);
}

TEST(a_restarted_wait_keeps_its_deadline)
{
    assert_times_out(wait_in_epoll, SYS_epoll_wait, 0);
    assert_times_out(wait_for_signal, SYS_rt_sigtimedwait, -EAGAIN);
    assert_times_out(wait_for_semaphore, SYS_semtimedop, -EAGAIN);
    open_unix();
    set_timeout(SO_RCVTIMEO, (struct timeval){HOUR});
    assert_times_out(read_once, SYS_read, -EAGAIN);

    /* The first connection fills the listener's queue. */
    int listener = listen_on_loopback(SOCK_STREAM);
    ends[0] = connect_to_loopback(SOCK_STREAM);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    set_timeout(SO_SNDTIMEO, (struct timeval){HOUR});
    assert_times_out(connect_once, SYS_connect, -EINPROGRESS);
    close(listener);
}

static void wait_for_two_events(void)
{
    aio_context_t context = 0;
    struct iocb requests[] = {
        {1, .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = (uint32_t)ends[1], .aio_buf = POLLOUT},
        {2, .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = (uint32_t)ends[1], .aio_buf = POLLIN},
    };
    struct io_event events[4];
    syscall(SYS_io_setup, 4, &context);
    syscall(SYS_io_submit, context, 2, (struct iocb *[]){&requests[0], &requests[1]});
    results[0] = outcome(syscall(SYS_io_getevents, context, 2, 4, events, NULL));
    results[1] = results[0] == 2 && events[0].data == 1 && events[1].data == 2;
}

TEST(io_getevents_waits_for_its_minimum)
{
    open_unix();
    interrupt(wait_for_two_events, SYS_io_getevents);
    say("a");
    finish(0);
    assert_true(results[1]);
}

static void submit_and_wait(void)
{
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    const int access = PROT_READ | PROT_WRITE;
    uint32_t *queues = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request =
        mmap(NULL, sizeof(*request), access, MAP_SHARED, ring, IORING_OFF_SQES);
    *request = (struct io_uring_sqe){IORING_OP_POLL_ADD, .fd = ends[1], .poll_events = POLLIN};
    queues[layout.sq_off.tail / sizeof(*queues)] = 1;
    results[0] = outcome(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
    results[1] = queues[layout.cq_off.tail / sizeof(*queues)];
}

TEST(io_uring_enter_waits_for_a_completion)
{
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    if (ring < 0)
        skip(); /* io_uring is refused here, as in most containers */
    close(ring);
    open_unix();
    interrupt(submit_and_wait, SYS_io_uring_enter);
    say("a");
    finish(0);
    assert_int_equal(results[0], 1);
    assert_int_equal(results[1], 1);
}

static void receive_in_a_sandbox(void)
{
    refuse_call(SYS_getsockopt, SECCOMP_RET_KILL);
    refuse_call(SYS_ioctl, SECCOMP_RET_KILL);
    receive_twice();
}

/* It stays in force, so this test is the last. */
TEST(without_copies_of_descriptors_queries_are_injected_unless_the_thread_has_a_filter)
{
    refuse_call(CALL_PIDFD_GETFD, SECCOMP_RET_ERRNO | EPERM);
    a_read_waits_for_its_low_water_mark(state);
    a_terminal_read_waits_for_its_minimum_or_its_timer(state);
    a_receive_ends_at_the_end_of_the_data_and_at_urgent_data(state);
    a_restarted_wait_keeps_its_deadline(state);
    a_reset_is_left_for_the_next_call(state);

    open_tcp();
    say("abc");
    interrupt(receive_in_a_sandbox, SYS_recvfrom);
    say("defghij");
    hang_up();
    finish(0);
    assert_int_equal(results[0], 10);
}

int main(void)
{
    results = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ends[0] = ends[1] = -1;
    signal(SIGPIPE, SIG_DFL);
    fg_stop_prepare();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_is_completed_and_keeps_its_registers),
        cmocka_unit_test(its_own_signal_ends_a_write_with_the_sum_so_far),
        cmocka_unit_test(signals_that_it_ignores_do_not),
        cmocka_unit_test(nor_does_sigterm_for_the_first_process_of_a_namespace),
        cmocka_unit_test(job_control_and_fatal_signals_act_during_an_injected_call),
        cmocka_unit_test(a_write_that_times_out_stays_short),
        cmocka_unit_test(a_closed_pipe_raises_sigpipe_and_a_closed_socket_does_not),
        cmocka_unit_test(a_reset_is_left_for_the_next_call),
        cmocka_unit_test(a_receive_ends_at_the_end_of_the_data_and_at_urgent_data),
        cmocka_unit_test(a_read_waits_for_its_low_water_mark),
        cmocka_unit_test(a_terminal_read_waits_for_its_minimum_or_its_timer),
        cmocka_unit_test(descriptors_that_come_during_an_injected_call_are_received),
        cmocka_unit_test(credentials_are_those_of_the_sender_even_if_the_data_ends),
        cmocka_unit_test(a_trickle_does_not_put_off_a_timeout),
        cmocka_unit_test(the_rest_does_not_go_to_a_file_that_has_taken_the_descriptor),
        cmocka_unit_test(recvmmsg_is_completed_and_leaves_no_error_behind),
        cmocka_unit_test(a_restarted_wait_keeps_its_deadline),
        cmocka_unit_test(io_getevents_waits_for_its_minimum),
        cmocka_unit_test(io_uring_enter_waits_for_a_completion),
        cmocka_unit_test(
            without_copies_of_descriptors_queries_are_injected_unless_the_thread_has_a_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
