// Prints how much memory it can get in each way, in hundreds of megabytes, and its limits. With the
// name of a limit, it first sets that to 350 MB. Further arguments are a program that it then
// starts.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP (100L << 20)
enum { MOST = 6, WRITABLE = PROT_READ | PROT_WRITE };

static void *map(void *at, long size, int protection)
{
	return mmap(at, size, protection,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

static int can_map(long size)
{
	void *start = map(NULL, size, WRITABLE);
	// What a mapping replaces does not count.
	return start != MAP_FAILED && map(start, size, WRITABLE) == start &&
	       munmap(start, size) == 0;
}

static int can_protect(long size)
{
	void *start = map(NULL, size, PROT_NONE);
	int result = start == MAP_FAILED ? -1 : mprotect(start, size, WRITABLE);
	munmap(start, size);
	return result == 0;
}

static int can_remap(long size)
{
	void *small = map(NULL, 4096, WRITABLE);
	void *start = mremap(small, 4096, size, MREMAP_MAYMOVE);
	return start != MAP_FAILED && munmap(start, size) == 0;
}

static int can_break(long size)
{
	return sbrk(size) != (void *)-1 && sbrk(-size) != (void *)-1;
}

static void show(const char *who)
{
	int (*const ways[])(long) = { can_map, can_protect, can_remap, can_break };
	struct rlimit all, data;
	printf("%s:", who);
	for (size_t way = 0; way < sizeof(ways) / sizeof(*ways); way++) {
		int steps = 0;
		while (steps < MOST && ways[way]((steps + 1) * STEP))
			steps++;
		printf(" %d", steps);
	}
	getrlimit(RLIMIT_AS, &all);
	getrlimit(RLIMIT_DATA, &data);
	printf("; limits %ld %ld %ld %ld\n", all.rlim_cur, all.rlim_max, data.rlim_cur,
	       data.rlim_max);
	fflush(stdout);
}

int main(int count, char **words)
{
	if (count > 1) {
		int resource = strcmp(words[1], "as") == 0 ? RLIMIT_AS : RLIMIT_DATA;
		setrlimit(resource, &(struct rlimit){ STEP * 7 / 2, STEP * 5 });
		setrlimit(resource, &(struct rlimit){ STEP, STEP * 9 });
		printf("raising gives %d\n", errno);
	}
	show("first");
	if (count < 3)
		return 0;
	if (fork() == 0) {
		show("forked");
		_exit(0);
	}
	wait(NULL);
	// This child shares the memory, but not the limits.
	if (vfork() == 0) { // NOLINT(clang-analyzer-security.*): it is under test
		// NOLINTNEXTLINE(clang-analyzer-unix.Vfork)
		setrlimit(RLIMIT_AS, &(struct rlimit){ STEP * 3 / 2, STEP * 3 / 2 });
		execv(words[2], words + 2);
		_exit(1);
	}
	wait(NULL);
	show("last");
	return 0;
}
