// What one run of an x86-64 instruction computes and moves, and where it can lead.
#include "base/text.h"
#include "collect/loops/x86_64/decoded.h"
#include "wire/masks.h"

// The starts of the names of vector instructions, which end in the type of their lanes. The first
// that matches counts.
struct operation {
	const char *stem;
	uint8_t for_each_lane;
	bool is_fused, is_reduced;
};

static const struct operation float_operations[] = {
	{ "add", 1 },
	{ "sub", 1 },
	{ "mul", 1 },
	{ "div", 1 },
	{ "sqrt", 1 },
	{ "min", 1 },
	{ "max", 1 },
	{ "range", 1 },
	{ "rcp", 1 },
	{ "rsqrt", 1 },
	{ "hadd", 1, false, true },
	{ "hsub", 1, false, true },
	{ "fmaddc", 4, true },
	{ "fcmaddc", 4, true },
	{ "fmulc", 3 },
	{ "fcmulc", 3 },
	{ "fmadd", 2, true },
	{ "fmsub", 2, true },
	{ "fnmadd", 2, true },
	{ "fnmsub", 2, true },
	{ "dpbf16", 4, true },
	{ 0 },
};

static const struct operation integer_operations[] = {
	{ "padd", 1 },	  { "psub", 1 },    { "pmul", 1 },  { "pmin", 1 },
	{ "pmax", 1 },	  { "phadd", 1 },   { "phsub", 1 }, { "pmadd", 3 },
	{ "pdpbusd", 8 }, { "pdpwssd", 4 }, { 0 },
};

static const struct operation x87_operations[] = {
	{ "fadd", 1 },	{ "fsub", 1 },	{ "fmul", 1 },	{ "fdiv", 1 },	{ "fsqrt", 1 },
	{ "fiadd", 1 }, { "fisub", 1 }, { "fimul", 1 }, { "fidiv", 1 }, { 0 },
};

static const struct operation *find_operation(const struct operation *list, const char *name)
{
	for (; list->stem; list++)
		if (list->stem[0] == name[0] && text_starts_with(name, list->stem))
			return list;
	return NULL;
}

static unsigned register_bits(ZydisRegister value)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, value);
}

static unsigned widest_register(const struct decoded *decoded)
{
	unsigned bits = 0;
	for (int i = 0; i < decoded->instruction.operand_count_visible; i++)
		if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			bits = MAX(bits, register_bits(decoded->operands[i].reg.value));
	return bits;
}

static void find_float_operations(const struct decoded *decoded, struct instruction_work *work)
{
	const char *type = decoded->name + strlen(decoded->name) - 2;
	unsigned lane_bits = type[1] == 'd' ? 64 : type[1] == 's' ? 32 : type[1] == 'h' ? 16 : 0;
	if (!lane_bits || (type[0] != 's' && type[0] != 'p'))
		return;
	bool is_vector = type[0] == 'p';
	unsigned bits = is_vector ? widest_register(decoded) : 0;
	const struct operation *operation = find_operation(float_operations, decoded->name);
	if (operation) {
		// A complex number takes two lanes.
		unsigned lanes = is_vector ? bits / lane_bits : type[-1] == 'c' ? 2 : 1;
		work->operations = lanes * operation->for_each_lane;
		work->is_fused = operation->is_fused;
		work->is_reduced = operation->is_reduced;
	} else if (text_starts_with(decoded->name, "dpp")) {
		// A dot product, for each 128 bits, of the lanes that its last operand picks.
		unsigned lanes =
			decoded->instruction.raw.imm[0].value.u >> 4 & (lane_bits == 64 ? 3 : 15);
		work->operations = lanes ? bits / 128 * (2 * __builtin_popcount(lanes) - 1) : 0;
		work->is_reduced = true;
	} else {
		return;
	}
	work->vector_bits = bits;
	work->counted_as = (lane_bits == 64 ? LOOP_SCALAR_DOUBLE : LOOP_SCALAR_SINGLE) + is_vector;
}

static unsigned integer_lanes(const struct decoded *decoded)
{
	char type = decoded->name[strlen(decoded->name) - 1];
	return widest_register(decoded) / (type == 'b'	 ? 8
					   : type == 'w' ? 16
					   : type == 'q' ? 64
							 : 32);
}

