// The types and constants of AArch64 that the rest of the translator is compiled with.
#pragma once

#include "translator/arch/risc/machine.h"

#define TARGET_NAME "AArch64"
#define TARGET_PLATFORM "aarch64" // for AT_PLATFORM
#define TARGET_ELF_MACHINE EM_AARCH64

// As far as one B instruction reaches.
#define CACHE_SIZE 0x8000000UL
#define HOT_CACHE_SIZE 0x6000000UL
#define LITERALS_SIZE CACHE_SIZE

enum {
	RESULT_REGISTER = 0, // and the first argument
	CALL_NUMBER_REGISTER = 8,
	// The stolen registers: those that compilers take last.
	TARGET_REGISTER = 13,
	TOP_REGISTER = 14,
	NOW_REGISTER = 15,
	ADDRESS_REGISTER = 16,
	VALUE_REGISTER = 17,
	THREAD_REGISTER = 18,
	FRAME_POINTER = 29,
	LINK_REGISTER = 30,
	// The instruction says which of the two it means.
	STACK_POINTER = 31,
	ZERO_REGISTER = 31,
};

// clang-format off
// Of a function call.
#define ARGUMENT_REGISTERS { 0, 1, 2, 3, 4, 5 }
#define PRESERVED_REGISTERS { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 }
// Each is the first of four that are not stolen.
#define BORROWABLE_ROWS { 0, 4, 8, 20, 24 }
// clang-format on

// The bits of an address that count. The top byte is free for a tag.
#define POINTER_MASK (UINT64_MAX >> 8)
#define TARGET_MASK POINTER_MASK // those that an indirect branch heeds

// As the kernel takes it.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};
enum {
	SIGNAL_ACTION_SIZE = sizeof(struct signal_action),
	HAS_RESTORER = 0x04000000, // among its flags
	SIGNAL_FRAME_ROOM = 13824, // what the program is told that a signal frame needs
	SMALLEST_SIGNAL_STACK = 5120,
};

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc 0"
			 : "+r"(x0), "+r"(x8) // a wait that was stopped goes on as another call
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

// The compiler is told to leave x18 alone, and the program never gets it back.
static inline struct thread *current_thread(void)
{
	struct thread *thread;
	__asm__ volatile("mov %0, x18" : "=r"(thread) : : "memory");
	return thread;
}
