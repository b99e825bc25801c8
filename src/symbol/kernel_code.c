#include "kernel_code.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/file.h"
#include "fg/base/table.h"

/* "disk 16384 2 user, Live 0xffffffffc0000000". The count of users changes all the time. */
static uint64_t hash_modules(const char *symbols_path)
{
    const char *name = fg_span_base_name(fg_span_of(symbols_path)).bytes;
    FG_AUTO_FREE char *path = fg_format("%.*smodules", (int)(name - symbols_path), symbols_path);
    FG_AUTO_BUFFER struct fg_buffer list = {0};
    if (!fg_read_file(path, &list))
        return 0;
    FG_AUTO_BUFFER struct fg_buffer lasting = {0};
    for (struct fg_span rest = fg_buffer_span(&list); rest.length > 0;) {
        struct fg_span line = fg_span_split(&rest, '\n');
        fg_buffer_add(&lasting, fg_span_word(&line));
        for (int skipped = 0; skipped < 3; skipped++)
            fg_span_word(&line);
        fg_buffer_add(&lasting, line);
    }
    return fg_hash_span(fg_buffer_span(&lasting));
}

static uint32_t last_program_from(uint32_t id)
{
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.start_id = id;
    while (syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request)) == 0)
        request.start_id = request.next_id;
    return request.start_id;
}

bool fg_kernel_code_update(struct fg_kernel_code *code, const char *symbols_path)
{
    struct fg_kernel_code old = *code;
    *code =
        (struct fg_kernel_code){hash_modules(symbols_path), last_program_from(old.last_program)};
    return code->modules != old.modules || code->last_program != old.last_program;
}
