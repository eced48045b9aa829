// The stolen registers. An instruction that needs one gets it back until the end of its block.
#include "translator/arch/x86_64/emit.h"

enum { STOLEN_COUNT = 2 };

// At the end of the hot code. As in struct encoding.
static uint8_t lent, written;

static uint32_t home_of(int index)
{
	return IN_THREAD(registers) + (R10 + index) * sizeof(uint64_t);
}

static uint32_t parking_of(int index)
{
	return IN_THREAD(parked) + index * sizeof(uint64_t);
}

bool is_stolen_now(enum reg reg)
{
	return (reg == R10 || reg == R11) && !(lent >> (reg - R10) & 1);
}

//	mov gs:[parked], r11
//	mov r11, gs:[the program's r11]
uint8_t arch_emit_lend(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	for (int i = 0; i < STOLEN_COUNT && (encoding->uses_stolen & ~lent); i++) {
		if ((encoding->uses_stolen & ~lent) >> i & 1) {
			emit_thread_access(&hot, OP_STORE, R10 + i, parking_of(i));
			emit_thread_access(&hot, OP_LOAD, R10 + i, home_of(i));
			lent |= 1 << i;
		}
	}
	written |= encoding->writes_stolen & lent;
	return lent;
}

//	mov gs:[the program's r11], r11	; if it may have changed
//	mov r11, gs:[parked]
void arch_emit_reclaim(struct code *code)
{
	for (int i = 0; i < STOLEN_COUNT && lent; i++) {
		if (written >> i & 1)
			emit_thread_access(code, OP_STORE, R10 + i, home_of(i));
		if (lent >> i & 1)
			emit_thread_access(code, OP_LOAD, R10 + i, parking_of(i));
	}
	if (code == &hot)
		lent = written = 0;
}

//	lea r11, [r11 + instructions]
void arch_emit_advance(struct code *code, int32_t instructions)
{
	if (instructions == (int8_t)instructions) {
		EMIT(code, 0x4d, 0x8d, 0x5b, instructions);
	} else {
		EMIT(code, 0x4d, 0x8d, 0x9b);
		emit32(code, instructions);
	}
}

// The context switch has stored r10 and r11 as if they were stolen.
void arch_recover_registers(struct thread *thread, struct pc_entry entry)
{
	uint64_t *registers = thread->registers;
	uint64_t stolen[STOLEN_COUNT] = { (uint64_t)thread->top, thread->now };
	if (entry.spilled == SCRATCH_REGISTERS) {
		registers[RCX] = thread->scratch_slots[0];
		registers[RDX] = thread->scratch_slots[1];
	} else if (entry.spilled == FLAGS_HOLDER) {
		registers[RAX] = *(uint64_t *)thread_memory(thread, HOLDER_SLOT);
	} else if (entry.spilled != NO_REGISTER) {
		registers[entry.spilled] = *(uint64_t *)thread_memory(thread, SPILL_SLOT);
	}
	for (int i = 0; i < STOLEN_COUNT; i++) {
		if (entry.lent >> i & 1) {
			registers[R10 + i] = stolen[i];
			stolen[i] = thread->parked[i];
		}
	}
	thread->top = (struct wire_frame *)stolen[0];
	thread->now = stolen[1];
}
