// Loops whose flops and bytes follow from their source. It includes nothing, so that a compiler
// without headers can build it. No vector's length divides the lengths.
enum { LENGTH = 2003, SIDE = 37 };

#define KERNEL __attribute__((noinline, noipa))

double a[LENGTH], b[LENGTH], c[LENGTH];
float left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
long places[LENGTH];
volatile double sink;

// 2 flops, 16 bytes loaded and 8 stored, for each element.
static KERNEL void triad(double *restrict to, const double *x, const double *y, double scale,
			 long n)
{
	for (long i = 0; i < n; i++)
		to[i] = x[i] + scale * y[i];
}

// 2 flops and 16 bytes loaded, in a chain.
static KERNEL double dot(const double *x, const double *y, long n)
{
	double sum = 0;
	for (long i = 0; i < n; i++)
		sum += x[i] * y[i];
	return sum;
}

// 2 flops, 8 bytes loaded and 4 stored for each trip of the inner loop, and 4 loaded around it.
static KERNEL void matmul(float *restrict to, const float *x, const float *y, long n)
{
	for (long i = 0; i < n; i++)
		for (long k = 0; k < n; k++)
			for (long j = 0; j < n; j++)
				to[i * n + j] += x[i * n + k] * y[k * n + j];
}

// 1 flop, 16 bytes loaded and 8 stored.
static KERNEL void gather(double *restrict to, const double *x, const long *at, long n)
{
	for (long i = 0; i < n; i++)
		to[i] = x[at[i]] + 1;
}

// 8 bytes loaded, and for every third element 1 flop and 8 bytes stored.
static KERNEL void some(double *restrict to, const double *x, long n)
{
	for (long i = 0; i < n; i++)
		if (x[i] > 0)
			to[i] = x[i] * 3;
}

// 1 flop.
static inline __attribute__((always_inline)) double step(double x, long kind)
{
	switch (kind) {
	case 0:
		return x + sink;
	case 1:
		return x - sink;
	case 2:
		return x * sink;
	case 3:
		return x / sink;
	case 4:
		return sink - x;
	case 5:
		return sink / x;
	case 6:
		return x + 1;
	case 7:
		return x * 3;
	case 8:
		return x - 5;
	case 9:
		return x / 7;
	case 10:
		return 9 - x;
	case 11:
		return 11 / x;
	default:
		return x;
	}
}

// Two loops, which only their jump tables tell apart.
static KERNEL double switches(const long *at, long n)
{
	double x = sink;
	for (long i = 0; i < n; i++)
		x = step(x, at[i] % 12);
	for (long i = 0; i < n / 2; i++)
		x = step(x, at[n - 1 - i] % 12);
	return x;
}

int main(void)
{
	for (long i = 0; i < LENGTH; i++) {
		b[i] = i % 3 ? -1 : 1;
		places[i] = i * 7 % LENGTH;
	}
	triad(a, b, c, 3, LENGTH);
	sink = dot(a, b, LENGTH);
	matmul(*product, *left, *right, SIDE);
	gather(a, b, places, LENGTH);
	some(a, b, LENGTH);
	sink = switches(places, LENGTH);
}
