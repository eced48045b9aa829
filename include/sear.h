/* Marks for `sear count` and `sear trace`. There is nothing to link.
 *
 *	SEAR_REGION_BEGIN("parse");
 *	parse(input);
 *	SEAR_REGION_END("parse");
 *
 * `sear count` lists the instructions inside each region, and `sear count --region parse` counts
 * nothing else. The name must be a string literal. Regions may nest, and belong to one thread.
 * Each mark is one no-op instruction, and is empty on CPUs other than x86-64.
 */
#ifndef SEAR_H
#define SEAR_H

#if defined(__x86_64__) && defined(__ELF__)
/* A long no-op with two idle prefixes, whose operand is the name. */
#define SEAR_MARK_(prefixes, name)                                    \
	__asm__ __volatile__(".pushsection .rodata\n"                 \
			     "771: .asciz \"" name "\"\n"             \
			     ".popsection\n"                          \
			     ".byte " prefixes ", 0x0f, 0x1f, 0x05\n" \
			     ".long 771b - . - 4" ::                  \
				     : "memory")
#else
#define SEAR_MARK_(prefixes, name) ((void)0)
#endif

#define SEAR_REGION_BEGIN(name) SEAR_MARK_("0x2e, 0x3e", name)
#define SEAR_REGION_END(name) SEAR_MARK_("0x3e, 0x2e", name)

/* An allocator that does not call malloc() for each block reports its blocks to
 * `sear trace --allocs` with these. Without sear, each costs one test. Compile position-independent
 * code, as is the default: elsewhere the linker drops the calls.
 */
#if defined(__ELF__)
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak, visibility("default"))) void sear_heap_allocated(const void *, size_t);
__attribute__((weak, visibility("default"))) void sear_heap_released(const void *);
#ifdef __cplusplus
}
#endif
#define SEAR_ALLOCATED(block, size) \
	(sear_heap_allocated ? sear_heap_allocated(block, size) : (void)0)
#define SEAR_RELEASED(block) (sear_heap_released ? sear_heap_released(block) : (void)0)
#else
#define SEAR_ALLOCATED(block, size) ((void)0)
#define SEAR_RELEASED(block) ((void)0)
#endif

#endif
