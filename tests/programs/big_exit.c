// Leaves the kernel many small pages to free when it ends.
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

int main(void)
{
	size_t size = 512 << 20;
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		    -1, 0) == MAP_FAILED;
}
