// Integer work with 200 stray flops, beside calls to the maths library and sums in two precisions.
#include <math.h>

#define KERNEL __attribute__((noinline))

static volatile unsigned word = 1;
static volatile double wide = 1;
static volatile float narrow = 1;

KERNEL static void hash(void)
{
	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < 200000; i++)
			word = word * 31 + 7;
		wide += 1;
	}
}

KERNEL static void sines(void)
{
	for (int i = 0; i < 1000; i++)
		wide = sin(wide);
}

KERNEL static void add_doubles(void)
{
	for (int i = 0; i < 10000000; i++)
		wide += 1;
}

KERNEL static void add_singles(void)
{
	for (int i = 0; i < 10000000; i++)
		narrow += 1;
}

int main(void)
{
	hash();
	sines();
	add_doubles();
	add_singles();
	return 0;
}
