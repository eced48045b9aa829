#include "translator/arch/x86_64/decode.h"

#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/zydis.h"
#include "translator/base/table.h"
#include "translator/engine/arch.h"

// Programs use a few thousand shapes, so Zydis is asked once for each. They are kept in a trie of
// bytes, whose transitions lead to another node or to a shape. The nodes that are made first, and
// so the common ones, have an array of transitions.
enum { MAX_SHAPES = 1 << 22, IS_SHAPE = 1 << 30, DENSE_NODES = 512 };
static struct table transitions;
static uint32_t dense_transitions[DENSE_NODES][256];
static uint32_t node_count;
static struct shape *shapes;
static uint32_t shape_count;

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

uint8_t general_register(int name)
{
	if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_R15B)
		return name < ZYDIS_REGISTER_AH ? name - ZYDIS_REGISTER_AL
						: name - ZYDIS_REGISTER_AH;
	static const ZydisRegister firsts[] = { ZYDIS_REGISTER_AX, ZYDIS_REGISTER_EAX,
						ZYDIS_REGISTER_RAX };
	for (size_t i = 0; i < COUNT_OF(firsts); i++)
		if (name >= (int)firsts[i] && name < (int)firsts[i] + REGISTER_COUNT)
			return name - firsts[i];
	return NO_REGISTER;
}

// As a set of bits, from this operand on.
static uint32_t used_registers(const struct decoded *decoded, int first)
{
	uint32_t used = 0;
	for (int i = first; i < decoded->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			used |= 1U << general_register(operand->reg.value);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			used |= 1U << general_register(operand->mem.base) |
				1U << general_register(operand->mem.index);
	}
	return used;
}

static uint8_t spare_register(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	// The prefix stays as it is, and says which half of the registers the base is from.
	bool is_upper =
		instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ? !instruction->raw.vex.B
		: instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX
			? !instruction->raw.evex.B
		: instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ? !instruction->raw.xop.B
									  : instruction->raw.rex.B;
	uint32_t used = used_registers(decoded, 0) | 1U << RSP | 1U << R10 | 1U << R11 | 1U << R12;
	return __builtin_ctz(~used & (is_upper ? 0xff00 : 0xff));
}

static uint8_t dead_register(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	bool overwrites = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX ||
			  mnemonic == ZYDIS_MNEMONIC_MOVSX || mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
			  mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_POP;
	if (!overwrites || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER || operands[0].size < 32)
		return NO_REGISTER;
	uint8_t written = general_register(operands[0].reg.value);
	uint32_t needed = used_registers(decoded, 1) | 1U << RSP | 1U << R10 | 1U << R11;
	return needed & 1U << written ? NO_REGISTER : written;
}

static bool uses_gs(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_RDGSBASE ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_WRGSBASE)
		return true;
	for (int i = 0;
	     i < instruction->operand_count && instruction->mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY
			    ? operand->mem.segment == ZYDIS_REGISTER_GS &&
				      operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN
			    : operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				      operand->reg.value == ZYDIS_REGISTER_GS &&
				      (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return true;
	}
	return false;
}

static uint8_t kind_of(const struct decoded *decoded, const uint8_t *bytes)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	bool is_direct = instruction->raw.imm[0].is_relative;
	if (uses_gs(decoded))
		return USES_GS;
	if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return FAR_BRANCH;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? JUMP : INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? CALL : INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return RETURN;
	case ZYDIS_MNEMONIC_LOOP:
	case ZYDIS_MNEMONIC_LOOPE:
	case ZYDIS_MNEMONIC_LOOPNE:
	case ZYDIS_MNEMONIC_JECXZ:
	case ZYDIS_MNEMONIC_JRCXZ:
		return COUNTED_JUMP;
	case ZYDIS_MNEMONIC_XBEGIN:
		return TRANSACTION;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return FAR_BRANCH;
	case ZYDIS_MNEMONIC_SYSCALL:
		return SYSTEM_CALL;
	case ZYDIS_MNEMONIC_SYSENTER:
		return SYSTEM_CALL_32;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return INVALID_OPCODE;
	case ZYDIS_MNEMONIC_CPUID:
		return CPUID;
	case ZYDIS_MNEMONIC_XGETBV:
		return shared->cpu == WIRE_CPU_NATIVE ? PLAIN : XGETBV;
	case ZYDIS_MNEMONIC_RDTSC:
		return shared->hermetic ? RDTSC : PLAIN;
	case ZYDIS_MNEMONIC_RDTSCP:
		return shared->hermetic ? RDTSCP : PLAIN;
	case ZYDIS_MNEMONIC_NOP: // see sear.h
		return memcmp(bytes, "\x2e\x3e\x0f\x1f\x05", 5) == 0   ? REGION_BEGIN
		       : memcmp(bytes, "\x3e\x2e\x0f\x1f\x05", 5) == 0 ? REGION_END
								       : PLAIN;
	default:
		if (is_direct)
			return CONDITIONAL_JUMP;
		bool repeats =
			instruction->attributes &
			(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
		return repeats ? REPEATED : PLAIN;
	}
}

