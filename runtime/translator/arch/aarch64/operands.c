// It follows the groups of Arm's "A64 instruction set encoding". Of what Armv9.0 lacks, a group is
// unknown unless its operands lie as in the older instructions beside it.
#include "translator/arch/risc/operands.h"

#include "translator/arch/aarch64/bits.h"

const uint8_t field_shifts[FIELD_COUNT] = { [D] = 0, [N] = 5, [M] = 16, [A] = 10 };

enum { RD = 1 << D, RN = 1 << N, RM = 1 << M, RA = 1 << A };

#define NONE ((struct operands){ 0 })
#define UNKNOWN ((struct operands){ .are_unknown = true })
#define READS(fields) ((struct operands){ fields })
#define USES(read, written) ((struct operands){ read, written })

static struct operands of_immediate(uint32_t word)
{
	switch (bits(word, 25, 23)) {
	case 0: // adr, adrp
	case 1:
		return USES(0, RD);
	case 5: // movn, movz, movk
		return USES(bits(word, 30, 29) == 3 ? RD : 0, RD);
	case 6: // sbfm, bfm, ubfm
		return USES(RN | (bits(word, 30, 29) == 1 ? RD : 0), RD);
	case 7: // extr
		return bits(word, 30, 29) ? UNKNOWN : USES(RN | RM, RD);
	default:
		return USES(RN, RD);
	}
}

static struct operands of_register(uint32_t word)
{
	if (!bit(word, 28))
		return USES(RN | RM, RD);
	if (bit(word, 24)) // madd and its kin
		return USES(RN | RM | RA, RD);
	switch (bits(word, 23, 21)) {
	case 0: // adc; or rmif and setf
		if (bits(word, 14, 10) == 1 || bits(word, 13, 10) == 2)
			return READS(RN);
		return USES(RN | RM, RD);
	case 2: // ccmp
		return READS(RN | (bit(word, 11) ? 0 : RM));
	case 6: // with one source, of which pacia also reads its result; or with two
		if (bit(word, 30))
			return USES(RN | (bit(word, 16) ? RD : 0), RD);
		return USES(RN | RM, RD);
	default:
		return USES(RN | RM, RD);
	}
}

static struct operands of_branch_or_system(uint32_t word)
{
	if (matches(word, COMPARE_BRANCH) || matches(word, TEST_BRANCH))
		return READS(RD);
	if (bits(word, 30, 26) == 5 || matches(word, CONDITION_BRANCH) ||
	    bits(word, 31, 24) == 0xd4)
		return NONE;
	if (bits(word, 31, 22) == 0x354) // hints, barriers, sys, msr; and sysl, mrs
		return bit(word, 21) ? USES(0, RD) : READS(RD);
	if (bits(word, 31, 25) == 0x6b) // br, blr, ret
		return READS(RN | (bit(word, 24) ? RD : 0));
	return UNKNOWN;
}

static struct operands of_transfer(uint8_t values, bool loads, bool writes_base)
{
	return USES(RN | (loads ? 0 : values), (loads ? values : 0) | (writes_base ? RN : 0));
}

static struct operands of_exclusive_or_ordered(uint32_t word)
{
	bool is_ordered = bit(word, 23), loads = bit(word, 22), has_two = bit(word, 21);
	if (has_two && (is_ordered || !bit(word, 31))) // cas, casp
		return (struct operands){ RD | RN | RM, RM, is_ordered ? 0 : RD | RM };
	struct operands operands = of_transfer(RD | (has_two ? RA : 0), loads, false);
	operands.writes |= is_ordered || loads ? 0 : RM;
	return operands;
}

static struct operands of_single_access(uint32_t word)
{
	bool is_vector = bit(word, 26), loads = bits(word, 23, 22);
	bool is_prefetch = bits(word, 31, 30) == 3 && bits(word, 23, 22) == 2;
	uint8_t values = is_vector || is_prefetch ? 0 : RD;
	if (bit(word, 24))
		return of_transfer(values, loads, false);
	if (!bit(word, 21))
		return of_transfer(values, loads, bit(word, 10));
	if (bits(word, 11, 10) == 2) {
		struct operands operands = of_transfer(values, loads, false);
		// A prefetch of a range names its length there.
		operands.reads |= RM;
		return operands;
	}
	if (bit(word, 10)) // ldraa
		return of_transfer(RD, true, bit(word, 11));
	// Of the atomic operations with bit 15, only swp and ldapr are known.
	if (is_vector || (bit(word, 15) && bits(word, 13, 12)))
		return UNKNOWN;
	return USES(RN | RM, RD);
}

