// Runs a triad for about a second. Its data fits L1, so waiting for memory hides nothing of what
// counting costs.
enum { COUNT = 1024, SIZE = 16 * COUNT, TIMES = 8000000 };

static double a[SIZE], b[SIZE], c[SIZE];

static void triad(void)
{
	for (int i = 0; i < COUNT; i++)
		a[i] = b[i] + 1.5 * c[i];
}

int main(int argc, char **argv)
{
	(void)argv;
	void (*volatile run)(void) = triad;
	for (int i = 0; i < SIZE; i++)
		b[i] = c[i] = argc + i % 7;
	for (int i = 0; i < TIMES; i++)
		run();
	return a[0] > 0 ? 0 : 2;
}
