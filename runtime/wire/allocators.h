// How sear tells the tracer runtime about the entry points of an allocator other than the C
// library's, and what the runtime tells sear about a process that exits.
#pragma once

#include <stdint.h>

// Only the translator watches functions with the two roles of exit. The last is that of _exit().
enum allocator_role { ROLE_BLOCKS, ROLE_MMAP, ROLE_MUNMAP, ROLE_MREMAP, ROLE_EXIT, ROLE_LAST_EXIT };

// The arguments of an entry point, counted from 1. A 0 says that it has no such argument.
union allocator_signature {
	struct {
		uint32_t size : 3;     // of the block that it allocates
		uint32_t count : 3;    // by which the size is multiplied
		uint32_t released : 3; // the block that it releases, or replaces
		uint32_t result : 3;   // where it stores the block, in which case it returns 0
		uint32_t role : 3;
		uint32_t is_string : 1; // the size is that of the string that the new block holds
	};
	uint32_t bits;
};

enum { DETOUR_JUMP_SIZE = 5, DETOUR_MAX_DISPLACED = 20, DETOUR_MAX_FIXUPS = 5, MAX_DETOURS = 256 };

// The start of an entry point becomes a jump to the runtime. The instructions that the jump
// displaces run from a copy, which then goes on in the function.
struct detour {
	uint64_t address; // a virtual address of the ELF file, without the load bias
	union allocator_signature signature;
	uint8_t displaced_size, copy_size, fixup_count;
	// The offsets in `copy` of 32-bit distances. They are right if the copy lies at `address`.
	uint8_t fixups[DETOUR_MAX_FIXUPS];
	uint8_t displaced[DETOUR_MAX_DISPLACED];
	uint8_t copy[56];
};

// Where the thread that called exit() may hold pointers to blocks.
struct exit_roots {
	uint64_t sp; // of the caller of exit()
	uint64_t registers[12];
	uint64_t first_tls_start, first_tls_size; // of the first thread, whose stack lies elsewhere
};
