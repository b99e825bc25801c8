/* Stands in for libFuzzer: gives the target that this program is named after its empty input, its
 * seeds and each of its findings, and reports in TAP. Run it from the top of the tree. */
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/fuzz.h"
#include "fg/base/file.h"

/* A finding may be an input that spun or waited for ever. */
#define MOST_CPU_SECONDS 5
#define MOST_SECONDS 120

static void feed(const char *path)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    require(fg_read_file(path, &file), "the input can be read");
    /* Of the exact size, so that ASan sees a read past it. */
    FG_AUTO_FREE uint8_t *input = fg_reallocate(NULL, FG_MAX(file.count, 1), 1);
    LLVMFuzzerTestOneInput(memcpy(input, file.items, file.count), file.count);
}

/* In a process of its own, so that a crash is put down to the input and hides no other. */
static bool replay(size_t number, const char *path)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS});
        alarm(MOST_SECONDS);
        feed(path);
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    waitpid(child, &status, 0);
    printf("%s %zu - %s\n", status == 0 ? "ok" : "not ok", number, path);
    return status == 0;
}

int main(int argc, char **argv)
{
    (void)argc;
    require(access("tests/fuzz/findings", F_OK) == 0, "this is the top of the tree");
    struct fg_span target = fg_span_base_name(fg_span_of(argv[0]));
    FG_AUTO_FREE char *seeds = fg_format("tests/fuzz/seeds/%.*s/*", FG_SPAN_ARGUMENTS(target));
    FG_AUTO_FREE char *found = fg_format("tests/fuzz/findings/%.*s/*", FG_SPAN_ARGUMENTS(target));
    glob_t inputs = {0};
    glob("/dev/null", 0, NULL, &inputs);
    glob(seeds, GLOB_APPEND, NULL, &inputs);
    glob(found, GLOB_APPEND, NULL, &inputs);

    bool is_sound = true;
    printf("1..%zu\n", inputs.gl_pathc);
    for (size_t index = 0; index < inputs.gl_pathc; index++)
        is_sound &= replay(index + 1, inputs.gl_pathv[index]);
    globfree(&inputs);
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
