// What AArch64 and RISC-V share: an instruction's work and data flow are found together, and most
// instructions are a row in a table of forms.
#pragma once

#include "collect/loops/isa.h"
#include "wire/risc_access.h"

struct description {
	struct instruction_work work;
	struct data_flow flow;
	uint32_t word;
	struct scalable_lanes lanes;
	// The numbers of the general register that reads as 0, and of the first vector.
	uint8_t zero, first_vector;
};

enum action {
	MOVES,
	SHUFFLES, // or does anything else that is quick, and counts for nothing
	XORS,
	CONVERTS,
	ADDS,
	MULTIPLIES,
	DIVIDES,
	// The rest are flops.
	COMPUTES,
	FUSES,
	DIVIDES_FLOATS,
	TAKES_ROOT,
};

enum form_trait {
	// A lane of the operands goes only into the same lane of the result, or into a reduction.
	BY_LANE = 1 << 0,
	REDUCES = 1 << 1,
	SERIAL = 1 << 2,
	SETS_FLAGS = 1 << 3,
	TESTS_FLAGS = 1 << 4,
	WIDENS = 1 << 5,
	ONE_LANE_FEWER = 1 << 6,
	// The lanes are of this size, whatever the fields say.
	OF_HALVES = 1 << 7,
	OF_SINGLES = 1 << 8,
};

// `bits` has a character for each bit from the highest down, and any spaces. 0 and 1 must match.
// These letters are registers:
//
//	written  both  read
//	D        X     N M A  general ones; P is written and S is read, where 31 is the stack
// pointer 	d        x     n m a  vectors; k keeps its lanes that are off, and o is read only in
// those 	f              g h i  RISC-V's floats
//
// Other letters are fields that the instruction set reads, and a dot is any bit.
struct form {
	const char *bits;
	enum action action;
	uint8_t operations; // for each lane
	uint16_t traits;
};

// The first that matches, or NULL. The table ends with a row of zeros.
const struct form *form_find(const struct form *table, uint32_t word);
// The bits under that letter, or -1 if the form has none.
int form_field(const struct form *form, uint32_t word, char letter);

// Adds the step of a form, with its registers.
struct step *describe_form(struct description *out, const struct form *form);
// Adds one more vector that this step reads.
void describe_source(struct description *out, struct step *step, int vector);
// Counts the operations of a form, for so many lanes of `1 << width` bytes. A scalable vector has
// one.
void describe_operations(struct description *out, const struct form *form, int lanes, int width,
			 bool is_vector);
void describe_access(struct description *out, const struct risc_access *access, uint64_t address);

// Adds a step that writes a register, or NO_REGISTER.
struct step *describe_step(struct description *out, enum step_result result, uint8_t cycles,
			   uint8_t destination);
// Adds a step that sets a register to `base + (index << shift) + number`.
struct step *describe_sum(struct description *out, uint8_t destination, uint8_t base, uint8_t index,
			  int shift, int64_t number);

// The same for an address that is a constant.
void describe_address(struct description *out, uint8_t destination, uint64_t address);

static inline void step_add(struct step *step, struct operand operand)
{
	step->operands[step->operand_count++] = operand;
}

static inline void step_read(struct step *step, uint8_t source)
{
	step_add(step, register_operand(source, true, false));
}

// The general register in the five bits from `first` on.
static inline uint8_t general_at(const struct description *description, int first)
{
	uint8_t number = bits(description->word, first + 4, first);
	return number == description->zero ? NO_REGISTER : number;
}

// For an instruction of an extension that is not decoded. It is taken to go on to the next.
static inline void describe_unseen(struct description *out)
{
	out->work.is_unseen = out->flow.is_partial = true;
}

struct jump_table risc_jump_table(const struct isa *isa, const struct executed *first,
				  const struct executed *jump);

// The instructions that work on floats or vectors, but for their loads and stores.
void aarch64_describe_neon(struct description *out);
void aarch64_describe_sve(struct description *out);
void riscv64_describe_vector(struct description *out);
