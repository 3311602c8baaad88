/* Start-up code for qemu's mps2-an386 board, a Cortex-M4 with an FPU. It prints and exits through semihosting. qemu
   loads the data sections where they run, and its memory starts as zeros. */
int main(void);

static void call_debugger(unsigned operation, const void* argument) {
    register unsigned r0 __asm__("r0") = operation;
    register const void* r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

enum { sys_write0 = 0x04, sys_exit = 0x18, application_exit = 0x20026, run_time_error = 0x20023 };

void write_text(const char* text) { call_debugger(sys_write0, text); }

static void handle_fault(void) { call_debugger(sys_exit, (const void*)run_time_error); }

void handle_reset(void) {
    *(volatile unsigned*)0xE000ED88 |= 0xFU << 20; /* CPACR: enables the FPU */
    __asm__ volatile("dsb\nisb");
    call_debugger(sys_exit, (const void*)(main() == 0 ? application_exit : run_time_error));
}

__attribute__((section(".vectors"), used)) static const struct {
    unsigned stack_top;
    void (*handlers[3])(void);
} vectors = {0x20004000, {handle_reset, handle_fault, handle_fault}};
