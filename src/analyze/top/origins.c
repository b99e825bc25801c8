#include "origins.h"

#include <strings.h>

#include "fg/profile/script_name.h"

/* A transfer's name is at most this many of the program's functions from its wait. */
#define TRANSFER_REACH 4

/* clang-format off */
static const char *const system_names[] = {
    /* The C library's inner functions, and its code with no symbols. */
    "__*", "_dl_*", "_start", "start_thread", "clone", "clone3", "syscall", "futex_*",
    "lll_*", "do_futex_wait*", "new_do_write", "\\[libc[.-]*", "\\[libpthread*", "\\[ld-*",
    "\\[vdso*", "\\[kernel*", "\\[unknown]",
    /* Time, locks and processes. */
    "sleep", "usleep", "nanosleep", "clock_nanosleep*", "pause", "sched_yield", "pthread_*",
    "sem_*wait", "sem_post", "semop", "semtimedop", "cnd_*wait", "mtx_*lock", "thrd_join",
    "thrd_sleep", "sigwait*", "sigtimedwait", "sigsuspend", "wait", "wait[34]", "waitpid", "waitid",
    "clock_gettime", "gettimeofday", "do_system", "fork", "vfork", "execve",
    "kill", "tgkill", "raise", "sigqueue", "exit", "_exit",
    /* Files, sockets and memory. */
    "read", "readv", "pread", "pread64", "preadv*", "write", "writev", "pwrite", "pwrite64",
    "pwritev*", "open", "open64", "openat", "openat64", "close", "fsync", "fdatasync", "sync",
    "msync", "flock", "lockf", "fcntl", "fcntl64", "ioctl", "splice", "sendfile", "sendfile64",
    "stat", "stat64", "[fl]stat", "[fl]stat64", "fstatat", "fstatat64", "statx", "statfs", "access",
    "lseek", "lseek64", "unlink", "unlinkat", "rename", "renameat", "mkdir", "rmdir", "readlink",
    "ftruncate", "ftruncate64", "fallocate", "fallocate64", "getdents64", "getrandom",
    "shutdown", "eventfd_*",
    "brk", "sbrk", "mremap", "madvise", "mprotect",
    "poll", "ppoll", "select", "pselect", "epoll_*wait*",
    "accept", "accept4", "connect", "recv", "recvfrom", "recvm*sg", "send", "sendto", "sendm*sg",
    "msgrcv", "msgsnd", "mq_*receive", "mq_*send", "mmap", "mmap64", "munmap",
    /* What C++ wraps them in. */
    "std::this_thread::*", "std::condition_variable*", "std::thread::join", "std::*mutex::*",
    "std::lock_guard<*", "std::unique_lock<*", "std::__condvar::*",
    /* Go's runtime, and what its standard library wraps that in. */
    "goroutine: *", "runtime.*", "internal/*", "sync.*", "syscall.*", "time.Sleep", "os.(\\*File).*",
    "net.(\\*conn).*", "net.(\\*netFD).*",
};

static const char *const library_entries[] = {
    /* The allocator. */
    "malloc", "calloc", "realloc", "reallocarray", "free", "cfree", "memalign", "posix_memalign",
    "aligned_alloc", "_int_malloc", "_int_free*", "_int_realloc", "_int_memalign", "sysmalloc*",
    "malloc_consolidate", "malloc_trim", "__libc_malloc*", "__libc_[cr]*alloc", "__libc_free",
    "__GI___libc_malloc", "__GI___libc_free", "operator new*", "operator delete*",
    /* Memory and strings. */
    "memcpy", "mempcpy", "memmove", "memset", "memcmp", "memchr", "memrchr", "memmem", "strlen",
    "strnlen", "strcmp", "strncmp", "strcasecmp", "strncasecmp", "st[rp]cpy", "st[rp]ncpy",
    "strcat", "strncat", "strchr", "strrchr", "strstr", "strdup", "strndup", "strspn", "strcspn",
    "strtok", "strtok_r", "strto[dfl]", "strtoll", "strtoul", "strtoull", "strftime",
    /* Streams, directories and names. */
    "fopen", "fopen64", "fdopen", "freopen", "fclose", "fread", "fwrite", "fgets", "fgetc", "getc",
    "getchar", "getline", "getdelim", "fflush", "fputs", "puts", "fputc", "putc", "putchar",
    "fseek", "fseeko", "ftell", "printf", "[dfsv]printf", "v[dfs]printf", "snprintf", "vsnprintf",
    "asprintf", "scanf", "[fs]scanf", "vfscanf", "__isoc*scanf", "__*printf_chk", "_IO_*", "perror",
    "opendir", "readdir", "readdir64", "closedir", "realpath", "getaddrinfo", "gethostbyname*",
    "getpwnam*", "getpwuid*", "syslog", "system", "popen", "pclose", "posix_spawn*",
};

