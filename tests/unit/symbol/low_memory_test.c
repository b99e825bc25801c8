/* Reads this program's own DWARF with each amount of memory left. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fg/base/program.h"
#include "support/test.h"
#include "symbol/dwarf_scopes.h"

/* For the rest of the process's life. */
static void leave_only(size_t bytes)
{
    static void *volatile taken;
    /* A block that had a mapping of its own could not be used again once freed. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    void *volatile spare = malloc(bytes);
    setrlimit(RLIMIT_AS, &(struct rlimit){0});
    for (size_t size = 1 << 20; size > 0; size /= 2)
        while ((taken = malloc(size)))
            continue;
    free(spare);
}

static int status_with(struct fg_module *module, size_t bytes)
{
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        /* cmocka's handler would go on with the tests in this process. */
        signal(SIGSEGV, SIG_DFL);
        close(STDERR_FILENO);
        leave_only(bytes);
        struct fg_scopes scopes = {module};
        fg_scopes_open(&scopes);
        for (size_t index = 0; index < scopes.roots.count; index++)
            fg_scopes_of(&scopes, &scopes.roots.items[index]);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

TEST(libdw_does_not_crash_for_lack_of_memory)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("skipped: ASan cannot run under a limit on address space\n");
    skip();
#endif
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct fg_image image = {0};
    fg_images_prepare();
    assert_true(fg_image_load(&image, file));
    if (!fg_debug_section(image.elf, "info")) {
        print_message("skipped: this program was built without -g\n");
        skip();
    }
    struct fg_module *module = fg_module_create(0, "", image, NULL, (struct fg_debug_finder){0});
    assert_non_null(fg_module_dwarf(module));
    int status = 0;
    size_t refusals = 0;
    for (size_t bytes = 1 << 10; (status = status_with(module, bytes)) != 0; bytes += bytes / 32) {
        assert_int_equal(status, W_EXITCODE(fg_program.trouble_status, 0));
        refusals++;
    }
    assert_true(refusals > 0);
    fg_module_destroy(module);
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libdw_does_not_crash_for_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
