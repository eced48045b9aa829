// Replaces the blocks of a table in a scattered order, and leaves the last ones. The size of each
// block is its number, from 1 to the argument.
#include <stdlib.h>

enum { PLACES = 211 };

void *table[PLACES];

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	for (size_t size = 1; size <= count; size++) {
		void **place = &table[size * size / 7 % PLACES];
		free(*place);
		*place = malloc(size);
	}
	return 0;
}
