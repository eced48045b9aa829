// Each function allocates and releases one block through an entry point of mimalloc, and prints
// its own name and the size of the block. WORD must be set to a word of four letters.
#include <mimalloc.h>
#include <stdio.h>

#define HEAP mi_heap_get_default()
#define SITES(X)                                                            \
	X(copy, 6, block = mi_strdup("hello"))                              \
	X(cut_copy, 4, block = mi_strndup("hello", 3))                      \
	X(short_copy, 6, block = mi_strndup("hello", 100))                  \
	X(copy_in_heap, 6, block = mi_heap_strdup(HEAP, "hello"))           \
	X(cut_copy_in_heap, 3, block = mi_heap_strndup(HEAP, "hello", 2))   \
	X(multibyte_copy, 6, block = mi_mbsdup((unsigned char *)"hello"))   \
	X(wide_copy, 12, block = mi_wcsdup(u"hello"))                       \
	X(variable, 5, mi_dupenv_s((char **)&block, NULL, "WORD"))          \
	X(object, 70, block = mi_heap_alloc_new(HEAP, 70))                  \
	X(objects, 80, block = mi_heap_alloc_new_n(HEAP, 4, 20))            \
	X(array, 90, mi_reallocarr(&block, 3, 30))                          \
	X(aligned_array, 100, block = mi_aligned_recalloc(NULL, 5, 20, 64)) \
	X(offset_array, 110, block = mi_aligned_offset_recalloc(NULL, 11, 10, 64, 8))

#define DEFINE(name, size, allocation)                   \
	__attribute__((noinline)) static void name(void) \
	{                                                \
		void *block = NULL;                      \
		allocation;                              \
		mi_free(block);                          \
	}
SITES(DEFINE)

#define RUN(name, size, allocation) name(), puts(#name " " #size);
int main(void)
{
	SITES(RUN)
}
