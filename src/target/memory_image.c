/* Rebuilds an ELF file from its mappings in a process, by copying each back to its file offset. */
#include "memory_image.h"

#include "fg/os/procfs.h"
#include "fg/os/remote.h"

#define LARGEST_FILE (UINT64_C(1) << 30)

static bool is_part_of(const struct fg_maps_line *line, const struct fg_map_event *map,
                       bool may_have_name)
{
    return line->is_readable && line->device == map->device && line->inode == map->inode &&
           (may_have_name || fg_span_ends_with(line->path, " (deleted)")) &&
           line->file_offset < LARGEST_FILE &&
           line->end - line->start < LARGEST_FILE - line->file_offset;
}

bool fg_memory_image_find(const struct fg_event *event, struct fg_memory_image *copy)
{
    const struct fg_map_event *map = &event->map;
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (map->inode == 0 || map->is_forbidden || event->is_unverified ||
        !fg_proc_read(event->pid, event->pid, "maps", &maps))
        return false;

    copy->pid = event->pid;
    bool is_still_mapped = false;
    struct fg_span rest = fg_buffer_span(&maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line);) {
        if (!is_part_of(&line, map, copy->may_have_name))
            continue;
        struct fg_memory_image_part part = {line.start, line.end - line.start, line.file_offset};
        FG_ARRAY_PUSH(&copy->parts, part);
        is_still_mapped |= part.start == map->start && part.file_offset == map->file_offset;
    }
    return is_still_mapped && copy->parts.items[0].file_offset == 0 &&
           fg_read_remote(event->pid, copy->parts.items[0].start, copy->head, sizeof(copy->head)) >
               0 &&
           memcmp(copy->head, ELFMAG, SELFMAG) == 0 && copy->head[EI_CLASS] == ELFCLASS64;
}

void fg_memory_image_deinit(struct fg_memory_image *copy)
{
    FG_ARRAY_FREE(&copy->parts);
}

/* glibc's loader adds the load address to the pointers in the dynamic segment; musl's does not. */
static void undo_relocation(struct fg_image *image, uint64_t base)
{
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        Elf64_Dyn entry;
        for (size_t offset = 0;
             segment->p_type == PT_DYNAMIC && offset + sizeof(entry) <= segment->p_filesz;
             offset += sizeof(entry)) {
            char *place = image->bytes + segment->p_offset + offset;
            memcpy(&entry, place, sizeof(entry));
            if (entry.d_un.d_ptr >= base && fg_image_bytes(image, entry.d_un.d_ptr).length == 0)
                entry.d_un.d_ptr -= base;
            memcpy(place, &entry, sizeof(entry));
        }
    }
}

bool fg_memory_image_load(const struct fg_memory_image *copy, struct fg_image *image)
{
    size_t size = sizeof(Elf64_Ehdr);
    for (size_t index = 0; index < copy->parts.count; index++) {
        const struct fg_memory_image_part *part = &copy->parts.items[index];
        size = FG_MAX(size, part->file_offset + part->length);
    }
    char *bytes = fg_allocate(size, 1);
    for (size_t index = 0; index < copy->parts.count; index++) {
        const struct fg_memory_image_part *part = &copy->parts.items[index];
        fg_read_remote(copy->pid, part->start, bytes + part->file_offset, part->length);
    }

    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    header->e_shoff = 0;
    header->e_shnum = 0;
    header->e_shstrndx = SHN_UNDEF;
    if (!fg_image_adopt(image, bytes, size))
        return false;
    undo_relocation(image, copy->parts.items[0].start);
    return true;
}
