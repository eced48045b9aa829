// Allocates 1000 + 2000 + 3000 bytes through an allocator's own entry points, and keeps the 3000.
#include <stddef.h>

#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#define FIRST() mallocx(1000, 0)
#define GROW(block) rallocx(block, 2000, 0)
#define RELEASE(block) sdallocx(block, 2000, 0)
#define KEEP() mallocx(3000, MALLOCX_ALIGN(64))
#elif defined(MIMALLOC)
#include <mimalloc.h>
#define FIRST() mi_malloc_small(1000)
#define GROW(block) mi_reallocn(block, 20, 100)
#define RELEASE(block) mi_free_size(block, 2000)
#define KEEP() mi_heap_calloc(mi_heap_get_default(), 30, 100)
#else
#include <gperftools/tcmalloc.h>
#define FIRST() tc_malloc(1000)
#define GROW(block) tc_realloc(block, 2000)
#define RELEASE(block) tc_free_sized(block, 2000)
#define KEEP() tc_memalign(64, 3000)
#endif

void *volatile kept;

int main(void)
{
	kept = FIRST();
	kept = GROW(kept);
	RELEASE(kept);
	kept = KEEP();
}
