/* Spends its time in a function whose unwind entry has the assembler's DIRECTIVES in it. */
#include "burn.h"

#ifndef DIRECTIVES
#define DIRECTIVES ""
#endif

void described(void);

__asm__(".text\n"
        ".type described, @function\n"
        "described: .cfi_startproc\n" DIRECTIVES "\n"
        "    mov $1000000, %ecx\n"
        "1:  dec %ecx\n"
        "    jnz 1b\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size described, . - described");

int main(void)
{
    while (thread_seconds() < 0.04 || ticked_seconds() < 0.04)
        described();
    return 0;
}
