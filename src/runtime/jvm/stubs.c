/* HotSpot describes each routine in a StubCodeDesc, and adds that at the head of a list. The list
 * is in no exported table, so this needs the library's symbols. */
#include "stubs.h"

#define LIST_SYMBOL "_ZN12StubCodeDesc5_listE"
#define MOST_STUBS 2048
#define LONGEST_NAME 64

struct description {
    uint64_t next;
    uint64_t group;
    uint64_t name;
    uint64_t start;
    uint64_t end; /* 0 while it is being generated */
};

void fg_jvm_stubs_deinit(struct fg_jvm_stubs *stubs)
{
    for (size_t index = 0; index < stubs->known.count; index++)
        free(stubs->known.items[index].name);
    FG_ARRAY_FREE(&stubs->known);
}

static void read_new_stubs(struct fg_jvm_stubs *stubs, const struct fg_jvm *jvm)
{
    const struct fg_instance *instance = jvm->instance;
    if (!stubs->is_searched) {
        struct fg_named_symbol symbol =
            fg_target_find_symbol(instance->target, instance->module, LIST_SYMBOL, FG_ALL_SYMBOLS);
        stubs->list = symbol.address == 0 ? 0 : instance->bias + symbol.address;
        stubs->is_searched = true;
    }
    uint64_t newest = 0;
    uint64_t next = fg_jvm_number(jvm, stubs->list, FG_WORD);
    struct description stub;
    for (size_t count = stubs->known.count;
         count < MOST_STUBS && next != stubs->newest && fg_jvm_read(jvm, next, &stub, sizeof(stub));
         count++, next = stub.next) {
        if (stub.end == 0)
            continue;
        newest = newest == 0 ? next : newest;
        FG_ARRAY_PUSH(&stubs->known, {stub.start, stub.end, stub.name});
    }
    stubs->newest = newest == 0 ? stubs->newest : newest;
}

static struct fg_jvm_stub *find_stub(const struct fg_jvm_stubs *stubs, uint64_t address)
{
    for (size_t index = 0; index < stubs->known.count; index++)
        if (address >= stubs->known.items[index].start && address < stubs->known.items[index].end)
            return &stubs->known.items[index];
    return NULL;
}

const char *fg_jvm_stub_name(struct fg_jvm_stubs *stubs, const struct fg_jvm *jvm, uint64_t address)
{
    struct fg_jvm_stub *stub = find_stub(stubs, address);
    if (!stub) {
        read_new_stubs(stubs, jvm);
        stub = find_stub(stubs, address);
    }
    if (stub && !stub->name) {
        char name[LONGEST_NAME];
        size_t length =
            strnlen(name, fg_jvm_read_some(jvm, stub->name_address, name, sizeof(name)));
        stub->name = length > 0 ? fg_format("%.*s", (int)length, name) : NULL;
    }
    return stub ? stub->name : NULL;
}