static const char *const callback_hosts[] = {
    "__restore_rt", "__kernel_rt_sigreturn", "_IO_cookie_*",
};

static const char *const delay_names[] = {
    /* Locks. */
    "__lll_lock_wait*", "lll_mutex_lock*", "rwsem_down_*", "__mutex_lock*", "futex_lock_pi",
    "sys_flock", "fcntl_setlk*", "ObjectMonitor::enter*", "goroutine: sync.*Mutex*",
    "sync.runtime_Semacquire*Mutex*", "PyEval_RestoreThread", "PyEval_AcquireThread",
    /* A JVM's pauses. */
    "SafepointSynchronize::block",
    /* The disk. */
    "io_schedule*", "folio_wait_*", "wait_on_page_bit*", "balance_dirty_pages*", "fsync",
    "fdatasync", "msync", "sync", "sys_fsync", "sys_fdatasync", "__x64_sys_f*sync",
};

static const char *const idle_names[] = {
    /* The JVM and its class library. */
    "CompileQueue::get", "VMThread::wait_for_operation", "WatcherThread::sleep", "os::signal_wait",
    "G1ServiceThread::sleep_before_next_cycle", "G1ServiceThread::wait_for_task",
    "java?util?concurrent?ThreadPoolExecutor*getTask", "java?util?concurrent?ForkJoinPool*awaitWork",
    "java?lang?ref?ReferenceQueue*remove", "java?lang?ref?Reference*waitForReferencePendingList",
    /* Go. */
    "runtime.sysmon", "runtime.stopm", "runtime.stoplockedm", "runtime.find[rR]unnable",
    "runtime.templateThread", "runtime.bgsweep", "runtime.bgscavenge", "runtime.forcegchelper",
    "goroutine: finalizer wait", "goroutine: GC worker*", "os/signal.signal_recv",
    "runtime.ensureSigM*",
    /* Node. */
    "node::TaskQueue<*BlockingPop", "node::*::DelayedTaskScheduler::Start*",
    "node::*::DelayedTaskScheduler::Run",
};

static const char *const loop_names[] = {
    "GangWorker::loop", "WorkerThread::run", "WorkerTaskDispatcher::worker_*",
    "ServiceThread::service_thread_entry", "G1ConcurrentMarkThread::run_service",
    "G1ConcurrentRefineThread::run_service", "NMethodSweeper::sweeper_loop",
    "MonitorDeflationThread::monitor_deflation_thread_entry",
    "NotificationThread::notification_thread_entry", "node::*::PlatformWorkerThread",
    "node::inspector::*::StartIoThreadMain",
};

/* Thread pools whose loop has a common name, and so is known only by the wait that it calls. The
 * loop's pattern is for the whole frame. */
static const struct {
    const char *loop;
    const char *wait;
} work_queues[] = {
    {"worker", "uv_cond_wait"},
    {"worker:threadpool.c:*", "uv_cond_wait"},
    {"py::_worker:*/concurrent/futures/thread.py*", "_queue_SimpleQueue_get*"},
    {"py::_worker:*/concurrent/futures/thread.py*", "\\[_queue.cpython-*"},
};

/* They wait, though no word of their names says so. CPython builds its queue on a lock. */
static const char *const wait_names[] = {
    "_queue_SimpleQueue_get*", "\\[_queue.cpython-*", "pysleep",
};

static const char *const common_names[] = {
    /* Before main, and before a thread's own function. */
    "_start", "__libc_start_*", "clone", "clone3", "__clone*", "__GI___clone*", "start_thread",
    "execute_native_thread_routine", "runtime.goexit*", "runtime.main", "ret_from_fork*", "kthread",
    "thread_native_entry", "Thread::call_run", "JavaThread::thread_main_inner", "thread_entry",
    "JavaCalls::call*", "call_stub",
    /* Into the kernel and out again. */
    "entry_SYS*", "do_syscall_64", "x64_sys_call", "el0_svc*", "el0t_*", "do_el0_svc",
    "invoke_syscall*", "syscall_exit_*", "syscall_enter_*", "irqentry_*", "exit_to_user_mode_*",
};

static const char *const late_sample_names[] = {
    "finish_task_switch*", "finish_lock_switch", "_raw_*unlock_irq*", "raw_spin_rq_unlock_irq",
    "arch_local_irq_*", "native_irq_enable", "__schedule", "schedule",
};

