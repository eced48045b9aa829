// What the target.h of AArch64 and of RISC-V have in common.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "translator/arch/risc/layout.h"
#include "translator/arch/risc/operands.h"

// Only older architectures have these calls. No program can make one with a number below -1.
#define SYS_access (-2)
#define SYS_alarm (-3)
#define SYS_dup2 (-4)
#define SYS_epoll_wait (-5)
#define SYS_fork (-6)
#define SYS_open (-7)
#define SYS_pause (-8)
#define SYS_poll (-9)
#define SYS_readlink (-10)
#define SYS_select (-11)
#define SYS_stat (-12)
#define SYS_time (-13)
#define SYS_vfork (-14)
#define MAP_32BIT 0

enum {
	REGISTER_COUNT = 32,
	MAX_INSTRUCTION_SIZE = 4,
	RETURN_ADDRESS_SIZE = 0,     // what a call pushes
	BREAKPOINTS_FAULT = true,    // SIGTRAP finds the thread at the breakpoint, and not after it
	HAS_DEFAULT_RESTORER = true, // in the vdso
	CLONE_TLS_ARGUMENT = 3,
};

// A conditional branch, as an instruction whose distance is 0. Other folders name only ALWAYS.
enum condition { ALWAYS, ANY_CONDITION = UINT32_MAX };

// How an instruction is copied.
enum form {
	AS_IT_IS,	 // but for its stolen registers
	SETS_NUMBER,	 // it gives its first field a number that is known, such as its own address
	LOADS_LITERAL,	 // from the address `number`. Its word takes that from TARGET_REGISTER
	NAMES_SCRATCH,	 // it works on the program's ADDRESS_REGISTER and VALUE_REGISTER by itself
	LOADS_EXCLUSIVE, // or reserved
	STORES_EXCLUSIVE,
	CLEARS_EXCLUSIVE,
};

// What only the folders of these architectures read of an instruction.
struct encoding {
	// The target of a direct branch, the offset of an indirect one, or as `form` says.
	uint64_t number;
	uint32_t word; // for a compressed instruction, the one that it stands for
	struct operands operands;
	uint8_t form;
	uint8_t base; // that an indirect branch takes its target from
	uint8_t link; // that a branch leaves its return address in, or ZERO_REGISTER
	bool loads : 1, adds_to_stack : 1; // from memory; a register to the stack pointer
	bool drops_frame : 1;		   // it sets the stack pointer from the frame pointer
	bool authenticates : 1;
	uint8_t restored_arguments : 2; // the first, and the last, if it loads those from the stack
};

struct address_form {
	int64_t displacement;
	uint8_t base, index;	  // a register may be NO_REGISTER
	uint8_t shift, extension; // of the index, as in wire/risc_access.h
	uint8_t cleared_bits;	  // the low ones of the base
};

// What a signal frame says of the CPU's last exception.
struct trap_state {
	uint64_t syndrome, fault_address;
};

enum { BORROWED_COUNT = 4, MAX_VECTOR_STATE = (16 << 10) + 64 };

// What only these folders keep for a thread.
struct arch_state {
	// Of the last exclusive load. The address is 0 once a store has used it.
	uint64_t exclusive_address, exclusive_values[2];
	uint64_t borrowed[BORROWED_COUNT]; // the program's values of registers that a copy needs
	// Outside the cache: the vector registers, which any system call would destroy.
	bool has_vectors;
	_Alignas(16) uint8_t vectors[MAX_VECTOR_STATE];
};

static inline void fill_words(volatile uint64_t *at, size_t count, uint64_t value)
{
	while (count--)
		*at++ = value;
}
