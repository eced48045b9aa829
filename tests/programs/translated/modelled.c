// Accesses and branches with known outcomes. Built without a C library and on a stack of its own,
// it has the same addresses under any tool. The comments count for the default caches.
#include <immintrin.h>
#include <stdint.h>

#define KERNEL __attribute__((noipa, aligned(64)))

enum { LINE = 64, PAGE = 4096, LINES = 4096 };
static _Alignas(PAGE) volatile uint8_t areas[12][LINES * LINE], huge[16 << 20];
_Alignas(PAGE) char stack[1 << 16];
static uint64_t seed = 1;
static volatile uint64_t sink;

static uint32_t next(void)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return seed >> 33;
}

// Each round misses D1 in every line, and only the first misses LL.
static KERNEL void sweep(volatile uint8_t *at, int rounds)
{
	while (rounds--)
		for (int i = 0; i < LINES; i++)
			sink = at[i * LINE];
}

// Eight lines fit into one set, and nine evict each other.
#define SAME_SET(name)                                          \
	static KERNEL int name(volatile uint8_t *at, int lines) \
	{                                                       \
		int sum = 0;                                    \
		for (int round = 0; round < 1000; round++)      \
			for (int i = 0; i < lines; i++)         \
				sum += at[i * PAGE + 5 * LINE]; \
		return sum;                                     \
	}
SAME_SET(eight_ways)
SAME_SET(nine_ways)

// An increment is one write. It is twice the size of LL, so each one misses there.
static KERNEL void increments(void)
{
	for (int round = 0; round < 2; round++)
		for (unsigned i = 0; i < sizeof(huge); i += LINE)
			__asm__ volatile("incb %0" : "+m"(huge[i]));
}

// An access to two new lines is one miss.
static KERNEL void straddles(volatile uint8_t *at)
{
	for (int i = 0; i < 1000; i++)
		sink = *(volatile uint64_t *)(at + (2 * i + 1) * LINE - 4);
}

#define CALLEE(name)                      \
	static KERNEL int name(int value) \
	{                                 \
		return value + __LINE__;  \
	}
CALLEE(first)
CALLEE(second)

// The target changes each time, and so is never predicted.
static KERNEL void alternates(void)
{
	static int (*volatile const targets[])(int) = { first, second };
	for (int i = 0; i < 1000; i++)
		sink = targets[i % 2](i);
}

// More code than I1 holds, with instructions that cross lines.
static KERNEL void long_code(void)
{
	for (int i = 0; i < 10; i++)
		__asm__ volatile(".rept 7000; lea 100000(%%rax), %%rax; .endr" : : : "rax");
}

static KERNEL void sort(uint32_t *values, int count)
{
	if (count < 2)
		return;
	int low = 0;
	for (int i = 1; i < count; i++)
		if (values[i] < values[0]) {
			uint32_t moved = values[++low];
			values[low] = values[i];
			values[i] = moved;
		}
	uint32_t pivot = values[0];
	values[0] = values[low];
	values[low] = pivot;
	sort(values, low);
	sort(values + low + 1, count - low - 1);
}

// Addresses in the registers that the translator steals or borrows, while the flags are live.
static KERNEL void odd_addresses(volatile uint8_t *at)
{
	for (int i = 0; i < 20000; i++) {
		uint64_t sum = 0;
		__asm__ volatile(
			"mov %1, %%r10; mov %2, %%rcx; cmp $100, %%ecx\n"
			"adc (%%r10,%%rcx,8), %0; lea 4096(%%r10), %%r11; adc 64(%%r11), %0\n"
			"not %%rcx; not %%rcx; adc (%1,%%rcx), %0; adc 8(%%r11,%%rcx,2), %0\n"
			"mov %1, %%rcx; bswap %%rcx; bswap %%rcx; adc (%%rcx,%2,4), %0\n"
			"adc 128(%%ecx,%k2), %0; adc %%fs:(%2), %0"
			: "+r"(sum)
			: "r"(at), "r"((uint64_t)next() % 30000)
			: "rcx", "r10", "r11", "memory");
		sink = sum;
	}
}

#ifdef __AVX2__
// Three lanes of eight are on, each in a new line.
static KERNEL void gathers(volatile uint8_t *at)
{
	__m256i indices = _mm256_setr_epi32(0, 16, 32, -16, 64, 80, 96, 112);
	__m256i mask = _mm256_setr_epi32(-1, 0, -1, -1, 0, 0, 0, 0), sum = { 0 };
	for (int i = 0; i < 400; i++)
		sum += _mm256_mask_i32gather_epi32(sum, (int *)(at + (8 * i + 1) * LINE), indices,
						   mask, 4);
	sink = sum[0];
}

