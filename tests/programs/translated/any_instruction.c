// any_instruction SEED COUNT: runs random instructions of AArch64 or RISC-V one by one, and prints
// each with a hash of all registers and of memory after it. The native run is the truth.
//
// Each starts with a return from a signal, which sets every register, and ends in the next signal.
// So the handler has no thread pointer, and the program must be linked with -z now.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "translator/arch/risc/operands.h"
#include "wire/bits.h"

// Far from all else, so that no branch or offset leads to memory that differs between runs.
#define CODE ((uint32_t *)0x1800008000UL)
#define DATA ((uint64_t *)0x1800020000UL)
enum { PAGE = 64 << 10, HASHED_WORDS = 512 };

static uint64_t state, hash;
static long left;
static uint32_t word;
static char output[1 << 23], *end = output;

static uint64_t draw(void)
{
	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return state >> 32 | state << 32;
}

static void mix(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size / sizeof(uint64_t); i++)
		hash = (hash ^ hash >> 29 ^ ((const uint64_t *)bytes)[i]) * 0x9e3779b97f4a7c15UL;
}

#ifdef __aarch64__
static const uint8_t stolen[] = { 13, 14, 15, 16, 17, 18 };
enum { FIRST_REGISTER = 0, PC = 32 };

static uint64_t *registers_of(ucontext_t *context)
{
	return (uint64_t *)context->uc_mcontext.regs;
}

// The records of the floats and vectors, wherever the list goes on.
static void mix_other_registers(ucontext_t *context, int number)
{
	(void)number;
	mix(&(uint64_t){ context->uc_mcontext.pstate >> 28 }, sizeof(uint64_t));
	struct _aarch64_ctx *record = (struct _aarch64_ctx *)context->uc_mcontext.__reserved;
	while (record->magic) {
		if (record->magic == FPSIMD_MAGIC)
			mix(record, record->size);
		if (record->magic == SVE_MAGIC && record->size > sizeof(struct sve_context))
			mix((struct sve_context *)record + 1,
			    ((struct sve_context *)record)->vl * 273 / 8);
		record = record->magic == EXTRA_MAGIC
				 ? (void *)((struct extra_context *)record)->datap
				 : (void *)((char *)record + record->size);
	}
	context->uc_mcontext.pstate &= 0xf0000000; // the rest is about the last branch
}

// What depends on the process, its keys or the time; what loops; and streaming mode.
static bool differs_between_runs(void)
{
	return bits(word, 31, 25) == 0x6a || (bits(word, 31, 25) == 0x6b && bit(word, 11)) ||
	       matches(word, PATTERN(0xffff0000, 0xdac10000)) ||
	       matches(word, PATTERN(0xffe0fc00, 0x9ac03000)) ||
	       matches(word, PATTERN(0xff200400, 0xf8200400)) ||
	       (bits(word, 28, 26) == 5 && !bits(word, 18, 5));
}

static uint32_t draw_word(void)
{
	static const uint8_t sve[] = { 0x04, 0x05, 0x25, 0x84, 0x85, 0xa4, 0xa5, 0xc5, 0xe4, 0xe5 };
	uint32_t drawn = draw();
	return draw() % 4 ? drawn : (drawn & 0xffffff) | sve[draw() % sizeof(sve)] << 24;
}

static void start_vectors(void)
{
	__asm__ volatile(
		".inst 0x2518e3e0\n.inst 0x04214020\nudf 0"); // ptrue p0.b; index z0.b, 1, 1
}
#else
static const uint8_t stolen[] = { 3, 4, 7, 29, 30, 31 };
enum { FIRST_REGISTER = 1, PC = 0 };

static uint64_t *registers_of(ucontext_t *context)
{
	return context->uc_mcontext.__gregs;
}

// After the floats come a header, five control registers, and a pointer to the vectors.
static void mix_other_registers(ucontext_t *context, int number)
{
	mix(&context->uc_mcontext.__fpregs, sizeof(uint64_t[32]));
	uint64_t *vectors = (uint64_t *)(&context->uc_mcontext + 1);
	// QEMU does not tell the kernel that a load has changed some lanes before its fault.
	static uint64_t before[6 + 32 * 16];
	size_t size = sizeof(uint64_t[6]) + 32 * vectors[4];
	if (number != SIGILL) {
		before[5] = vectors[5];
		memcpy(vectors, before, size);
	}
	memcpy(before, vectors, size);
	mix(vectors, sizeof(uint64_t[5]));
	mix((void *)vectors[5], 32 * vectors[4]);
}

