/* Checks whether the agent can be preloaded into a program, from its ELF headers, its mode and the
 * resource limits that it will inherit. */
#include "fg/agent/preload_check.h"
#include "fg/arch/registers.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fg/agent/channel.h"
#include "fg/arch/agent.h"

enum {
    MOST_INTERPRETERS = 5, /* as in the kernel */
    MOST_SEGMENTS = 32,
    MOST_DYNAMIC_ENTRIES = 64, /* linkers put the needed libraries first */
};

struct program {
    int file;
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t segment_count;
};

/* Returns how many items there were. */
static size_t read_items(int file, uint64_t offset, void *items, size_t count, size_t size)
{
    ssize_t length = pread(file, items, count * size, (off_t)offset);
    return length > 0 ? (size_t)length / size : 0;
}

static const char *read_text(int file, uint64_t offset, char text[FG_INTERPRETER_SIZE])
{
    text[read_items(file, offset, text, FG_INTERPRETER_SIZE - 1, 1)] = '\0';
    return text;
}

static const Elf64_Phdr *find_segment(const struct program *program, uint32_t type)
{
    for (size_t index = 0; index < program->segment_count; index++)
        if (program->segments[index].p_type == type)
            return &program->segments[index];
    return NULL;
}

static uint64_t offset_of(const struct program *program, uint64_t address)
{
    for (size_t index = 0; index < program->segment_count; index++) {
        const Elf64_Phdr *segment = &program->segments[index];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    }
    return 0;
}

/* clang links a sanitizer into the program itself, which exports its entry point. */
static bool exports_sanitizer(int file, uint64_t offset, uint64_t size)
{
    static const char *const names[] = {"__asan_init", "__tsan_init", "__msan_init"};
    /* Such a program has thousands of names, but reading them all would slow every exec. */
    enum {
        PIECE = 2048,
        OVERLAP = 16,
        SMALLEST = 16 << 10,
        LARGEST = 128 << 10
    };
    char piece[PIECE];
    for (uint64_t done = 0; size >= SMALLEST && done < size && done < LARGEST;
         done += PIECE - OVERLAP) {
        size_t length = read_items(file, offset + done, piece, PIECE, 1);
        for (size_t index = 0; index < sizeof(names) / sizeof(*names); index++)
            if (memmem(piece, length, names[index], strlen(names[index]) + 1))
                return true;
    }
    return false;
}

static enum fg_skip_reason examine_dynamic_section(const struct program *program, bool has_loader)
{
    const Elf64_Phdr *dynamic = find_segment(program, PT_DYNAMIC);
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t room = dynamic ? read_items(program->file, dynamic->p_offset, entries,
                                       MOST_DYNAMIC_ENTRIES, sizeof(*entries))
                          : 0;
    uint64_t names = 0;
    uint64_t names_size = 0;
    size_t count = 0;
    bool needs_libraries = false;
    for (; count < room && entries[count].d_tag != DT_NULL; count++) {
        needs_libraries |= entries[count].d_tag == DT_NEEDED;
        if (entries[count].d_tag == DT_STRTAB)
            names = offset_of(program, entries[count].d_un.d_ptr);
        if (entries[count].d_tag == DT_STRSZ)
            names_size = entries[count].d_un.d_val;
    }
    /* Go links this way: the loader relocates the program, which creates its threads without
     * libc. */
    if (has_loader && !needs_libraries)
        return FG_SKIP_OTHER_LIBC;
    for (size_t index = 0; names != 0 && index < count; index++) {
        char name[FG_INTERPRETER_SIZE];
        if (entries[index].d_tag != DT_NEEDED && entries[index].d_tag != DT_SONAME)
            continue;
        read_text(program->file, names + entries[index].d_un.d_val, name);
        if (strstr(name, "libasan.") || strstr(name, "libtsan.") ||
            strstr(name, "libclang_rt.asan"))
            return FG_SKIP_SANITIZER;
        /* The loader may be run as a command. */
        has_loader |= entries[index].d_tag == DT_SONAME && strstr(name, FG_ARCH_LOADER);
    }
    if (!has_loader)
        return FG_SKIP_STATIC;
    return exports_sanitizer(program->file, names, names_size) ? FG_SKIP_SANITIZER : FG_SKIP_NONE;
}

static enum fg_skip_reason examine_elf(int file)
{
    Elf64_Ehdr header;
    if (!read_items(file, 0, &header, 1, sizeof(header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return FG_SKIP_NONE;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != FG_ARCH_ELF_MACHINE)
        return FG_SKIP_OTHER_MACHINE;
    struct program program = {file};
    size_t count = header.e_phnum < MOST_SEGMENTS ? header.e_phnum : MOST_SEGMENTS;
    program.segment_count =
        read_items(file, header.e_phoff, program.segments, count, sizeof(Elf64_Phdr));
    if (program.segment_count == 0)
        return FG_SKIP_NONE;
    const Elf64_Phdr *loader = find_segment(&program, PT_INTERP);
    char path[FG_INTERPRETER_SIZE];
    if (loader && !strstr(read_text(file, loader->p_offset, path), FG_ARCH_LOADER))
        return FG_SKIP_OTHER_LIBC;
    return examine_dynamic_section(&program, loader != NULL);
}

/* The loader ignores LD_PRELOAD when an exec makes the real and effective ids differ, or adds
 * capabilities. */
static bool gains_privilege(const char *path, const struct stat *status)
{
    bool sets_user = (status->st_mode & S_ISUID) && status->st_uid != getuid();
    bool sets_group =
        (status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP) && status->st_gid != getgid();
    if (!sets_user && !sets_group &&
        (getuid() == 0 || getxattr(path, "security.capability", NULL, 0) <= 0))
        return false;
    struct statvfs volume;
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
           !(statvfs(path, &volume) == 0 && (volume.f_flag & ST_NOSUID));
}

/* Under a lower limit, the shared memory and the signal stacks would leave the program too
 * little. */
static bool has_little_address_space(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < (rlim_t)1 << 30;
}

/* The limit applies to a memfd too. */
static bool has_small_file_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct fg_agent_channel);
}

static bool read_interpreter(int file, char interpreter[FG_INTERPRETER_SIZE])
{
    char line[FG_INTERPRETER_SIZE];
    if (strncmp(read_text(file, 0, line), "#!", 2) != 0)
        return false;
    const char *start = line + 2 + strspn(line + 2, " \t");
    *(char *)mempcpy(interpreter, start, strcspn(start, " \t\n")) = '\0';
    return true;
}

enum fg_skip_reason fg_check_preload(const char *path, char interpreter[FG_INTERPRETER_SIZE])
{
    interpreter[0] = '\0';
    for (int depth = 0; depth <= MOST_INTERPRETERS; depth++, path = interpreter) {
        struct stat status;
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            break;
        int file = open(path, O_RDONLY | O_CLOEXEC);
        bool is_script = file >= 0 && read_interpreter(file, interpreter);
        enum fg_skip_reason reason = file >= 0 && !is_script ? examine_elf(file) : FG_SKIP_NONE;
        if (file >= 0)
            close(file);
        if (reason == FG_SKIP_NONE && has_little_address_space())
            reason = FG_SKIP_ADDRESS_LIMIT;
        if (reason == FG_SKIP_NONE && has_small_file_limit())
            reason = FG_SKIP_FILE_LIMIT;
        if (!is_script)
            return gains_privilege(path, &status) ? FG_SKIP_PRIVILEGED : reason;
    }
    return FG_SKIP_NONE;
}
