// Runs one kernel for about a second: plain_loops triad|matmul|calls. Its data fits a cache, so
// waiting for memory hides nothing of what counting costs.
#include <math.h>
#include <string.h>

enum { COUNT = 1024, SIDE = 128 };

static double a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];

static void triad(void)
{
	for (int i = 0; i < COUNT; i++)
		a[i] = b[i] + 1.5 * c[i];
}

static void matmul(void)
{
	for (int i = 0; i < SIDE; i++)
		for (int k = 0; k < SIDE; k++)
			for (int j = 0; j < SIDE; j++)
				a[i * SIDE + j] += b[i * SIDE + k] * c[k * SIDE + j];
}

static void calls(void)
{
	for (int i = 0; i < COUNT; i++)
		a[i] = exp(b[i]);
}

static const struct {
	const char *name;
	void (*volatile run)(void);
	int times;
} kernels[] = { { "triad", triad, 8000000 },
		{ "matmul", matmul, 5000 },
		{ "calls", calls, 100000 } };

int main(int argc, char **argv)
{
	for (int i = 0; i < SIDE * SIDE; i++)
		b[i] = c[i] = argc + i % 7;
	for (size_t i = 0; argc == 2 && i < sizeof(kernels) / sizeof(*kernels); i++)
		for (int time = strcmp(argv[1], kernels[i].name) ? 0 : kernels[i].times; time;
		     time--)
			kernels[i].run();
	return a[0] > 0 ? 0 : 2;
}
