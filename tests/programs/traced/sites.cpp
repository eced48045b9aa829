// Each function allocates in one way. tests/test_heap.py has the answers, which follow from the
// loops.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <string>
#include <vector>

#define SITE extern "C" __attribute__((noinline)) void

static void use(const void *block)
{
	asm volatile("" : : "r"(block) : "memory");
}

SITE vectors()
{
	std::vector<int> numbers(1000);
	use(numbers.data());
}

SITE singles()
{
	int *number = new int;
	use(number);
	delete number;
}

// Neither is temporary: the release of the first comes between the second and its release.
SITE crossed()
{
	void *first = malloc(10), *second = calloc(3, 10);
	use(first), use(second);
	free(first);
	free(second);
}

SITE grown()
{
	void *block = malloc(100);
	use(block);
	block = realloc(block, 5000);
	use(block);
	free(block);
}

SITE arrays()
{
	char *text = new (std::nothrow) char[70];
	use(text);
	delete[] text;
}

SITE aligned()
{
	struct alignas(64) Line {
		char bytes[128];
	} *line = new Line;
	void *block = nullptr;
	use(line);
	if (posix_memalign(&block, 64, 192) == 0)
		free(block);
	delete line;
}

SITE copied(const char *text)
{
	char *copy = strdup(text);
	use(copy);
	free(copy);
}

SITE refused(size_t size)
{
	try {
		use(new char[size]);
	} catch (const std::bad_alloc &) {
		puts("refused");
	}
}

int main(int count, char **)
{
	if (count > 1)
		refused(size_t(1) << 62);
	for (int i = 0; i < 100; i++)
		vectors();
	for (int i = 0; i < 20000; i++)
		singles();
	for (int i = 0; i < 7; i++)
		crossed(), grown(), arrays(), aligned(), copied("twelve bytes");
}
