// The types and constants of RV64GC that the rest of the translator is compiled with.
#pragma once

#include "translator/arch/risc/machine.h"

#define TARGET_NAME "RISC-V 64"
#define TARGET_PLATFORM "" // it has no AT_PLATFORM
#define TARGET_ELF_MACHINE EM_RISCV

#define CACHE_SIZE 0x20000000UL
#define HOT_CACHE_SIZE 0x18000000UL
// The second half mirrors the cache, with the destination of each far jump.
#define LITERALS_SIZE (2 * CACHE_SIZE)

enum {
	ZERO_REGISTER = 0,
	LINK_REGISTER = 1, // ra
	STACK_POINTER = 2,
	OTHER_LINK_REGISTER = 5, // t0
	FRAME_POINTER = 8,	 // s0
	RESULT_REGISTER = 10,	 // a0, which is the first argument too
	CALL_NUMBER_REGISTER = 17,
	// The stolen registers: two that compilers never allocate, and those that they take last.
	THREAD_REGISTER = 3,   // gp
	TOP_REGISTER = 4,      // tp
	NOW_REGISTER = 7,      // t2
	TARGET_REGISTER = 29,  // t4
	ADDRESS_REGISTER = 30, // t5
	VALUE_REGISTER = 31,   // t6
};

// clang-format off
// Of a function call.
#define ARGUMENT_REGISTERS { 10, 11, 12, 13, 14, 15 }
#define PRESERVED_REGISTERS { 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27 }
// Each is the first of four that are not stolen.
#define BORROWABLE_ROWS { 8, 12, 16, 20, 24 }
// clang-format on

// The bits of an address that count. A program must ask for tags, and then it detaches.
#define POINTER_MASK UINT64_MAX
#define TARGET_MASK (~UINT64_C(1)) // those that an indirect branch heeds

// As the kernel takes it, which knows no restorer.
struct signal_action {
	uint64_t handler, flags, mask, restorer;
};
enum {
	SIGNAL_ACTION_SIZE = offsetof(struct signal_action, restorer),
	HAS_RESTORER = 0,
	SIGNAL_FRAME_ROOM = 17600, // what the program is told that a signal frame needs
	SMALLEST_SIGNAL_STACK = 2048,
};

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long a7 __asm__("a7") = number;
	register long a0 __asm__("a0") = a;
	register long a1 __asm__("a1") = b;
	register long a2 __asm__("a2") = c;
	register long a3 __asm__("a3") = d;
	register long a4 __asm__("a4") = e;
	register long a5 __asm__("a5") = f;
	__asm__ volatile("ecall"
			 : "+r"(a0), "+r"(a7) // a wait that was stopped goes on as another call
			 : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5)
			 : "memory");
	return a0;
}

// The linker is told to make no use of gp, and the program never gets it back.
static inline struct thread *current_thread(void)
{
	struct thread *thread;
	__asm__ volatile("mv %0, gp" : "=r"(thread) : : "memory");
	return thread;
}
