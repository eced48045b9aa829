// Each kernel runs ROUNDS times (the argument, or 3) on N elements, or on matrices of SIDE rows.
// Expect, for each element and round:
//   triad, axpy  2 flops, 24 bytes     dot     2 flops, 16 bytes     stencil  3 flops, 32 bytes
//   masked       8 bytes, and for one element in three 2 flops and 16 bytes more
//   matmul       2 flops and 12 bytes for each of SIDE^3 products, and 4 bytes for each TILE of
//   them
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))

// Their values are hidden from the optimiser, so that each loop has a remainder.
long elements = 10007, side = 96, tile = 32;

KERNEL void triad(double *restrict a, const double *b, const double *c, double s, long n);
KERNEL void axpy(double *restrict y, const double *x, double s, long n);
KERNEL double dot(const double *x, const double *y, long n);
KERNEL void stencil(double *out, const double *in, long n);
KERNEL void masked(double *restrict a, const double *b, const double *signs, double s, long n);
KERNEL void matmul(float *c, const float *a, const float *b, long n, long step);

void triad(double *restrict a, const double *b, const double *c, double s, long n)
{
	for (long i = 0; i < n; i++)
		a[i] = b[i] + s * c[i];
}

void axpy(double *restrict y, const double *x, double s, long n)
{
	for (long i = 0; i < n; i++)
		y[i] += s * x[i];
}

double dot(const double *x, const double *y, long n)
{
	double sum = 0;
	for (long i = 0; i < n; i++)
		sum += x[i] * y[i];
	return sum;
}

// `out` may overlap `in`, so no value stays in a register from one element to the next.
void stencil(double *out, const double *in, long n)
{
	for (long i = 0; i < n; i++)
		out[i] = (in[i] + in[i + 1] + in[i + 2]) * 0.25;
}

void masked(double *restrict a, const double *b, const double *signs, double s, long n)
{
	for (long i = 0; i < n; i++)
		if (signs[i] > 0)
			a[i] = s * b[i] + 1;
}

void matmul(float *c, const float *a, const float *b, long n, long step)
{
	for (long rows = 0; rows < n; rows += step)
		for (long columns = 0; columns < n; columns += step)
			for (long i = rows; i < rows + step; i++)
				for (long k = 0; k < n; k++) {
					float factor = a[i * n + k];
					for (long j = columns; j < columns + step; j++)
						c[i * n + j] += factor * b[k * n + j];
				}
}

int main(int argc, char **argv)
{
	static double a[10016], b[10016], c[10016];
	static float x[96 * 96], y[96 * 96], z[96 * 96];
	for (long i = 0; i < elements; i++) {
		b[i] = 1;
		c[i] = i % 3 ? -1 : 1;
	}
	double sum = 0;
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 3; round > 0; round--) {
		triad(a, b, c, 3, elements);
		axpy(a, b, 2, elements);
		sum += dot(a, b, elements);
		stencil(a, b, elements);
		masked(a, b, c, 2, elements);
		matmul(z, x, y, side, tile);
	}
	printf("%.0f\n", sum + a[0] + z[0]);
	return 0;
}
