// A thread spins in a small function until another one rewrites that function. For x86-64.
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE_SIZE = 4096 };

// Its second byte is the number that it waits for, and it has a page to itself.
__asm__(".text\n"
	".balign 4096\n"
	".type spin, @function\n"
	"spin:	mov $0, %eax\n"
	"	test %eax, %eax\n"
	"	jne 1f\n"
	"	pause\n"
	"	jmp spin\n"
	"1:	ret\n"
	".size spin, . - spin\n"
	".balign 4096\n");
int spin(void);

static volatile int has_begun, seen;

static void *wait_for_change(void *unused)
{
	has_begun = 1;
	seen = spin();
	return unused;
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, wait_for_change, NULL) != 0)
		return 1;
	while (!has_begun)
		sched_yield();
	uint8_t *code = (uint8_t *)spin;
	if (mprotect(code, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		return 1;
	code[1] = 7;
	pthread_join(thread, NULL);
	return seen;
}
