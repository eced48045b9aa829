// Stands in for every program in the manual: it computes, allocates, leaks and sleeps a little.
#include <stdlib.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

enum { COUNT = 1024, PASSES = 3000, REQUESTS = 4 };

static double values[COUNT];
static void *volatile kept;

CALLED static void leaf(size_t size)
{
	kept = malloc(size);
}

CALLED static void parse(double step)
{
	for (int pass = 0; pass < PASSES; pass++)
		for (int i = 1; i < COUNT; i++)
			values[i] = values[i - 1] * 0.5 + step;
}

CALLED static void handle_request(int number)
{
	parse(number);
	leaf(100 + number);
	usleep(10000);
}

int main(void)
{
	for (int number = 0; number < REQUESTS; number++)
		handle_request(number);
	return values[COUNT - 1] > 0 ? 0 : 1;
}
