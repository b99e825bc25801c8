/* The places are those in the GDB manual, "Debugging Information in Separate Files". */
#include "debug_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

#include "fg/base/buffer.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct search {
    pid_t pid;
    struct fg_span build_id;
    uint32_t checksum; /* decides when there is no build id */
    struct fg_debug_file *file;
};

static bool matches(const struct search *search, const struct fg_image *image)
{
    if (search->build_id.length > 0)
        return fg_span_equals(search->build_id, fg_image_build_id(image));
    return crc32_z(0, (const Bytef *)image->bytes, image->size) == search->checksum;
}

static bool try_file(const struct search *search, const char *path)
{
    int descriptor = fg_open_regular(path);
    if (descriptor < 0)
        return false;
    struct fg_image *image = &search->file->image;
    bool is_found = fg_image_load(image, descriptor) && matches(search, image);
    close(descriptor);
    if (!is_found)
        fg_image_deinit(image);
    return is_found;
}

/* Takes over `path`. */
static bool try_path(const struct search *search, char *path)
{
    FG_AUTO_FREE char *theirs = fg_format("/proc/%d/root%s", search->pid, path);
    if (!try_file(search, theirs) && !try_file(search, path)) {
        free(path);
        return false;
    }
    search->file->path = path;
    return true;
}

static bool try_build_id(const struct search *search)
{
    if (search->build_id.length < 2)
        return false;
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    for (size_t index = 0; index < search->build_id.length; index++)
        fg_buffer_printf(&name, "%s%02x", index == 1 ? "/" : "",
                         (unsigned char)search->build_id.bytes[index]);
    return try_path(search, fg_format(DEBUG_ROOT "/.build-id/%s.debug", fg_buffer_text(&name)));
}

/* With its final slash. */
static struct fg_span folder_of(const char *path)
{
    return fg_span_between(path, fg_span_base_name(fg_span_of(path)).bytes);
}

bool fg_debug_file_find(const struct fg_image *image, const char *path, pid_t pid,
                        struct fg_debug_file *file)
{
    static const struct {
        const char *before_folder;
        const char *after_folder;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};

    struct search search = {pid, fg_image_build_id(image), 0, file};
    if (try_build_id(&search))
        return true;

    const char *link = dwelf_elf_gnu_debuglink(image->elf, &search.checksum);
    for (size_t index = 0; link && index < FG_COUNT(places); index++) {
        FG_AUTO_FREE char *place =
            fg_format("%s%.*s%s%s", places[index].before_folder, FG_SPAN_ARGUMENTS(folder_of(path)),
                      places[index].after_folder, link);
        /* A link often has the name of the stripped file, which has the same build id. */
        if (strcmp(place, path) != 0 && try_path(&search, fg_duplicate(place)))
            return true;
    }
    return false;
}

bool fg_debug_file_find_shared(const char *link, struct fg_span build_id, const char *path,
                               pid_t pid, struct fg_debug_file *file)
{
    struct search search = {pid, build_id, 0, file};
    struct fg_span folder = link[0] == '/' ? fg_span_of("") : folder_of(path);
    return try_build_id(&search) ||
           try_path(&search, fg_format("%.*s%s", FG_SPAN_ARGUMENTS(folder), link));
}

void fg_debug_file_deinit(struct fg_debug_file *file)
{
    fg_image_deinit(&file->image);
    free(file->path);
}
