// Calls a function of x86-64 that it has written itself, 12,345 times.
#include <string.h>
#include <sys/mman.h>

int main(void)
{
	static const unsigned char add_one[] = { 0x8d, 0x47, 0x01,
						 0xc3 }; // lea eax, [rdi + 1]; ret
	void *page = mmap(NULL, sizeof(add_one), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int (*generated)(int) = (int (*)(int))memcpy(page, add_one, sizeof(add_one));
	int sum = 0;
	while (sum < 12345)
		sum = generated(sum);
	return 0;
}
