/* Looks for a debug file by build id, then by debug link, and last on debuginfod servers. The
 * places are those in the GDB manual, "Debugging Information in Separate Files". The files of split
 * DWARF are looked for by name, where GDB and LLDB look, and known by the ids of their units.
 * Each kind is looked for in the folders of --symbols too. */
#include "debug_search.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "fg/base/buffer.h"
#include "fg/base/descriptor.h"
#include "fg/elf/module.h"
#include "fg/event/mapped_file.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct search {
    struct fg_debug_places places;
    struct fg_span build_id;
    uint32_t checksum; /* decides when there is no build id */
    struct fg_debug_file *file;
    const struct fg_debug_request *split;            /* decides instead, unless it is NULL */
    bool (*is_useful)(const struct fg_image *image); /* a further test, or NULL */
};

bool fg_is_debug_only(const struct fg_image *image)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            return header.sh_type == SHT_NOBITS;
    return false;
}

static bool has_code(const struct fg_image *image)
{
    return !fg_is_debug_only(image);
}

static bool has_dwarf(const struct fg_image *image)
{
    return fg_debug_section(image->elf, "info") != NULL;
}

static bool has_symbols(const struct fg_image *image)
{
    return fg_elf_section(image->elf, ".symtab") != NULL;
}

static bool matches(const struct search *search, struct fg_image *image)
{
    if (search->is_useful && !search->is_useful(image))
        return false;
    if (search->split)
        return (search->split->kind == FG_DEBUG_PACKAGE) == fg_is_dwarf_package(image) &&
               (!search->split->skeleton || fg_has_split_unit(image, search->split->skeleton->id));
    if (search->build_id.length > 0)
        return fg_build_id_equals(fg_build_id_of(search->build_id),
                                  fg_build_id_of(fg_image_build_id(image)));
    return crc32_z(0, (const Bytef *)image->bytes, image->size) == search->checksum;
}

/* Takes over `descriptor` and `path`. */
static bool try_file(const struct search *search, int descriptor, char *path)
{
    struct fg_image *image = &search->file->image;
    errno = 0;
    bool is_found = descriptor >= 0 && fg_image_load(image, descriptor) && matches(search, image);
    search->file->lacked_memory |= !is_found && errno == ENOMEM;
    if (descriptor >= 0)
        close(descriptor);
    if (!is_found) {
        fg_image_deinit(image);
        free(path);
        return false;
    }
    search->file->path = path;
    return true;
}

/* Whoever owns a module chooses the paths and ids in it, and can put links beside it. Root must not
 * lend that user its right to read every file. */
static bool owner_can_read(struct fg_debug_places places, const char *path, int descriptor)
{
    struct stat status;
    if (places.owner == 0 || geteuid() != 0)
        return true;
    if (fstat(descriptor, &status) != 0)
        return false;
    FG_AUTO_FREE char *route = places.root
                                   ? fg_format("/proc/self/fd/%d/%s", places.root->folder, path)
                                   : fg_duplicate(path);
    struct fg_event file = {FG_EVENT_MAP, .is_unverified = true};
    file.map =
        (struct fg_map_event){.device = status.st_dev, .inode = status.st_ino, .path = route};
    return status.st_uid == places.owner ||
           fg_user_can_read((struct fg_user){places.owner, FG_NOBODY}, &file);
}

/* Takes over `path`. */
static bool try_path(const struct search *search, char *path)
{
    const struct fg_root *root = search->places.root;
    int descriptor = root ? fg_root_open(root, path) : fg_open_regular(path);
    if (descriptor >= 0 && !owner_can_read(search->places, path, descriptor))
        fg_close(&descriptor);
    return try_file(search, descriptor, path);
}

static bool try_download(const struct search *search, const char *path)
{
    return try_file(search, fg_downloads_open(search->places.downloads, search->build_id, path),
                    fg_duplicate(path));
}

/* The user has named these, so it does not matter what a module's owner may read. */
static bool try_given(const struct search *search, const char *const *paths)
{
    while (*paths && !try_file(search, fg_open_regular(*paths), fg_duplicate(*paths)))
        paths++;
    return *paths != NULL;
}

static bool try_given_name(const struct search *search, const char *path)
{
    return try_given(
        search, fg_symbol_files_named(search->places.folders, fg_span_base_name(fg_span_of(path))));
}

static char *build_id_path(const char *root, struct fg_span build_id, const char *ending)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    for (size_t index = 0; index < build_id.length; index++)
        fg_buffer_printf(&name, "%s%02x", index == 1 ? "/" : "",
                         (unsigned char)build_id.bytes[index]);
    return fg_format("%s/.build-id/%s%s", root, fg_buffer_text(&name), ending);
}

static bool try_build_id(const struct search *search, const char *ending)
{
    return search->build_id.length >= 2 &&
           try_path(search, build_id_path(DEBUG_ROOT, search->build_id, ending));
}

char *fg_perf_cache_path(struct fg_span build_id, const char *ending)
{
    const char *home = getenv("HOME");
    FG_AUTO_FREE char *root = home ? fg_format("%s/.debug", home) : NULL;
    return root ? build_id_path(root, build_id, ending) : NULL;
}

/* These places may have the stripped file too, so the search says what it wants of one. Before perf
 * 4.8, the cache's entry was the file itself. */
static bool try_stores(struct search search, bool (*is_useful)(const struct fg_image *))
{
    static const char *const endings[] = {"/elf", "/debug", "/vdso", ""};
    search.is_useful = is_useful;
    bool is_found = try_given(
        &search, fg_symbol_files_with_id(search.places.folders, fg_build_id_of(search.build_id)));
    for (size_t index = 0; search.places.has_perf_cache && !is_found && index < FG_COUNT(endings);
         index++) {
        FG_AUTO_FREE char *path = fg_perf_cache_path(search.build_id, endings[index]);
        is_found = try_given(&search, (const char *const[]){path, NULL});
    }
    return is_found;
}

