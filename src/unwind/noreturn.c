/* The code of a function in another module cannot be examined, since a rule holds for every process
 * that maps its own. But a PLT stub's relocation has the function's name, and few functions of the
 * C and C++ libraries never return. */
#include "noreturn.h"

#include <fnmatch.h>
#include <gelf.h>

#include "code_analysis.h"

#define MAX_RELOCATIONS (1 << 15) /* they are searched in order, for each stub */

static bool never_returns(const char *name)
{
    /* clang-format off */
    static const char *const patterns[] = {
        "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit",
        "err", "errx", "verr", "verrx", "*longjmp", "__longjmp_chk", "__assert_fail",
        "__assert_perror_fail", "__stack_chk_fail", "__chk_fail", "__pthread_unwind_next",
        "_Unwind_Resume", "__cxa_throw", "__cxa_throw_*", "__cxa_rethrow", "__cxa_bad_*",
        "__cxa_call_unexpected", "_ZSt9terminatev", "_ZSt*__throw_*",
    };
    /* clang-format on */
    for (size_t index = 0; index < FG_COUNT(patterns); index++)
        if (fnmatch(patterns[index], name, 0) == 0)
            return true;
    return false;
}

/* The symbol that the relocations of `section` put in `slot`; or NULL. */
static const char *symbol_in_slot(Elf *elf, Elf_Scn *section, uint64_t slot)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (int index = 0; index < MAX_RELOCATIONS && gelf_getrela(data, index, &relocation);
         index++) {
        if (relocation.r_offset != slot)
            continue;
        Elf_Scn *table = gelf_getshdr(section, &header) ? elf_getscn(elf, header.sh_link) : NULL;
        GElf_Sym symbol;
        if (!table || !gelf_getshdr(table, &header) ||
            !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation.r_info), &symbol))
            return NULL;
        return elf_strptr(elf, header.sh_link, symbol.st_name);
    }
    return NULL;
}

bool fg_stub_never_returns(struct fg_module *module, uint64_t address)
{
    struct fg_plt_reference reference;
    if (!fg_plt_stub_reference(fg_module_code(module, address), &reference) || reference.is_index)
        return false;
    Elf *elf = fg_module_elf(module);
    const char *name = symbol_in_slot(elf, fg_elf_section(elf, ".rela.plt"), reference.value);
    return name && never_returns(name);
}
