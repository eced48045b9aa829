// AArch64's scalar floats and Neon.
//
// The fields are q for a vector of 128 bits, and c for a scalar. The width of a lane is s, or z for
// a single or a double, or t as scalars have it. e is the top bit of m, unless lanes are halves.
#include <string.h>

#include "collect/loops/risc/description.h"

// clang-format off
static const struct form scalar_forms[] = {
	{ "00011111 tt. mmmmm .aaaaa nnnnn ddddd", FUSES, 2 },
	{ "00011110 tt1 mmmmm 000110 nnnnn ddddd", DIVIDES_FLOATS, 1 },
	{ "00011110 tt1 mmmmm ....10 nnnnn ddddd", COMPUTES, 1 },
	{ "00011110 tt1 00001 110000 nnnnn ddddd", TAKES_ROOT, 1 },
	{ "00011110 ..1 00000 010000 nnnnn ddddd", MOVES },
	{ "00011110 ..1 0000. .10000 nnnnn ddddd", SHUFFLES },			// fabs, fneg
	{ "00011110 ..1 ..... .10000 nnnnn ddddd", CONVERTS },
	{ "00011110 ..1 ..... 001000 nnnnn .1...", SHUFFLES, 0, SETS_FLAGS },	// fcmp with 0
	{ "00011110 ..1 mmmmm 001000 nnnnn .....", SHUFFLES, 0, SETS_FLAGS },
	{ "00011110 ..1 ..... ...100 ..... ddddd", MOVES },			// of a number
	{ "00011110 ..1 mmmmm ....01 nnnnn .....", SHUFFLES, 0, TESTS_FLAGS | SETS_FLAGS },
	{ "00011110 ..1 mmmmm ....11 nnnnn ddddd", SHUFFLES, 0, TESTS_FLAGS },	// fcsel
	{ ".0011110 101 01111 000000 NNNNN xxxxx", MOVES },			// to the top half
	{ ".0011110 ..1 ..111 000000 NNNNN ddddd", MOVES },
	{ ".0011110 ... ..01. ...... NNNNN ddddd", CONVERTS },
	{ ".0011110 ... ..... ...... nnnnn DDDDD", CONVERTS },
	{ 0 },
};

