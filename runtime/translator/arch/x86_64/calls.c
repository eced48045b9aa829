// The pieces of calls and returns. r10 points to the top frame of the shadow stack.
#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/emit.h"

#define IN_FRAME(field) offsetof(struct wire_frame, field)

enum {
	FRAME_SIZE = sizeof(struct wire_frame),
	OP_COMPARE_WITH = 0x39,
	WIDE = 0x08,
};

// op reg, [r10 + offset]
static void emit_frame_access(uint8_t width, uint8_t opcode, enum reg reg, int offset)
{
	EMIT(&hot, 0x41 | width | reg >> 3 << 2, opcode, (offset ? 0x42 : 0x02) | (reg & 7) << 3);
	if (offset)
		EMIT(&hot, offset);
}

//	lahf
//	seto al
static void emit_flags_to_holder(void)
{
	EMIT(&hot, 0x9f, 0x0f, 0x90, 0xc0);
}

//	mov gs:[holder], rax
//	(flags to rax)
void arch_emit_hold_flags(void)
{
	emit_thread_access(&hot, OP_STORE, RAX, HOLDER_SLOT);
	emit_flags_to_holder();
}

//	add al, 127	; sets the overflow flag if al is 1
//	sahf
//	mov rax, gs:[holder]
void arch_emit_release_flags(bool are_dead)
{
	if (!are_dead)
		EMIT(&hot, 0x04, 0x7f, 0x9e);
	emit_thread_access(&hot, OP_LOAD, RAX, HOLDER_SLOT);
}

void arch_release_flags(struct thread *thread)
{
	enum { IN_AH = 0xd5, OVERFLOW_FLAG = 0x800 };
	uint64_t held = thread->registers[RAX];
	thread->flags = (thread->flags & ~(IN_AH | OVERFLOW_FLAG)) | (held >> 8 & IN_AH) |
			(held & 1 ? OVERFLOW_FLAG : 0);
	thread->registers[RAX] = *(uint64_t *)thread_memory(thread, HOLDER_SLOT);
}

//	cmp dword gs:[offset], value
//	je destination	; or jne
uint32_t arch_emit_jump_if(uint32_t offset, bool is_equal, uint32_t value, uint32_t destination)
{
	emit_thread_arithmetic(&hot, false, COMPARE_DIGIT, offset, (int32_t)value);
	return arch_emit_jump(&hot, is_equal ? IF_EQUAL : IF_NOT_EQUAL, destination);
}

// An immediate has 32 bits, so a larger value is compared in two halves.
static void emit_jump_unless_value(uint64_t value, uint32_t destination,
				   void (*compare)(bool is_wide, uint64_t where, uint32_t value),
				   uint64_t where)
{
	bool is_narrow = fits_32_bits(value);
	for (int i = 0; i < (is_narrow ? 1 : 2); i++) {
		compare(is_narrow, where + i * sizeof(uint32_t), value >> 32 * i);
		emit_fixed_jump(&hot, IF_NOT_EQUAL, destination);
	}
}

static void emit_comparison_opcode(bool is_wide)
{
	if (is_wide)
		EMIT(&hot, 0x40 | WIDE);
	EMIT(&hot, OP_WITH_LARGE);
}

//	cmp [rip + cell], value
// or, if the cell is out of reach:
//	mov gs:[spill], rcx
//	mov rcx, cell
//	cmp [rcx], value
//	mov rcx, gs:[spill]
static void emit_cell_comparison(bool is_wide, uint64_t cell, uint32_t value)
{
	uint64_t distance = cell - (uint64_t)hot.at;
	if (fits_32_bits(distance) && fits_32_bits(distance - MAX_INSTRUCTION_SIZE)) {
		emit_comparison_opcode(is_wide);
		EMIT(&hot, COMPARE_DIGIT << 3 | RBP);
		emit32(&hot, cell - (uint64_t)(hot.at + 2 * sizeof(uint32_t)));
		emit32(&hot, value);
		return;
	}
	emit_thread_access(&hot, OP_STORE, RCX, SPILL_SLOT);
	emit_set_register(&hot, RCX, cell);
	emit_comparison_opcode(is_wide);
	EMIT(&hot, COMPARE_DIGIT << 3 | RCX);
	emit32(&hot, value);
	emit_thread_access(&hot, OP_LOAD, RCX, SPILL_SLOT);
}

