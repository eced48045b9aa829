// Tells what a branch is for, from the code around it.
#include "translator/arch/risc/branches.h"

#include <sys/mman.h>

#include "translator/arch/risc/decode.h"
#include "translator/base/vm_areas.h"

// include/sear.h has a marker jump over one of these, and over the name that follows it.
enum { BEGIN_MAGIC = 0x00726165, END_MAGIC = 0x00726166 };

uint64_t arch_branch_target(const struct instruction *branch)
{
	return branch->shape.encoding.number;
}

bool arch_is_plain_return(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	return encoding->base == LINK_REGISTER && !encoding->authenticates;
}

void find_marker(struct instruction *jump, size_t available)
{
	uint64_t skipped = arch_branch_target(jump) - instruction_end(jump);
	uint32_t magic;
	if (jump->shape.size != WORD_SIZE || available < 2 * WORD_SIZE || skipped <= WORD_SIZE ||
	    skipped > 2 * WIRE_PATH_SIZE)
		return;
	memcpy(&magic, (const void *)instruction_end(jump), sizeof(magic));
	if (magic == BEGIN_MAGIC || magic == END_MAGIC)
		jump->shape.kind = magic == BEGIN_MAGIC ? REGION_BEGIN : REGION_END;
}

uint64_t arch_region_name(const struct instruction *marker)
{
	return instruction_end(marker) + WORD_SIZE;
}

uint64_t arch_after_marker(uint64_t address)
{
	struct instruction marker;
	arch_decode(address - WORD_SIZE, WORD_SIZE, &marker);
	return arch_branch_target(&marker);
}

// As the loader's resolver does before it jumps on. A compiler's tail call leaves one of them
// alone.
static bool restores_arguments(const struct basic_block *decoded)
{
	enum { FIRST_AND_LAST = 3 };
	uint8_t restored = 0;
	for (int i = 0; i < decoded->length; i++)
		restored |= decoded->instructions[i].shape.encoding.restored_arguments;
	return restored == FIRST_AND_LAST;
}

// An epilogue drops its own frame first, and then loads the caller's frame pointer.
static bool drops_loaded_frame(const struct basic_block *decoded)
{
	bool is_loaded = false;
	for (int i = 0; i < decoded->length; i++) {
		const struct encoding *encoding = &decoded->instructions[i].shape.encoding;
		if (is_loaded && encoding->drops_frame)
			return true;
		is_loaded |= encoding->loads && writes_register(encoding, FRAME_POINTER);
	}
	return false;
}

// setcontext() loads the stack pointer from memory, several blocks before its jump.
static bool function_has_switched_stack(const struct basic_block *decoded)
{
	enum { LONGEST = 1024 };
	uint64_t at = decoded->range.start, end = decoded->instructions[0].address;
	if (!decoded->range.is_function || end - at > LONGEST ||
	    vm_areas_accessible_size(at, end - at, PROT_EXEC) < end - at)
		return false;
	struct instruction before = { 0 }, now;
	for (; arch_decode(at, end - at, &now) == DECODED; at += now.shape.size, before = now)
		if (now.shape.loads_stack_pointer &&
		    (now.shape.encoding.loads || before.shape.encoding.loads))
			return true;
	return false;
}

void arch_refine_branch(struct basic_block *decoded)
{
	struct shape *branch = &decoded->instructions[decoded->length - 1].shape;
	const struct encoding *before =
		decoded->length > 1 ? &decoded->instructions[decoded->length - 2].shape.encoding
				    : &(struct encoding){ 0 };
	bool is_call = branch->kind == INDIRECT_CALL;
	// RISC-V makes far calls with such a pair.
	if (before->form == SETS_NUMBER && field_register(before->word, 0) != ZERO_REGISTER &&
	    field_register(before->word, 0) == branch->encoding.base &&
	    !branch->encoding.authenticates &&
	    (is_call || branch->encoding.link == ZERO_REGISTER)) {
		branch->kind = is_call ? CALL : JUMP;
		branch->encoding.number = (branch->encoding.number + before->number) & TARGET_MASK;
	} else if (!is_call &&
		   (before->adds_to_stack || restores_arguments(decoded) ||
		    drops_loaded_frame(decoded) || function_has_switched_stack(decoded))) {
		branch->kind = UNWINDING_JUMP;
	}
}

// What a linker's stub leaves in the registers that it sets.
struct stub_effect {
	uint64_t cell;
	uint32_t written; // a bit for each register
	uint64_t values[REGISTER_COUNT];
	uint8_t loaded; // this one has what the cell holds instead
};

static bool follow_stub(const struct basic_block *stub, struct stub_effect *effect)
{
	*effect = (struct stub_effect){ .loaded = NO_REGISTER };
	const struct instruction *jump = last_instruction(stub);
	for (const struct instruction *at = stub->instructions; at < jump; at++) {
		const struct encoding *encoding = &at->shape.encoding;
		struct stub_step step = encoding->form == SETS_NUMBER
						? (struct stub_step){ STUB_SETS, encoding->number }
						: stub_step_of(encoding->word);
		uint8_t to = field_register(encoding->word, 0);
		uint8_t from = field_register(encoding->word, 1);
		if (step.kind == STUB_IDLES)
			continue;
		if (step.kind == STUB_OTHER || to == STACK_POINTER || to == ZERO_REGISTER ||
		    to == effect->loaded || (step.kind == STUB_LOADS && effect->cell) ||
		    (step.kind != STUB_SETS &&
		     (!(effect->written >> from & 1) || from == effect->loaded)))
			return false;
		effect->values[to] =
			step.number + (step.kind == STUB_SETS ? 0 : effect->values[from]);
		effect->written |= 1U << to;
		if (step.kind == STUB_LOADS) {
			effect->cell = effect->values[to];
			effect->loaded = to;
		}
	}
	const struct encoding *encoding = &jump->shape.encoding;
	return encoding->base == effect->loaded && !encoding->number && !encoding->authenticates;
}

uint64_t arch_stub_cell(const struct basic_block *stub)
{
	struct stub_effect effect;
	return follow_stub(stub, &effect) ? effect.cell : 0;
}

void arch_emit_stub(const struct basic_block *stub, uint64_t target)
{
	struct stub_effect effect;
	follow_stub(stub, &effect);
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (effect.written >> reg & 1)
			emit_set_register(&hot, reg,
					  reg == effect.loaded ? target : effect.values[reg]);
	arch_emit_return_address(last_instruction(stub));
}
