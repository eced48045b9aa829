// fibers MODE [thread]: coroutines that switch stacks behind the C library's back.
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traced.h"

enum { FIBERS = 3, ROUNDS = 50, STACK_SIZE = 1 << 16 };

static void *contexts[FIBERS + 1][5]; // the last is the scheduler's
static char stacks[FIBERS][STACK_SIZE] __attribute__((aligned(16)));
static int current = FIBERS, has_started[FIBERS + 1] = { [FIBERS] = 1 }, is_symmetric;

CALLED void leaf(void)
{
	STAY();
}

void fiber(void);

UNTRACED CALLED void jump_to(int index)
{
	current = index;
	if (has_started[index]++)
		__builtin_longjmp(contexts[index], 1);
#ifdef DOWNWARD
	index = FIBERS - 1 - index;
#endif
	char *top = stacks[index] + STACK_SIZE - 64;
#if defined(__x86_64__)
	__asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(top), "r"(fiber) : "memory");
#elif defined(__aarch64__)
	__asm__ volatile("mov sp, %0; blr %1" : : "r"(top), "r"(fiber) : "memory");
#else
	__asm__ volatile("mv sp, %0; jalr %1" : : "r"(top), "r"(fiber) : "memory");
#endif
}

UNTRACED CALLED void switch_to(int index)
{
	if (!__builtin_setjmp(contexts[current]))
		jump_to(index);
}

CALLED void yield(void)
{
	switch_to(is_symmetric ? current + 1 : FIBERS);
	STAY();
}

// Each round has 2 leaves: one here, and one at once after a switch that no traced function makes.
CALLED void fiber(void)
{
	for (;;) {
		leaf();
		yield();
		switch_to(is_symmetric ? current + 1 : FIBERS);
		leaf();
		STAY();
	}
}

CALLED void schedule(void)
{
	for (int turn = 0; turn < 2 * ROUNDS + 1; turn++) {
		for (int i = 0; i < (is_symmetric ? 1 : FIBERS); i++)
			switch_to(i);
		leaf();
	}
	STAY();
}

CALLED void large_frame(void)
{
	volatile char room[40000];
	room[0] = 0;
	// Without this, newer Clangs keep only the two bytes that are used.
	__asm__ volatile("" : : "m"(room));
	leaf();
	room[1] = room[0];
}

static jmp_buf landing;

static inline __attribute__((always_inline)) void inlined(void)
{
	longjmp(landing, 1);
}

CALLED void skipped(void)
{
	longjmp(landing, 1);
}

// Twice jumps out of a call, sleeps, and calls a function whose frame is larger than that call's.
CALLED void jumps(void)
{
	if (!setjmp(landing))
		skipped();
	usleep(1000);
	large_frame();
	if (!setjmp(landing))
		inlined();
	large_frame();
	STAY();
}

CALLED void *run(void *mode)
{
	is_symmetric = strcmp(mode, "symmetric") == 0;
	if (strcmp(mode, "jumps") == 0)
		jumps();
	else
		schedule();
	STAY();
	return NULL;
}

UNTRACED int main(int count, char **words)
{
	pthread_t thread;
	if (count == 2)
		return run(words[1]) != NULL;
	CHECK(count == 3 && pthread_create(&thread, NULL, run, words[1]) == 0);
	return pthread_join(thread, NULL);
}