static struct operands of_load_or_store(uint32_t word)
{
	bool is_vector = bit(word, 26);
	switch (bits(word, 29, 28)) {
	case 0:
		if (!is_vector)
			return bit(word, 24) ? UNKNOWN : of_exclusive_or_ordered(word);
		// ld1 to st4
		return bit(word, 23) ? USES(RN | RM, RN) : READS(RN);
	case 1:
		if (!bit(word, 24)) // from a literal
			return is_vector || bits(word, 31, 30) == 3 ? NONE : USES(0, RD);
		if (is_vector || bit(word, 21) || bits(word, 11, 10))
			return UNKNOWN;
		return of_transfer(RD, bits(word, 23, 22), false); // ldapur, stlur
	case 2:
		return of_transfer(is_vector ? 0 : RD | RA, bit(word, 22), bit(word, 23));
	default:
		return of_single_access(word);
	}
}

static struct operands of_float_or_neon(uint32_t word)
{
	// Conversions, with a fixed point or without.
	if (matches(word, PATTERN(0x5f200000, 0x1e000000)) ||
	    matches(word, PATTERN(0x5f20fc00, 0x1e200000))) {
		uint32_t opcode = bits(word, 18, 16);
		return opcode == 2 || opcode == 3 || opcode == 7 ? READS(RN) : USES(0, RD);
	}
	// dup and ins from a general register; smov and umov
	if (matches(word, PATTERN(0xbfe0cc00, 0x0e000c00)))
		return bit(word, 13) ? USES(0, RD) : READS(RN);
	return NONE;
}

static struct operands of_sve_gather(uint32_t word)
{
	if (!bit(word, 15) || bit(word, 22))
		return READS(RN);
	if (bit(word, 21) || bits(word, 14, 13) == 3) // a vector of addresses, and a number
		return NONE;
	return READS(bit(word, 14) && !bit(word, 30) ? RN | RM : RM);
}

static struct operands of_sve_access(uint32_t word)
{
	uint32_t form = bits(word, 15, 13);
	switch (bits(word, 30, 29)) {
	case 1: // contiguous loads
		if (form == 4)
			return UNKNOWN;
		return READS(form == 1 || form == 5 || form == 7 ? RN : RN | RM);
	case 3:								 // stores
		if (bits(word, 24, 22) == 6 && (form == 0 || form == 2)) // str
			return READS(RN);
		if (form == 0)
			return UNKNOWN;
		if (form == 5 && bit(word, 22))
			return NONE;
		return READS(form == 1 ? RM : form < 4 ? RN | RM : RN);
	default:
		return of_sve_gather(word);
	}
}

static struct operands of_sve(uint32_t word)
{
	static const struct {
		struct pattern pattern;
		struct operands operands;
	} groups[] = {
		{ { 0xff20fc00, 0x04204400 }, { RN } },	     // index
		{ { 0xff20fc00, 0x04204800 }, { RM } },	     // index
		{ { 0xff20fc00, 0x04204c00 }, { RN | RM } }, // index
		{ { 0xffa0f000, 0x04205000 }, { RM, RD } },  // addvl, addpl
		{ { 0xffa0f000, 0x04a05000 }, { 0, RD } },   // rdvl
		{ { 0xff20e000, 0x0420e000 }, { RD, RD } },  // cntb, incb, sqincb
		{ { 0xff3bfc00, 0x05203800 }, { RN } },	     // dup, insr
		{ { 0xff2ee000, 0x0520a000 }, { RD, RD } },  // lasta, clasta
		{ { 0xff3fe000, 0x0528a000 }, { RN } },	     // cpy
		{ { 0xff20c000, 0x25200000 }, { RN | RM } }, // whilelo, ctermeq
		{ { 0xff20c000, 0x25204000 }, { .are_unknown = true } },
		{ { 0xff38c000, 0x25208000 }, { 0, RD } },  // cntp
		{ { 0xff38f800, 0x25288800 }, { RD, RD } }, // incp, sqincp
	};
	if (bit(word, 31))
		return of_sve_access(word);
	for (unsigned i = 0; i < sizeof(groups) / sizeof(*groups); i++)
		if (matches(word, groups[i].pattern))
			return groups[i].operands;
	return NONE;
}

struct operands operands_of(uint32_t word)
{
	uint32_t group = bits(word, 28, 25);
	if ((group & 5) == 4)
		return of_load_or_store(word);
	if ((group & 7) == 5)
		return of_register(word);
	if ((group & 7) == 7)
		return of_float_or_neon(word);
	if (group >> 1 == 4)
		return of_immediate(word);
	if (group >> 1 == 5)
		return of_branch_or_system(word);
	if (group == 2)
		return of_sve(word);
	return word >> 16 ? UNKNOWN : NONE; // udf
}