void fg_search_by_build_id(struct fg_debug_places places, struct fg_build_id id, const char *path,
                           struct fg_debug_file *file)
{
    struct search search = {places, fg_build_id_span(&id), 0, file};
    /* Fedora links a build id to its program too. */
    if ((path && try_path(&search, fg_duplicate(path))) || try_stores(search, has_code) ||
        try_build_id(&search, "") || try_stores(search, has_symbols) ||
        try_build_id(&search, ".debug"))
        return;
    try_download(&search, path ?: "the kernel");
}

/* With its final slash. */
static struct fg_span folder_of(const char *path)
{
    return fg_span_between(path, fg_span_base_name(fg_span_of(path)).bytes);
}

static bool try_link(struct search *search, const struct fg_image *image, const char *path)
{
    static const struct {
        const char *before_folder;
        const char *after_folder;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};

    const char *link = dwelf_elf_gnu_debuglink(image->elf, &search->checksum);
    /* It is a base name. A path could lead to any file that we may read and the target may not. */
    if (!link || strchr(link, '/'))
        return false;
    for (size_t index = 0; index < FG_COUNT(places); index++) {
        FG_AUTO_FREE char *place =
            fg_format("%s%.*s%s%s", places[index].before_folder, FG_SPAN_ARGUMENTS(folder_of(path)),
                      places[index].after_folder, link);
        /* A link often has the name of the stripped file, which has the same build id. */
        if (strcmp(place, path) != 0 && try_path(search, fg_duplicate(place)))
            return true;
    }
    return search->build_id.length == 0 && try_given_name(search, link);
}

static void find_separate(const struct fg_image *image, const char *path,
                          struct fg_debug_places places, struct fg_debug_file *file)
{
    struct search search = {places, fg_image_build_id(image), 0, file};
    if (try_stores(search, has_dwarf) || try_build_id(&search, ".debug") ||
        try_link(&search, image, path))
        return;
    /* An image from memory has no sections, but the same build may have been installed again. */
    bool is_partial = !elf_nextscn(image->elf, NULL) && search.build_id.length > 0;
    if ((!is_partial || !try_path(&search, fg_duplicate(path))) && !try_download(&search, path))
        try_stores(search, has_symbols);
}

/* The section holds a path, a NUL and a build id. */
static void find_shared(const struct fg_image *image, const char *path,
                        struct fg_debug_places places, struct fg_debug_file *file)
{
    Elf_Data *data = elf_rawdata(fg_elf_section(image->elf, ".gnu_debugaltlink"), NULL);
    if (!data || !data->d_buf)
        return;
    struct search search = {places, {data->d_buf, data->d_size}, 0, file};
    struct fg_span link = fg_span_split(&search.build_id, '\0');
    if (search.build_id.length == 0)
        return;
    struct fg_span folder = fg_span_starts_with(link, "/") ? fg_span_of("") : folder_of(path);
    if (!try_stores(search, NULL) && !try_build_id(&search, ".debug") &&
        !try_path(&search, fg_format("%.*s%s", FG_SPAN_ARGUMENTS(folder), link.bytes)))
        try_download(&search, link.bytes);
}

static bool try_package(const struct search *search, struct fg_span folder, const char *name)
{
    return try_path(search, fg_format("%.*s%s.dwp", FG_SPAN_ARGUMENTS(folder), name));
}

static bool find_package(const struct search *search, const char *path, const char *debug_path)
{
    const char *name = fg_span_base_name(fg_span_of(path)).bytes;
    FG_AUTO_FREE char *package = fg_format("%s.dwp", name);
    return try_given_name(search, package) || try_package(search, folder_of(path), name) ||
           (debug_path && (try_package(search, folder_of(debug_path), name) ||
                           try_package(search, fg_span_of(""), debug_path))) ||
           try_package(search, fg_span_of(DEBUG_ROOT), path) ||
           try_package(search, fg_span_of(DEBUG_ROOT "/"), name);
}

/* Where the compiler left it. A build that does not depend on its folder names that as ".", and
 * one that has been moved may have kept the file beside the program. */
static bool find_split(const struct search *search, const char *path,
                       const struct fg_skeleton *skeleton)
{
    const char *file = skeleton->file;
    const char *folder = skeleton->folder ? skeleton->folder : ".";
    FG_AUTO_FREE char *place =
        file[0] == '/' ? fg_duplicate(file) : fg_format("%s/%s", folder, file);
    const char *const nearby[] = {place, file, fg_span_base_name(fg_span_of(file)).bytes};
    if (try_path(search, fg_duplicate(place)) || try_given_name(search, file))
        return true;
    for (size_t index = 0; index < FG_COUNT(nearby); index++)
        if (nearby[index][0] != '/' &&
            try_path(search,
                     fg_format("%.*s%s", FG_SPAN_ARGUMENTS(folder_of(path)), nearby[index])))
            return true;
    return false;
}

void fg_debug_search(struct fg_debug_places places, const struct fg_debug_request *request,
                     struct fg_debug_file *file)
{
    struct search split = {places, .file = file, .split = request};
    switch (request->kind) {
    case FG_DEBUG_SEPARATE:
        find_separate(request->image, request->path, places, file);
        break;
    case FG_DEBUG_SHARED:
        find_shared(request->image, request->path, places, file);
        break;
    case FG_DEBUG_PACKAGE:
        find_package(&split, request->path, request->debug_path);
        break;
    case FG_DEBUG_SPLIT:
        find_split(&split, request->path, request->skeleton);
        break;
    }
}
