/* Reads the buffer of a stdio stream from the memory of its process. glibc exports the head of its
 * list of streams, and the layout of FILE is part of its ABI. With another C library, or without
 * ptrace access, only the file itself is read. */
#include "jit_file.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/elf/image.h"
#include "fg/event/mapped_file.h"
#include "fg/os/procfs.h"

#define MOST_STREAMS 256
#define BUFFER_LIMIT ((size_t)4 << 20)

/* Doubles with each search, up to 64 times as long. */
#define SEARCH_INTERVAL (20 * FG_MILLISECOND)
#define MOST_DOUBLINGS 6

/* The process may flush the stream while it is being read. */
#define MOST_TRIES 4

/* The upper half of a stream's flags. */
#define STREAM_MAGIC 0xfbad

/* The start of a 64-bit glibc's FILE, as in <bits/types/struct_FILE.h>. */
struct stream {
    uint32_t flags;
    uint64_t read_pointers[3];
    uint64_t write_base;
    uint64_t write_pointer;
    uint64_t other_pointers[7];
    uint64_t next;
    int32_t number;
};

void fg_jit_file_init(struct fg_jit_file *file)
{
    *file = (struct fg_jit_file){.descriptor = -1, .memory = -1, .stream_info = -1};
}

void fg_jit_file_deinit(struct fg_jit_file *file)
{
    fg_close(&file->descriptor);
    fg_close(&file->memory);
    fg_close(&file->stream_info);
    fg_buffer_deinit(&file->unflushed);
}

void fg_jit_file_adopt(struct fg_jit_file *file, int descriptor)
{
    fg_close(&file->descriptor);
    file->descriptor = descriptor;
    file->stream = 0;
    file->next_search = 0;
    fg_jit_file_refresh(file);
}

static uint64_t exported_address(const struct fg_image *image, const char *name)
{
    Elf_Scn *section = fg_elf_section(image->elf, ".dynsym");
    GElf_Shdr header;
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int index = 0; data && gelf_getsym(data, index, &symbol); index++) {
        const char *own = elf_strptr(image->elf, header.sh_link, symbol.st_name);
        if (own && strcmp(own, name) == 0)
            return symbol.st_value;
    }
    return 0;
}

/* `line` is the first mapping of a library, whose addresses start at 0. */
static uint64_t stream_list_in(const struct fg_maps_line *line, pid_t pid)
{
    FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(line->path));
    struct fg_event event = {FG_EVENT_MAP, 0, pid, pid};
    event.map = (struct fg_map_event){
        line->start, line->end - line->start, 0, line->device, line->inode, .path = path};
    struct fg_file_identity identity;
    const char *problem;
    FG_AUTO_CLOSE int descriptor = fg_mapped_file_open(&event, &identity, &problem);
    FG_CLEANUP(fg_image_deinit) struct fg_image image = {0};
    if (descriptor < 0 || !fg_image_load(&image, descriptor) ||
        gelf_getclass(image.elf) != ELFCLASS64)
        return 0;
    uint64_t address = exported_address(&image, "_IO_list_all");
    return address ? line->start + address : 0;
}

static uint64_t find_stream_list(const struct fg_process_handle *process)
{
    static const char *const names[] = {"libc.so.6", "libc-2.", NULL};
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    fg_handle_read(process, "maps", &maps);
    struct fg_span rest = fg_buffer_span(&maps);
    for (struct fg_maps_line line; fg_maps_next(&rest, &line);)
        if (line.file_offset == 0 &&
            fg_span_matches_any(fg_span_base_name(line.path), fg_span_starts_with, names))
            return stream_list_in(&line, process->pid);
    return 0;
}

