// many_mappings COUNT: maps that many areas, then unmaps, protects and maps at random.
// Expect: status 0. No new area overlaps an old one, and a system call that reads a page works
// exactly if the page is readable.
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_AREAS = 60000, MOST_PAGES = 3 };

static struct area {
	long *start;
	size_t size;
	bool is_readable;
} areas[MOST_AREAS];

static void map(long id)
{
	size_t size = (1 + random() % MOST_PAGES) * getpagesize();
	long *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED || *start)
		exit(1);
	*start = id + 1;
	// Neighbours that differ stay apart.
	areas[id] = (struct area){ start, size, id % 2 };
	mprotect(start, size, id % 2 ? PROT_READ : PROT_NONE);
}

// The translator answers this call itself, so it must know which pages are readable. The end of a
// page holds zeros, which ask for the default action.
static bool can_read(const void *page)
{
	const char *action = (const char *)page + getpagesize() - 64;
	return syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(long)) == 0;
}

int main(int count, char **words)
{
	long area_count = count > 1 ? strtol(words[1], NULL, 10) : 0;
	if (area_count < 1 || area_count > MOST_AREAS)
		return 2;
	for (long id = 0; id < area_count; id++)
		map(id);
	for (long turn = 0; turn < area_count; turn++) {
		long id = random() % area_count;
		struct area *area = &areas[id];
		if (turn % 2) {
			area->is_readable ^= true;
			mprotect(area->start, area->size,
				 area->is_readable ? PROT_READ : PROT_NONE);
			continue;
		}
		munmap(area->start, area->size);
		if (can_read(area->start))
			return 3;
		map(id);
	}
	for (long id = 0; id < area_count; id++) {
		const struct area *area = &areas[id];
		if (can_read(area->start) != area->is_readable ||
		    can_read((char *)area->start + area->size - getpagesize()) !=
			    area->is_readable ||
		    (area->is_readable && *area->start != id + 1))
			return 4;
	}
	return 0;
}
