// The types and constants of x86-64 that the rest of the translator is compiled with. The build
// puts this folder on the include path, so other folders include <target.h> and name no
// architecture.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "translator/arch/x86_64/layout.h"

#define TARGET_NAME "x86-64"
#define TARGET_PLATFORM "x86_64" // for AT_PLATFORM
#define TARGET_ELF_MACHINE EM_X86_64

enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	REGISTER_COUNT
};

enum {
	STACK_POINTER = RSP,
	RESULT_REGISTER = RAX,
	MAX_INSTRUCTION_SIZE = 15,
	RETURN_ADDRESS_SIZE = 8,  // what a call pushes
	SIGNAL_FRAME_ROOM = 3632, // what the program is told that a signal frame needs
	SMALLEST_SIGNAL_STACK = 2048,
	BREAKPOINTS_FAULT = false, // SIGTRAP finds the thread at the breakpoint, and not after it
	CLONE_TLS_ARGUMENT = 4,
};

#define POINTER_MASK UINT64_MAX // the bits of an address that count

// As the kernel takes it.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};
enum {
	SIGNAL_ACTION_SIZE = sizeof(struct signal_action),
	HAS_RESTORER = 0x04000000,    // among its flags
	HAS_DEFAULT_RESTORER = false, // in the vdso
};

// What only this folder keeps for a thread.
struct arch_state {
};

// Of a function call.
// clang-format off
#define ARGUMENT_REGISTERS { RDI, RSI, RDX, RCX, R8, R9 }
#define PRESERVED_REGISTERS { RBX, RBP, R12, R13, R14, R15 }
// clang-format on

// Of a jump, as its opcode has it. Other folders name only ALWAYS.
enum condition { IF_NOT_BELOW = 3, IF_EQUAL = 4, IF_NOT_EQUAL = 5, ALWAYS = 16 };

// What only this folder reads of an instruction.
struct encoding {
	uint8_t modrm_at, rex;
	uint8_t relative_at;	// of a displacement from rip, or 0
	uint8_t immediate_size; // at the end
	uint8_t spare_register; // it is not used, and can stand in for rip
	// Of the stolen registers, with a bit for r10 and one for r11.
	uint8_t uses_stolen : 2, writes_stolen : 2;
	bool has_narrow_addresses : 1, uses_fs : 1, is_interrupt : 1;
};

// What only this folder reads of a memory operand.
struct address_form {
	int64_t displacement;
	uint8_t base, index, scale; // a register may be NO_REGISTER
	bool is_narrow;
};

// What a signal frame says of the CPU's last exception.
struct trap_state {
	uint64_t error, trap, fault_address;
};

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

// GS points to it.
static inline struct thread *current_thread(void)
{
	struct thread *thread;
	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF) : "memory");
	return thread;
}

static inline void fill_words(volatile uint64_t *at, size_t count, uint64_t value)
{
	__asm__ volatile("rep stosq" : "+D"(at), "+c"(count) : "a"(value) : "memory");
}
