// Loops whose flops and bytes follow from their source, in shapes that compilers like to rearrange.
// Each kernel runs CALLS times over N elements.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define KERNEL __attribute__((noinline))
#else
#define KERNEL __attribute__((noipa))
#endif

enum { CALLS = 10, SIDE = 64, TILE = 16, SPARE = 2 };

static volatile long n = 10007, side = SIDE;
static volatile double scale = 1.5, sink;
static double *a, *b, *c;

// 2 flops, 16 bytes loaded and 8 stored
KERNEL static void triad(long count, double *restrict to, const double *restrict x,
			 const double *restrict y, double s)
{
	for (long i = 0; i < count; i++)
		to[i] = x[i] + s * y[i];
}

// The same
KERNEL static void axpy(long count, double *restrict y, const double *restrict x, double s)
{
	for (long i = 0; i < count; i++)
		y[i] += s * x[i];
}

// 2 flops and 16 bytes loaded
KERNEL static double dot(long count, const double *x, const double *y)
{
	double sum = 0;
	for (long i = 0; i < count; i++)
		sum += x[i] * y[i];
	return sum;
}

// 3 flops in single precision, and 4 bytes stored. A compiler may keep neighbours in registers.
KERNEL static void stencil(long count, float *restrict to, const float *restrict x, float s)
{
	for (long i = 0; i < count; i++)
		to[i] = s * (x[i] + x[i + 1] + x[i + 2]);
}

// 8 bytes loaded, and 8 stored for every other element
KERNEL static void masked(long count, double *restrict to, const double *restrict x)
{
	for (long i = 0; i < count; i++)
		if (x[i] > 0)
			to[i] = x[i];
}

// 2 flops for each of size^3 steps
KERNEL static void matmul(long size, double *restrict to, const double *restrict x,
			  const double *restrict y)
{
	for (long tile = 0; tile < size; tile += TILE)
		for (long i = 0; i < size; i++)
			for (long k = tile; k < tile + TILE; k++)
				for (long j = 0; j < size; j++)
					to[i * size + j] += x[i * size + k] * y[k * size + j];
}

KERNEL static double square(double x)
{
	return x * x;
}

KERNEL static double square_and_add(double x)
{
	return square(x) + x;
}

// 2 flops, of which 1 in a callee that the next loop shares
KERNEL static double calls(long count, const double *x)
{
	double sum = 0;
	for (long i = 0; i < count; i++)
		sum += square(x[i]);
	return sum;
}

// 3 flops, of which 2 in callees
KERNEL static double calls_deeper(long count, const double *x)
{
	double sum = 0;
	for (long i = 0; i < count; i++)
		sum += square_and_add(x[i]);
	return sum;
}

// One flop, behind a jump table
#define CHOOSE(key, x, s)        \
	switch ((key) % 6) {     \
	case 0:                  \
		(x) += (s);      \
		break;           \
	case 1:                  \
		(x) -= (s);      \
		break;           \
	case 2:                  \
		(x) *= (s);      \
		break;           \
	case 3:                  \
		(x) /= (s);      \
		break;           \
	case 4:                  \
		(x) = (s) - (x); \
		break;           \
	default:                 \
		(x) = (s) / (x); \
	}

// 2 flops, and no loop
KERNEL static double choose_twice(unsigned long first, unsigned long second, double x, double s)
{
	CHOOSE(first, x, s)
	CHOOSE(second, x, s)
	return x;
}

// Two loops: 1 flop, and then 3
KERNEL static double switches(long count, double s)
{
	double x = 1;
	for (long i = 0; i < count; i++)
		CHOOSE((unsigned long)i, x, s)
	for (long i = 0; i < count; i++) {
		x = choose_twice(i, i / 6, x, s);
		CHOOSE((unsigned long)i, x, s)
	}
	return x;
}

KERNEL __attribute__((cold)) static void rarely(void)
{
	sink = 0;
}

// 1 flop, also on the path that gcc moves out of the function
KERNEL static double cold_path(long count, double s)
{
	double x = 1;
	for (long i = 0; i < count; i++)
		if (i % 4) {
			x += s;
		} else {
			rarely();
			x /= s;
		}
	return x;
}

// 1 flop for each of the 15 calls that a depth of 3 makes
KERNEL static double tree(int depth, double x)
{
	sink = x;
	return depth ? tree(depth - 1, x) + tree(depth - 1, x) : x * x;
}

KERNEL static void recursion(long count, double s)
{
	for (long i = 0; i < count; i++)
		sink = tree(3, s);
}

// 1 flop, in each of three threads
KERNEL static void *in_thread(void *result)
{
	double x = 0, s = scale;
	for (long i = 0, count = n; i < count; i++)
		x += s;
	*(double *)result = x;
	return NULL;
}

// 4 flops, or none
KERNEL static void uneven(long is_long, double x)
{
	if (is_long)
		sink = ((x * x + x) * x) + x;
}

// No flops, and 16 bytes stored or none
KERNEL static void uneven_stores(long is_long, double x)
{
	if (is_long) {
		sink = x;
		sink = x;
	}
}

KERNEL static void stores_every(long count, long step, double s)
{
	for (long i = 0; i < count; i++)
		uneven_stores(i % step == 0, s);
}

KERNEL static void always_long(long count, double s)
{
	for (long i = 0; i < count; i++)
		uneven(1, s);
}

KERNEL static void sometimes_long(long count, double s)
{
	for (long i = 0; i < count; i++)
		uneven(i % 2, s);
}

// 1 flop
KERNEL static void exits_halfway(long count, double s)
{
	for (long i = 0; i < n; i++) {
		if (i == count / 2)
			exit(3);
		sink += s;
	}
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "exit") == 0)
		exits_halfway(n, scale);
	if (argc > 1 && strcmp(argv[1], "stores") == 0) {
		stores_every(100 * n, 2, scale);
		for (long i = 0; i < n; i++)
			uneven_stores(0, scale);
		return 0;
	}
	if (argc > 1) {
		always_long(n, scale);
		sometimes_long(n, scale);
		return 0;
	}
	a = calloc(n + SPARE, sizeof(*a));
	b = calloc(n + SPARE, sizeof(*b));
	c = calloc(n + SPARE, sizeof(*c));
	float *singles = calloc(2 * (n + SPARE), sizeof(*singles));
	for (long i = 0; i < n; i++)
		b[i] = i % 2 ? 1 : -1;
	for (int i = 0; i < CALLS; i++) {
		triad(n, a, b, c, scale);
		axpy(n, a, b, scale);
		sink = dot(n, a, b);
		stencil(n, singles, singles + n, (float)scale);
		masked(n, a, b);
		matmul(side, a, b, c);
		sink = calls(n, b);
		sink = calls_deeper(n, b);
		sink = switches(n, scale);
		sink = cold_path(n, scale);
		recursion(n, scale);
	}
	pthread_t threads[3];
	double results[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, in_thread, &results[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	free(singles);
	return 0;
}
