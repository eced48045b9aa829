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

static void emit_jump_to_pad(void)
{
	emit_frame_access(0, OP_JUMP, (enum reg)JUMP_DIGIT, IN_FRAME(pad));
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
uint32_t arch_emit_jump_if_in_chain(uint32_t bits)
{
	enum { OP_TEST = 0xf7 };
	emit_frame_access(0, OP_TEST, 0, IN_FRAME(chain));
	emit32(&hot, bits);
	return arch_emit_jump(&hot, IF_NOT_EQUAL, 0);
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
	emit_jump_to_pad();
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

//		cmp r10, gs:[cycle.start]
//		je closed
//		jmp [r10 + pad]
//	closed:	jmp gs:[cycle.code]
static void emit_next_of_chain(void)
{
	emit_thread_access(&hot, OP_COMPARE, TOP_REGISTER, IN_THREAD(cycle.start));
	EMIT(&hot, OP_SHORT_CONDITIONAL | IF_EQUAL, 0);
	uint8_t *closed = hot.at;
	emit_jump_to_pad();
	arch_end_skip(closed);
	emit_thread_access32(&hot, OP_JUMP, (enum reg)JUMP_DIGIT, IN_THREAD(cycle.code));
}

//	and qword [r10 + entered], 0
void arch_emit_strike_frame(void)
{
	emit_frame_access(WIDE, OP_WITH_SMALL, (enum reg)AND_DIGIT, IN_FRAME(entered));
	EMIT(&hot, 0);
}

//	sub r10, 32
void arch_emit_pop_frame(bool is_tail)
{
	EMIT(&hot, 0x49, OP_WITH_SMALL, 0xea, FRAME_SIZE);
	if (is_tail)
		emit_next_of_chain();
}

//		(spill)
//		lea rcx, [r10 + 32]
//	next:	sub rcx, 32
//		mov edx, [rcx + call]
//		and edx, the edge's bits
//		imul edx, edx, the size of an edge
//		add rdx, gs:[edges]
//		cmp dword [rdx + function], function
//		je found
//		test byte [rcx + call + 3], is a tail call
//		jnz next
//		(unspill)
//		jmp otherwise
//	found:	mov gs:[cycle.start], rcx
//		(set cycle.edge and cycle.code, and unspill)
//		(as after the pop of a tail call)
//	code:	and qword gs:[cycle.start], 0
void arch_emit_close_cycle(uint32_t edge, uint32_t otherwise)
{
	_Static_assert(sizeof(struct edge) <= INT8_MAX, "it is a small number here");
	emit_spill(&hot);
	EMIT(&hot, 0x49, 0x8d, 0x4a, FRAME_SIZE);
	uint8_t *next = hot.at;
	EMIT(&hot, 0x48, OP_WITH_SMALL, 0xe9, FRAME_SIZE, OP_LOAD, 0x51, IN_FRAME(call),
	     OP_WITH_LARGE, 0xe2);
	emit32(&hot, WIRE_CALL_EDGE);
	EMIT(&hot, 0x6b, 0xd2, sizeof(struct edge));
	emit_thread_access(&hot, OP_ADD, RDX, IN_THREAD(edges));
	EMIT(&hot, OP_WITH_LARGE, 0x7a, offsetof(struct edge, function));
	emit32(&hot, edges[edge].function);
	EMIT(&hot, OP_SHORT_CONDITIONAL | IF_EQUAL, 0);
	uint8_t *found = hot.at;
	EMIT(&hot, 0xf6, 0x41, IN_FRAME(call) + 3, WIRE_IS_TAIL >> 24);
	EMIT(&hot, OP_SHORT_CONDITIONAL | IF_NOT_EQUAL, next - (hot.at + 2));
	arch_emit_unspill(&hot);
	emit_fixed_jump(&hot, ALWAYS, otherwise);
	arch_end_skip(found);
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(cycle.start));
	emit_thread_store32(&hot, IN_THREAD(cycle.edge), edge);
	EMIT(&hot, 0x48, 0x8d, 0x0d, 0, 0, 0, 0); // lea rcx, [rip + code]
	uint8_t *after = hot.at;
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(cycle.code));
	arch_emit_unspill(&hot);
	emit_next_of_chain();
	after[-sizeof(uint32_t)] = hot.at - after;
	emit_thread_arithmetic(&hot, true, AND_DIGIT, IN_THREAD(cycle.start), 0);
}

uint64_t arch_take_return_address(struct thread *thread, uint32_t more_bytes)
{
	uint64_t address;
	memcpy(&address, (const void *)thread->registers[RSP], sizeof(address));
	thread->registers[RSP] += sizeof(address) + more_bytes;
	return address;
}
