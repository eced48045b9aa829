// Reads the registers that a signal or swapcontext() has saved.
#pragma once

#include <stdint.h>
#include <ucontext.h>

static inline uintptr_t context_stack_pointer(const ucontext_t *context)
{
#if defined(__x86_64__)
	return context->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
	return context->uc_mcontext.sp;
#else
	return context->uc_mcontext.__gregs[REG_SP];
#endif
}
