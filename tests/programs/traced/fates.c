// One line allocates 3 temporary blocks of 10 bytes, 1 leaked block of 3000, and 9 others of 200.
// All but the temporary ones live through those and through a pause.
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept[2];

static __attribute__((noinline)) void get(int slot, size_t size)
{
	kept[slot] = malloc(size);
}

int main(void)
{
	void *others[9];
	for (int i = 0; i < 9; i++) {
		get(0, 200);
		others[i] = kept[0];
	}
	get(1, 3000);
	for (int i = 0; i < 3; i++) {
		get(0, 10);
		free(kept[0]);
	}
	usleep(20000);
	for (int i = 0; i < 9; i++)
		free(others[i]);
	return 0;
}
