// Loops that AVX-512 does with masks. Every fourth element is positive.
#include "../work.h"

enum { N = 1024 };

static double a[N], b[N], c[N];
static long wide[N];
static short narrow[N];

// 1 flop for each element
KEEP static void either(void)
{
	for (int i = 0; i < N; i++)
		c[i] = a[i] > 0 ? a[i] + b[i] : a[i] * b[i];
}

// 2 bytes stored for each positive element
KEEP static void narrowing(void)
{
	for (int i = 0; i < N; i++)
		if (wide[i] > 0)
			narrow[i] = (short)wide[i];
}

int main(int count, char **words)
{
	(void)words;
	for (int i = 0; i < N; i++) {
		wide[i] = i % 4 ? -count : count;
		a[i] = b[i] = (double)wide[i];
	}
	either();
	narrowing();
	return c[0] != 2 || narrow[0] != 1;
}
