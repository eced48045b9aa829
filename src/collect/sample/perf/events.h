// The perf events that follow a program and all its descendants: on each CPU, one ring of samples
// and one of task records (mappings, forks, names), since losing one of those spoils later stacks.
#pragma once

#include "arch/arch.h"
#include "base/error.h"
#include "collect/sample/shared/message.h"
#include "pmu/ring.h"
#include "pmu/sampling_group.h"

struct ring_list {
	struct ring *items;
	size_t count, capacity;
};

struct fd_list {
	int *items;
	size_t count, capacity;
};

void fd_list_control(const struct fd_list *list, unsigned long request, const void *argument);
// Leaves it empty.
void fd_list_close(struct fd_list *list);

// A descriptor other than those that own a ring. One that `leads` takes samples.
struct group_event {
	pid_t tid;
	int fd;
	bool leads;
	uint32_t ring;
};

struct events {
	const struct arch *arch;
	const struct machine *machine;
	const struct sampling_group *group; // or NULL for the timer alone
	struct cpu_list cpus;
	struct ring_list sample_rings, task_rings; // one for each of `cpus`
	ARRAY(struct group_event) group_events;
	int clock_fd;	    // counts CPU time beside a group, or -1
	size_t value_count; // totals that come with each sample
	// Before Linux 6.12 such a group is not inherited, and each thread needs its own.
	bool group_per_thread;
	uint64_t threads_followed, threads_missed, lost_in_ended_threads;
	uint64_t period_ns;
	uint32_t window; // bytes of stack that the kernel copies
	bool with_kernel;
	bool follows_waits, serves_copiers; // as in the request
	_Atomic unsigned running_copiers;
	// They write the records of context switches to the rings of samples. As events of their
	// own, they can start late, and what they lose does not count as lost samples.
	struct fd_list switch_events;
	bool switches_are_on;
	ARRAY(struct group_event) attached_task_events;
	bool counts_loss;
	bool is_disabled;
};

struct events_request {
	uint64_t rate;
	const struct machine *machine; // both are borrowed, or NULL
	const struct sampling_group *group;
	bool follows_waits;
	bool serves_copiers; // each sample wakes whoever polls its ring
};

// They start at the next exec of `pid`. An error with an `os_code` is a refusal by the kernel.
struct error *events_open(const struct events_request *request, pid_t pid, struct events **out);
// Prepares to follow a running thread, or with -1 all, through rings that were opened for some
// other process. Returns 0 or an errno.
int events_attach(struct events *events, pid_t tid);
void events_enable_attached(struct events *events);
void events_detach_all(struct events *events);
// Call these for every thread and process but the first.
void events_thread_began(struct events *events, pid_t tid);
void events_thread_ended(struct events *events, pid_t tid);
// Opens a second timer for the threads that `tid` starts from now on, on each CPU, and appends its
// descriptors. Its samples go to the same rings. Returns 0 or an errno.
int events_open_extra_timer(const struct events *events, pid_t tid, uint64_t period_ns,
			    struct fd_list *out);
struct record_layout events_layout(const struct events *events, const struct ring_list *rings);
// For the copiers. They stay on.
void events_start_switches(struct events *events);
void events_disable(struct events *events);
void events_free(struct events *events);
DEFINE_DROP(events)

struct event_totals {
	uint64_t cpu_ns; // user and kernel
	// Only with `counts_loss`. The rings report a loss too, but only with their next record,
	// and without telling of which event.
	uint64_t lost_samples, lost_task_records;
};

struct event_totals events_totals(const struct events *events);
// The samples that one CPU has dropped so far. Only with `counts_loss`.
uint64_t events_lost_in_ring(const struct events *events, uint32_t ring);
