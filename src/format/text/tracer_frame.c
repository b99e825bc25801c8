#include "tracer_frame.h"

#include "fg/base/number.h"

#define FIRST_KERNEL_ADDRESS UINT64_C(0xffff000000000000)

/* A word of this many hexadecimal digits is an address, even if it starts with a letter. */
#define SURE_ADDRESS_DIGITS 8

/* Of illumos, FreeBSD, macOS, Linux and Windows. bcc calls Linux "kernel". */
static const char *const kernel_modules[] = {
    "unix", "genunix", "kernel", "mach_kernel", "vmlinux", "nt",
};

/* macOS names its kernel for the build and the chip, as in kernel.release.t6000. */
static const char *const kernel_module_prefixes[] = {
    "kernel.release",
    "kernel.development",
    "kernel.debug",
    "kernel.kasan",
};

/* Linux's entry points, and functions near them that a stack cut short may still have. */
static const char *const kernel_function_prefixes[] = {
    "entry_SYSCALL_",
    "entry_SYSENTER_",
    "entry_INT80_",
    "asm_sysvec_",
    "asm_exc_",
    "asm_common_interrupt",
    "asm_fred_entrypoint",
    "ret_from_fork",
    "ret_from_intr",
    "secondary_startup_64",
    "common_startup_64",
    "system_call_fastpath",
    "system_call_common",
    "apic_timer_interrupt",
    "el0t_64_",
    "el0_sync",
    "el0_irq",
    "__primary_switched",
    "__secondary_switched",
    "do_syscall_64",
    "__x64_sys_",
    "__arm64_sys_",
    "handle_mm_fault",
    "finish_task_switch",
};

/* Where the stacks of a program's threads begin. */
static const char *const user_functions[] = {
    "_start", "__libc_start_main", "__libc_start_call_main", "main",           "clone", "__clone",
    "clone3", "__clone3",          "runtime.goexit.abi0",    "runtime.goexit",
};

static bool matches_any(struct fg_span text, bool (*matches)(struct fg_span, const char *),
                        const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(text, patterns[i]))
            return true;
    return false;
}

#define MATCHES_ANY(text, matches, table) matches_any(text, matches, table, FG_COUNT(table))

static bool is_shared_library(struct fg_span module)
{
    return fg_span_ends_with(module, ".so") || fg_span_ends_with(module, ".dylib") ||
           fg_span_is(module, "dyld") || (module.length > 0 && fg_span_find(module, ".so."));
}

enum fg_space fg_frame_space(const struct fg_frame_text *frame)
{
    uint64_t address;
    bool has_address = frame->address.length > 0 && fg_parse_hex(frame->address, &address);
    if (is_shared_library(frame->module))
        return FG_SPACE_USER;
    if ((has_address && address >= FIRST_KERNEL_ADDRESS) ||
        MATCHES_ANY(frame->module, fg_span_is, kernel_modules) ||
        MATCHES_ANY(frame->module, fg_span_starts_with, kernel_module_prefixes) ||
        fg_span_ends_with(frame->module, ".ko") ||
        MATCHES_ANY(frame->symbol, fg_span_starts_with, kernel_function_prefixes))
        return FG_SPACE_KERNEL;
    if (has_address || MATCHES_ANY(frame->symbol, fg_span_is, user_functions))
        return FG_SPACE_USER;
    return FG_SPACE_UNKNOWN;
}

bool fg_is_prefixed_address(struct fg_span text)
{
    uint64_t number;
    return fg_span_starts_with(text, "0x") && fg_parse_hex(text, &number);
}

/* Looks only at the end, since it is asked about many prefixes of one line. */
static struct fg_span without_offset(struct fg_span text)
{
    size_t start = text.length;
    while (start > 0 && (fg_hex_digit(text.bytes[start - 1]) >= 0 || text.bytes[start - 1] == 'x'))
        start--;
    struct fg_span offset = fg_span_drop(text, start);
    uint64_t number;
    bool is_offset = start > 1 && text.bytes[start - 1] == '+' &&
                     (fg_is_prefixed_address(offset) || fg_parse_decimal(offset, &number));
    return is_offset ? fg_span_take(text, start - 1) : text;
}

bool fg_has_offset(struct fg_span text)
{
    return without_offset(text).length < text.length;
}

struct fg_span fg_take_address(struct fg_span *text)
{
    struct fg_span rest = *text;
    struct fg_span word = fg_span_word(&rest);
    uint64_t number;
    if (fg_span_trim(rest).length == 0 || !fg_parse_hex(word, &number))
        return (struct fg_span){0};
    /* A short word such as "add" may start a name, unless it is padded to a column. */
    bool is_padded = fg_span_starts_with(rest, "  ") || fg_span_starts_with(rest, "\t");
    if (!is_padded && !fg_is_digit(word.bytes[0]) && word.length < SURE_ADDRESS_DIGITS)
        return (struct fg_span){0};
    *text = fg_span_trim(rest);
    return fg_is_prefixed_address(word) ? fg_span_drop(word, strlen("0x")) : word;
}

struct fg_frame_text fg_parse_located_symbol(struct fg_span text)
{
    if (fg_is_prefixed_address(text))
        return (struct fg_frame_text){.address = fg_span_drop(text, strlen("0x"))};
    if (fg_span_is(text, "[unknown]"))
        return (struct fg_frame_text){0};
    return (struct fg_frame_text){.symbol = without_offset(text)};
}

/* Names and paths hold brackets too, so the module's is the first that follows an offset or a
 * frame with no name. */
static const char *find_module(struct fg_span text, const char *brackets)
{
    if (text.length == 0 || text.bytes[text.length - 1] != brackets[1])
        return NULL;
    struct fg_span rest = text;
    struct fg_span first = fg_span_word(&rest);
    bool is_unnamed = fg_is_prefixed_address(first) || fg_span_is(first, "[unknown]");
    for (size_t i = 1; i + 2 < text.length; i++)
        if (text.bytes[i] == ' ' && text.bytes[i + 1] == brackets[0] &&
            ((is_unnamed && i == first.length) || fg_has_offset(fg_span_take(text, i))))
            return text.bytes + i;
    return NULL;
}

struct fg_frame_text fg_parse_symbol_and_module(struct fg_span text, const char *brackets)
{
    const char *space = find_module(text, brackets);
    if (!space)
        return fg_parse_located_symbol(text);

    struct fg_frame_text frame = fg_parse_located_symbol(fg_span_between(text.bytes, space));
    struct fg_span module = fg_span_between(space + strlen(" ("), text.bytes + text.length - 1);
    if (!fg_span_is(module, "[unknown]"))
        frame.module = without_offset(module);
    struct fg_span name = fg_span_base_name(module);
    if (fg_span_starts_with(name, "perf-") && fg_span_find(name, ".map"))
        frame.code = FG_CODE_JIT;
    return frame;
}
