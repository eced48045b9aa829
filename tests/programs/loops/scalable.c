// Loops whose flops and bytes follow from their source. It includes nothing, so that a compiler
// without headers can build it. No vector's length divides the lengths.
enum { LENGTH = 1003, SIDE = 37 };

#define KERNEL __attribute__((noinline, noipa))

double a[LENGTH], b[LENGTH], c[LENGTH];
float left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
long places[LENGTH];
volatile double sink;

// 2 flops, 16 bytes loaded and 8 stored, for each element.
static KERNEL void triad(double *restrict to, const double *x, const double *y, double scale, long n)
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

// Two loops, which only their jump tables tell apart.
static KERNEL double switches(const long *at, long n)
{
	double x = sink;
#define STEP(kind)                  \
	switch (kind) {             \
	case 0: x += sink; break;   \
	case 1: x -= sink; break;   \
	case 2: x *= sink; break;   \
	case 3: x /= sink; break;   \
	case 4: x = sink - x; break; \
	case 5: x = sink / x; break; \
	case 6: x += 1; break;      \
	case 7: x *= 3; break;      \
	case 8: x -= 5; break;      \
	case 9: x /= 7; break;      \
	case 10: x = 9 - x; break;  \
	case 11: x = 11 / x; break; \
	}
	for (long i = 0; i < n; i++)
		STEP(at[i] % 12)
	for (long i = 0; i < n / 2; i++)
		STEP(at[n - 1 - i] % 12)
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
