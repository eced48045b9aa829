// AArch64 ignores the top byte of an address, and so do Linux's calls that change mappings. This
// prints what comes of such pointers.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define TAG 0x5aUL
#define TAGGED(pointer) ((typeof(pointer))((uintptr_t)(pointer) | TAG << 56))

enum { EXPOSES_TAG = 0x800, SIZE = 64 << 10 }; // SA_EXPOSE_TAGBITS; the largest page

static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	printf("fault with tag %lx\n", (uintptr_t)info->si_addr >> 56);
	exit(0);
}

// Makes the code return this number.
static void write_code(uint32_t *code, uint32_t number)
{
	mprotect(TAGGED(code), SIZE, PROT_READ | PROT_WRITE);
	code[0] = 0x52800000 | number << 5; // mov w0, #number
	code[1] = 0xd65f03c0;		    // ret
	__builtin___clear_cache((char *)code, (char *)(code + 2));
	mprotect(TAGGED(code), SIZE, PROT_READ | PROT_EXEC);
}

static int call(uint32_t *code)
{
	return ((int (*)(void))code)();
}

int main(void)
{
	char *room = mmap(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint32_t *code = (uint32_t *)room;
	for (int number = 1; number <= 2; number++) {
		write_code(code, number);
		printf("%d %d\n", call(code), call(TAGGED(code)));
	}
	code = mremap(TAGGED(code), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, room + SIZE);
	printf("%d\n", call(code));
	munmap(TAGGED(code), SIZE);
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_sigaction = on_fault,
				       .sa_flags = SA_SIGINFO | EXPOSES_TAG },
		  NULL);
	return *(volatile int *)TAGGED(code);
}
