// Preloaded into a program with one thread, this puts main()'s stack and the heap at the same
// addresses under any tool, so that two models of a cache get the same accesses.
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 8 << 20, HEAP_SIZE = 1 << 30, GRAIN = 16, SMALL = 2048 };
static const uintptr_t STACK_START = 0x300000000, HEAP_START = 0x200000000;

typedef int main_function(int count, char **words, char **environment);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

static struct {
	main_function *main;
	char **words, **environment;
	int count, status;
} program;

static void *map_at(uintptr_t start, size_t size)
{
	void *memory = mmap((void *)start, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static void run_main(void)
{
	program.status = program.main(program.count, program.words, program.environment);
}

static int switch_stack(int count, char **words, char **environment)
{
	static ucontext_t outer, inner;
	program.count = count;
	program.words = words;
	program.environment = environment;
	getcontext(&inner);
	inner.uc_stack = (stack_t){ map_at(STACK_START, STACK_SIZE), .ss_size = STACK_SIZE };
	inner.uc_link = &outer;
	makecontext(&inner, run_main, 0);
	swapcontext(&outer, &inner);
	return program.status;
}

start_function __libc_start_main; // NOLINT: the C library has chosen the name

int __libc_start_main(main_function *main, int count, char **words, void *init,
		      void *fini, // NOLINT
		      void *loader_fini, void *stack_end)
{
	program.main = main;
	start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
	return start(switch_stack, count, words, init, fini, loader_fini, stack_end);
}

// A block follows its header. One that is freed waits for a request of its class.
struct header {
	size_t class;
	struct header *next_free;
};

static struct header *free_blocks[256];

// Large sizes have four classes for each power of two.
static size_t size_of(size_t class)
{
	if (class <= SMALL / GRAIN)
		return class * GRAIN;
	class -= SMALL / GRAIN;
	return (4 + class % 4) * (SMALL / 4) << class / 4;
}

void *malloc(size_t size)
{
	static char *top;
	size_t class = size <= SMALL ? (size + GRAIN - 1) / GRAIN : SMALL / GRAIN;
	while (size_of(class) < size)
		class += 1;
	struct header *block = free_blocks[class];
	if (block) {
		free_blocks[class] = block->next_free;
		return block + 1;
	}
	block = (struct header *)(top ?: map_at(HEAP_START, HEAP_SIZE));
	block->class = class;
	top = (char *)(block + 1) + size_of(class);
	return block + 1;
}

void free(void *ptr)
{
	if (!ptr)
		return;
	struct header *block = (struct header *)ptr - 1;
	block->next_free = free_blocks[block->class];
	free_blocks[block->class] = block;
}

size_t malloc_usable_size(void *ptr)
{
	return ptr ? size_of(((struct header *)ptr)[-1].class) : 0;
}

void *calloc(size_t nmemb, size_t size)
{
	return memset(malloc(nmemb * size), 0, nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
	if (!ptr)
		return malloc(size);
	if (size <= malloc_usable_size(ptr))
		return ptr;
	void *moved = memcpy(malloc(size), ptr, malloc_usable_size(ptr));
	free(ptr);
	return moved;
}
