// Ends with 7 + 8 + 32 pages mapped, and has 16 + 32 at its peak.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	size_t page = getpagesize();
	int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *holed = mmap(NULL, 16 * page, access, flags, -1, 0);
	char *grown = mmap(NULL, 4 * page, access, flags, -1, 0);
	grown = mremap(grown, 4 * page, 32 * page, MREMAP_MAYMOVE);
	munmap(holed + 7 * page, page);
	void *reserved = mmap(NULL, 1000 * page, PROT_NONE, flags, -1, 0);
	void *file = mmap(NULL, page, PROT_READ, MAP_PRIVATE, open(arguments[0], O_RDONLY), 0);
	file = mremap(file, page, 2 * page, MREMAP_MAYMOVE);
	*(void **)grown = malloc(5);
	// Resident, but no part of the heap.
	static char touched[40 << 20];
	memset(touched, count, sizeof(touched));
	return reserved == MAP_FAILED || file == MAP_FAILED || !((volatile char *)touched)[1];
}
