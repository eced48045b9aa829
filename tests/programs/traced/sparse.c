// Touches one page of a large shared mapping, whose other pages take memory as soon as anyone reads
// them. A child that outlives it says how many pages are in memory after its exit.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 4096 };

int main(void)
{
	size_t page = getpagesize();
	char *mapping =
		mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2];
	if (mapping == MAP_FAILED || pipe(ends) != 0)
		return 1;
	madvise(mapping, PAGES * page, MADV_NOHUGEPAGE);
	*(void **)(mapping + 1001 * page - sizeof(void *)) = malloc(5);
	if (fork() != 0)
		return 0;
	close(ends[1]);
	static unsigned char states[PAGES];
	if (read(ends[0], states, 1) != 0 || mincore(mapping, PAGES * page, states) != 0)
		return 1;
	int resident = 0;
	for (size_t i = 0; i < PAGES; i++)
		resident += states[i] & 1;
	printf("%d\n", resident);
}
