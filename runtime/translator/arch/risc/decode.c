#include "translator/arch/risc/decode.h"

#include "translator/linux/hermetic.h"

// It says that every instruction overwrites the flags, so that the engine holds none.
struct shape shape_of(uint32_t word, uint8_t size)
{
	struct shape shape = { size, PLAIN, NO_REGISTER, .kills_flags = true,
			       .encoding = {
				       .word = word, operands_of(word), .link = ZERO_REGISTER } };
	for (int field = 0; shape.encoding.operands.are_unknown && field < FIELD_COUNT; field++) {
		// It may stand for a pair.
		uint8_t reg = field_register(word, field);
		if (is_stolen(reg) || (reg % 2 == 0 && is_stolen(reg + 1)))
			shape.kind = UNKNOWN_OPERANDS;
	}
	return shape;
}

bool writes_register(const struct encoding *encoding, uint8_t reg)
{
	for (int field = 0; field < FIELD_COUNT; field++)
		if (encoding->operands.writes >> field & 1 &&
		    field_register(encoding->word, field) == reg)
			return true;
	return false;
}

void note_restored_arguments(struct encoding *encoding)
{
	enum { LAST_ARGUMENT = RESULT_REGISTER + 7 };
	encoding->restored_arguments = writes_register(encoding, RESULT_REGISTER) |
				       writes_register(encoding, LAST_ARGUMENT) << 1;
}

const char *arch_obstacle(uint8_t kind)
{
	return kind == READS_CLOCK ? NULL
				   : "it runs an instruction that the translator does not know";
}

void arch_emulate(struct thread *thread, uint8_t kind)
{
	(void)kind;
	uint32_t word;
	memcpy(&word, (const void *)(thread->pc - WORD_SIZE), sizeof(word));
	uint64_t time = hermetic_time_stamp(thread);
	if (field_register(word, 0) != ZERO_REGISTER)
		thread->registers[field_register(word, 0)] = time;
}
