#include <sys/syscall.h>

#include "fg/arch/syscall_names.h"
#include "fg/base/memory.h"
#include "fg/os/remote.h"

#define CALL(name) [__NR_##name] = #name

/* The numbers come from the system's headers. Of the calls newer than Linux 4.11, which the headers
 * may lack, these are the ones that wait. */
/* clang-format off */
static const char *const names[] = {
    CALL(read), CALL(write), CALL(open), CALL(close), CALL(stat), CALL(fstat), CALL(lstat),
    CALL(poll), CALL(lseek), CALL(mmap), CALL(mprotect), CALL(munmap), CALL(brk),
    CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigreturn), CALL(ioctl), CALL(pread64),
    CALL(pwrite64), CALL(readv), CALL(writev), CALL(access), CALL(pipe), CALL(select),
    CALL(sched_yield), CALL(mremap), CALL(msync), CALL(mincore), CALL(madvise), CALL(shmget),
    CALL(shmat), CALL(shmctl), CALL(dup), CALL(dup2), CALL(pause), CALL(nanosleep), CALL(getitimer),
    CALL(alarm), CALL(setitimer), CALL(getpid), CALL(sendfile), CALL(socket), CALL(connect),
    CALL(accept), CALL(sendto), CALL(recvfrom), CALL(sendmsg), CALL(recvmsg), CALL(shutdown),
    CALL(bind), CALL(listen), CALL(getsockname), CALL(getpeername), CALL(socketpair),
    CALL(setsockopt), CALL(getsockopt), CALL(clone), CALL(fork), CALL(vfork), CALL(execve),
    CALL(exit), CALL(wait4), CALL(kill), CALL(uname), CALL(semget), CALL(semop), CALL(semctl),
    CALL(shmdt), CALL(msgget), CALL(msgsnd), CALL(msgrcv), CALL(msgctl), CALL(fcntl), CALL(flock),
    CALL(fsync), CALL(fdatasync), CALL(truncate), CALL(ftruncate), CALL(getdents), CALL(getcwd),
    CALL(chdir), CALL(fchdir), CALL(rename), CALL(mkdir), CALL(rmdir), CALL(creat), CALL(link),
    CALL(unlink), CALL(symlink), CALL(readlink), CALL(chmod), CALL(fchmod), CALL(chown),
    CALL(fchown), CALL(lchown), CALL(umask), CALL(gettimeofday), CALL(getrlimit), CALL(getrusage),
    CALL(sysinfo), CALL(times), CALL(ptrace), CALL(getuid), CALL(syslog), CALL(getgid),
    CALL(setuid), CALL(setgid), CALL(geteuid), CALL(getegid), CALL(setpgid), CALL(getppid),
    CALL(getpgrp), CALL(setsid), CALL(setreuid), CALL(setregid), CALL(getgroups), CALL(setgroups),
    CALL(setresuid), CALL(getresuid), CALL(setresgid), CALL(getresgid), CALL(getpgid),
    CALL(setfsuid), CALL(setfsgid), CALL(getsid), CALL(capget), CALL(capset), CALL(rt_sigpending),
    CALL(rt_sigtimedwait), CALL(rt_sigqueueinfo), CALL(rt_sigsuspend), CALL(sigaltstack),
    CALL(utime), CALL(mknod), CALL(personality), CALL(ustat), CALL(statfs), CALL(fstatfs),
    CALL(sysfs), CALL(getpriority), CALL(setpriority), CALL(sched_setparam), CALL(sched_getparam),
    CALL(sched_setscheduler), CALL(sched_getscheduler), CALL(sched_get_priority_max),
    CALL(sched_get_priority_min), CALL(sched_rr_get_interval), CALL(mlock), CALL(munlock),
    CALL(mlockall), CALL(munlockall), CALL(vhangup), CALL(modify_ldt), CALL(pivot_root),
    CALL(prctl), CALL(arch_prctl), CALL(adjtimex), CALL(setrlimit), CALL(chroot), CALL(sync),
    CALL(acct), CALL(settimeofday), CALL(mount), CALL(umount2), CALL(swapon), CALL(swapoff),
    CALL(reboot), CALL(sethostname), CALL(setdomainname), CALL(iopl), CALL(ioperm),
    CALL(init_module), CALL(delete_module), CALL(quotactl), CALL(gettid), CALL(readahead),
    CALL(setxattr), CALL(lsetxattr), CALL(fsetxattr), CALL(getxattr), CALL(lgetxattr),
    CALL(fgetxattr), CALL(listxattr), CALL(llistxattr), CALL(flistxattr), CALL(removexattr),
    CALL(lremovexattr), CALL(fremovexattr), CALL(tkill), CALL(time), CALL(futex),
    CALL(sched_setaffinity), CALL(sched_getaffinity), CALL(io_setup), CALL(io_destroy),
    CALL(io_getevents), CALL(io_submit), CALL(io_cancel), CALL(epoll_create),
    CALL(remap_file_pages), CALL(getdents64), CALL(set_tid_address), CALL(restart_syscall),
    CALL(semtimedop), CALL(fadvise64), CALL(timer_create), CALL(timer_settime), CALL(timer_gettime),
    CALL(timer_getoverrun), CALL(timer_delete), CALL(clock_settime), CALL(clock_gettime),
    CALL(clock_getres), CALL(clock_nanosleep), CALL(exit_group), CALL(epoll_wait), CALL(epoll_ctl),
    CALL(tgkill), CALL(utimes), CALL(mbind), CALL(set_mempolicy), CALL(get_mempolicy),
    CALL(mq_open), CALL(mq_unlink), CALL(mq_timedsend), CALL(mq_timedreceive), CALL(mq_notify),
    CALL(mq_getsetattr), CALL(kexec_load), CALL(waitid), CALL(add_key), CALL(request_key),
    CALL(keyctl), CALL(ioprio_set), CALL(ioprio_get), CALL(inotify_init), CALL(inotify_add_watch),
    CALL(inotify_rm_watch), CALL(migrate_pages), CALL(openat), CALL(mkdirat), CALL(mknodat),
    CALL(fchownat), CALL(futimesat), CALL(newfstatat), CALL(unlinkat), CALL(renameat), CALL(linkat),
    CALL(symlinkat), CALL(readlinkat), CALL(fchmodat), CALL(faccessat), CALL(pselect6), CALL(ppoll),
    CALL(unshare), CALL(set_robust_list), CALL(get_robust_list), CALL(splice), CALL(tee),
    CALL(sync_file_range), CALL(vmsplice), CALL(move_pages), CALL(utimensat), CALL(epoll_pwait),
    CALL(signalfd), CALL(timerfd_create), CALL(eventfd), CALL(fallocate), CALL(timerfd_settime),
    CALL(timerfd_gettime), CALL(accept4), CALL(signalfd4), CALL(eventfd2), CALL(epoll_create1),
    CALL(dup3), CALL(pipe2), CALL(inotify_init1), CALL(preadv), CALL(pwritev),
    CALL(rt_tgsigqueueinfo), CALL(perf_event_open), CALL(recvmmsg), CALL(fanotify_init),
    CALL(fanotify_mark), CALL(prlimit64), CALL(name_to_handle_at), CALL(open_by_handle_at),
    CALL(clock_adjtime), CALL(syncfs), CALL(sendmmsg), CALL(setns), CALL(getcpu),
    CALL(process_vm_readv), CALL(process_vm_writev), CALL(kcmp), CALL(finit_module),
    CALL(sched_setattr), CALL(sched_getattr), CALL(renameat2), CALL(seccomp), CALL(getrandom),
    CALL(memfd_create), CALL(kexec_file_load), CALL(bpf), CALL(execveat), CALL(userfaultfd),
    CALL(membarrier), CALL(mlock2), CALL(copy_file_range), CALL(preadv2), CALL(pwritev2),
    CALL(pkey_mprotect), CALL(pkey_alloc), CALL(pkey_free), CALL(statx),
