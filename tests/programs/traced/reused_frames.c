// Calls the same functions along random paths, with frames of equal and of changing sizes. The size
// of each block spells its path in binary, after a leading 1.
#include <alloca.h>
#include <stdlib.h>

static void walk(unsigned path, unsigned steps, size_t size);
static void *volatile sink;

static __attribute__((noinline)) void zero(unsigned path, unsigned steps, size_t size)
{
	walk(path, steps, 2 * size);
	sink = NULL;
}

static __attribute__((noinline)) void one(unsigned path, unsigned steps, size_t size)
{
	sink = alloca(16 * (rand() % 8));
	walk(path, steps, 2 * size + 1);
	sink = NULL;
}

static __attribute__((noinline)) void walk(unsigned path, unsigned steps, size_t size)
{
	if (steps)
		(path % 2 ? one : zero)(path / 2, steps - 1, size);
	else
		free(sink = malloc(size));
	sink = NULL;
}

int main(void)
{
	for (int i = 0; i < 30000; i++)
		walk(rand(), rand() % 8, 1);
}