// Only basic operations on general registers are sure not to.
static bool may_fault(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
		return false;
	for (int i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY
			    ? operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN
			    : operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				      general_register(operand->reg.value) == NO_REGISTER &&
				      operand->reg.value != ZYDIS_REGISTER_RFLAGS)
			return true;
	}
	return (instruction->meta.isa_ext != ZYDIS_ISA_EXT_BASE &&
		instruction->meta.isa_ext != ZYDIS_ISA_EXT_LONGMODE) ||
	       (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
	       instruction->meta.category == ZYDIS_CATEGORY_IO ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_DIV ||
	       instruction->mnemonic == ZYDIS_MNEMONIC_IDIV;
}

static void describe_flags(const ZydisDecodedInstruction *instruction, struct shape *shape)
{
	enum {
		ARITHMETIC = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF |
			     ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF
	};
	const ZydisAccessedFlags *flags = instruction->cpu_flags;
	ZydisInstructionCategory category = instruction->meta.category;
	// A trap shows the flags to its handler.
	shape->reads_flags =
		(flags && (flags->tested & ARITHMETIC)) || category == ZYDIS_CATEGORY_INTERRUPT;
	// An undefined flag may keep its value, except AF after a logical operation. A shift by 0
	// leaves all of them alone.
	shape->kills_flags = flags && shape->kind == PLAIN && !shape->reads_flags &&
			     category != ZYDIS_CATEGORY_SHIFT &&
			     category != ZYDIS_CATEGORY_ROTATE && category != ZYDIS_CATEGORY_POP &&
			     ((flags->modified | flags->set_0 | flags->set_1 |
			       (category == ZYDIS_CATEGORY_LOGICAL ? ZYDIS_CPUFLAG_AF : 0)) &
			      ARITHMETIC) == ARITHMETIC;
}

static void describe_operands(const struct decoded *decoded, struct shape *shape)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	ZydisMnemonic mnemonic = instruction->mnemonic;
	bool is_move = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_XCHG ||
		       mnemonic == ZYDIS_MNEMONIC_POP;
	for (int i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		ZydisRegister name = operand->type == ZYDIS_OPERAND_TYPE_MEMORY
					     ? operand->mem.base
					     : operand->reg.value;
		if (is_written && operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			shape->encoding.writes_stolen |= 1U << general_register(name) >> R10 & 3;
		shape->changes_stack |= is_written && general_register(name) == RSP;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			shape->may_change_code |=
				is_written && operand->mem.base != ZYDIS_REGISTER_RSP;
		else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			 i < instruction->operand_count_visible)
			shape->loads_stack_pointer |=
				is_move && is_written && operand->reg.value == ZYDIS_REGISTER_RSP;
	}
	const ZydisDecodedOperand *source = &decoded->operands[1];
	shape->switches_stack = shape->loads_stack_pointer && mnemonic == ZYDIS_MNEMONIC_MOV &&
				source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
				source->mem.base != ZYDIS_REGISTER_RSP &&
				source->mem.base != ZYDIS_REGISTER_RBP;
	if ((instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM) && instruction->raw.modrm.mod == 0 &&
	    instruction->raw.modrm.rm == RBP && instruction->raw.disp.size) {
		shape->encoding.relative_at = instruction->raw.disp.offset;
		shape->encoding.spare_register = spare_register(decoded);
	}
}

static struct shape shape_of(const struct decoded *decoded, const uint8_t *bytes)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	struct shape shape = {
		.size = instruction->length,
		.kind = kind_of(decoded, bytes),
		.encoding.modrm_at = instruction->raw.modrm.offset,
		.encoding.rex = instruction->raw.rex.X << 1 | instruction->raw.rex.B,
		.encoding.immediate_size = instruction->raw.imm[0].size / 8,
		.dead_register = dead_register(decoded),
		.encoding.has_narrow_addresses = instruction->address_width == 32,
		.encoding.uses_fs = instruction->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS,
		.needs_guard = instruction->mnemonic == ZYDIS_MNEMONIC_POPF ||
			       instruction->mnemonic == ZYDIS_MNEMONIC_POPFQ,
		.may_fault = may_fault(decoded),
		.encoding.is_interrupt = instruction->mnemonic == ZYDIS_MNEMONIC_INT,
	};
	// The dispatcher works on the registers in their places.
	if (shape.kind < FIRST_SPECIAL && instruction->mnemonic != ZYDIS_MNEMONIC_NOP)
		shape.encoding.uses_stolen = used_registers(decoded, 0) >> R10 & 3;
	describe_flags(instruction, &shape);
	describe_operands(decoded, &shape);
	return shape;
}

static uint32_t follow(uint32_t node, uint8_t byte)
{
	return node < DENSE_NODES ? dense_transitions[node][byte]
				  : table_get(&transitions, (uint64_t)node << 8 | byte);
}