static const char *const lock_words[] = {
    "lock", "locks", "locking", "mutex", "rwlock", "rdlock", "wrlock", "rlock", "timedlock", "flock",
    "lockf", "gil", "monitorenter", NULL,
};

static const char *const wait_words[] = {
    "wait", "await", "timedwait", "sleep", "park", "block", "poll", "acquire", "join", "latch",
    /* The other side, in a waker's stack. */
    "unlock", "release", "wake", "wakeup", "unpark", "notify", "broadcast", NULL,
};

static const char *const transfer_words[] = {
    "read", "readv", "pread", "write", "writev", "pwrite", "recv", "recvfrom", "recvmsg", "receive",
    "send", "sendto", "sendmsg", "sendfile", "connect", "socket", "sock", "open", "openat", NULL,
};
/* clang-format on */

/* The name without its module, its annotation and its place in the source. */
static struct fg_span function_of(struct fg_span name)
{
    fg_take_annotation(&name);
    return fg_name_split(fg_without_module(name)).function;
}

bool fg_is_common_frame(struct fg_span name)
{
    return fg_matches_any(function_of(name), common_names, FG_COUNT(common_names));
}

bool fg_collects_late_samples(struct fg_span name)
{
    return fg_matches_any(function_of(name), late_sample_names, FG_COUNT(late_sample_names));
}

bool fg_is_page_fault(struct fg_span name)
{
    name = function_of(name);
    return fg_span_is(name, "asm_exc_page_fault") || fg_span_is(name, "el0_da");
}

static enum fg_origin origin_of(struct fg_span name, enum fg_role role)
{
    if (fg_is_arguments(name))
        return FG_ORIGIN_ARGUMENTS;
    if (fg_is_kernel_entry(name) || role == FG_ROLE_SEPARATOR)
        return FG_ORIGIN_KERNEL_ENTRY;
    if (fg_is_in_kernel(name) || !fg_role_is_code(role))
        return FG_ORIGIN_SYSTEM;
    struct fg_span text = function_of(name);
    if (fg_script_of(name) != FG_SCRIPT_NONE)
        return FG_ORIGIN_SCRIPT;
    if (fg_span_starts_with(text, "sys_"))
        return FG_ORIGIN_SYSTEM_CALL;
    /* Python's "__init__". */
    if (fg_span_starts_with(text, "__") && fg_span_ends_with(text, "__"))
        return FG_ORIGIN_PROGRAM;
    if (fg_matches_any(text, callback_hosts, FG_COUNT(callback_hosts)))
        return FG_ORIGIN_CALLBACK_HOST;
    if (fg_matches_any(text, library_entries, FG_COUNT(library_entries)))
        return FG_ORIGIN_LIBRARY_ENTRY;
    return fg_matches_any(text, system_names, FG_COUNT(system_names)) ? FG_ORIGIN_SYSTEM
                                                                      : FG_ORIGIN_PROGRAM;
}

static bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static bool is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

/* Removes and returns the next word: "LWLock_acquire" has "LW", "Lock" and "acquire". */
static struct fg_span take_word(struct fg_span *rest)
{
    while (rest->length > 0 && !is_upper(rest->bytes[0]) && !is_lower(rest->bytes[0]))
        *rest = fg_span_drop(*rest, 1);
    size_t end = 0;
    while (end < rest->length && is_upper(rest->bytes[end]))
        end++;
    if (end > 1 && end < rest->length && is_lower(rest->bytes[end]))
        end--;
    while (end < rest->length && is_lower(rest->bytes[end]))
        end++;
    struct fg_span word = fg_span_take(*rest, end);
    *rest = fg_span_drop(*rest, end);
    return word;
}

static bool is_word(struct fg_span span, const char *word)
{
    return span.length == strlen(word) && strncasecmp(span.bytes, word, span.length) == 0;
}

