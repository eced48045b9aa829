// stack KILOBYTES ROUNDS: a fixed amount of work below that much stack, in frames of 200 bytes.
#include <stdlib.h>

#include "../tests/programs/work.h"

static void work(long rounds)
{
	for (long i = 0; i < rounds; i++)
		burn(1000000);
}

int main(int count, char **words)
{
	if (count < 3)
		return 2;
	recurse((int)strtol(words[1], NULL, 10) * 1024 / 192, work, strtol(words[2], NULL, 10));
	return 0;
}
