// Expect: countdown() is called twice, and each of its rounds jumps back to its first instruction.
// descend() is called six times, five of them by itself. bounce() is called ten times, nine of
// them by its own jump through a pointer.
void countdown(long rounds);
__asm__(".text; .globl countdown; .type countdown, @function\n"
	"countdown: dec %rdi; jnz countdown; ret\n"
	".size countdown, . - countdown");

void bounce(long rounds);
__asm__(".text; .globl bounce; .type bounce, @function\n"
	"bounce: lea bounce(%rip), %rax; dec %rdi; jz 1f; jmp *%rax; 1: ret\n"
	".size bounce, . - bounce");

static volatile int depth;

__attribute__((noinline)) static void descend(void)
{
	if (++depth < 6)
		descend();
	depth--;
}

int main(void)
{
	countdown(100);
	countdown(200);
	descend();
	bounce(10);
	return 0;
}
