// Work whose counts follow from the source: counted NAME AMOUNT.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static long amount;

// Two instructions for each round, one of them a branch.
#if defined(__aarch64__)
#define ROUND "1: subs %0, %0, 1\n b.ne 1b"
#elif defined(__riscv)
#define ROUND "1: addi %0, %0, -1\n bnez %0, 1b"
#else
#define ROUND "1: dec %0\n jnz 1b"
#endif
#define SPIN(rounds) __asm__ volatile(ROUND : "+r"(*(long[]){ rounds }) : : "cc")

// AMOUNT instructions.
KEEP static void loop(void)
{
	SPIN(amount / 2);
}

KEEP static void three(long rounds)
{
	SPIN(3 * rounds);
}

KEEP static void one(long rounds)
{
	SPIN(rounds);
}

// AMOUNT instructions, three quarters of them in three().
KEEP static void split(void)
{
	for (int i = 0; i < 5; i++) {
		three(amount / 40);
		one(amount / 40);
	}
}

KEEP static void deep_split(void)
{
	for (int i = 0; i < 5; i++) {
		recurse(1000, three, amount / 40);
		one(amount / 40);
	}
}

KEEP static void *in_thread(void *unused)
{
	loop();
	return unused;
}

// AMOUNT instructions in each of a thread, a child process and the main thread.
KEEP static void family(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		loop();
		_exit(0);
	}
	wait(NULL);
	loop();
}

static inline __attribute__((always_inline)) void touch(long pages)
{
	long page = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < pages; i++) {
		memory[i * page] = 1;
		SPIN(20000);
	}
}

KEEP static void touch_three(void)
{
	touch(amount / 4 * 3);
}

KEEP static void *touch_one(void *unused)
{
	touch(amount / 4);
	return unused;
}

// AMOUNT page faults, a quarter of them in another thread.
KEEP static void faults(void)
{
	pthread_t thread;
	touch_three();
	pthread_create(&thread, NULL, touch_one, NULL);
	pthread_join(thread, NULL);
}

// At least AMOUNT context switches.
KEEP static void sleeps(void)
{
	for (long i = 0; i < amount; i++)
		usleep(500);
}

// AMOUNT moves from CPU to CPU, after one to the first.
KEEP static void migrations(void)
{
	cpu_set_t allowed;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (long cpu = 0, moves = 0; moves <= amount; cpu = (cpu + 1) % CPU_SETSIZE) {
		cpu_set_t one_cpu;
		CPU_ZERO(&one_cpu);
		CPU_SET(cpu, &one_cpu);
		if (CPU_ISSET(cpu, &allowed))
			moves += sched_setaffinity(0, sizeof(one_cpu), &one_cpu) == 0;
	}
}

KEEP static void crash(void)
{
	loop();
	raise(SIGSEGV);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} works[] = { { "loop", loop },
		      { "split", split },
		      { "deep_split", deep_split },
		      { "family", family },
		      { "faults", faults },
		      { "sleeps", sleeps },
		      { "migrations", migrations },
		      { "crash", crash } };
	for (size_t i = 0; count == 3 && i < sizeof(works) / sizeof(*works); i++) {
		if (strcmp(words[1], works[i].name) == 0) {
			amount = strtol(words[2], NULL, 10);
			works[i].run();
			return 0;
		}
	}
	return 2;
}
