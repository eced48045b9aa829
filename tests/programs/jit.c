// Usage: jit map|dump|reuse|stale. It makes a function at run time, tells of it in that way, and
// prints its pid. Expect: main -> "made up" -> burn_ms has nearly all samples.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "work.h"

// push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };

static void write_map(const void *address, const char *mode)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (strcmp(mode, "reuse") == 0)
		fprintf(map, "%p 8 freed\n", address);
	fprintf(map, "no entry\n\n%lX 8 made up\r\n%p 8 half writ", (uintptr_t)address, address);
	fclose(map);
	if (strcmp(mode, "stale") == 0)
		utimensat(AT_FDCWD, path, (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0);
}

// The code is loaded somewhere else, and then moved to where it runs.
static void write_dump(uint64_t address)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62 };
	uint64_t load[] = { 72ULL << 32, 0, 0, 4096, 4096, sizeof(code), 7 };
	uint64_t move[] = { 64ULL << 32 | 1, 0, 0, address, 4096, address, sizeof(code), 7 };
	fwrite(header, sizeof(header), 1, dump);
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		perror(path);
	fwrite(load, sizeof(load), 1, dump);
	fwrite("made up", sizeof("made up"), 1, dump);
	fwrite(code, sizeof(code), 1, dump);
	fwrite(move, sizeof(move), 1, dump);
	fclose(dump);
}

int main(int count, char **words)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	if (count != 2 || page == MAP_FAILED)
		return 2;
	memcpy(page, code, sizeof(code));
	if (strcmp(words[1], "dump") == 0)
		write_dump((uintptr_t)page);
	else
		write_map(page, words[1]);
	((void (*)(long, void (*)(long)))page)(150, burn_ms);
	printf("%d\n", getpid());
	return 0;
}