static void find_operations(const struct decoded *decoded, struct instruction_work *work)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	const struct operation *operation;
	if (instruction->meta.category == ZYDIS_CATEGORY_X87_ALU) {
		work->counted_as = LOOP_SCALAR_DOUBLE;
		work->operations = find_operation(x87_operations, decoded->name) != NULL;
	} else if (instruction->meta.category == ZYDIS_CATEGORY_BINARY) {
		work->counted_as = LOOP_SCALAR_INTEGER;
		work->operations = instruction->mnemonic != ZYDIS_MNEMONIC_CMP;
	} else if ((operation = find_operation(integer_operations, decoded->name))) {
		work->counted_as = LOOP_VECTOR_INTEGER;
		work->operations = integer_lanes(decoded) * operation->for_each_lane;
	} else {
		find_float_operations(decoded, work);
	}
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_FSIN:
	case ZYDIS_MNEMONIC_FCOS:
	case ZYDIS_MNEMONIC_FSINCOS:
	case ZYDIS_MNEMONIC_FPTAN:
	case ZYDIS_MNEMONIC_FPATAN:
	case ZYDIS_MNEMONIC_F2XM1:
	case ZYDIS_MNEMONIC_FYL2X:
	case ZYDIS_MNEMONIC_FYL2XP1:
	case ZYDIS_MNEMONIC_FPREM:
	case ZYDIS_MNEMONIC_FPREM1:
		work->is_unseen = true;
		break;
	default:
		// The shapes of matrix tiles are set at run time.
		work->is_unseen = instruction->meta.category == ZYDIS_CATEGORY_AMX_TILE;
	}
}

// The mnemonic gives the size of an index. The index register or the data register, whichever holds
// fewer elements, limits the lanes.
static unsigned gathered_bytes(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	const char *name = decoded->name + (decoded->name[0] == 'p');
	char index_type =
		name[text_starts_with(name, "gather") ? strlen("gather") : strlen("scatter")];
	unsigned indices = register_bits(operand->mem.index) / (index_type == 'q' ? 64 : 32);
	return MIN(indices * operand->size, widest_register(decoded)) / 8;
}

static bool names_memory_without_access(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLDEMOTE:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_AMX_TILE:
		return true;
	default:
		return instruction->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static void find_accesses(const struct decoded *decoded, struct instruction_work *work)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	if (names_memory_without_access(instruction))
		return;
	for (int i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		work->is_gathered = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
		if (!work->is_gathered && operand->mem.type != ZYDIS_MEMOP_TYPE_MEM)
			continue;
		unsigned bytes =
			work->is_gathered ? gathered_bytes(decoded, operand) : operand->size / 8;
		work->loaded += operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? bytes : 0;
		work->stored += operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? bytes : 0;
		work->touches_data |= operand->mem.base != ZYDIS_REGISTER_RSP &&
				      operand->mem.base != ZYDIS_REGISTER_RIP;
	}
	work->repeats = instruction->attributes &
			(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

static void find_flow(const struct decoded *decoded, uint64_t address,
		      struct instruction_work *work)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	bool is_direct = instruction->raw.imm[0].is_relative;
	ZydisInstructionCategory category = instruction->meta.category;
	work->target = address + instruction->length + instruction->raw.imm[0].value.s;
	work->is_system_call = category == ZYDIS_CATEGORY_SYSCALL;
	if (category == ZYDIS_CATEGORY_CALL || work->is_system_call)
		work->flow = FLOW_CALL;
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP)
		work->flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	else if (is_direct)
		work->flow = FLOW_BRANCH;
	else if (category == ZYDIS_CATEGORY_RET || instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
		 instruction->mnemonic == ZYDIS_MNEMONIC_HLT)
		work->flow = FLOW_END;
}

static void find_mask(const struct decoded *decoded, struct instruction_work *work)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	struct mask mask = mask_of(instruction, decoded->operands);
	work->vectors.mask_lanes = work->operation_lanes = mask.lanes;
	work->vectors.mask = mask.number + mask.lane_bits;
	if (mask_spares_memory(instruction, decoded->operands) && !instruction->avx.broadcast.mode)
		work->memory_lanes = mask.lanes;
	work->has_unread_mask =
		!mask.lanes &&
		(strstr(decoded->name, "maskmov") ||
		 (instruction->avx.mask.reg > ZYDIS_REGISTER_K0 && work->operations));
}

