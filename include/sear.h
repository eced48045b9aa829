/* Marks regions of a program for `sear count`. There is nothing to link.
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

#endif
