// Resumes one saved context three times.
#include <stdio.h>
#include <ucontext.h>

static ucontext_t saved, other;
static char stack[1 << 16];
static volatile int rounds;

static void go_back(void)
{
	setcontext(&saved);
}

int main(void)
{
	getcontext(&other);
	other.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&other, go_back, 0);
	swapcontext(&saved, &other);
	printf("%d\n", rounds);
	if (++rounds < 3)
		setcontext(&saved);
	return 0;
}
