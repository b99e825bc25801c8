/* Who waited: the innermost caller outside the C library and the kernel. Folded text does not say
 * which module a frame is from, so it is told by name. */
#include <fnmatch.h>

#include "findings.h"

enum {
    MOST_WAITERS = 5,
    LEAST_PERCENT = 1, /* of all the waiting */
};

enum origin {
    ORIGIN_PROGRAM,
    ORIGIN_SYSTEM,
    ORIGIN_SYSTEM_CALL,  /* the kernel's entry if the library called it, else the program's */
    ORIGIN_KERNEL_ENTRY, /* all that it calls is the kernel's too, marked or not */
};

static const char *const kernel_entries[] = {
    "entry_SYS*", "do_syscall_64", "asm_exc_*",      "asm_sysvec_*",
    "el0_*",      "el0t_*",        "ret_from_fork*", "asm_common_interrupt",
};

/* clang-format off */
static const char *const system_names[] = {
    /* The C library's inner functions, and its code with no symbols. */
    "__*", "_IO_*", "_dl_*", "_start", "start_thread", "clone", "clone3", "syscall", "futex_*",
    "lll_*", "do_futex_wait*", "new_do_write", "\\[libc[.-]*", "\\[libpthread*", "\\[ld-*",
    "\\[vdso*", "\\[kernel*", "\\[unknown]",
    /* Time, locks and processes. */
    "sleep", "usleep", "nanosleep", "clock_nanosleep*", "pause", "sched_yield", "pthread_*",
    "sem_*wait", "sem_post", "semop", "semtimedop", "cnd_*wait", "mtx_*lock", "thrd_join",
    "thrd_sleep", "sigwait*", "sigtimedwait", "sigsuspend", "wait", "wait[34]", "waitpid", "waitid",
    "system", "do_system", "pclose", "fork", "vfork", "posix_spawn*", "execve",
    /* Files, sockets and memory. */
    "read", "readv", "pread", "pread64", "preadv*", "write", "writev", "pwrite", "pwrite64",
    "pwritev*", "open", "open64", "openat", "openat64", "close", "fsync", "fdatasync", "sync",
    "msync", "flock", "lockf", "fcntl", "fcntl64", "ioctl", "splice", "sendfile", "sendfile64",
    "fread", "fwrite", "fgets", "fgetc", "getc", "getchar", "getline", "getdelim", "fflush",
    "fputs", "puts", "printf", "fprintf", "poll", "ppoll", "select", "pselect", "epoll_*wait*",
    "accept", "accept4", "connect", "recv", "recvfrom", "recvm*sg", "send", "sendto", "sendm*sg",
    "msgrcv", "msgsnd", "mq_*receive", "mq_*send", "getaddrinfo", "mmap", "mmap64", "munmap",
    /* What C++ wraps them in. */
    "std::this_thread::*", "std::condition_variable*", "std::thread::join", "std::*mutex::*",
    "std::lock_guard<*", "std::unique_lock<*", "std::__condvar::*",
};
/* clang-format on */

static bool is_among(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (patterns[i][0] == name[0] || patterns[i][0] == '\\')
            if (fnmatch(patterns[i], name, 0) == 0)
                return true;
    return false;
}

static enum origin origin_of(const struct fg_subject *subject, fg_name name)
{
    struct fg_span text = fg_profile_text(subject->profile, name);
    char mark = fg_take_mark(&text);
    FG_AUTO_FREE char *bare = fg_format("%.*s", FG_SPAN_ARGUMENTS(text));
    /* After "--" comes the stack of the thread that ended the wait. */
    if (is_among(bare, kernel_entries, FG_COUNT(kernel_entries)) ||
        subject->roles[name] == FG_ROLE_SEPARATOR)
        return ORIGIN_KERNEL_ENTRY;
    if (mark != 'k' && fg_span_starts_with(text, "sys_"))
        return ORIGIN_SYSTEM_CALL;
    bool is_system = mark == 'k' || subject->roles[name] > FG_ROLE_UNNAMED ||
                     is_among(bare, system_names, FG_COUNT(system_names));
    return is_system ? ORIGIN_SYSTEM : ORIGIN_PROGRAM;
}

