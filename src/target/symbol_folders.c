/* No layout is assumed, so a build tree, a sysroot, an unpacked package or what perf archive makes
 * will do. Links to files are followed, and links to folders are not. */
#include "fg/target/symbol_folders.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "fg/base/buffer.h"
#include "fg/base/descriptor.h"
#include "fg/base/strings.h"
#include "fg/elf/image.h"
#include "fg/os/files.h"

struct path_list {
    const char **items; /* with a NULL after the last */
    size_t count;
    size_t capacity;
};

struct index {
    struct fg_strings keys;
    FG_ARRAY(struct path_list) lists; /* by key */
};

struct fg_symbol_folders {
    struct fg_arena paths;
    struct index by_id;
    struct index by_name;
};

static void add_path(struct index *index, struct fg_span key, const char *path)
{
    uint32_t id = fg_strings_intern(&index->keys, key);
    FG_ARRAY_EXTEND(&index->lists, (size_t)id + 1);
    struct path_list *list = &index->lists.items[id];
    FG_ARRAY_PUSH(list, path);
    FG_ARRAY_PUSH(list, NULL);
    list->count--;
}

static const char *const *find_paths(const struct index *index, struct fg_span key)
{
    static const char *const none[] = {NULL};
    uint32_t id;
    return index && fg_strings_find(&index->keys, key, &id) ? index->lists.items[id].items : none;
}

static void deinit_index(struct index *index)
{
    for (size_t id = 0; id < index->lists.count; id++)
        free((void *)index->lists.items[id].items);
    FG_ARRAY_FREE(&index->lists);
    fg_strings_deinit(&index->keys);
}

static struct fg_build_id build_id_of(const char *path)
{
    FG_AUTO_CLOSE int descriptor = fg_open_regular(path);
    FG_CLEANUP(fg_image_deinit) struct fg_image image = {0};
    char magic[SELFMAG];
    if (descriptor >= 0 && pread(descriptor, magic, sizeof(magic), 0) == sizeof(magic) &&
        memcmp(magic, ELFMAG, sizeof(magic)) == 0)
        fg_image_load(&image, descriptor);
    return fg_build_id_of(fg_image_build_id(&image));
}

static void add_file(struct fg_symbol_folders *folders, const char *path)
{
    path = fg_arena_copy(&folders->paths, fg_span_of(path));
    add_path(&folders->by_name, fg_span_base_name(fg_span_of(path)), path);
    struct fg_build_id id = build_id_of(path);
    if (id.size > 0)
        add_path(&folders->by_id, (struct fg_span){id.bytes, sizeof(id.bytes)}, path);
}

/* So that the same files give the same profile, in whatever order a folder lists them. */
static int compare_entries(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

struct fg_symbol_folders *fg_symbol_folders_create(char *const *paths, struct fg_error *error)
{
    for (char *const *path = paths; *path; path++) {
        DIR *folder = opendir(*path);
        if (!folder) {
            fg_error_set(error, errno, "--symbols: %s", *path);
            return NULL;
        }
        closedir(folder);
    }
    fg_images_prepare();
    FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    if (!walk)
        fg_out_of_memory();
    struct fg_symbol_folders *folders = FG_NEW(struct fg_symbol_folders);
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            add_file(folders, entry->fts_path);
    fts_close(walk);
    return folders;
}

void fg_symbol_folders_destroy(struct fg_symbol_folders *folders)
{
    if (!folders)
        return;
    deinit_index(&folders->by_id);
    deinit_index(&folders->by_name);
    fg_arena_deinit(&folders->paths);
    free(folders);
}

const char *const *fg_symbol_files_with_id(const struct fg_symbol_folders *folders,
                                           struct fg_build_id id)
{
    return find_paths(folders ? &folders->by_id : NULL,
                      (struct fg_span){id.bytes, sizeof(id.bytes)});
}

const char *const *fg_symbol_files_named(const struct fg_symbol_folders *folders,
                                         struct fg_span name)
{
    return find_paths(folders ? &folders->by_name : NULL, name);
}
