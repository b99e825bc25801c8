/* The x86-64 definitions for fg/arch/hotspot.h. Include that header, not this one. */
#ifndef FG_ARCH_X86_64_HOTSPOT_ABI_H
#define FG_ARCH_X86_64_HOTSPOT_ABI_H

/* Where Java code keeps its JavaThread, and the offset of that from call_stub's frame pointer. */
#define FG_HOTSPOT_THREAD_REGISTER FG_R15
#define FG_HOTSPOT_CALL_STUB_THREAD 24

#endif