static const struct form vector_forms[] = {
	// Three registers of floats.
	{ "0q0c1110 .z1 mmmmm 110011 nnnnn xxxxx", FUSES, 2 },			// fmla
	{ "0q101110 .01 mmmmm 110011 nnnnn xxxxx", FUSES, 2, OF_SINGLES },	// fmlal2
	{ "0q001110 .01 mmmmm 111011 nnnnn xxxxx", FUSES, 2, OF_SINGLES },	// fmlal
	{ "0q0c1110 .z1 mmmmm 111111 nnnnn ddddd", FUSES, 2 },			// frecps, frsqrts
	{ "0q101110 0z1 mmmmm 111111 nnnnn ddddd", DIVIDES_FLOATS, 1 },
	{ "0q101110 0z1 mmmmm 110101 nnnnn ddddd", COMPUTES, 1, REDUCES },	// faddp
	{ "0q101110 .z1 mmmmm 110001 nnnnn ddddd", COMPUTES, 1, REDUCES },	// fmaxnmp
	{ "0q101110 .z1 mmmmm 111101 nnnnn ddddd", COMPUTES, 1, REDUCES },	// fmaxp
	{ "0q.c1110 .z1 mmmmm 110..1 nnnnn ddddd", COMPUTES, 1 },		// fadd, fmul
	{ "0q001110 .z1 mmmmm 111101 nnnnn ddddd", COMPUTES, 1 },		// fmax
	// Three of integers.
	{ "0.101110 001 mmmmm 000111 nnnnn ddddd", XORS },
	{ "0.101110 ..1 mmmmm 000111 nnnnn xxxxx", SHUFFLES },			// bsl
	{ "0q.c1110 ss1 mmmmm 00.011 nnnnn ddddd", ADDS, 1 },			// sqadd
	{ "0q.c1110 ss1 mmmmm 0110.1 nnnnn ddddd", ADDS, 1 },			// smax
	{ "0q.c1110 ss1 mmmmm 100001 nnnnn ddddd", ADDS, 1 },
	{ "0q.c1110 ss1 mmmmm 100101 nnnnn xxxxx", MULTIPLIES, 2 },		// mla
	{ "0q0c1110 ss1 mmmmm 100111 nnnnn ddddd", MULTIPLIES, 1 },
	{ "0q.c1110 ss1 mmmmm 101101 nnnnn ddddd", MULTIPLIES, 1 },		// sqdmulh
	{ "0q.c1110 ss1 mmmmm 101..1 nnnnn ddddd", ADDS, 1 },			// addp, smaxp
	{ "0...1110 ..1 mmmmm 011111 nnnnn xxxxx", SHUFFLES },			// saba
	{ "0...1110 ..1 mmmmm .....1 nnnnn ddddd", SHUFFLES },
	// Three of different widths.
	{ "0..c1110 ss1 mmmmm 00..00 nnnnn ddddd", ADDS, 1, WIDENS },		// saddl, saddw
	{ "0..c1110 ss1 mmmmm 10..00 nnnnn xxxxx", MULTIPLIES, 2, WIDENS },	// smlal
	{ "0..c1110 ss1 mmmmm 110.00 nnnnn ddddd", MULTIPLIES, 1, WIDENS },	// smull
	{ "0...1110 ..1 mmmmm 010100 nnnnn xxxxx", SHUFFLES },			// sabal
	{ "01.01110 ..1 mmmmm 01.000 nnnnn xxxxx", SHUFFLES },			// addhn2
	{ "0...1110 ..1 mmmmm ....00 nnnnn ddddd", SHUFFLES },
	// Two registers.
	{ "0q101110 1z1 00001 111110 nnnnn ddddd", TAKES_ROOT, 1 },
	{ "0q.c1110 1z1 00001 110110 nnnnn ddddd", COMPUTES, 1 },		// frecpe
	{ "01.01110 ..1 00001 0.0.10 nnnnn xxxxx", SHUFFLES },			// sqxtn2
	{ "01.01110 ..1 00001 0.1010 nnnnn xxxxx", CONVERTS },			// xtn2, fcvtn2
	{ "0...1110 ..1 00001 1...10 nnnnn ddddd", CONVERTS },
	{ "0...1110 ..1 00000 001110 nnnnn xxxxx", SHUFFLES },			// suqadd
	{ "0...1110 ..1 00000 011010 nnnnn xxxxx", SHUFFLES },			// sadalp
	// Across lanes.
	{ "0q001110 ..1 10000 11..10 nnnnn ddddd", COMPUTES, 1, REDUCES | ONE_LANE_FEWER | OF_HALVES },
	{ "0q101110 ..1 10000 11..10 nnnnn ddddd", COMPUTES, 1, REDUCES | ONE_LANE_FEWER | OF_SINGLES },
	{ "010c1110 ..1 10000 11..10 nnnnn ddddd", COMPUTES, 1, REDUCES | OF_HALVES },
	{ "011c1110 .z1 10000 11..10 nnnnn ddddd", COMPUTES, 1, REDUCES },
	{ "0q.01110 ss1 1000. ....10 nnnnn ddddd", ADDS, 1, ONE_LANE_FEWER },	// addv
	{ "010c1110 ss1 10001 101110 nnnnn ddddd", ADDS, 1 },			// addp
	{ "01001110 001 01000 010.10 nnnnn xxxxx", SHUFFLES },			// aese
	{ "01011110 001 01000 00..10 nnnnn xxxxx", SHUFFLES },			// sha256su0
	{ "0...1110 ..1 ..... ....10 nnnnn ddddd", SHUFFLES },
	// Three registers, of later extensions.
	{ "0q101110 ss0 mmmmm 110..1 nnnnn xxxxx", FUSES, 2 },			// fcmla
	{ "0q101110 ss0 mmmmm 111.01 nnnnn ddddd", COMPUTES, 1 },		// fcadd
	{ "0q101110 010 mmmmm 111111 nnnnn xxxxx", FUSES, 4, OF_SINGLES },	// bfdot
	{ "0.101110 110 mmmmm 111111 nnnnn xxxxx", FUSES, 2, WIDENS | OF_HALVES }, // bfmlalb
	{ "0q101110 010 mmmmm 111011 nnnnn xxxxx", FUSES, 8, OF_SINGLES },	// bfmmla
	{ "0q.01110 100 mmmmm 1001.1 nnnnn xxxxx", MULTIPLIES, 8, OF_SINGLES },	// sdot
	{ "0q.01110 100 mmmmm 101..1 nnnnn xxxxx", MULTIPLIES, 16, OF_SINGLES }, // smmla
	{ "0q1c1110 ss0 mmmmm 1000.1 nnnnn xxxxx", MULTIPLIES, 2 },		// sqrdmlah
	// Copies and permutations.
	{ "01101110 000 ..... 0....1 nnnnn xxxxx", SHUFFLES },			// ins
	{ "0.0.1110 000 ..... 000001 nnnnn ddddd", SHUFFLES },			// dup
	{ "0.001110 000 ..... 000011 NNNNN ddddd", SHUFFLES },
	{ "0.001110 000 ..... 000111 NNNNN xxxxx", SHUFFLES },
	{ "0.001110 000 ..... 001.11 nnnnn DDDDD", SHUFFLES },			// umov
	{ "0.001110 000 mmmmm 0..100 nnnnn xxxxx", SHUFFLES },			// tbx
	{ "01011110 000 mmmmm 0...00 nnnnn xxxxx", SHUFFLES },			// sha256h
	{ "0..01110 ..0 mmmmm 0....0 nnnnn ddddd", SHUFFLES },			// tbl, zip1, ext
	{ "11001110 0.0 mmmmm 0aaaaa nnnnn ddddd", SHUFFLES },			// eor3
	{ "11001110 001 mmmmm 0aaaaa nnnnn ddddd", SHUFFLES },			// bcax
	{ "11001110 110 00000 1000.. nnnnn xxxxx", SHUFFLES },			// sha512su0
	{ "11001110 ... mmmmm ...... nnnnn xxxxx", SHUFFLES },
	// With a number.
	{ "0..01111 00000 ... 0..101 ..... xxxxx", SHUFFLES },			// orr, bic
	{ "0..01111 00000 ... 10.101 ..... xxxxx", SHUFFLES },
	{ "0..01111 00000 ... .....1 ..... ddddd", MOVES },
	{ "0...1111 0....... 111..1 nnnnn ddddd", CONVERTS },
	{ "0...1111 0....... 00.101 nnnnn xxxxx", SHUFFLES },			// ssra
	{ "0.1.1111 0....... 010.01 nnnnn xxxxx", SHUFFLES },			// sli
	{ "01.01111 0....... 100..1 nnnnn xxxxx", SHUFFLES },			// shrn2
	{ "0...1111 0....... .....1 nnnnn ddddd", SHUFFLES },
	// By one lane.
	{ "0q0c1111 00. .mmmm 0.01.0 nnnnn xxxxx", FUSES, 2, OF_HALVES },	// fmla
	{ "0q0c1111 1z. mmmmm 0.01.0 nnnnn xxxxx", FUSES, 2 },
	{ "0q.c1111 00. .mmmm 1001.0 nnnnn ddddd", COMPUTES, 1, OF_HALVES },	// fmul
	{ "0q.c1111 1z. mmmmm 1001.0 nnnnn ddddd", COMPUTES, 1 },
	{ "0q001111 10. .mmmm 0.00.0 nnnnn xxxxx", FUSES, 2, OF_SINGLES },	// fmlal
	{ "0q101111 10. .mmmm 1.00.0 nnnnn xxxxx", FUSES, 2, OF_SINGLES },	// fmlal2
	{ "0q101111 ss. mmmmm 0..1.0 nnnnn xxxxx", FUSES, 2 },			// fcmla
	{ "0q001111 01. mmmmm 1111.0 nnnnn xxxxx", FUSES, 4, OF_SINGLES },	// bfdot
	{ "0.001111 11. .mmmm 1111.0 nnnnn xxxxx", FUSES, 2, WIDENS | OF_HALVES }, // bfmlalb
	{ "0q001111 .0. mmmmm 1111.0 nnnnn xxxxx", MULTIPLIES, 8, OF_SINGLES },	// usdot
	{ "0q.01111 10. mmmmm 1110.0 nnnnn xxxxx", MULTIPLIES, 8, OF_SINGLES },	// sdot
	{ "0q101111 ss. emmmm 0.00.0 nnnnn xxxxx", MULTIPLIES, 2 },		// mla
	{ "0q1c1111 ss. emmmm 11.1.0 nnnnn xxxxx", MULTIPLIES, 2 },		// sqrdmlah
	{ "0..c1111 ss. emmmm 0.1..0 nnnnn xxxxx", MULTIPLIES, 2, WIDENS },	// smlal
	{ "0..c1111 ss. emmmm 101..0 nnnnn ddddd", MULTIPLIES, 1, WIDENS },	// smull
	{ "0q0c1111 ss. emmmm 1.0..0 nnnnn ddddd", MULTIPLIES, 1 },		// mul
	{ 0 },
};
// clang-format on

