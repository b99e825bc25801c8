/* Charges each wait to the innermost caller outside the C library and the kernel. Folded text does
 * not say which module a frame is from, so those are recognised by their function names. */
#include "fg/analyze/explain.h"

/* Of all the waiting. */
#define LEAST_PERCENT 1

enum code_origin {
    ORIGIN_PROGRAM,
    ORIGIN_SYSTEM,
    ORIGIN_LIBRARY_ENTRY, /* all that it calls is the library's too, whatever its name */
    ORIGIN_CALLBACK_HOST, /* where the library runs the program's code after all */
    ORIGIN_SYSTEM_CALL,   /* the kernel's entry if the library called it, else the program's */
    ORIGIN_KERNEL_ENTRY,  /* all that it calls is the kernel's too, annotated or not */
};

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
    /* Files, sockets and memory. */
    "read", "readv", "pread", "pread64", "preadv*", "write", "writev", "pwrite", "pwrite64",
    "pwritev*", "open", "open64", "openat", "openat64", "close", "fsync", "fdatasync", "sync",
    "msync", "flock", "lockf", "fcntl", "fcntl64", "ioctl", "splice", "sendfile", "sendfile64",
    "stat", "stat64", "[fl]stat", "[fl]stat64", "fstatat", "fstatat64", "statx", "statfs", "access",
    "lseek", "lseek64", "unlink", "unlinkat", "rename", "renameat", "mkdir", "rmdir", "readlink",
    "ftruncate", "ftruncate64", "fallocate", "fallocate64", "getdents64", "getrandom",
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
/* clang-format on */

static enum code_origin origin_of(const struct fg_top *top, fg_name name)
{
    struct fg_span text = fg_profile_text(top->profile, name);
    /* After "--" comes the stack of the thread that ended the wait. */
    if (fg_is_kernel_entry(text) || top->roles[name] == FG_ROLE_SEPARATOR)
        return ORIGIN_KERNEL_ENTRY;
    if (fg_take_annotation(&text) == 'k' || !fg_role_is_code(top->roles[name]))
        return ORIGIN_SYSTEM;
    if (fg_span_starts_with(text, "sys_"))
        return ORIGIN_SYSTEM_CALL;
    /* Python's "__init__". */
    if (fg_span_starts_with(text, "__") && fg_span_ends_with(fg_name_split(text).function, "__"))
        return ORIGIN_PROGRAM;
    if (fg_matches_any(text, callback_hosts, FG_COUNT(callback_hosts)))
        return ORIGIN_CALLBACK_HOST;
    if (fg_matches_any(text, library_entries, FG_COUNT(library_entries)))
        return ORIGIN_LIBRARY_ENTRY;
    return fg_matches_any(text, system_names, FG_COUNT(system_names)) ? ORIGIN_SYSTEM
                                                                      : ORIGIN_PROGRAM;
}

/* Where the stack that ends at some node leaves the program's own code. */
struct wait_site {
    fg_node owner; /* the innermost frame of the program's own */
    fg_node call;  /* the frame after that, or FG_ROOT */
    bool is_in_kernel;
    bool is_in_library;
};

static struct wait_site site_after(const struct fg_top *top, struct wait_site site, fg_node node,
                                   enum code_origin origin)
{
    if (origin == ORIGIN_SYSTEM_CALL)
        origin = site.call == FG_ROOT ? ORIGIN_PROGRAM : ORIGIN_KERNEL_ENTRY;
    site.is_in_kernel |= origin == ORIGIN_KERNEL_ENTRY;
    if (origin == ORIGIN_LIBRARY_ENTRY || origin == ORIGIN_CALLBACK_HOST)
        site.is_in_library = origin == ORIGIN_LIBRARY_ENTRY;
    /* With no frame of the program's, use the outermost, which is usually the thread's name. */
    if ((origin == ORIGIN_PROGRAM && !site.is_in_kernel && !site.is_in_library) ||
        site.owner == FG_ROOT)
        return (struct wait_site){node, FG_ROOT, site.is_in_kernel};
    if (site.call == FG_ROOT && !fg_top_is_state(top, node))
        site.call = node;
    return site;
}

void fg_find_waits(const struct fg_top *top, struct fg_explanation *explanation)
{
    const struct fg_profile *profile = top->profile;
    fg_weight waiting = top->total - explanation->running;
    if (waiting == 0)
        return;
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE uint8_t *origins = fg_allocate(name_count, sizeof(*origins));
    for (fg_name name = 0; name < name_count; name++)
        origins[name] = (uint8_t)origin_of(top, name);

    FG_AUTO_FREE struct fg_hotspot *waiters = fg_allocate(name_count, sizeof(*waiters));
    FG_AUTO_FREE struct wait_site *sites =
        fg_allocate(fg_profile_node_count(profile), sizeof(*sites));
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++) {
        fg_name name = fg_profile_name(profile, node);
        sites[node] = site_after(top, sites[fg_profile_parent(profile, node)], node, origins[name]);
        if (explanation->running > 0 && !fg_top_is_state(top, node))
            continue;
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        fg_name owner = fg_profile_name(profile, sites[node].owner);
        struct fg_hotspot *waiter = &waiters[owner];
        waiter->kind = FG_HOTSPOT_WAIT;
        waiter->name = owner;
        waiter->weight += self;
        waiter->runnable += top->roles[name] == FG_ROLE_RUNNABLE ? self : 0;
        if (self > waiter->widest) {
            waiter->widest = self;
            waiter->node = FG_MAX(sites[node].call, sites[node].owner);
        }
    }
    for (fg_name name = 0; name < name_count; name++)
        if (waiters[name].weight * 100 >= waiting * LEAST_PERCENT)
            FG_ARRAY_PUSH(&explanation->hotspots, waiters[name]);
}
