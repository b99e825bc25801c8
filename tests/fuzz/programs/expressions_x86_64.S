/* Unwind entries that only libunwind can run. */
    .text
    .globl realigned, trampoline
    .type realigned, @function
realigned:
    .cfi_startproc
    /* The frame's base is (rsp + 16) * 1, and the return address lies at rsp + 8. */
    .cfi_escape 0x0f, 4, 0x77, 16, 0x31, 0x1e
    .cfi_escape 0x10, 16, 2, 0x77, 8
    call trampoline
    .cfi_remember_state
    .cfi_register %rip, %rbp
    call realigned
    .cfi_restore_state
    ret
    .cfi_endproc
    .size realigned, . - realigned

    .type trampoline, @function
trampoline:
    .cfi_startproc
    .cfi_signal_frame
    /* The frame's base is the word at rsp + 8. */
    .cfi_escape 0x0f, 3, 0x77, 8, 0x06
    call realigned
    ret
    .cfi_endproc
    .size trampoline, . - trampoline

    .section .note.GNU-stack, "", @progbits
