// Three loops, each held back by something else, for docs/roofline.md and docs/counters.md.
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

enum { SIDE = 2048, LARGE = SIDE * SIDE, SMALL = 1024, ROUNDS = 10 };

static double a[LARGE], b[LARGE], c[LARGE];

// Streams through 96 MB, and does little with each number.
NOINLINE static void triad(double factor)
{
	for (int i = 0; i < LARGE; i++)
		a[i] = b[i] + factor * c[i];
}

// Its data fit in L1, but each step needs the result of the one before.
NOINLINE static double smooth(double level)
{
	for (int pass = 0; pass < LARGE / SMALL; pass++)
		for (int i = 0; i < SMALL; i++)
			level = 0.5 * level + b[i];
	return level;
}

// Walks down the columns of a matrix that is stored by rows.
NOINLINE static double sum_columns(void)
{
	double sum = 0;
	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE; row++)
			sum += a[row * SIDE + column];
	return sum;
}

int main(void)
{
	for (int i = 0; i < LARGE; i++)
		a[i] = b[i] = c[i] = i % 10;
	double result = 0;
	for (int round = 0; round < ROUNDS; round++) {
		triad(round);
		result += smooth(round) + sum_columns();
	}
	printf("%.0f\n", result);
	return 0;
}
