// Makes atomic changes of every size under a timer's signals, and then writes the translator's code
// cache to standard output.
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/time.h>
#include <unistd.h>

#include "translator/arch/risc/layout.h"

static volatile int signals;
static _Atomic uint32_t word;
static _Atomic uint64_t double_word;

static void on_signal(int number)
{
	signals += number == SIGALRM;
}

// These take the registers that the translator steals, and so need others in their place.
static void add_to_rest(uint64_t *pair)
{
#ifdef __aarch64__
	__asm__ volatile("mov x18, %0\n"
			 "1: ldaxp x13, x14, [x18]\n"
			 "add x13, x13, 1\n"
			 "stlxp w15, x13, x14, [x18]\n"
			 "cbnz w15, 1b\n"
			 "add x18, x18, 8\n"
			 "2: ldxrb w16, [x18]\n"
			 "add w16, w16, 1\n"
			 "stxrb w17, w16, [x18]\n"
			 "cbnz w17, 2b"
			 :
			 : "r"(pair)
			 : "x13", "x14", "x15", "x16", "x17", "x18", "memory");
#else
	__asm__ volatile("mv t4, %0\n"
			 "1: lr.d.aqrl t5, (t4)\n"
			 "addi t5, t5, 1\n"
			 "sc.d.rl t6, t5, (t4)\n"
			 "bnez t6, 1b\n"
			 "addi t4, t4, 8\n"
			 "2: lr.w t2, (t4)\n"
			 "addi t2, t2, 1\n"
			 "sc.w t2, t2, (t4)\n"
			 "bnez t2, 2b"
			 :
			 : "r"(pair)
			 : "t2", "t4", "t5", "t6", "memory");
#endif
}

int main(void)
{
	enum { SIGNALS = 60, CACHED = 256 << 10 };
	static _Alignas(16) uint64_t pair[2];
	signal(SIGALRM, on_signal);
	uint32_t rounds = 0;
	for (int seen = 0; seen < SIGNALS; seen++) {
		// One at a time, as each takes the checks of strict_cpu.c a while.
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 3000 + seen },
			  NULL);
		for (; signals == seen; rounds++) {
			atomic_compare_exchange_strong(&word, &(uint32_t){ rounds }, rounds + 1);
			atomic_compare_exchange_strong(&double_word, &(uint64_t){ rounds },
						       rounds + 1);
			add_to_rest(pair);
		}
	}
	if (word != rounds || double_word != rounds || pair[0] != rounds ||
	    (uint8_t)pair[1] != (uint8_t)rounds)
		return 1;
	return write(1, (void *)FAR_CACHE_START, CACHED) != CACHED;
}