#ifdef __NR_io_pgetevents
    CALL(io_pgetevents),
#endif
#ifdef __NR_io_uring_enter
    CALL(io_uring_enter),
#endif
#ifdef __NR_io_uring_register
    CALL(io_uring_register),
#endif
#ifdef __NR_clone3
    CALL(clone3),
#endif
#ifdef __NR_close_range
    CALL(close_range),
#endif
#ifdef __NR_openat2
    CALL(openat2),
#endif
#ifdef __NR_faccessat2
    CALL(faccessat2),
#endif
#ifdef __NR_process_madvise
    CALL(process_madvise),
#endif
#ifdef __NR_epoll_pwait2
    CALL(epoll_pwait2),
#endif
#ifdef __NR_futex_waitv
    CALL(futex_waitv),
#endif
};
/* clang-format on */

const char *fg_call_name(uint64_t number)
{
    return number < FG_COUNT(names) ? names[number] : NULL;
}

enum fg_register fg_call_argument_register(size_t index)
{
    static const enum fg_register holders[FG_CALL_ARGUMENT_COUNT] = {FG_RDI, FG_RSI, FG_RDX,
                                                                     FG_R10, FG_R8,  FG_R9};
    return holders[index];
}

/* However 32-bit code entered the kernel, it is set to go on after an int $0x80. */
bool fg_call_is_foreign(pid_t tid, const struct fg_registers *registers)
{
    unsigned char code[2] = {0};
    if (registers->values[FG_RSP] <= UINT32_MAX)
        fg_read_remote(tid, registers->values[FG_RIP] - sizeof(code), code, sizeof(code));
    return code[0] == 0xcd && code[1] == 0x80;
}
