// Expect: countdown() is called twice, and each of its rounds jumps back to its first instruction.
// descend() is called six times, five of them by itself.
void countdown(long rounds);
__asm__(".text; .globl countdown; .type countdown, @function\n"
	"countdown: dec %rdi; jnz countdown; ret\n"
	".size countdown, . - countdown");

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
	return 0;
}
