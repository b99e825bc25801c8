/* misdescribed: spins in assembly that has moved the stack pointer without telling the unwind
 * tables, so that they lead to a return address of 1. */

static __attribute__((noinline)) void spin(void)
{
    long rounds = 300000000;
    __asm__ volatile("push $1\n"
                     "1: dec %0\n"
                     "jnz 1b\n"
                     "add $8, %%rsp"
                     : "+r"(rounds)
                     :
                     : "cc", "memory");
}

int main(void)
{
    spin();
    return 0;
}
