/* Marks for `sear count` and `sear trace`. There is nothing to link.
 *
 *	SEAR_REGION_BEGIN("parse");
 *	parse(input);
 *	SEAR_REGION_END("parse");
 *
 * `sear count` lists the instructions inside each region, and `sear count --region parse` counts
 * nothing else. The name must be a string literal. Regions may nest, and belong to one thread.
 * Each mark is one instruction that does nothing, on x86-64, AArch64 and RISC-V, and is empty
 * elsewhere.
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
#define SEAR_REGION_BEGIN(name) SEAR_MARK_("0x2e, 0x3e", name)
#define SEAR_REGION_END(name) SEAR_MARK_("0x3e, 0x2e", name)
#elif (defined(__aarch64__) || defined(__riscv)) && defined(__ELF__)
/* A jump of four bytes, over a magic number and the name. */
#if defined(__aarch64__)
#define SEAR_JUMP_ "b 772f\n"
#else
#define SEAR_JUMP_ ".option push\n.option norvc\n.option norelax\nj 772f\n.option pop\n"
#endif
#define SEAR_MARK_(magic, name)                                                  \
	__asm__ __volatile__(SEAR_JUMP_ ".4byte " magic "\n"                     \
					".ascii \"" name "\"\n"                  \
					".fill %0, 1, 0\n"                       \
					"772:" ::"i"(4 - (sizeof(name) - 1) % 4) \
			     : "memory")
#define SEAR_REGION_BEGIN(name) SEAR_MARK_("0x00726165", name)
#define SEAR_REGION_END(name) SEAR_MARK_("0x00726166", name)
#else
#define SEAR_REGION_BEGIN(name) ((void)0)
#define SEAR_REGION_END(name) ((void)0)
#endif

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