static uint32_t vector_bit(ZydisRegister name)
{
	bool is_vector = name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31;
	return is_vector ? 1U << ZydisRegisterGetId(name) : 0;
}

static uint8_t lanes_side_by_side(const struct decoded *decoded,
				  const struct instruction_work *work)
{
	static const struct operation others[] = {
		{ "movap" },	{ "movup" },	{ "andp" },   { "andnp" },
		{ "orp" },	{ "xorp" },	{ "roundp" }, { "rndscalep" },
		{ "cvtps2pd" }, { "cvtpd2ps" }, { 0 },
	};
	if (work->vectors.mask_lanes)
		return work->vectors.mask_lanes;
	bool computes = instruction_flops(work) && work->vector_bits && !work->is_reduced;
	if (decoded->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    decoded->instruction.avx.mask.reg > ZYDIS_REGISTER_K0 ||
	    (!computes && !find_operation(others, decoded->name)))
		return 0;
	return widest_register(decoded) / (strstr(decoded->name, "pd")	 ? 64
					   : strstr(decoded->name, "ps") ? 32
									 : 16);
}

// Whether the destination is read only to keep its lanes that are off. Zydis reports every masked
// destination as an input, so this decodes the instruction again without its mask.
static bool only_merges_into_destination(const struct decoded *decoded)
{
	enum { MASK_BYTE = 3, MASK_BITS = 7 };
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX ||
	    strstr(decoded->name, "compress"))
		return false;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	memcpy(bytes, decoded->bytes, instruction->length);
	bytes[instruction->raw.evex.offset + MASK_BYTE] &= ~MASK_BITS;
	struct decoded unmasked;
	return x86_64_decode(bytes, instruction->length, &unmasked) &&
	       unmasked.operands[0].actions == ZYDIS_OPERAND_ACTION_WRITE;
}

// The set that the register of a masked instruction's operand belongs to.
static uint32_t *masked_use(const struct decoded *decoded, int index, struct vector_use *use)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	const ZydisDecodedOperand *operand = &decoded->operands[index];
	bool is_variable_blend = text_starts_with(decoded->name, "blendv");
	bool is_mask = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX &&
		       index == (is_variable_blend ? 3 : 1);
	if (is_mask || operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    strstr(decoded->name, "expand") || strstr(decoded->name, "extract"))
		return &use->read_whole;
	if (index == 0 && instruction->avx.mask.mode != ZYDIS_MASK_MODE_ZEROING)
		return only_merges_into_destination(decoded) ? &use->read_if_off : &use->read_whole;
	if (strstr(decoded->name, "blend") && index == (is_variable_blend ? 1 : 2))
		return &use->read_if_off;
	return &use->read_if_on;
}

static void find_vector_use(const struct decoded *decoded, struct instruction_work *work)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	struct vector_use *use = &work->vectors;
	for (int i = 0; i < instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
		uint32_t bit = is_register ? vector_bit(operand->reg.value)
			       : operand->type == ZYDIS_OPERAND_TYPE_MEMORY
				       ? vector_bit(operand->mem.index)
				       : 0;
		if (is_register && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			use->written |= bit;
		if (is_register && operand->actions == ZYDIS_OPERAND_ACTION_WRITE)
			continue;
		use->read |= bit;
		if (use->mask_lanes)
			*masked_use(decoded, i, use) |= bit;
	}
	// A register's exclusive or with itself only clears it.
	if (use->read == use->written && strstr(decoded->name, "xor") && !work->loaded)
		use->read = 0;
	use->lanes = use->read | use->written ? lanes_side_by_side(decoded, work) : 0;
	use->halves_all = instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER;
}

struct instruction_work x86_64_work(const struct decoded *decoded, uint64_t address)
{
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	struct instruction_work work = {
		.size = decoded->instruction.length,
		.reads_clock =
			mnemonic == ZYDIS_MNEMONIC_RDTSC || mnemonic == ZYDIS_MNEMONIC_RDTSCP,
	};
	find_operations(decoded, &work);
	find_accesses(decoded, &work);
	find_flow(decoded, address, &work);
	find_mask(decoded, &work);
	find_vector_use(decoded, &work);
	return work;
}