static uint8_t traits_of(struct fg_span name, enum fg_role role)
{
    struct fg_span text = function_of(name);
    if (fg_matches_any(text, wait_names, FG_COUNT(wait_names)))
        return FG_NAMES_WAIT;
    if (role != FG_ROLE_FUNCTION)
        return role == FG_ROLE_UNNAMED ? FG_NAMES_NOTHING : 0;
    uint8_t traits = 0;
    if (fg_matches_any(text, delay_names, FG_COUNT(delay_names)) || fg_is_page_fault(text))
        traits |= FG_NAMES_DELAY;
    if (fg_matches_any(text, idle_names, FG_COUNT(idle_names)))
        traits |= FG_NAMES_IDLE;
    if (fg_matches_any(text, loop_names, FG_COUNT(loop_names)))
        traits |= FG_NAMES_LOOP;

    /* Only the function's own name counts: LockSupport.park waits for anything. */
    while (fg_take_qualifier(&text).length > 0)
        continue;
    text = fg_span_split(&text, '<');
    for (struct fg_span word; (word = take_word(&text)).length > 0;) {
        if (fg_span_matches_any(word, is_word, lock_words))
            traits |= FG_NAMES_LOCK | FG_NAMES_WAIT;
        else if (fg_span_matches_any(word, is_word, wait_words))
            traits |= FG_NAMES_WAIT;
        else if (fg_span_matches_any(word, is_word, transfer_words))
            traits |= FG_NAMES_TRANSFER;
    }
    return traits;
}

struct fg_frame_class fg_classify_frame(struct fg_span name)
{
    enum fg_role role = fg_role_of(name);
    struct fg_frame_class frame = {(uint8_t)origin_of(name, role), traits_of(name, role)};
    struct fg_span function = function_of(name);
    for (size_t i = 0; i < FG_COUNT(work_queues); i++) {
        frame.loop_of |= (uint8_t)(fg_matches_any(name, &work_queues[i].loop, 1) << i);
        frame.wait_of |= (uint8_t)(fg_matches_any(function, &work_queues[i].wait, 1) << i);
    }
    return frame;
}

/* The traits that hold for the whole stack from the frame that has them. */
#define LASTING_TRAITS (FG_NAMES_DELAY | FG_NAMES_IDLE)

static struct fg_call_site enter_program(struct fg_call_site site, uint32_t id,
                                         struct fg_frame_class frame)
{
    uint8_t traits = frame.traits | (site.loop_of & frame.wait_of ? FG_NAMES_LOOP : 0);
    site.call = 0;
    /* Code with no symbol may be named for waiting too, so it does not end a run of such frames. */
    if ((site.traits & FG_NAMES_WAIT) && (traits & (FG_NAMES_WAIT | FG_NAMES_NOTHING)))
        return site;
    if (site.transfer_reach > 0 && !(traits & FG_NAMES_TRANSFER))
        site.transfer_reach--;
    if (!(site.traits & FG_NAMES_NOTHING))
        site.caller = site.owner;
    site.owner = id;
    site.loop_of = frame.loop_of;
    site.is_in_script = frame.origin == FG_ORIGIN_SCRIPT;
    site.traits &= LASTING_TRAITS | (traits & FG_NAMES_WAIT ? FG_NAMES_LOOP : 0);
    site.traits |= traits & ~FG_NAMES_TRANSFER;
    return site;
}

struct fg_call_site fg_call_site_after(struct fg_call_site site, uint32_t id,
                                       struct fg_frame_class frame)
{
    /* The outermost frame is usually a thread's name. It owns what no function does. */
    if (site.owner == 0)
        return (struct fg_call_site){id};
    enum fg_origin origin = frame.origin;
    if (origin == FG_ORIGIN_ARGUMENTS)
        return site;
    if (origin == FG_ORIGIN_SCRIPT)
        origin = FG_ORIGIN_PROGRAM;
    /* A script's function says more than the unnamed code of its interpreter. */
    if (origin == FG_ORIGIN_PROGRAM && site.is_in_script && (frame.traits & FG_NAMES_NOTHING))
        return site;
    if (origin == FG_ORIGIN_SYSTEM_CALL)
        origin = site.call == 0 ? FG_ORIGIN_PROGRAM : FG_ORIGIN_KERNEL_ENTRY;
    site.is_in_kernel |= origin == FG_ORIGIN_KERNEL_ENTRY;
    if (origin == FG_ORIGIN_LIBRARY_ENTRY || origin == FG_ORIGIN_CALLBACK_HOST)
        site.is_in_library = origin == FG_ORIGIN_LIBRARY_ENTRY;
    if (site.idler == 0 && (frame.traits & FG_NAMES_IDLE))
        site.idler = id;
    site.traits |= frame.traits & LASTING_TRAITS;
    if (frame.traits & FG_NAMES_TRANSFER)
        site.transfer_reach = TRANSFER_REACH;
    if (origin == FG_ORIGIN_PROGRAM && !site.is_in_kernel && !site.is_in_library)
        return enter_program(site, id, frame);
    if (site.call == 0) {
        site.call = id;
        site.traits |= frame.traits & FG_NAMES_LOCK;
    }
    return site;
}