/* What a stack that ends at some node comes to. */
struct place {
    fg_node owner; /* the innermost frame of the program's own */
    fg_node call;  /* the frame after that, or FG_ROOT */
    bool is_in_kernel;
};

struct waiter {
    struct fg_wait wait;
    fg_weight widest;   /* of its stacks */
    struct place place; /* of that one */
};

static struct place place_after(const struct fg_subject *subject, struct place place, fg_node node,
                                enum origin origin)
{
    if (origin == ORIGIN_SYSTEM_CALL)
        origin = place.call == FG_ROOT ? ORIGIN_PROGRAM : ORIGIN_KERNEL_ENTRY;
    place.is_in_kernel |= origin == ORIGIN_KERNEL_ENTRY;
    /* With no frame of the program's, the outermost must do: most often the thread's name. */
    if ((origin == ORIGIN_PROGRAM && !place.is_in_kernel) || place.owner == FG_ROOT)
        return (struct place){node, FG_ROOT, place.is_in_kernel};
    if (place.call == FG_ROOT && !fg_subject_is_state(subject, node))
        place.call = node;
    return place;
}

/* By name. */
static struct waiter *waiters_of(const struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    const struct fg_profile *profile = subject->profile;
    size_t name_count = fg_profile_name_count(profile);
    FG_AUTO_FREE uint8_t *origins = fg_allocate(name_count, sizeof(*origins));
    for (fg_name name = 0; name < name_count; name++)
        origins[name] = (uint8_t)origin_of(subject, name);

    struct waiter *waiters = fg_allocate(name_count, sizeof(*waiters));
    FG_AUTO_FREE struct place *places =
        fg_allocate(fg_profile_node_count(profile), sizeof(*places));
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++) {
        fg_name name = fg_profile_name(profile, node);
        places[node] =
            place_after(subject, places[fg_profile_parent(profile, node)], node, origins[name]);
        if (findings->running > 0 && !fg_subject_is_state(subject, node))
            continue;
        fg_weight self = fg_profile_self(profile, node, FG_AFTER);
        struct waiter *waiter = &waiters[fg_profile_name(profile, places[node].owner)];
        *(subject->roles[name] == FG_ROLE_RUNNABLE ? &waiter->wait.runnable
                                                   : &waiter->wait.blocked) += self;
        if (self > waiter->widest) {
            waiter->widest = self;
            waiter->place = places[node];
        }
    }
    return waiters;
}

static void report_waiter(struct fg_findings *findings, const struct fg_ranked *row,
                          const struct waiter *waiter)
{
    fg_say_name(findings, row->id);
    fg_say(findings, " waits for ");
    fg_say_weight(findings, row->weights[0]);
    if (waiter->wait.blocked == 0) {
        fg_say(findings, ", all of it for a CPU");
    } else if (waiter->wait.runnable * 100 >= row->weights[0]) {
        fg_say(findings, ", including ");
        fg_say_share(findings, waiter->wait.runnable);
        fg_say(findings, " for a CPU");
    }
    fg_say(findings, "; ");
    fg_say_share(findings, waiter->widest);
    fg_say(findings, " on one path: ");
    fg_say_path(findings, FG_ROOT, FG_MAX(waiter->place.call, waiter->place.owner));
    fg_conclude(findings, "wait", row->text, row->weights[0]);
}

void fg_find_waits(struct fg_findings *findings)
{
    const struct fg_subject *subject = findings->subject;
    fg_weight waiting = subject->total - findings->running;
    if (waiting == 0)
        return;
    FG_AUTO_FREE struct waiter *waiters = waiters_of(findings);
    FG_AUTO_RANKING struct fg_ranking rows = {0};
    for (fg_name name = 0; name < fg_profile_name_count(subject->profile); name++) {
        fg_weight weight = waiters[name].wait.blocked + waiters[name].wait.runnable;
        if (weight * 100 >= waiting * LEAST_PERCENT)
            FG_ARRAY_PUSH(&rows,
                          (struct fg_ranked){{weight}, fg_subject_text(subject, name), .id = name});
    }
    fg_ranking_sort(&rows);
    for (size_t i = 0; i < FG_MIN(rows.count, MOST_WAITERS); i++)
        report_waiter(findings, &rows.items[i], &waiters[rows.items[i].id]);
}