//	cmp [rsp + offset], value
static void emit_stack_comparison(bool is_wide, uint64_t offset, uint32_t value)
{
	emit_comparison_opcode(is_wide);
	if (offset)
		EMIT(&hot, 0x40 | COMPARE_DIGIT << 3 | RSP, 0x24, offset);
	else
		EMIT(&hot, COMPARE_DIGIT << 3 | RSP, 0x24);
	emit32(&hot, value);
}

void arch_emit_jump_unless_cell(uint64_t cell, uint64_t value, uint32_t destination)
{
	emit_jump_unless_value(value, destination, emit_cell_comparison, cell);
}

//	cmp dword [r10 + call], call
//	jne destination
void arch_emit_jump_unless_call(uint32_t call, uint32_t destination)
{
	emit_frame_access(0, OP_WITH_LARGE, (enum reg)COMPARE_DIGIT, IN_FRAME(call));
	emit32(&hot, call);
	emit_fixed_jump(&hot, IF_NOT_EQUAL, destination);
}

//	cmp r11, gs:[deadline]
//	jae destination
void arch_emit_jump_if_due(uint32_t destination)
{
	emit_thread_access(&hot, OP_COMPARE, NOW_REGISTER, IN_THREAD(deadline));
	emit_fixed_jump(&hot, IF_NOT_BELOW, destination);
}

//	cmp r10, gs:[deepest]
//	jae destination
void arch_emit_jump_if_deepest(uint32_t destination)
{
	emit_thread_access(&hot, OP_COMPARE, TOP_REGISTER, IN_THREAD(deepest));
	emit_fixed_jump(&hot, IF_NOT_BELOW, destination);
}

//	test dword [r10 + chain], bits
//	jnz destination
void arch_emit_jump_if_in_chain(uint32_t bits, uint32_t destination)
{
	enum { OP_TEST = 0xf7 };
	emit_frame_access(0, OP_TEST, 0, IN_FRAME(chain));
	emit32(&hot, bits);
	emit_fixed_jump(&hot, IF_NOT_EQUAL, destination);
}

//	mov gs:[spill], rcx
//	mov ecx, [r10 - 32 + stack]
//	mov [r10 + stack], ecx
//	mov ecx, [r10 - 32 + chain]
//	or ecx, chain
//	mov [r10 + chain], ecx
//	mov rcx, gs:[spill]
static void emit_chain(uint32_t chain)
{
	emit_thread_access(&hot, OP_STORE, RCX, SPILL_SLOT);
	emit_frame_access(0, OP_LOAD, RCX, (int)IN_FRAME(stack) - FRAME_SIZE);
	emit_frame_access(0, OP_STORE, RCX, IN_FRAME(stack));
	emit_frame_access(0, OP_LOAD, RCX, (int)IN_FRAME(chain) - FRAME_SIZE);
	EMIT(&hot, 0x81, 0xc9);
	emit32(&hot, chain);
	emit_frame_access(0, OP_STORE, RCX, IN_FRAME(chain));
	emit_thread_access(&hot, OP_LOAD, RCX, SPILL_SLOT);
}

