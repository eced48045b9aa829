// Multiplies square matrices with the system's OpenBLAS: dgemm SIZE CALLS. It prints its own rate.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
	    const int *k, const double *alpha, const double *a, const int *a_stride,
	    const double *b, const int *b_stride, const double *beta, double *c,
	    const int *c_stride);

static double seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int n = (int)strtol(argv[1], NULL, 10), calls = (int)strtol(argv[2], NULL, 10);
	size_t size = (size_t)n * n;
	double *a = malloc(3 * size * sizeof(*a)), one = 1;
	for (size_t i = 0; i < 3 * size; i++)
		a[i] = (double)(i % 7);
	double start = seconds();
	for (int i = 0; i < calls; i++)
		dgemm_("N", "N", &n, &n, &n, &one, a, &n, a + size, &n, &one, a + 2 * size, &n);
	printf("%.2f GFLOP/s\n", 2.0 * (double)size * n * calls / (seconds() - start) / 1e9);
	free(a);
	return 0;
}
