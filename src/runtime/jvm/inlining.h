/* Which inlined methods run at a pc of compiled code that is no safepoint. */
#ifndef FG_RUNTIME_JVM_INLINING_H
#define FG_RUNTIME_JVM_INLINING_H

#include "code.h"

/* The offset of the innermost scope that is known to hold the instruction at `pc`; or 0. Its
 * bytecode is one nearby. `has_all_sites` says that the JVM records the scope of every instruction.
 */
uint32_t fg_jvm_scope_around(struct fg_jvm_code *code, const struct fg_jvm_blob *blob, uint64_t pc,
                             bool has_all_sites);

#endif
