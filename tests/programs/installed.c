// For scripts/try-installed. Expect: add_up is called 2,000 times, does 2,000 * 100,000 additions
// of doubles in its loop, and takes nearly all of the time.
#include <sear.h>

enum { CALLS = 2000, SIZE = 100000 };

static double values[SIZE];

__attribute__((noinline)) static double add_up(double sum)
{
	for (int i = 0; i < SIZE; i++)
		sum += values[i];
	return sum;
}

int main(int argc, char **argv)
{
	(void)argv;
	values[argc] = 1;
	double sum = 0;
	SEAR_REGION_BEGIN("adding");
	for (int call = 0; call < CALLS; call++)
		sum = add_up(sum);
	SEAR_REGION_END("adding");
	return sum == CALLS ? 0 : 1;
}
