// longjmp() and setcontext() leave frames without a return. Each tells sear where it will land.
#include "jumps.h"

#include <setjmp.h>
#include <ucontext.h>

#include "common/context.h"
#include "libc.h"
#include "next.h"
#include "ring.h"

// NOLINTNEXTLINE: the name that _FORTIFY_SOURCE gives to longjmp()
EXPORTED __attribute__((noreturn)) void __longjmp_chk(jmp_buf target, int value);

static bool knows_layout;

// glibc scrambles the pointers in a jmp_buf with a secret of the process.
static uintptr_t saved_stack_pointer(const struct __jmp_buf_tag *buffer)
{
	const uintptr_t *words = (const uintptr_t *)buffer;
#if defined(__x86_64__)
	uintptr_t secret;
	__asm__("mov %%fs:0x30, %0" : "=r"(secret));
	return (words[6] >> 17 | words[6] << (64 - 17)) ^ secret;
#elif defined(__aarch64__)
	extern uintptr_t __pointer_chk_guard; // NOLINT: the loader's name
	return words[13] ^ (LIBC(__pointer_chk_guard) ? *LIBC(__pointer_chk_guard) : 0);
#else
	return words[13];
#endif
}

// The layout of a jmp_buf is private to glibc, so it is trusted only if it gives the right stack
// pointer for a setjmp() here.
void jumps_start(void)
{
	enum { FRAME_SLACK = 256 };
	jmp_buf buffer;
	LIBC(_setjmp)(buffer);
	knows_layout = (uintptr_t)buffer - saved_stack_pointer(buffer) < FRAME_SLACK;
}

static void note_jump(uintptr_t sp)
{
	if (thread_cursor)
		ring_add(trace_code(TRACE_JUMP, 0), sp);
}

#define DEFINE_JUMP(name)                                       \
	WRAPPER(name);                                          \
	EXPORTED void name(jmp_buf target, int value)           \
	{                                                       \
		if (knows_layout)                               \
			note_jump(saved_stack_pointer(target)); \
		NEXT(name)(target, value);                      \
		__builtin_unreachable();                        \
	}

DEFINE_JUMP(longjmp)
DEFINE_JUMP(_longjmp)
DEFINE_JUMP(siglongjmp)
DEFINE_JUMP(__longjmp_chk)

WRAPPER(setcontext);
EXPORTED int setcontext(const ucontext_t *target)
{
	if (target)
		note_jump(context_stack_pointer(target));
	return NEXT(setcontext)(target);
}
