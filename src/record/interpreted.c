/* Goes by the names of files: the command's, the words of its #! line, or a process's mappings. */
#include "interpreted.h"

#include <stdio.h>

#include "fg/base/interpreter.h"
#include "fg/os/procfs.h"

/* The most that the kernel reads of a #! line. */
#define FIRST_LINE_SIZE 256

static bool is_interpreter(struct fg_span path)
{
    const struct fg_interpreter *interpreter = fg_interpreter_of(path);
    return interpreter && interpreter->is_read_at_sample;
}

static bool is_script_of_interpreter(const char *path)
{
    char line[FIRST_LINE_SIZE] = "";
    FILE *file = fopen(path, "re");
    bool is_script = file && fgets(line, sizeof(line), file) && line[0] == '#' && line[1] == '!';
    if (file)
        fclose(file);
    struct fg_span rest = {line + 2, is_script ? strcspn(line + 2, "\r\n") : 0};
    while (rest.length > 0)
        if (is_interpreter(fg_span_word(&rest)))
            return true;
    return false;
}

static bool has_interpreter(const struct fg_ids *ids)
{
    for (size_t index = 0; index < ids->count; index++) {
        FG_AUTO_BUFFER struct fg_buffer maps = {0};
        fg_proc_read(ids->items[index], ids->items[index], "maps", &maps);
        struct fg_span rest = fg_buffer_span(&maps);
        for (struct fg_maps_line line; fg_maps_next(&rest, &line);)
            if (line.is_executable && is_interpreter(line.path))
                return true;
    }
    return false;
}

bool fg_is_interpreted(const struct fg_source_options *options)
{
    if (!options->launch)
        return has_interpreter(&options->scope.processes) ||
               has_interpreter(&options->scope.threads);
    const char *path = fg_launch_path(options->launch);
    return is_interpreter(fg_span_of(path)) || is_script_of_interpreter(path);
}