// Most instructions for halves differ in a few bits from those for singles.
static uint32_t as_for_singles(uint32_t word)
{
	if ((word & 0x8f60c400) == 0x0e400400)
		return word ^ 0x0060c000;
	return (word & 0x8f7e0c00) == 0x0e780800 ? word ^ 0x00580000 : word;
}

static int width_of(const struct form *form, uint32_t word)
{
	enum { HALF_TYPE = 3 };
	int type = form_field(form, word, 't'), size = form_field(form, word, 's');
	if (form->traits & (OF_HALVES | OF_SINGLES))
		return form->traits & OF_HALVES ? 1 : 2;
	if (type >= 0)
		return type == HALF_TYPE ? 1 : 2 + type;
	return size >= 0 ? size : 2 + (form_field(form, word, 'z') > 0);
}

void aarch64_describe_neon(struct description *out)
{
	bool has_scalar_form = (out->word & 0x50000000) == 0x10000000;
	uint32_t word = has_scalar_form ? out->word : as_for_singles(out->word);
	const struct form *form = form_find(has_scalar_form ? scalar_forms : vector_forms, word);
	if (!form) {
		describe_unseen(out);
		return;
	}
	int width = word == out->word ? width_of(form, word) : 1;
	struct form whole = *form;
	char bits[64];
	if (form_field(form, word, 'e') >= 0 && width > 1) {
		whole.bits = strcpy(bits, form->bits);
		*strchr(bits, 'e') = 'm';
	}
	describe_form(out, &whole);
	bool is_vector = !has_scalar_form && form_field(form, word, 'c') < 1;
	int bytes = form_field(form, word, 'q') > 0 ? 16 : 8;
	describe_operations(out, form, is_vector ? bytes >> width : 1, width, is_vector);
	out->work.vector_bits = !is_vector ? 0 : form->traits & WIDENS ? 128 : 8 * bytes;
}
