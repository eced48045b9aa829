// Makes more distinct calls than a simulation has room for.
#include <stdio.h>

void many_calls(void);
__asm__(".text\n"
	"many_calls: .rept 263000; call 1f; .endr\n"
	"1: ret");

int main(void)
{
	many_calls();
	puts("returned");
}
