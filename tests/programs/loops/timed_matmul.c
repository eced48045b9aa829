// Multiplies matrices for about a second, and prints its own GFLOP/s by CPU time.
#include <stdio.h>
#include <time.h>

enum { SIDE = 256, TILE = 64, ROUNDS = 300 };

static double a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];

__attribute__((noinline)) static void matmul(void)
{
	for (long columns = 0; columns < SIDE; columns += TILE)
		for (long i = 0; i < SIDE; i++)
			for (long k = 0; k < SIDE; k++)
				for (long j = columns; j < columns + TILE; j++)
					c[i * SIDE + j] += a[i * SIDE + k] * b[k * SIDE + j];
}

int main(int argc, char **argv)
{
	(void)argv;
	for (long i = 0; i < (long)SIDE * SIDE; i++)
		a[i] = b[i] = c[i] = argc;
	clock_t start = clock();
	for (int round = 0; round < ROUNDS; round++)
		matmul();
	double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
	printf("%f\n", 2e-9 * SIDE * SIDE * SIDE * ROUNDS / seconds);
	return c[0] < 0;
}
