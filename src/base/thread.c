#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t blocked;
	sigset_t previous;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &previous);
	int os_code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return os_code;
}

void thread_prefer_idle_time(void)
{
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
}

bool thread_pin_to_cpu(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set) == 0;
}

void thread_prefer_low_latency(void)
{
	// The kernel's struct sched_attr, whose header clashes with the C library's.
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { 0 };
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime_ns = 200 * NS_PER_US;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}
