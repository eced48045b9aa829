// Expect: attempts has 1000 flops of its own, and 900 from calls that do not throw.
static volatile double sink;
static volatile int rounds = 1000;

struct Big {
	double values[8];
};

template <int FACTOR> __attribute__((noinline)) double scale(Big big, int i)
{
	if (i % 10 == 0)
		throw i;
	return big.values[i % 8] * FACTOR;
}

__attribute__((noinline)) static void attempts(const Big &big)
{
	for (int i = 0; i < rounds; i++) {
		try {
			sink = scale<3>(big, i);
		} catch (int) {
		}
		sink = sink + 1;
	}
}

int main()
{
	attempts({ { 1, 2, 3, 4, 5, 6, 7, 8 } });
	return sink == 25 ? 0 : 1;
}
