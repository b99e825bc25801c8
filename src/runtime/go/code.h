/* What is known of an address in Go code: the size of its frame, and its part in the runtime. */
#ifndef FG_RUNTIME_GO_CODE_H
#define FG_RUNTIME_GO_CODE_H

#include "fg/target/target.h"

enum fg_go_role {
    FG_GO_NOT_GO,
    FG_GO_PROGRAM, /* any package but the runtime */
    FG_GO_RUNTIME, /* as are all the rest */
    FG_GO_GOEXIT,
    FG_GO_PREEMPTION, /* its caller was interrupted, and made no call */
    FG_GO_COROUTINE_SWITCH,
    FG_GO_SYSTEMSTACK,
    FG_GO_MORESTACK,
    FG_GO_CALL_TO_C,
    FG_GO_CALLBACK,
    FG_GO_SWITCH_MARK, /* stands on a goroutine's stack for what ran on the system stack */
    FG_GO_MONITOR,
    FG_GO_SCHEDULER, /* the thread has no goroutine, or is giving it up */
};

struct fg_go_code {
    uint32_t frame_size; /* from the stack pointer to the return address */
    uint8_t role;
    uint8_t is_entry; /* the first instruction of its function */
};

/* Of one process. Set the first two; the rest starts zeroed. */
struct fg_go_code_cache {
    struct fg_target *target;
    pid_t pid;
    struct fg_map known;
};

void fg_go_code_cache_deinit(struct fg_go_code_cache *cache);

struct fg_go_code fg_go_code_at(struct fg_go_code_cache *cache, uint64_t address);

#endif