//	add r10, 32
//	mov [r10 + entered], r11
//	mov qword [r10 + call], call	; which clears the chain
//	mov [r10 + stack], esp		; or, for a tail call, the chain
//	mov qword [r10 + pad], pad	; or in two halves
uint32_t arch_emit_push_frame(uint32_t call, uint32_t chain, uint32_t pad)
{
	_Static_assert(IN_FRAME(chain) == IN_FRAME(call) + sizeof(call), "one store sets both");
	_Static_assert(IN_FRAME(pad) == 0, "its operand has no displacement");
	enum { ACCESS_SIZE = 3 };
	uint64_t address = (uint64_t)cache + pad;
	EMIT(&hot, 0x49, OP_WITH_SMALL, 0xc2, FRAME_SIZE);
	emit_frame_access(WIDE, OP_STORE, NOW_REGISTER, IN_FRAME(entered));
	emit_frame_access(WIDE, OP_STORE_NUMBER, 0, IN_FRAME(call));
	emit32(&hot, call);
	if (call & WIRE_IS_TAIL)
		emit_chain(chain);
	else
		emit_frame_access(0, OP_STORE, RSP, IN_FRAME(stack));
	if (!fits_32_bits(address)) {
		emit_frame_access(0, OP_STORE_NUMBER, 0, IN_FRAME(pad) + sizeof(uint32_t));
		emit32(&hot, address >> 32);
	}
	emit_alignment(&hot, ACCESS_SIZE, sizeof(uint32_t));
	emit_frame_access(fits_32_bits(address) ? WIDE : 0, OP_STORE_NUMBER, 0, IN_FRAME(pad));
	emit32(&hot, address);
	return code_offset(&hot) - sizeof(uint32_t);
}

void arch_set_pad(uint32_t field, uint32_t pad)
{
	_Static_assert(FAR_CACHE_START % (1UL << 32) == 0, "all pads have one upper half");
	patch32(field, (uint64_t)cache + pad);
}

//	mov gs:[holder], rax
//	mov rax, [rsp]		; so that a bad stack faults here, and not in a pad
//	(flags to rax)
//	cmp [r10 + stack], esp
//	jne leave
//	cmp r11, gs:[deadline]
//	jae leave
//	jmp [r10 + pad]
// leave:	jmp exit
void arch_emit_return(uint32_t block, const struct instruction *instruction, struct pc_entry *entry)
{
	enum { OP_JUMP = 0xff, JUMP_DIGIT = 4 };
	uint16_t more_bytes = instruction_immediate(instruction);
	entry->spilled = FLAGS_HOLDER;
	emit_thread_access(&hot, OP_STORE, RAX, HOLDER_SLOT);
	EMIT(&hot, 0x48, OP_LOAD, 0x04, 0x24);
	emit_flags_to_holder();
	if (more_bytes) {
		emit_thread_store32(&hot, IN_THREAD(detail), more_bytes);
		arch_emit_exit(&hot, EXIT_RETURN, block);
		return;
	}
	emit_frame_access(0, OP_COMPARE_WITH, RSP, IN_FRAME(stack));
	EMIT(&hot, OP_SHORT_CONDITIONAL | IF_NOT_EQUAL, 0);
	uint8_t *mismatch = hot.at;
	emit_thread_access(&hot, OP_COMPARE, NOW_REGISTER, IN_THREAD(deadline));
	EMIT(&hot, OP_SHORT_CONDITIONAL | IF_NOT_BELOW, 0);
	uint8_t *due = hot.at;
	emit_frame_access(0, OP_JUMP, (enum reg)JUMP_DIGIT, IN_FRAME(pad));
	arch_end_skip(mismatch);
	arch_end_skip(due);
	emit_fixed_jump(&hot, ALWAYS, arch_emit_exit(&cold, EXIT_RETURN, block));
}

//	cmp qword [rsp], expected
//	jne otherwise
//	add rsp, 8
void arch_emit_take_return_address(uint64_t expected, uint32_t otherwise)
{
	emit_jump_unless_value(expected, otherwise, emit_stack_comparison, 0);
	EMIT(&hot, 0x48, OP_WITH_SMALL, 0xc4, sizeof(uint64_t));
}

//	sub r10, 32
//	jmp [r10 + pad]	; after a tail call
void arch_emit_pop_frame(bool goes_to_pad)
{
	enum { OP_JUMP = 0xff, JUMP_DIGIT = 4 };
	EMIT(&hot, 0x49, OP_WITH_SMALL, 0xea, FRAME_SIZE);
	if (goes_to_pad)
		emit_frame_access(0, OP_JUMP, (enum reg)JUMP_DIGIT, IN_FRAME(pad));
}

uint64_t arch_take_return_address(struct thread *thread, uint32_t more_bytes)
{
	uint64_t address;
	memcpy(&address, (const void *)thread->registers[RSP], sizeof(address));
	thread->registers[RSP] += sizeof(address) + more_bytes;
	return address;
}
