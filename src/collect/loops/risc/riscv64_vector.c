// RISC-V's vector arithmetic. A group of registers goes by its first.
//
// The field u is a vector, a scalar or a number, as the three bits after it say. Whether the lanes
// that are off stay as they were depends on vtype, so no chain is taken to run through them.
#include "collect/loops/risc/description.h"

// clang-format off
static const struct form float_forms[] = {
	{ "000011 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE | REDUCES | SERIAL },	// vfredosum
	{ "000..1 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE | REDUCES },
	{ "000..0 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE },		// vfadd, vfmin
	{ "0010.. . nnnnn uuuuu ... ddddd", SHUFFLES, 0, BY_LANE },		// vfsgnj
	{ "010000 . nnnnn ..... 001 fffff", MOVES },				// vfmv.f.s
	{ "010000 . ..... uuuuu 101 ddddd", MOVES },
	{ "010010 . nnnnn ..... ... ddddd", CONVERTS, 0, BY_LANE },
	{ "010011 . nnnnn 00000 ... ddddd", TAKES_ROOT, 1, BY_LANE },
	{ "010011 . nnnnn 0010. ... ddddd", COMPUTES, 1, BY_LANE },		// vfrec7
	{ "010011 . nnnnn ..... ... ddddd", SHUFFLES },				// vfclass
	{ "010111 0 ooooo uuuuu ... ddddd", SHUFFLES, 0, BY_LANE },		// vfmerge
	{ "010111 1 ..... uuuuu ... ddddd", MOVES },
	{ "10000. . nnnnn uuuuu ... ddddd", DIVIDES_FLOATS, 1, BY_LANE },
	{ "1001.. . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE },		// vfmul, vfrsub
	{ "101... . nnnnn uuuuu ... xxxxx", FUSES, 2, BY_LANE },
	{ "110011 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE | REDUCES | SERIAL | WIDENS },
	{ "110001 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE | REDUCES | WIDENS },
	{ "110..0 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE | WIDENS },	// vfwadd
	{ "111000 . nnnnn uuuuu ... ddddd", COMPUTES, 1, BY_LANE | WIDENS },	// vfwmul
	{ "111... . nnnnn uuuuu ... xxxxx", FUSES, 2, BY_LANE | WIDENS },
	{ "0..... . nnnnn uuuuu ... ddddd", SHUFFLES },				// vmfeq, slides
	{ 0 },
};

static const struct form integer_forms[] = {
	{ "000001 . nnnnn uuuuu ... ddddd", SHUFFLES },				// vandn
	{ "000... . nnnnn uuuuu ... ddddd", ADDS, 1, BY_LANE },			// vadd, vmin
	{ "001011 . nnnnn uuuuu ... ddddd", XORS, 0, BY_LANE },
	{ "001110 . nnnnn uuuuu 000 ddddd", SHUFFLES },				// vrgatherei16
	{ "001110 . nnnnn uuuuu ... xxxxx", SHUFFLES },				// vslideup
	{ "0100.0 . nnnnn uuuuu ... ddddd", ADDS, 1 },				// vadc
	{ "010111 0 ooooo uuuuu ... ddddd", SHUFFLES, 0, BY_LANE },		// vmerge
	{ "010111 1 ..... uuuuu ... ddddd", MOVES, 0, BY_LANE },
	{ "1000.. . nnnnn uuuuu ... ddddd", ADDS, 1, BY_LANE },			// vsadd
	{ "100111 . nnnnn ..... 011 ddddd", MOVES, 0, BY_LANE },		// vmv1r
	{ "100111 . nnnnn uuuuu ... ddddd", MULTIPLIES, 1, BY_LANE },		// vsmul
	{ "11000. . nnnnn uuuuu ... ddddd", ADDS, 1, REDUCES },			// vwredsum
	{ "...... . nnnnn uuuuu ... ddddd", SHUFFLES },
	{ 0 },
};

// Those that the manual lists under OPMVV and OPMVX.
static const struct form other_forms[] = {
	{ "000000 . nnnnn uuuuu ... ddddd", ADDS, 1, REDUCES },
	{ "0001.. . nnnnn uuuuu ... ddddd", ADDS, 1, REDUCES },			// vredmin
	{ "010000 . nnnnn ..... 010 DDDDD", SHUFFLES },				// vmv.x.s, vcpop
	{ "010000 . ..... uuuuu 110 ddddd", MOVES },
	{ "010100 . ..... 10001 ... ddddd", SHUFFLES },				// vid
	{ "010010 . nnnnn ..... ... ddddd", SHUFFLES },				// vzext
	{ "010100 . nnnnn ..... ... ddddd", SHUFFLES },				// viota
	{ "1000.. . nnnnn uuuuu ... ddddd", DIVIDES, 1, BY_LANE },
	{ "1001.. . nnnnn uuuuu ... ddddd", MULTIPLIES, 1, BY_LANE },
	{ "110... . nnnnn uuuuu ... ddddd", ADDS, 1, BY_LANE },			// vwadd
	{ "1110.. . nnnnn uuuuu ... ddddd", MULTIPLIES, 1, BY_LANE },		// vwmul
	{ "1.1... . nnnnn uuuuu ... xxxxx", MULTIPLIES, 2, BY_LANE },		// vmacc
	{ "0..... . nnnnn uuuuu ... ddddd", SHUFFLES },
	{ 0 },
};

static const struct form configuring_forms[] = {
	{ "0...... ..... NNNNN ... DDDDD", SHUFFLES },				// vsetvli
	{ "11..... ..... ..... ... DDDDD", SHUFFLES },				// vsetivli
	{ "10..... MMMMM NNNNN ... DDDDD", SHUFFLES },				// vsetvl
	{ 0 },
};
// clang-format on

void riscv64_describe_vector(struct description *out)
{
	enum source { VECTOR, NUMBER, GENERAL, FLOAT };
	static const struct {
		const struct form *forms;
		enum source source;
	} groups[] = {
		{ integer_forms, VECTOR }, { float_forms, VECTOR },    { other_forms, VECTOR },
		{ integer_forms, NUMBER }, { integer_forms, GENERAL }, { float_forms, FLOAT },
		{ other_forms, GENERAL },  { configuring_forms },
	};
	__auto_type group = &groups[bits(out->word, 14, 12)];
	const struct form *form = form_find(group->forms, out->word);
	if (!form) {
		describe_unseen(out);
		return;
	}
	struct step *step = describe_form(out, form);
	describe_operations(out, form, 1, 0, true);
	struct instruction_work *work = &out->work;
	struct vector_use *use = &work->vectors;
	if (instruction_flops(work))
		work->width = form->traits & WIDENS ? TWICE_SET_WIDTH : SET_WIDTH;
	int source = form_field(form, out->word, 'u');
	if (source >= 0 && group->source == VECTOR) {
		describe_source(out, step, source);
		use->read_whole = form->traits & REDUCES ? 1U << source : 0;
	} else if (source >= 0 && group->source != NUMBER) {
		step_read(step,
			  group->source == FLOAT ? FIRST_FLOAT + source : general_at(out, 15));
	}
	if (out->lanes.is_masked && form_field(form, out->word, 'o') < 0) {
		use->read |= use->written;
		use->read_if_off |= use->written;
	}
}
