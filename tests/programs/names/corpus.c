// A function with a cold part, two that a linker can fold, and one that it can discard.
#include "corpus.h"

#include <stdlib.h>

volatile long sink;

int checksum(const char *text)
{
	long sum = 0;
	for (; *text; text++) {
		if (*text == '!')
			abort();
		sum = mix(sum + *text);
	}
	return (int)sum;
}

int unused(int count)
{
	return (int)mix(count);
}

int first_twin(int count)
{
	while (count--)
		sink = mix(count);
	return 0;
}

int second_twin(int count)
{
	while (count--)
		sink = mix(count);
	return 0;
}
