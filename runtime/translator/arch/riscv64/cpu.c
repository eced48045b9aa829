#include "translator/arch/riscv64/cpu.h"

#include "translator/arch/risc/abi.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"

// As in the kernel's Documentation/arch/riscv/hwprobe.rst.
struct probe_pair {
	int64_t key;
	uint64_t value;
};
enum { BASE_BEHAVIOR = 3, EXTENSIONS = 4, HIGHEST_ADDRESS = 7, TIME_FREQUENCY };
enum { THEAD_EXTENSIONS = 11 };
// clang-format off
enum extension {
	FD, C, V, ZBA, ZBB, ZBS, ZVBB = 17, ZVKB = 19, ZFHMIN = 28, ZVFHMIN = 31, ZFA, ZICOND = 35,
	ZVE32X = 37, ZCB = 44, ZAWRS = 48,
};
// clang-format on

#define HAS(extension) (UINT64_C(1) << (extension))
// Of AT_HWCAP.
#define LETTER(letter) HAS((letter) - 'A')
#define LETTERS (LETTER('I') | LETTER('M') | LETTER('A') | LETTER('F') | LETTER('D') | LETTER('C'))

// Of each profile, what a program chooses its code by.
#define RV64GC (HAS(FD) | HAS(C))
#define RVA22 (RV64GC | HAS(ZBA) | HAS(ZBB) | HAS(ZBS))
#define RVA23                                                                             \
	(RVA22 | HAS(V) | HAS(ZVBB) | HAS(ZVKB) | HAS(ZFHMIN) | HAS(ZVFHMIN) | HAS(ZFA) | \
	 HAS(ZICOND) | HAS(ZCB) | HAS(ZAWRS))

static const uint64_t levels[] = { 0, RV64GC, RVA22, RVA23 };
static bool has_vectors, has_hidden_vectors;

static uint64_t named_extensions(void)
{
	return levels[shared->cpu % COUNT_OF(levels)];
}

// The first of a set.
static const char *name_of_extension(uint64_t set)
{
	// clang-format off
	static const char *const names[] = {
		[FD] = "F and D", [C] = "C", [V] = "V", [ZBA] = "Zba", [ZBB] = "Zbb", [ZBS] = "Zbs",
		[ZVBB] = "Zvbb", [ZVKB] = "Zvkb", [ZFHMIN] = "Zfhmin", [ZVFHMIN] = "Zvfhmin",
		[ZFA] = "Zfa", [ZICOND] = "Zicond", [ZCB] = "Zcb", [ZAWRS] = "Zawrs",
	};
	// clang-format on
	size_t bit = 0;
	while (!(set & HAS(bit)))
		bit++;
	return names[bit];
}

// It is 0 if the kernel does not know it.
static uint64_t ask_kernel(int64_t key)
{
	struct probe_pair pair = { key };
	system_call(PROBE_CALL, &pair, 1);
	return pair.value;
}

struct capabilities arch_start(struct capabilities real)
{
	enum { VECTOR_COUNT = 32, CONTROL_SIZE = 64 };
	static const char *const names[] = { "", WIRE_CPU_NAMES };
	uint64_t extensions = ask_kernel(EXTENSIONS) | RV64GC;
	has_vectors = real.first & LETTER('V');
	has_hidden_vectors =
		!has_vectors && ((extensions & HAS(ZVE32X)) || ask_kernel(THEAD_EXTENSIONS));
	if (named_extensions() & ~extensions) {
		shared->start_error = -1;
		refuse("this CPU lacks features of %s: the kernel reports no %s",
		       names[shared->cpu % COUNT_OF(names)],
		       name_of_extension(named_extensions() & ~extensions));
	}
	if (has_vectors && CONTROL_SIZE + VECTOR_COUNT * vector_length() > MAX_VECTOR_STATE) {
		shared->start_error = -1;
		refuse("this CPU's vectors are longer than 4096 bits");
	}
	if (named_extensions())
		real.first &= LETTERS | (named_extensions() & HAS(V) ? LETTER('V') : 0);
	return real;
}

bool cpu_has_vectors(void)
{
	return has_vectors;
}

bool cpu_has_hidden_vectors(void)
{
	return has_hidden_vectors;
}

// A named level is no maker's core, and does not know the speed of its accesses.
static uint64_t shown_value(struct probe_pair pair)
{
	if (pair.key == TIME_FREQUENCY && shared->hermetic)
		return NS_PER_SECOND;
	if (!named_extensions() || pair.key == BASE_BEHAVIOR || pair.key == HIGHEST_ADDRESS ||
	    pair.key == TIME_FREQUENCY)
		return pair.value;
	return pair.key == EXTENSIONS ? named_extensions() : 0;
}

long cpu_probe(const uint64_t arguments[6])
{
	enum { PAIRS, COUNT, FLAGS = 4 };
	long result = program_call(PROBE_CALL, arguments);
	// The kernel has just written them.
	struct probe_pair *pairs = (struct probe_pair *)arguments[PAIRS];
	for (uint64_t i = 0; !failed(result) && !(int)arguments[FLAGS] && i < arguments[COUNT]; i++)
		pairs[i].value = shown_value(pairs[i]);
	return result;
}
