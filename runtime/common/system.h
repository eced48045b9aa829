// System calls that touch neither errno nor a vector register. They return -errno on failure.
#pragma once

#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(__riscv)
#error "The runtimes know x86-64, AArch64 and RISC-V. CONTRIBUTING.md lists what another one needs."
#endif

#define EXPORTED __attribute__((visibility("default")))
#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#else
#if defined(__aarch64__)
#define ARGUMENT(index) __asm__("x" #index)
	register long call __asm__("x8") = number;
#define INSTRUCTION "svc 0"
#else
#define ARGUMENT(index) __asm__("a" #index)
	register long call __asm__("a7") = number;
#define INSTRUCTION "ecall"
#endif
	register long r0 ARGUMENT(0) = a, r1 ARGUMENT(1) = b, r2 ARGUMENT(2) = c;
	register long r3 ARGUMENT(3) = d, r4 ARGUMENT(4) = e, r5 ARGUMENT(5) = f;
	__asm__ volatile(INSTRUCTION
			 : "+r"(r0)
			 : "r"(call), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
			 : "memory");
	return r0;
#endif
}

#define system_call_padded(number, a, b, c, d, e, f, ...) \
	system_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define system_call(...) system_call_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

// NULL on failure.
static inline void *system_map(uintptr_t address, size_t size, int flags, long fd, uint64_t offset)
{
	long result =
		system_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE, flags, fd, offset);
	return result < 0 ? NULL : (void *)result;
}

static inline void *system_allocate(size_t size)
{
	return system_map(0, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}