// System calls and counters, and what loops.
static bool differs_between_runs(void)
{
	if (bits(word, 1, 0) != 3)
		return bits(word, 1, 0) == 1 && bits(word, 15, 13) > 4 && !bits(word, 6, 2);
	return bits(word, 6, 0) == 0x73 || (bits(word, 6, 0) == 0x63 && !bits(word, 31, 25));
}

static uint32_t draw_word(void)
{
	static const uint8_t vector_opcodes[] = { 0x57, 0x57, 0x07, 0x27 };
	static const uint32_t set_type = 0x00007057; // vsetvli, with a valid type
	uint32_t drawn = draw();
	switch (draw() % 16) {
	case 0 ... 3:
		return bits(drawn, 1, 0) == 3 ? drawn : drawn & 0xffff;
	case 4 ... 6:
		return (drawn & 0xefffff80) | vector_opcodes[draw() % sizeof(vector_opcodes)];
	case 7:
		return set_type | (drawn & 0x0d9f8f80);
	case 8 ... 11: // most opcodes want few of their high bits set
		return (drawn & draw() & draw() & 0xfe000000) | (drawn & 0x1ffffff) | 3;
	default:
		return drawn | 3;
	}
}

static void start_vectors(void)
{
	__asm__ volatile(".option push\n.option arch, +v\nvsetvli t0, zero, e8, m8, ta, ma\n"
			 "vid.v v0\nvid.v v8\nvid.v v16\nvid.v v24\n"
			 "vsetvli t0, zero, e32, m1, ta, ma\n.option pop\nunimp"
			 :
			 :
			 : "t0");
}
#endif

static void choose_word(void)
{
	do {
		word = draw_word();
		for (int field = 0; field < FIELD_COUNT - (FIRST_REGISTER > 0) && word >> 16;
		     field++)
			if (draw() % 2)
				word = with_register(word, field, stolen[draw() % sizeof(stolen)]);
	} while (differs_between_runs() || operands_of(word).are_unknown);
}

static void add_hex(uint64_t number, int digits, char after)
{
	while (digits--)
		*end++ = "0123456789abcdef"[number >> 4 * digits & 15];
	*end++ = after;
}

static void on_signal(int number, siginfo_t *info, void *argument)
{
	uint64_t *registers = registers_of(argument), *middle = DATA + PAGE / sizeof(*DATA) / 2;
	bool is_first = end == output && !word;
	hash = (uint64_t)info->si_addr;
	mix(registers, sizeof(uint64_t) * (PC ? 33 : 32));
	mix_other_registers(argument, number);
	mix(middle - HASHED_WORDS / 2, HASHED_WORDS * sizeof(*DATA));
	if (!is_first) {
		add_hex(word, 8, ' ');
		add_hex(number, 2, ' ');
		add_hex(hash, 16, '\n');
	}
	if (!left--)
		syscall(SYS_exit_group,
			syscall(SYS_write, 1, output, end - output) != end - output);
	choose_word();
	*CODE = word;
	__builtin___clear_cache((char *)CODE, (char *)(CODE + 1));
	for (int i = FIRST_REGISTER; i < 32; i++)
		registers[i] = draw() % 3 ? (uint64_t)(middle + 2 * (draw() % 64)) : draw() % 64;
	registers[PC] = (uint64_t)CODE;
}

int main(int argc, char **argv)
{
	static char stack[1 << 17];
	state = atoi(argv[1]);
	left = atoi(argv[argc - 1]);
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
	if (mmap((char *)CODE - PAGE / 2, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0) ==
		    MAP_FAILED ||
	    mmap(DATA, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
		return 1;
	for (size_t i = 0; i < PAGE / sizeof(*DATA); i++)
		DATA[i] = draw();
	sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL);
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };
	for (int number = SIGILL; number <= SIGSEGV; number++)
		sigaction(number, &action, NULL);
	start_vectors();
}
