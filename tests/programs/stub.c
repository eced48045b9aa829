// Spends all its time inside the PLT stub of strlen, by pointing the stub's slot back at the stub.
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static void leave(int number)
{
	(void)number;
	_exit(0);
}

int main(void)
{
	uint8_t *stub;
	__asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
	uint8_t *jump = memmem(stub, 16, "\xff\x25", 2);
	int32_t displacement;
	memcpy(&displacement, jump + 2, sizeof(displacement));
	uint8_t *slot = jump + 6 + displacement;
	signal(SIGVTALRM, leave);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 300000 }, NULL);
	mprotect(slot - (uintptr_t)slot % 4096, 4096, PROT_READ | PROT_WRITE);
	memcpy(slot, &stub, sizeof(stub));
	((void (*)(void))stub)();
	return 1;
}
