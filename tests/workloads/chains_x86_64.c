/* Functions with every relation to a frame pointer, for recordings that are written by hand. The
 * program is never run. They are in assembly, so that no compiler changes them. */
#define FUNCTION(name, body)                                                                   \
    __asm__(".text\n.p2align 4\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" body \
            "\n.cfi_endproc\n.size " #name ", . - " #name)

#define ENTER                                                                                 \
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa " \
    "%rbp, 16;"
#define LEAVE "; pop %rbp; .cfi_def_cfa %rsp, 8;"

#define FRAMED(name, body) FUNCTION(name, ENTER body LEAVE "ret")
#define FRAMELESS(name, body)                                                      \
    FUNCTION(name, "sub $8, %rsp; .cfi_def_cfa_offset 16;" body "; add $8, %rsp; " \
                   ".cfi_def_cfa_offset 8; ret")

FUNCTION(root, ".cfi_undefined %rip; call outer; call twice; call mixed; call jumper; call relayed;"
               "call plain; call spiller; call importer; call top; call *%rax; hlt");

FUNCTION(tiny, "nop; ret");
FRAMED(inner, "nop; call tiny");
FRAMED(outer, "call inner");
FRAMED(top, "call outer; call *%rax");
FRAMED(twice, "call tiny; call tiny");
FRAMELESS(plain, "call tiny; call inner; call *%rax");
FRAMED(mixed, "call tiny; call plain");
FUNCTION(jumper, ENTER "call tiny" LEAVE "jmp inner");
FUNCTION(relay, "jmp tiny");
FRAMED(relayed, "call relay; call tiny");
FRAMED(importer, "call getpid@PLT");
FUNCTION(spiller, "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rdi, %rbp;"
                  "call inner; pop %rbp; .cfi_def_cfa_offset 8; ret");
FRAMED(handler, "nop");

/* As in the C library, its unwind entry starts a byte early. */
__asm__(".text\n.p2align 4\n.cfi_startproc\n.cfi_signal_frame\nnop\n.type restorer, @function\n"
        "restorer: mov $15, %rax; syscall\n.cfi_endproc\n.size restorer, . - restorer");

int main(void)
{
    return 0;
}
