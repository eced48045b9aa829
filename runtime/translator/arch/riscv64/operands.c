#include "translator/arch/risc/operands.h"

#include "wire/riscv64_encoding.h"

const uint8_t field_shifts[FIELD_COUNT] = { [RD] = 7, [RS1] = 15, [RS2] = 20, [RS3] = 27 };

enum { RESULT = 1 << RD, FIRST = 1 << RS1, SECOND = 1 << RS2 };

#define USES(read, written) ((struct operands){ read, written })

static struct operands of_float(uint32_t word)
{
	switch (bits(word, 31, 27)) {
	case 0x14: // feq
	case 0x18: // fcvt.l.d
	case 0x1c: // fmv.x.d, fclass
		return USES(0, RESULT);
	case 0x1a: // fcvt.d.l
		return USES(FIRST, 0);
	case 0x1e: // fmv.d.x, and fli, which has a number there
		return USES(bits(word, 24, 20) ? 0 : FIRST, 0);
	default:
		return USES(0, 0);
	}
}

static struct operands of_vector(uint32_t word)
{
	enum { OPMVV = 2, OPIVX = 4, OPMVX = 6, OPCFG = 7, TO_SCALAR = 0x10 };
	switch (funct3_of(word)) {
	case OPMVV: // vmv.x.s, vcpop, vfirst
		return USES(0, bits(word, 31, 26) == TO_SCALAR ? RESULT : 0);
	case OPIVX:
	case OPMVX:
		return USES(FIRST, 0);
	case OPCFG: // vsetvli, vsetivli, vsetvl
		return USES(!bit(word, 31) ? FIRST : bit(word, 30) ? 0 : FIRST | SECOND, RESULT);
	default:
		return USES(0, 0);
	}
}

static struct operands of_atomic(uint32_t word)
{
	enum { COMPARE_AND_SWAP = 5, QUAD = 4 };
	if (bits(word, 31, 27) != COMPARE_AND_SWAP)
		return USES(FIRST | SECOND, RESULT);
	return (struct operands){ RESULT | FIRST | SECOND, RESULT,
				  funct3_of(word) == QUAD ? RESULT | SECOND : 0 };
}

struct operands operands_of(uint32_t word)
{
	enum { STRIDED = 2, MAY_BE_OPERATION = 4 };
	// A compressed one that stands for no other names no stolen register.
	if (bits(word, 1, 0) != 3)
		return USES(0, 0);
	switch (opcode_of(word)) {
	case OP_LOAD:
	case OP_IMM:
	case OP_IMM_32:
	case OP_JALR:
		return USES(FIRST, RESULT);
	case OP_OP:
	case OP_OP_32:
		return USES(FIRST | SECOND, RESULT);
	case OP_STORE:
	case OP_BRANCH:
		return USES(FIRST | SECOND, 0);
	case OP_LUI:
	case OP_AUIPC:
	case OP_JAL:
		return USES(0, RESULT);
	case OP_LOAD_FP:
	case OP_STORE_FP:
		return USES(has_vector_width(word) && bits(word, 27, 26) == STRIDED ? FIRST | SECOND
										    : FIRST,
			    0);
	case OP_MISC_MEM: // fences ignore the field; cbo.zero has its address there
		return USES(FIRST, 0);
	case OP_AMO:
		return of_atomic(word);
	case OP_FP:
		return of_float(word);
	case OP_V:
		return of_vector(word);
	case OP_SYSTEM:
		if (funct3_of(word) == MAY_BE_OPERATION)
			return USES(bit(word, 25) ? FIRST | SECOND : FIRST, RESULT);
		return USES(bit(word, 14) ? 0 : FIRST, RESULT);
	case OP_MADD:
	case OP_MSUB:
	case OP_NMSUB:
	case OP_NMADD:
	case OP_VE:
		return USES(0, 0);
	default: // those that the manual leaves to each maker
		return (struct operands){ .are_unknown = true };
	}
}
