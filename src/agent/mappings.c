/* Saying where code lies, since the process may be gone before fg-record could look. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent.h"

/* Enough for the maps file of a program with a few libraries. */
#define USUAL_MAPS_SIZE (8 * FG_KIB)
#define LARGEST_MAPS_SIZE (512 * FG_KIB)

static size_t read_maps(const struct draft *draft)
{
    long file = KERNEL(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    size_t size = 0;
    for (long count = 1; count > 0 && size < draft->room;) {
        count = KERNEL(SYS_read, file, (char *)draft->body + size, draft->room - size);
        size += count > 0 ? (size_t)count : 0;
    }
    KERNEL(SYS_close, file);
    return size;
}

void announce_program(void)
{
    struct draft draft;
    for (size_t wanted = USUAL_MAPS_SIZE; note_begin(FG_NOTE_EXEC, wanted, &draft);) {
        size_t size = read_maps(&draft);
        if (size < draft.room || draft.room >= LARGEST_MAPS_SIZE) {
            note_send(&draft, size);
            return;
        }
        wanted = draft.room + 1;
        note_cancel(&draft);
    }
}

static void announce_segment(const struct dl_phdr_info *object, const ElfW(Phdr) * segment)
{
    char path[PATH_MAX];
    struct stat status;
    if (stat(object->dlpi_name, &status) != 0)
        return;
    const char *name = realpath(object->dlpi_name, path) ? path : object->dlpi_name;
    size_t length = strlen(name);
    struct draft draft;
    if (!note_begin(FG_NOTE_LIBRARY, length, &draft))
        return;
    size_t lead = segment->p_vaddr % PAGE_BYTES;
    draft.note->library.start = object->dlpi_addr + segment->p_vaddr - lead;
    draft.note->library.length = (lead + segment->p_memsz + PAGE_BYTES - 1) & -PAGE_BYTES;
    draft.note->library.file_offset = segment->p_offset - lead;
    draft.note->library.device = status.st_dev;
    draft.note->library.inode = status.st_ino;
    memcpy(draft.body, name, length);
    note_send(&draft, length);
}

static bool is_code(const ElfW(Phdr) * segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

struct search {
    uintptr_t address;
    bool is_first;
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    /* Until something more is loaded, the maps file has told it all. */
    if (search->is_first)
        agent.first_load_count = object->dlpi_adds;
    if (object->dlpi_adds == agent.first_load_count)
        return true;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    bool is_found = false;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < end; segment++)
        is_found |= is_code(segment) &&
                    search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; is_found && segment < end; segment++)
        if (is_code(segment))
            announce_segment(object, segment);
    return is_found;
}

void announce_library(uintptr_t address_within)
{
    int saved = errno;
    dl_iterate_phdr(visit_object, &(struct search){address_within, agent.first_load_count == 0});
    errno = saved;
}