static bool read_memory(const struct fg_jit_file *file, uint64_t address, void *bytes, size_t size)
{
    return pread(file->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool read_stream(const struct fg_jit_file *file, uint64_t address, struct stream *stream)
{
    return address != 0 && read_memory(file, address, stream, sizeof(*stream)) &&
           stream->flags >> 16 == STREAM_MAGIC;
}

static bool is_descriptor_of(const struct fg_jit_file *file,
                             const struct fg_process_handle *process, int number)
{
    FG_AUTO_FREE char *name = fg_format("fd/%d", number);
    struct stat status;
    return fstatat(process->proc, name, &status, 0) == 0 && status.st_dev == file->status.st_dev &&
           status.st_ino == file->status.st_ino;
}

void fg_jit_file_find_stream(struct fg_jit_file *file, const struct fg_process_handle *process)
{
    /* A stream that was closed may have been replaced by one for another file. */
    if (file->stream != 0 && !is_descriptor_of(file, process, file->stream_number))
        file->stream = 0;
    if (file->descriptor < 0 || file->stream != 0 || fg_now() < file->next_search)
        return;
    file->next_search = fg_now() + (SEARCH_INTERVAL << FG_MIN(file->search_count, MOST_DOUBLINGS));
    if (file->search_count++ == 0) {
        file->memory = openat(process->proc, "mem", O_RDONLY | O_CLOEXEC);
        file->stream_list = file->memory >= 0 ? find_stream_list(process) : 0;
        if (file->stream_list == 0)
            fg_close(&file->memory);
    }
    uint64_t address = 0;
    if (file->stream_list == 0 || !read_memory(file, file->stream_list, &address, sizeof(address)))
        return;
    struct stream stream;
    for (size_t count = 0; count < MOST_STREAMS && read_stream(file, address, &stream); count++) {
        if (is_descriptor_of(file, process, stream.number)) {
            file->stream = address;
            file->stream_number = stream.number;
            FG_AUTO_FREE char *name = fg_format("fdinfo/%d", stream.number);
            fg_close(&file->stream_info);
            file->stream_info = openat(process->proc, name, O_RDONLY | O_CLOEXEC);
            return;
        }
        address = stream.next;
    }
}

/* The offset of the stream's descriptor, or UINT64_MAX. */
static uint64_t stream_position(const struct fg_jit_file *file)
{
    char text[64];
    ssize_t size = pread(file->stream_info, text, sizeof(text), 0);
    struct fg_span field = fg_status_field((struct fg_span){text, (size_t)FG_MAX(size, 0)}, "pos");
    uint64_t position = 0;
    return fg_parse_decimal(field, &position) ? position : UINT64_MAX;
}

/* Whether the file ends with the first `size` bytes of the buffer. */
static bool ends_with_buffer(const struct fg_jit_file *file, size_t size)
{
    FG_AUTO_FREE char *end = fg_allocate(size, 1);
    return pread(file->descriptor, end, size, file->status.st_size - (off_t)size) ==
               (ssize_t)size &&
           memcmp(end, file->unflushed.items, size) == 0;
}

/* How much of the buffer is in the file already. A write makes the file grow a page at a time, and
 * then moves the descriptor's offset. The buffer is marked as empty only after that. */
static size_t flushed_part(const struct fg_jit_file *file, size_t size, uint64_t position)
{
    uint64_t file_size = (uint64_t)file->status.st_size;
    uint64_t part = file_size - FG_MIN(position, file_size);
    if (part > 0 && part < size && ends_with_buffer(file, part))
        return part;
    return ends_with_buffer(file, size) ? size : 0;
}

/* False if the stream was flushed meanwhile. */
static bool read_unflushed(struct fg_jit_file *file)
{
    struct stream stream;
    if (!read_stream(file, file->stream, &stream) || stream.number != file->stream_number) {
        file->stream = 0;
        return true;
    }
    uint64_t size = stream.write_pointer - stream.write_base;
    if (size > BUFFER_LIMIT)
        return false;
    FG_ARRAY_RESERVE(&file->unflushed, size);
    struct stream again;
    struct stat status;
    if (size > 0 &&
        !(read_memory(file, stream.write_base, file->unflushed.items, size) &&
          read_stream(file, file->stream, &again) && again.write_pointer >= stream.write_pointer))
        return false;
    uint64_t position = size > 0 ? stream_position(file) : 0;
    if (fstat(file->descriptor, &status) != 0 || status.st_size != file->status.st_size)
        return false;
    if (size > 0) {
        size_t flushed = flushed_part(file, size, position);
        file->unflushed.count = size - flushed;
        memmove(file->unflushed.items, file->unflushed.items + flushed, size - flushed);
    }
    return true;
}

bool fg_jit_file_refresh(struct fg_jit_file *file)
{
    file->unflushed.count = 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
            return false;
        if (read_unflushed(file))
            break;
    }
    return true;
}

uint64_t fg_jit_file_size(const struct fg_jit_file *file)
{
    return (uint64_t)file->status.st_size + file->unflushed.count;
}

size_t fg_jit_file_read(const struct fg_jit_file *file, uint64_t offset, void *bytes, size_t size)
{
    uint64_t flushed = (uint64_t)file->status.st_size;
    size_t count = offset < flushed ? FG_MIN(size, flushed - offset) : 0;
    ssize_t got = count > 0 ? pread(file->descriptor, bytes, count, (off_t)offset) : 0;
    if (got != (ssize_t)count)
        return (size_t)FG_MAX(got, 0);
    if (count == size || offset + count >= fg_jit_file_size(file))
        return count;
    struct fg_span rest = fg_span_drop(fg_buffer_span(&file->unflushed), offset + count - flushed);
    size_t more = FG_MIN(size - count, rest.length);
    memcpy((char *)bytes + count, rest.bytes, more);
    return count + more;
}
