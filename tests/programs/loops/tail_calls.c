// Forced tail calls of a small straight function.
// Expect: each round of main()'s loop has 2 flops in hop() and 4 in relay(), 6000 in all. The loop
// of repeat() has 2 in each of its 10 rounds, 20000 in all.
#define APART __attribute__((noinline))

static volatile double sink = 1;
static volatile int rounds = 10;

APART static double leaf(double x)
{
	return x * x + 1;
}

APART double hop(double x)
{
	__attribute__((musttail)) return leaf(x);
}

APART double repeat(double x)
{
	for (int i = 0; i < rounds; i++)
		sink = hop(i);
	__attribute__((musttail)) return leaf(x);
}

APART void relay(double x)
{
	sink = repeat(x);
	sink = hop(x);
}

int main(void)
{
	for (int i = 0; i < 1000; i++) {
		sink = hop(i);
		relay(i);
	}
	return 0;
}
