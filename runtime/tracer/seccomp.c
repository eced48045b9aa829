// A seccomp filter may kill a process for a system call that it never makes by itself. If a new
// filter could do that for one of the runtime's, the runtime leaves the process first.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "next.h"
#include "ring.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_RISCV64
#endif

enum { MAX_STEPS = 100000, MAX_FORKS = 64 };

// All system calls that the runtime makes, including those at its start in a program that inherits
// the filter.
static const uint32_t own_calls[] = {
	SYS_close,	  SYS_faccessat,      SYS_futex,     SYS_get_robust_list,
	SYS_getpid,	  SYS_gettid,	      SYS_kill,	     SYS_madvise,
	SYS_mmap,	  SYS_mprotect,	      SYS_mremap,    SYS_munmap,
	SYS_openat,	  SYS_prctl,	      SYS_prlimit64, SYS_readlinkat,
	SYS_rt_sigaction, SYS_rt_sigprocmask,
};

// One path through a filter's BPF program. Only the number and the architecture of the system call
// are known, and not its arguments.
struct way {
	uint32_t next, accumulator;
	bool is_known;
};

static bool is_taken(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

// An error return is harmless too: the runtime counts its events as lost, and the program goes on.
static bool is_harmless(const struct sock_filter *verdict)
{
	uint32_t action = verdict->k & SECCOMP_RET_ACTION_FULL;
	return BPF_RVAL(verdict->code) == BPF_K &&
	       (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
		action == SECCOMP_RET_ERRNO);
}

// Whether the filter may do worse to this system call than fail it. Follows both sides of each jump
// that depends on an argument, and returns true when in doubt.
static bool may_punish(const struct sock_fprog *filter, uint32_t number)
{
	struct way ways[MAX_FORKS] = { { 0 } }, *way = ways;
	for (size_t steps = 0; steps < MAX_STEPS && way->next < filter->len; steps++) {
		const struct sock_filter *step = &filter->filter[way->next++];
		if (BPF_CLASS(step->code) == BPF_RET) {
			if (!is_harmless(step) || way == ways)
				return !is_harmless(step);
			way--;
		} else if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
			way->is_known = step->k <= offsetof(struct seccomp_data, arch);
			way->accumulator = step->k ? OWN_ARCHITECTURE : number;
		} else if (BPF_CLASS(step->code) != BPF_JMP) {
			way->is_known = false;
		} else if (BPF_OP(step->code) == BPF_JA) {
			way->next += step->k;
		} else if (way->is_known && BPF_SRC(step->code) == BPF_K) {
			way->next += is_taken(step, way->accumulator) ? step->jt : step->jf;
		} else if (way + 1 < ways + MAX_FORKS) {
			way[1] = way[0];
			way[0].next += step->jf;
			(++way)->next += step->jt;
		} else {
			break;
		}
	}
	return true;
}

// Programs pass NULL to learn whether the kernel has filters.
static __attribute__((noinline)) void check_filter(const struct sock_fprog *filter)
{
	for (size_t i = 0; filter && filter->filter && i < sizeof(own_calls) / sizeof(*own_calls);
	     i++)
		if (may_punish(filter, own_calls[i])) {
			ring_leave();
			return;
		}
}

// These wrappers declare all their arguments, so that they end in a tail call. A child of clone()
// then never returns through a frame that is not on its stack.
EXPORTED long wrapped_syscall(long number, long a, long b, long c, long d, long e,
			      long f) __asm__("syscall");
EXPORTED int wrapped_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

WRAPPER(syscall);
long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	bool is_prctl = number == SYS_prctl && (int)a == PR_SET_SECCOMP;
	if ((number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b) ||
	    (is_prctl && (int)b == SECCOMP_MODE_STRICT))
		ring_leave();
	if ((number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER) ||
	    (is_prctl && (int)b == SECCOMP_MODE_FILTER))
		check_filter((const struct sock_fprog *)c);
	return NEXT(syscall)(number, a, b, c, d, e, f);
}

WRAPPER(prctl);
int wrapped_prctl(int option, long a, long b, long c, long d)
{
	if (option == PR_SET_SECCOMP && (int)a == SECCOMP_MODE_STRICT)
		ring_leave();
	if (option == PR_SET_SECCOMP && (int)a == SECCOMP_MODE_FILTER)
		check_filter((const struct sock_fprog *)b);
	return NEXT(prctl)(option, a, b, c, d);
}
