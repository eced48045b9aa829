// AArch64's SVE and SVE2. The operations are for each lane that aarch64_lanes_of() gives.
// Predicates are not followed.
#include "collect/loops/risc/description.h"

// clang-format off
static const struct form forms[] = {
	// Floats.
	{ "01100101 ..1 mmmmm ...... nnnnn xxxxx", FUSES, 2, BY_LANE },		// fmla, fmad
	{ "01100101 ..0 mmmmm 00011. nnnnn ddddd", FUSES, 2, BY_LANE },		// frecps
	{ "01100101 ..0 mmmmm 0000.. nnnnn ddddd", COMPUTES, 1, BY_LANE },
	{ "01100101 ..0 00... 001... nnnnn ddddd", COMPUTES, 1, BY_LANE | REDUCES }, // faddv
	{ "01100101 ..0 0111. 001100 nnnnn ddddd", COMPUTES, 1, BY_LANE },	// frecpe
	{ "01100101 ..0 10... 001... nnnnn .....", SHUFFLES },			// fcmeq with 0
	{ "01100101 ..0 11000 001... nnnnn xxxxx", COMPUTES, 1, BY_LANE | REDUCES | SERIAL }, // fadda
	{ "01100101 ..0 mmmmm .1.... nnnnn .....", SHUFFLES },			// fcmeq
	{ "01100101 ..0 0110. 100... nnnnn xxxxx", DIVIDES_FLOATS, 1, BY_LANE },
	{ "01100101 ..0 01001 100... nnnnn xxxxx", CONVERTS, 0, BY_LANE },	// fscale
	{ "01100101 ..0 0.... 100... nnnnn xxxxx", COMPUTES, 1, BY_LANE },
	{ "01100101 ..0 10... 100... nnnnn xxxxx", FUSES, 2, BY_LANE },		// ftmad
	{ "01100101 ..0 11... 100... ..... xxxxx", COMPUTES, 1, BY_LANE },	// with a number
	{ "01100101 ..0 01101 101... nnnnn kkkkk", TAKES_ROOT, 1, BY_LANE },
	{ "01100101 ..0 ..... 101... nnnnn kkkkk", CONVERTS, 0, BY_LANE },
	{ "01100100 ..0 mmmmm 0..... nnnnn xxxxx", FUSES, 2 },			// fcmla
	{ "01100100 ..0 0000. 100... nnnnn xxxxx", COMPUTES, 1 },		// fcadd
	{ "01100100 ..0 10... 100... nnnnn xxxxx", COMPUTES, 1, REDUCES },	// faddp
	{ "01100100 ..0 010.. 101... nnnnn xxxxx", CONVERTS },			// fcvtnt
	{ "01100100 111 .mmmm 00000. nnnnn xxxxx", FUSES, 2 },			// fmla by one lane
	{ "01100100 ..1 ..mmm 0000.. nnnnn xxxxx", FUSES, 2 },
	{ "01100100 111 .mmmm 0001.. nnnnn xxxxx", FUSES, 4, OF_SINGLES },	// fcmla by one lane
	{ "01100100 101 ..mmm 0001.. nnnnn xxxxx", FUSES, 4 },
	{ "01100100 111 .mmmm 001000 nnnnn ddddd", COMPUTES, 1 },		// fmul by one lane
	{ "01100100 ..1 ..mmm 0010.0 nnnnn ddddd", COMPUTES, 1 },
	{ "01100100 011 ..mmm 010000 nnnnn xxxxx", FUSES, 2 },			// bfdot
	{ "01100100 011 mmmmm 100000 nnnnn xxxxx", FUSES, 2 },
	{ "01100100 101 ..mmm 01.0.. nnnnn xxxxx", FUSES, 2 },			// fmlalb
	{ "01100100 101 mmmmm 10.00. nnnnn xxxxx", FUSES, 2 },
	{ "01100100 111 ..mmm 01.0.. nnnnn xxxxx", FUSES, 4, OF_SINGLES },	// bfmlalb
	{ "01100100 111 mmmmm 10.00. nnnnn xxxxx", FUSES, 4, OF_SINGLES },
	{ "01100100 ..1 mmmmm 111001 nnnnn xxxxx", FUSES, 4 },			// fmmla
	// Integers, with a predicate.
	{ "00000100 ..0 0.0.. 000... nnnnn xxxxx", ADDS, 1, BY_LANE },		// add, smax
	{ "00000100 ..0 100.. 000... nnnnn xxxxx", MULTIPLIES, 1, BY_LANE },
	{ "00000100 ..0 101.. 000... nnnnn xxxxx", DIVIDES, 1, BY_LANE },
	{ "00000100 ..0 ..... 000... nnnnn xxxxx", SHUFFLES, 0, BY_LANE },
	{ "00000100 ..0 10000 001... nnnnn ddddd", MOVES, 0, BY_LANE },		// movprfx
	{ "00000100 ..0 10001 001... nnnnn kkkkk", MOVES, 0, BY_LANE },
	{ "00000100 ..0 0.0.. 001... nnnnn ddddd", ADDS, 1, REDUCES },		// uaddv
	{ "00000100 ..0 ..... 001... nnnnn ddddd", SHUFFLES },
	{ "00000100 ..0 mmmmm .1.... nnnnn xxxxx", MULTIPLIES, 2, BY_LANE },	// mla, mad
	{ "00000100 ..0 0.... 100... ..... xxxxx", SHUFFLES },			// lsl by a number
	{ "00000100 ..0 1.... 100... nnnnn xxxxx", SHUFFLES },
	{ "00000100 ..0 ..... 101... nnnnn kkkkk", SHUFFLES, 0, BY_LANE },	// fneg, abs
	// Without one.
	{ "00000100 ..1 mmmmm 000... nnnnn ddddd", ADDS, 1, BY_LANE },
	{ "00000100 101 mmmmm 001100 nnnnn ddddd", XORS, 0, BY_LANE },
	{ "00000100 ..1 mmmmm 001100 nnnnn ddddd", SHUFFLES, 0, BY_LANE },	// orr, mov
	{ "00000100 ..1 ..... 001101 nnnnn xxxxx", SHUFFLES },			// xar
	{ "00000100 ..1 mmmmm 00111. nnnnn xxxxx", SHUFFLES, 0, BY_LANE },	// bsl
	{ "00000100 ..1 ..... 010000 ..... ddddd", SHUFFLES },			// index
	{ "00000100 ..1 ..... 010001 NNNNN ddddd", SHUFFLES },
	{ "00000100 ..1 MMMMM 010010 ..... ddddd", SHUFFLES },
	{ "00000100 ..1 MMMMM 010011 NNNNN ddddd", SHUFFLES },
	{ "00000100 0.1 SSSSS 0101.. ..... PPPPP", SHUFFLES },			// addvl
	{ "00000100 1.1 ..... 0101.. ..... DDDDD", SHUFFLES },			// rdvl
	{ "00000100 ..1 mmmmm 011001 nnnnn ddddd", SHUFFLES },			// pmul
	{ "00000100 ..1 mmmmm 011... nnnnn ddddd", MULTIPLIES, 1, BY_LANE },
	{ "00000100 ..1 ..... 1001.. nnnnn ddddd", SHUFFLES },			// lsl by a number
	{ "00000100 ..1 ..... 101111 nnnnn ddddd", MOVES, 0, BY_LANE },		// movprfx
	{ "00000100 ..1 ..... 101110 nnnnn ddddd", SHUFFLES },			// fexpa
	{ "00000100 ..1 mmmmm 10.... nnnnn ddddd", SHUFFLES },
	{ "00000100 ..1 ..... 1100.. ..... xxxxx", SHUFFLES },			// incd
	{ "00000100 ..1 0.... 1110.. ..... DDDDD", SHUFFLES },			// cntd
	{ "00000100 ..1 ..... 111... ..... XXXXX", SHUFFLES },			// incd
	// Copies and permutations.
	{ "00000101 110 0.... ...... ..... ddddd", MOVES },			// dupm
	{ "00000101 ..0 1.... 00.... ..... ddddd", MOVES },			// cpy of a number
	{ "00000101 ..0 ..... ...... ..... xxxxx", SHUFFLES },
	{ "00000101 001 ..... 000... nnnnn xxxxx", SHUFFLES },			// ext
	{ "00000101 011 ..... 000... nnnnn ddddd", SHUFFLES },
	{ "00000101 ..1 ..... 001000 nnnnn ddddd", SHUFFLES },			// dup
	{ "00000101 ..1 00000 001110 SSSSS ddddd", SHUFFLES },
	{ "00000101 ..1 00100 001110 NNNNN xxxxx", SHUFFLES },			// insr
	{ "00000101 ..1 10100 001110 nnnnn xxxxx", SHUFFLES },
	{ "00000101 ..1 ..... 001110 nnnnn ddddd", SHUFFLES },			// sunpklo, rev
	{ "00000101 ..1 mmmmm 001011 nnnnn xxxxx", SHUFFLES },			// tbx
	{ "00000101 ..1 ..... 010... ..... .....", SHUFFLES },			// of predicates
	{ "00000101 ..1 mmmmm 0..... nnnnn ddddd", SHUFFLES },			// tbl, zip1
	{ "00000101 ..1 0000. 101... nnnnn DDDDD", SHUFFLES },			// lasta
	{ "00000101 ..1 1000. 101... nnnnn XXXXX", SHUFFLES },			// clasta
	{ "00000101 ..1 01000 101... SSSSS xxxxx", SHUFFLES },			// cpy
	{ "00000101 ..1 00001 100... nnnnn ddddd", SHUFFLES },			// compact
	{ "00000101 ..1 0001. 100... nnnnn ddddd", SHUFFLES },			// lasta
	{ "00000101 ..1 ..... 100... nnnnn xxxxx", SHUFFLES },
	{ "00000101 ..1 ooooo 11.... nnnnn ddddd", SHUFFLES, 0, BY_LANE },	// sel
	// Comparisons, predicates, and integers with a number.
	{ "00100100 ..0 mmmmm ...... nnnnn .....", SHUFFLES, 0, SETS_FLAGS },
	{ "00100100 ..1 ..... ...... nnnnn .....", SHUFFLES, 0, SETS_FLAGS },
	{ "00100101 ..0 ..... .0.... nnnnn .....", SHUFFLES, 0, SETS_FLAGS },
	{ "00100101 ..1 MMMMM 00.... NNNNN .....", SHUFFLES, 0, SETS_FLAGS },	// whilelo
	{ "00100101 ..1 00... 10.... ..... DDDDD", SHUFFLES },			// cntp
	{ "00100101 ..1 01... 10001. ..... XXXXX", SHUFFLES },			// incp
	{ "00100101 ..1 01... 10000. ..... xxxxx", SHUFFLES },
	{ "00100101 ..1 0.... 11.... ..... xxxxx", ADDS, 1, BY_LANE },
	{ "00100101 ..1 10... 11.... ..... xxxxx", MULTIPLIES, 1, BY_LANE },
	{ "00100101 ..1 11... 11.... ..... ddddd", MOVES },
	{ "00100101 ... ..... ...... ..... .....", SHUFFLES, 0, SETS_FLAGS },
	// SVE2's integers, and dot products.
	{ "01000100 1.0 mmmmm 00000. nnnnn xxxxx", MULTIPLIES, 8 },		// sdot
	{ "01000100 100 mmmmm 011110 nnnnn xxxxx", MULTIPLIES, 8 },		// usdot
	{ "01000100 ..0 mmmmm 0001.. nnnnn xxxxx", MULTIPLIES, 8 },		// cdot
	{ "01000100 ..0 mmmmm 0..... nnnnn xxxxx", MULTIPLIES, 2 },		// smlalb
	{ "01000100 ..0 11... 100... nnnnn xxxxx", ADDS, 1, BY_LANE },		// sqadd
	{ "01000100 ..0 10... 101... nnnnn xxxxx", ADDS, 1, REDUCES },		// addp
	{ "01000100 ..0 ..... 10.... nnnnn xxxxx", SHUFFLES },
	{ "01000100 111 .mmmm 00000. nnnnn xxxxx", MULTIPLIES, 8 },		// by one lane
	{ "01000100 101 ..mmm 00000. nnnnn xxxxx", MULTIPLIES, 8 },
	{ "01000100 101 ..mmm 00011. nnnnn xxxxx", MULTIPLIES, 8 },
	{ "01000100 111 .mmmm 0100.. nnnnn xxxxx", MULTIPLIES, 8 },
	{ "01000100 101 ..mmm 0100.. nnnnn xxxxx", MULTIPLIES, 8 },
	{ "01000100 111 .mmmm 011... nnnnn xxxxx", MULTIPLIES, 4 },
	{ "01000100 101 ..mmm 011... nnnnn xxxxx", MULTIPLIES, 4 },
	{ "01000100 111 .mmmm 11.... nnnnn ddddd", MULTIPLIES, 1 },
	{ "01000100 ..1 ..mmm 11.... nnnnn ddddd", MULTIPLIES, 1 },
	{ "01000100 111 .mmmm ...... nnnnn xxxxx", MULTIPLIES, 2 },
	{ "01000100 ..1 ..mmm ...... nnnnn xxxxx", MULTIPLIES, 2 },
	{ "01000101 ..0 mmmmm 0011.. nnnnn ddddd", SHUFFLES },			// sabdlb
	{ "01000101 ..0 mmmmm 01101. nnnnn ddddd", SHUFFLES },			// pmullb
	{ "01000101 ..0 mmmmm 011... nnnnn ddddd", MULTIPLIES, 1 },		// smullb
	{ "01000101 ..0 mmmmm 0..... nnnnn ddddd", ADDS, 1 },			// saddlb
	{ "01000101 ..0 mmmmm 1000.. nnnnn ddddd", ADDS, 1 },			// saddlbt
	{ "01000101 000 mmmmm 100110 nnnnn xxxxx", MULTIPLIES, 4 },		// smmla
	{ "01000101 100 mmmmm 100110 nnnnn xxxxx", MULTIPLIES, 16 },
	{ "01000101 110 mmmmm 100110 nnnnn xxxxx", MULTIPLIES, 32 },
	{ "01000101 ..0 ..... 1010.. nnnnn ddddd", SHUFFLES },			// sshllb
	{ "01000101 ..0 mmmmm 1011.. nnnnn ddddd", SHUFFLES },			// bext
	{ "01000101 ..0 ..... 11011. nnnnn xxxxx", ADDS, 1 },			// cadd
	{ "01000101 ..0 mmmmm 11111. nnnnn xxxxx", SHUFFLES },			// saba
	{ "01000101 ..0 ..... 111... nnnnn xxxxx", SHUFFLES },			// ssra
	{ "01000101 ..0 mmmmm ...... nnnnn xxxxx", SHUFFLES },
	{ "01000101 ..1 mmmmm 011..0 nnnnn ddddd", SHUFFLES },			// addhnb
	{ "01000101 ..1 mmmmm 011..1 nnnnn xxxxx", SHUFFLES },
	{ "01000101 ..1 ..... 0....0 nnnnn ddddd", SHUFFLES },			// shrnb
	{ "01000101 ..1 ..... 0....1 nnnnn xxxxx", SHUFFLES },
	{ "01000101 ..1 mmmmm 100... nnnnn .....", SHUFFLES, 0, SETS_FLAGS },	// match
	{ "01000101 ..1 00000 11100. ..... xxxxx", SHUFFLES },			// aesmc
	{ "01000101 ..1 ..... 11100. nnnnn xxxxx", SHUFFLES },			// aese
	{ "01000101 ..1 mmmmm 1..... nnnnn ddddd", SHUFFLES },			// histcnt
	{ 0 },
};
// clang-format on

void aarch64_describe_sve(struct description *out)
{
	const struct form *form = form_find(forms, out->word);
	if (!form) {
		describe_unseen(out);
		return;
	}
	describe_form(out, form);
	describe_operations(out, form, 1, form->traits & OF_SINGLES ? 2 : out->lanes.width, true);
}
