#include "support/test.h"

#include <ftw.h>
#include <stdio.h>

#include "fg/base/arena.h"
#include "fg/base/program.h"

const struct fg_program fg_program = {"fg-test", FG_EXIT_TROUBLE};

static char *scratch_folder;
static struct fg_arena scratch_paths;

void check_span(struct fg_span span, const char *text, const char *file, int line)
{
    if (fg_span_is(span, text))
        return;
    print_error("\"%.*s\" is not \"%s\"\n", FG_SPAN_ARGUMENTS(span), text);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void remove_scratch_folder(void)
{
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    if (!scratch_folder) {
        const char *parent = getenv("TMPDIR");
        scratch_folder = fg_format("%s/fg-test-XXXXXX", parent ? parent : "/tmp");
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch_folder);
    }
    FG_AUTO_FREE char *path = fg_format("%s/%s", scratch_folder, name);
    return fg_arena_copy(&scratch_paths, fg_span_of(path));
}

const char *scratch_file(const char *name, struct fg_span content)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.bytes, 1, content.length, file), content.length);
    assert_int_equal(fclose(file), 0);
    return path;
}
