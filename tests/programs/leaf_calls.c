// Two loops that call small functions, as often as two arguments say. With a third, signals keep
// coming.
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "work.h"

static volatile double sink;
static volatile long signals_seen;

// One flop or three.
KEEP static double fold(double x, long turn)
{
	if (turn & 3)
		return x + 1;
	__asm__ volatile("");
	return x * x * x - 1;
}

// It keeps a register on the stack.
KEEP static double twice(double x)
{
	__asm__ volatile("" ::: "rbx");
	return x + x;
}

KEEP static void with_a_branch(long count)
{
	for (long i = 0; i < count; i++)
		sink = fold((double)i, i);
}

KEEP static void with_a_frame(long count)
{
	for (long i = 0; i < count; i++)
		sink = twice((double)i);
}

static void on_alarm(int number)
{
	signals_seen += number == SIGALRM;
}

int main(int count, char **words)
{
	if (count < 3)
		return 2;
	if (count > 3) {
		signal(SIGALRM, on_alarm);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	}
	with_a_branch(strtol(words[1], NULL, 10));
	with_a_frame(strtol(words[2], NULL, 10));
	return count > 3 && !signals_seen;
}
