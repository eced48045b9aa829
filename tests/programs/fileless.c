// Runs work() of a library whose code has no file that sear could open by name.
//   fileless MODE LIBRARY MILLISECONDS
// It prints a line once the code is in place.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "work.h"

#ifdef LIBRARY
KEEP static void hidden(void)
{
	free(malloc(100));
	burn(200000);
}

void work(void);
void work(void)
{
	hidden();
}
#else
static int copy_to_memfd(const char *path)
{
	int fd = memfd_create("payload", 0);
	int file = open(path, O_RDONLY);
	if (fd < 0 || file < 0 || sendfile(fd, file, NULL, 1 << 30) <= 0)
		exit(1);
	return fd;
}

struct pages {
	char *start;
	size_t size;
};

// Widens `pages` from one address to the pages of its segment.
static int find_segment(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size;
	struct pages *pages = context;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
		size_t length = object->dlpi_phdr[i].p_memsz;
		if (object->dlpi_phdr[i].p_type == PT_LOAD &&
		    (uintptr_t)pages->start - start < length) {
			size_t skipped = start % getpagesize();
			*pages = (struct pages){ (char *)(start - skipped), length + skipped };
			pages->size += -pages->size % getpagesize();
			return 1;
		}
	}
	return 0;
}

static void remap(const char *mode, void *inside)
{
	struct pages text = { inside };
	dl_iterate_phdr(find_segment, &text);
	bool by_file = !strcmp(mode, "remap-memfd");
	int fd = by_file ? memfd_create("pages", 0) : -1;
	if (by_file && write(fd, text.start, text.size) < 0)
		exit(1);
	char *copy = memcpy(malloc(text.size), text.start, text.size);
	if (mmap(text.start, text.size, by_file ? PROT_READ | PROT_EXEC : PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_FIXED | (by_file ? 0 : MAP_ANONYMOUS), fd, 0) == MAP_FAILED)
		exit(1);
	// Other code in the same place differs from the file. The start of it has run already.
	for (size_t i = 0; !strcmp(mode, "other-code") && i < 4; i++)
		copy[i] = (char)~copy[i];
	if (!by_file)
		memcpy(text.start, copy, text.size);
	mprotect(text.start, text.size, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(text.start, text.start + text.size);
	free(copy);
}

int main(int count, char **words)
{
	if (count != 4)
		return 2;
	const char *mode = words[1];
	char *path = words[2];
	if (!strcmp(mode, "exec")) {
		words[1] = (char[]){ "plain" };
		return fexecve(copy_to_memfd("/proc/self/exe"), words, environ);
	}
	int fd = strncmp(mode, "memfd", 5) ? -1 : copy_to_memfd(path);
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	void *library = dlopen(fd < 0 ? path : link, RTLD_NOW);
	void *work = library ? dlsym(library, "work") : NULL;
	if (!work)
		return 1;
	if (!strcmp(mode, "memfd-closed"))
		close(fd);
	if (!strncmp(mode, "remap", 5) || !strcmp(mode, "other-code"))
		remap(mode, work);
	puts("ready");
	fflush(stdout);
	for (long end = thread_cpu_ms() + strtol(words[3], NULL, 10); thread_cpu_ms() <= end;)
		((void (*)(void))work)();
	_exit(0);
}
#endif
