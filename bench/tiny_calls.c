// Sorts numbers with a shared library, in which nearly all the work is calls of tiny functions.
#include "tiny_library.h"

enum { LENGTH = 20000, ROUNDS = 50 };

int main(void)
{
	static unsigned items[LENGTH];
	struct list list = { items, LENGTH };
	unsigned number = 1;
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < list_length(&list); i++)
			list_set(&list, i, number = number * 1664525 + 1013904223);
		list_sort(&list);
		for (size_t i = 1; i < list_length(&list); i++)
			if (list_is_less(&list, i, i - 1))
				return 2;
	}
	return 0;
}