static void remember(const uint8_t *bytes, size_t key_size, struct shape shape)
{
	if (!shapes)
		shapes = own_memory(MAX_SHAPES * sizeof(*shapes));
	if (shape_count == MAX_SHAPES)
		return;
	shapes[shape_count] = shape;
	uint32_t node = 0;
	for (size_t i = 0; i < key_size; i++) {
		uint32_t next = follow(node, bytes[i]);
		if (!next) {
			next = i + 1 < key_size ? ++node_count : IS_SHAPE | shape_count++;
			if (node < DENSE_NODES)
				dense_transitions[node][bytes[i]] = next;
			else
				table_set(&transitions, (uint64_t)node << 8 | bytes[i], next);
		}
		node = next;
	}
}

static enum decode_result ask_zydis(struct instruction *out, size_t available)
{
	struct decoded decoded;
	ZyanStatus status = zydis_decode(out->bytes, MIN(available, MAX_INSTRUCTION_SIZE),
					 &decoded.instruction, decoded.operands);
	if (!ZYAN_SUCCESS(status))
		return status == ZYDIS_STATUS_NO_MORE_DATA ? CUT_SHORT : UNKNOWN_BYTES;
	const ZydisDecodedInstructionRaw *raw = &decoded.instruction.raw;
	out->shape = shape_of(&decoded, out->bytes);
	// The opcode of 3DNow! comes last.
	if (decoded.instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		remember(out->bytes,
			 raw->disp.size	    ? raw->disp.offset
			 : raw->imm[0].size ? raw->imm[0].offset
					    : out->shape.size,
			 out->shape);
	return DECODED;
}

enum decode_result arch_decode(uint64_t address, size_t available, struct instruction *instruction)
{
	enum { LEGACY_SYSTEM_CALL = -0x80 };
	instruction->address = address;
	if (available >= sizeof(instruction->bytes)) {
		memcpy(instruction->bytes, (const void *)address, sizeof(instruction->bytes));
	} else {
		memset(instruction->bytes, 0, sizeof(instruction->bytes));
		memcpy(instruction->bytes, (const void *)address, available);
	}
	uint32_t node = follow(0, instruction->bytes[0]);
	for (size_t i = 1; node && !(node & IS_SHAPE); i++)
		node = follow(node, instruction->bytes[i]);
	enum decode_result result = node ? DECODED : ask_zydis(instruction, available);
	if (node)
		instruction->shape = shapes[node & ~IS_SHAPE];
	if (result != DECODED)
		return result;
	if (instruction->shape.may_fault && faults_show_flags) {
		instruction->shape.reads_flags = true;
		instruction->shape.kills_flags = false;
		instruction->shape.dead_register = NO_REGISTER;
	}
	if (instruction->shape.encoding.is_interrupt &&
	    instruction_immediate(instruction) == LEGACY_SYSTEM_CALL)
		instruction->shape.kind = SYSTEM_CALL_32;
	return instruction->shape.size <= available ? DECODED : CUT_SHORT;
}

uint64_t arch_branch_target(const struct instruction *branch)
{
	return instruction_end(branch) + instruction_immediate(branch);
}

enum condition arch_branch_condition(const struct instruction *branch, bool is_taken)
{
	return (branch_opcode(branch) & 15) ^ !is_taken;
}

bool arch_is_plain_return(const struct instruction *instruction)
{
	return !instruction_immediate(instruction);
}

static uint8_t register_in_last_byte(const struct instruction *instruction)
{
	return (instruction->bytes[instruction->shape.size - 1] & 7) |
	       (instruction->shape.encoding.rex & 1) << 3;
}

// In place of a return.
static bool jumps_to_popped(const struct instruction *before, const struct instruction *jump)
{
	enum { OP_POP = 0x58, IN_REGISTER = 0xc0 };
	bool has_only_rex =
		before->shape.size == 1 || (before->shape.size == 2 && before->bytes[0] >> 4 == 4);
	return has_only_rex && (before->bytes[before->shape.size - 1] & ~7) == OP_POP &&
	       jump->bytes[jump->shape.encoding.modrm_at] >= IN_REGISTER &&
	       register_in_last_byte(before) == register_in_last_byte(jump);
}

void arch_refine_branch(struct basic_block *decoded)
{
	struct instruction *last = &decoded->instructions[decoded->length - 1];
	if (last->shape.kind == INDIRECT_JUMP && decoded->length > 1 &&
	    jumps_to_popped(last - 1, last))
		last->shape.kind = UNWINDING_JUMP;
}

uint64_t arch_stub_cell(const struct basic_block *stub)
{
	const struct instruction *jump = last_instruction(stub);
	for (const struct instruction *at = stub->instructions; at < jump; at++)
		if (at->shape.may_fault || at->shape.reads_flags || at->shape.changes_stack)
			return 0;
	const struct encoding *encoding = &jump->shape.encoding;
	return encoding->relative_at && !encoding->has_narrow_addresses && !encoding->uses_fs
		       ? instruction_operand_address(jump)
		       : 0;
}

uint64_t arch_after_marker(uint64_t address)
{
	return address;
}

uint64_t arch_region_name(const struct instruction *marker)
{
	return instruction_operand_address(marker);
}
