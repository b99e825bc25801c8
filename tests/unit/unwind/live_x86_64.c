#include "live.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

void announce_mappings(struct fg_target *target, pid_t pid)
{
    FG_AUTO_FREE char *path = fg_format("/proc/%d/maps", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (char line[8192]; fgets(line, sizeof(line), file);) {
        unsigned long start, end, offset, inode;
        unsigned major_number, minor_number;
        char permissions[5];
        int name = 0;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%lx-%lx %4s %lx %x:%x %lu %n", &start, &end, permissions, &offset,
                   &major_number, &minor_number, &inode, &name) != 7 ||
            permissions[2] != 'x')
            continue;
        struct fg_event event = {.kind = FG_EVENT_MAP, .pid = pid, .tid = pid};
        event.map = (struct fg_map_event){
            start, end - start, offset, makedev(major_number, minor_number), inode, 0, line + name};
        fg_target_apply(target, &event);
    }
    fclose(file);
}

struct fg_registers registers_of_context(const ucontext_t *context)
{
    static const int places[FG_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    struct fg_registers registers = {0};
    for (int name = 0; name < FG_REGISTER_COUNT; name++)
        fg_register_set(&registers, name, (uint64_t)context->uc_mcontext.gregs[places[name]]);
    return registers;
}

struct fg_sample take_sample(pid_t pid, struct fg_registers registers, unsigned char *copy,
                             size_t size)
{
    struct iovec local = {copy, size};
    struct iovec remote = {(void *)registers.values[FG_SP], size};
    /* Not through the C library, whose wrapper a sanitizer replaces. */
    long length = syscall(SYS_process_vm_readv, pid, &local, 1, &remote, 1, 0);
    return (struct fg_sample){
        .registers = registers, .stack = copy, .stack_size = length < 0 ? 0 : (size_t)length};
}

bool frames_start_with(const struct fg_frames *whole, const struct fg_frames *part)
{
    return part->count <= whole->count &&
           memcmp(whole->items, part->items, part->count * sizeof(struct fg_frame)) == 0;
}