// The two lanes that are on lie in the first of the operand's two lines.
static KERNEL void masked(volatile uint8_t *at)
{
	__m256i mask = _mm256_setr_epi64x(-1, -1, 0, 0);
	for (int i = 0; i < 1000; i++)
		_mm256_maskstore_pd((double *)(at + (i + 1) * LINE - 16), mask, (__m256d)mask);
}
#endif

#ifdef __AVX512F__
static KERNEL void scatters(volatile uint8_t *at)
{
	__m512i indices = _mm512_setr_epi64(0, 8, 16, -8, 32, 56, 48, 40);
	for (int i = 0; i < 400; i++)
		_mm512_mask_i64scatter_epi64((void *)(at + (8 * i + 1) * LINE), 0x8d, indices,
					     indices, 8);
}

static KERNEL void masked_512(volatile uint8_t *at)
{
	for (int i = 0; i < 1000; i++)
		_mm512_mask_storeu_pd((void *)(at + (2 * i + 1) * LINE - 16), 3, (__m512d){ 0 });
}
#endif

#ifdef REPEATS
// Each iteration is an access, and each line a miss.
static KERNEL void copies(volatile uint8_t *to, volatile uint8_t *from)
{
	uint64_t count = 1000 * LINE;
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

static KERNEL void fills_backwards(volatile uint8_t *last)
{
	uint64_t count = 1000 * LINE / 8;
	__asm__ volatile("std; rep stosq; cld" : "+D"(last), "+c"(count) : "a"(0) : "memory");
}
#endif

#ifdef TAIL_CALLS
// Branches whose outcome the record after them does not show at once: conditional and indirect ones
// back into a chain of tail calls, and one whose two ways agree in their low bits.
void ping(long count);
__asm__(".type ping, @function\n"
	"ping:	lea pong(%rip), %rdx\n"
	"	lea ping(%rip), %rcx\n"
	"	dec %rdi\n"
	"	js 1f\n"
	"	jmp *%rdx\n"
	"1:	ret\n"
	".size ping, . - ping\n"
	".type pong, @function\n"
	"pong:	test $5, %edi\n"
	"	jz 3f\n"
	"2:	test $3, %edi\n"
	"	jnz ping\n"
	"	.org 2b + 128, 0x90\n"
	"3:	test $8, %edi\n"
	"	cmovnz %rdx, %rcx\n"
	"	dec %rdi\n"
	"	jmp *%rcx\n"
	".size pong, . - pong");
#endif

#ifdef LONG
// Each read misses and each call is mispredicted, but only if all are simulated in their order.
static KERNEL void goes_round(volatile uint8_t *at)
{
	uintptr_t target = (uintptr_t)first;
	for (int i = 0; i < 5000000; i++) {
		((int (*)(int))target)(at[i % 9 * PAGE + 5 * LINE]);
		target ^= (uintptr_t)first ^ (uintptr_t)second;
		__asm__("" : "+r"(target));
	}
}
#endif

#ifdef CRASHES
// Two stores complete, in the block of a third that faults.
static KERNEL void crashes(volatile uint8_t *at, volatile uint8_t *nowhere)
{
	at[0] = at[LINE] = 1;
	*nowhere = 1;
	at[2 * LINE] = 1;
}
#endif

static void system_call(long number, long first_argument, long second_argument)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first_argument), "S"(second_argument)
			 : "rcx", "r11", "memory");
}

void run(void)
{
	enum { ARCH_PRCTL = 158, SET_FS = 0x1002, EXIT_GROUP = 231, SORTED = 20000 };
	system_call(ARCH_PRCTL, SET_FS, (long)areas[1]);
	sweep(areas[0], 3);
	sink = eight_ways(areas[1], 8) + nine_ways(areas[2], 9);
	increments();
	straddles(areas[3]);
	alternates();
	long_code();
	for (int i = 0; i < SORTED; i++)
		((volatile uint32_t *)areas[4])[i] = next();
	sort((uint32_t *)areas[4], SORTED);
	odd_addresses(areas[4]);
#ifdef __AVX2__
	gathers(areas[5]);
	masked(areas[6]);
#endif
#ifdef __AVX512F__
	scatters(areas[7]);
	masked_512(areas[8]);
#endif
#ifdef REPEATS
	copies(areas[9], areas[10]);
	fills_backwards(areas[11] + 1000 * LINE - 8);
#endif
#ifdef TAIL_CALLS
	ping(100000);
#endif
#ifdef LONG
	goes_round(areas[5]);
#endif
#ifdef CRASHES
	crashes(areas[11], 0);
#endif
	system_call(EXIT_GROUP, 0, 0);
}

__asm__(".globl _start; _start: lea stack + 65536(%rip), %rsp; call run");
