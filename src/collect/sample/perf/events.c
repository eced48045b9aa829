#include "collect/sample/perf/events.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "pmu/event.h"

enum {
	MAX_WINDOW = 65280, // with the other fields, a record must stay under 64 KiB
	MIN_WINDOW = 4096,
	EXTRA_TIMER_WINDOW =
		16 << 10, // extra timers come in bursts, and young threads are seldom deep
	MAX_RING_SIZE = 8 << 20,
	MIN_RING_SIZE = 32 << 10,
	ALL_RINGS_SIZE = 32 << 20,
	// A ring must hold this many samples, and those of this long, for the reader to keep up.
	RING_SAMPLES = 15,
	RING_MILLISECONDS = 12,
	BURST_RATE = 8000,    // to be ready for, from an event that does not keep pace with time
	FORMAT_LOST = 1 << 4, // PERF_FORMAT_LOST, of Linux 6.0
};

static struct perf_event_attr common_attributes(const struct events *events, uint64_t period_ns)
{
	struct perf_event_attr attributes = cpu_clock_attributes(period_ns);
	attributes.inherit = attributes.enable_on_exec = attributes.sample_id_all = 1;
	attributes.watermark = 1;
	attributes.read_format = events->counts_loss ? FORMAT_LOST : 0;
	return attributes;
}

static struct perf_event_attr sample_attributes(const struct events *events, size_t ring_size)
{
	struct perf_event_attr attributes = common_attributes(events, events->period_ns);
	attributes.sample_type =
		MESSAGE_SAMPLE_FIELDS | (events->with_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
	// It tells an extra timer's samples from the others.
	attributes.sample_type |= events->group ? 0 : PERF_SAMPLE_PERIOD;
	attributes.exclude_kernel = !events->with_kernel;
	if (events->value_count) {
		attributes.sample_type |= PERF_SAMPLE_READ;
		attributes.read_format |= PERF_FORMAT_GROUP;
		attributes.inherit = !events->group_per_thread;
	}
	attributes.exclude_callchain_user = 1;
	attributes.sample_regs_user = arch_perf_register_mask(events->arch);
	attributes.sample_stack_user = events->window;
	attributes.watermark = !events->serves_copiers;
	if (attributes.watermark)
		attributes.wakeup_watermark = ring_size / 8;
	else
		attributes.wakeup_events = 1;
	return attributes;
}

static struct perf_event_attr task_attributes(const struct events *events)
{
	struct perf_event_attr attributes = common_attributes(events, 0);
	attributes.config = PERF_COUNT_SW_DUMMY;
	attributes.sample_type = MESSAGE_ID_FIELDS;
	attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec =
		attributes.task = 1;
	attributes.wakeup_watermark = 1;
	return attributes;
}

void fd_list_control(const struct fd_list *list, unsigned long request, const void *argument)
{
	array_for_each (fd, list)
		ioctl(*fd, request, argument);
}

void fd_list_close(struct fd_list *list)
{
	array_for_each (fd, list)
		close(*fd);
	list->count = 0;
}

// Opens an event on each CPU that writes to the ring of samples. Returns 0 or an errno.
static int open_beside_samples(const struct events *events, struct perf_event_attr attributes,
			       pid_t tid, struct fd_list *out)
{
	for (size_t i = 0; i < events->cpus.count; i++) {
		int fd = perf_event_open(&attributes, tid, events->cpus.items[i]);
		if (fd < 0)
			return errno;
		array_push(out, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->sample_rings.items[i].fd) != 0)
			return errno;
	}
	return 0;
}

// Returns 0 or an errno.
static int open_switches(struct events *events, pid_t tid, bool starts_at_exec)
{
	struct perf_event_attr attributes = common_attributes(events, 0);
	attributes.config = PERF_COUNT_SW_DUMMY;
	attributes.sample_type = MESSAGE_ID_FIELDS;
	attributes.context_switch = 1;
	attributes.enable_on_exec = starts_at_exec && events->follows_waits;
	return events->follows_waits || events->serves_copiers
		       ? open_beside_samples(events, attributes, tid, &events->switch_events)
		       : 0;
}

void events_start_switches(struct events *events)
{
	if (!events->switches_are_on)
		fd_list_control(&events->switch_events, PERF_EVENT_IOC_ENABLE, NULL);
	events->switches_are_on = true;
}

void events_detach_all(struct events *events)
{
	fd_list_close(&events->switch_events);
	array_for_each (event, &events->group_events)
		close(event->fd);
	array_for_each (event, &events->attached_task_events)
		close(event->fd);
	events->group_events.count = events->attached_task_events.count = 0;
}

static void close_rings(struct events *events)
{
	events_detach_all(events);
	array_for_each (ring, &events->sample_rings)
		ring_close(ring);
	array_for_each (ring, &events->task_rings)
		ring_close(ring);
	events->sample_rings.count = events->task_rings.count = 0;
}

// Opens the group on one CPU, with a leader like `sampling`. Returns the leader's descriptor, which
// is the caller's, or -1 and sets errno.
static int open_group(struct events *events, const struct perf_event_attr *sampling, pid_t tid,
		      int cpu)
{
	const struct sampling_group *group = events->group;
	size_t pmu = machine_pmu_of_cpu(events->machine, cpu);
	struct perf_event_attr member = { .inherit = sampling->inherit,
					  .use_clockid = 1,
					  .clockid = sampling->clockid };
	int leader = -1;
	array_for_each (event, &group->events) {
		struct perf_event_attr attributes = leader < 0 ? *sampling : member;
		attributes.sample_period = leader < 0 ? group->period : 0;
		set_event(&attributes, event_code_on(event, pmu), group->modes);
		int fd = perf_event_open_in_group(&attributes, tid, cpu, leader);
		if (fd < 0) {
			int os_code = errno;
			fd_close(&leader);
			errno = os_code;
			return -1;
		}
		if (leader < 0)
			leader = fd;
		else
			array_push(&events->group_events, (struct group_event){ tid, fd });
	}
	return leader;
}

// Returns 0 or an errno, and says whether it was the mapping that failed.
static int open_rings(struct events *events, struct ring_list *rings,
		      struct perf_event_attr attributes, pid_t pid, size_t size,
		      bool *mapping_failed)
{
	bool is_group = events->group && rings == &events->sample_rings;
	array_for_each (cpu, &events->cpus) {
		struct ring ring = { .fd = is_group ? open_group(events, &attributes, pid, *cpu)
						    : perf_event_open(&attributes, pid, *cpu) };
		if (ring.fd < 0)
			return errno;
		int os_code = ring_map(&ring, size);
		array_push(rings, ring);
		if (os_code) {
			*mapping_failed = true;
			return os_code;
		}
	}
	return 0;
}

// A sample takes its full window in the ring, however little of it was copied.
static uint32_t window_for(const struct events *events, size_t ring_size, uint64_t rate)
{
	// The header, ids, time, period, and four words that count or describe what follows.
	size_t other_words = 9 + events->arch->register_count + 2 * events->value_count;
	uint64_t largest =
		MIN(UINT16_MAX / sizeof(uint64_t) - other_words, MAX_WINDOW / sizeof(uint64_t)) *
		sizeof(uint64_t);
	if (events->group && !events->group->follows_time)
		rate = MAX(rate, (uint64_t)BURST_RATE);
	uint64_t samples = MAX(rate * RING_MILLISECONDS / 1000, (uint64_t)RING_SAMPLES);
	uint64_t window = ring_size / samples / sizeof(uint64_t) * sizeof(uint64_t);
	return window > largest ? largest : MAX(window, (uint64_t)MIN_WINDOW);
}

static struct error *explain_refusal(int os_code, bool mapping_failed)
{
	if (mapping_failed)
		return error_advise(error_os(os_code, "cannot map the kernel's sample buffers"),
				    "allow more locked memory (ulimit -l), or end other profilers");
	struct error *err = error_os(os_code, "the kernel refuses to sample");
	long paranoid = perf_event_setting("paranoid", 0);
	if (os_code == EMFILE || os_code == ENFILE)
		return error_advise(err, "allow more open files (ulimit -n)");
	if (os_code == EACCES && paranoid > 2)
		return error_advise(err,
				    "kernel.perf_event_paranoid is %ld; lower it with: "
				    "sudo sysctl kernel.perf_event_paranoid=2",
				    paranoid);
	return error_advise(err,
			    "sear needs the perf_event_open system call; in a container, allow it "
			    "in the seccomp profile");
}

// What is allowed depends on more than the sysctls, so ask for the best and step down.
static bool ask_for_less(struct events *events, int os_code)
{
	if (os_code == EINVAL && events->value_count && !events->group_per_thread)
		events->group_per_thread = true;
	else if (os_code == EINVAL && events->counts_loss)
		events->counts_loss = false;
	else if (events->with_kernel && !events->group)
		events->with_kernel = false;
	else
		return false;
	return true;
}

static int open_clock(pid_t pid)
{
	struct perf_event_attr attributes = cpu_clock_attributes(0);
	attributes.inherit = attributes.enable_on_exec = 1;
	return perf_event_open(&attributes, pid, -1);
}

struct error *events_open(const struct events_request *request, pid_t pid, struct events **out)
{
	const struct sampling_group *group = request->group;
	uint64_t rate = request->rate;
	long limit = perf_event_setting("max_sample_rate", 100000);
	if (rate > (uint64_t)limit)
		return error_advise(
			error_new("a rate of %" PRIu64 " Hz is above the kernel's limit of %ld Hz",
				  rate, limit),
			"choose a lower --rate, or raise kernel.perf_event_max_sample_rate");
	AUTO(events_drop) struct events *events = NEW(struct events);
	*events =
		(struct events){ .arch = arch_host(),
				 .machine = request->machine,
				 .follows_waits = request->follows_waits,
				 .serves_copiers = request->serves_copiers,
				 .switches_are_on = request->follows_waits,
				 .group = group,
				 .clock_fd = group ? open_clock(pid) : -1,
				 .value_count =
					 group && group->events.count > 1 ? group->events.count : 0,
				 .period_ns = sampling_period_ns(rate),
				 .with_kernel = !group || group->modes != MODES_USER,
				 .counts_loss = true };
	online_cpus(&events->cpus);
	size_t ring_size = MAX_RING_SIZE;
	while (ring_size > 1 << 20 && ring_size * events->cpus.count > ALL_RINGS_SIZE)
		ring_size /= 2;

	for (;; close_rings(events)) {
		events->window = window_for(events, ring_size, rate);
		size_t task_ring_size = MAX(ring_size / 16, (size_t)MIN_RING_SIZE);
		bool mapping_failed = false;
		int os_code = open_rings(events, &events->sample_rings,
					 sample_attributes(events, ring_size), pid, ring_size,
					 &mapping_failed);
		if (!os_code)
			os_code = open_rings(events, &events->task_rings, task_attributes(events),
					     pid, task_ring_size, &mapping_failed);
		// The rings of an attachment are our own, and we are not followed.
		if (!os_code && pid != getpid())
			os_code = open_switches(events, pid, true);
		if (!os_code)
			break;
		if (mapping_failed && ring_size > MIN_RING_SIZE)
			ring_size /= 2;
		else if (mapping_failed || !ask_for_less(events, os_code))
			return explain_refusal(os_code, mapping_failed);
	}
	*out = take(&events);
	return NULL;
}

struct tally {
	uint64_t value, lost;
};

static void add_tally(const struct events *events, int fd, bool is_group, struct tally *sum)
{
	// A group's answer starts with its size, and then comes the leader.
	uint64_t words[1 + 2 * MAX_GROUP_EVENTS] = { 0 };
	if (read(fd, words, sizeof(words)) > 0) {
		sum->value += words[is_group];
		sum->lost += events->counts_loss ? words[is_group + 1] : 0;
	}
}

// Returns 0 or an errno.
static int join_rings(struct events *events, const struct ring_list *rings,
		      struct perf_event_attr attributes, pid_t tid)
{
	bool samples = rings == &events->sample_rings;
	attributes.enable_on_exec = 0;
	attributes.inherit &= tid != -1;
	attributes.exclude_idle = tid == -1 && !events->group;
	for (size_t i = 0; i < events->cpus.count; i++) {
		int cpu = events->cpus.items[i];
		int fd = samples && events->group ? open_group(events, &attributes, tid, cpu)
						  : perf_event_open(&attributes, tid, cpu);
		if (fd < 0)
			return errno;
		if (samples)
			array_push(&events->group_events, (struct group_event){ tid, fd, true, i });
		else
			array_push(&events->attached_task_events, (struct group_event){ tid, fd });
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->items[i].fd) != 0)
			return errno;
	}
	return 0;
}

static void enable_from(const struct events *events, size_t first)
{
	for (size_t i = first; i < events->group_events.count; i++)
		if (events->group_events.items[i].leads)
			ioctl(events->group_events.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

int events_attach(struct events *events, pid_t tid)
{
	return join_rings(events, &events->task_rings, task_attributes(events), tid)
		       ?: join_rings(events, &events->sample_rings, sample_attributes(events, 0),
				     tid)
		       ?: open_switches(events, tid, false);
}

void events_enable_attached(struct events *events)
{
	array_for_each (event, &events->attached_task_events)
		ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
	if (events->follows_waits)
		fd_list_control(&events->switch_events, PERF_EVENT_IOC_ENABLE, NULL);
	enable_from(events, 0);
}

void events_thread_began(struct events *events, pid_t tid)
{
	if (!events->group_per_thread)
		return;
	events->threads_followed++;
	size_t first = events->group_events.count;
	if (events->is_disabled ||
	    join_rings(events, &events->sample_rings, sample_attributes(events, 0), tid))
		events->threads_missed++;
	enable_from(events, first);
}

void events_thread_ended(struct events *events, pid_t tid)
{
	if (!events->group_per_thread)
		return;
	struct tally tally = { 0 };
	size_t kept = 0;
	array_for_each (event, &events->group_events) {
		if (event->tid != tid) {
			events->group_events.items[kept++] = *event;
			continue;
		}
		if (event->leads)
			add_tally(events, event->fd, true, &tally);
		close(event->fd);
	}
	events->group_events.count = kept;
	events->lost_in_ended_threads += tally.lost;
}

int events_open_extra_timer(const struct events *events, pid_t tid, uint64_t period_ns,
			    struct fd_list *out)
{
	struct perf_event_attr attributes = sample_attributes(events, 0);
	attributes.sample_period = period_ns;
	attributes.sample_stack_user = MIN(events->window, (uint32_t)EXTRA_TIMER_WINDOW);
	attributes.disabled = attributes.enable_on_exec = 0;
	return open_beside_samples(events, attributes, tid, out);
}

struct record_layout events_layout(const struct events *events, const struct ring_list *rings)
{
	return (struct record_layout){ .arch = events->arch,
				       .has_kernel_stack = events->with_kernel,
				       .has_period = !events->group,
				       .is_task_ring = rings == &events->task_rings,
				       .value_count = events->value_count,
				       .values_have_loss = events->counts_loss };
}

void events_disable(struct events *events)
{
	array_for_each (ring, &events->sample_rings)
		ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
	array_for_each (event, &events->group_events)
		if (event->leads)
			ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (events->group)
		ioctl(events->clock_fd, PERF_EVENT_IOC_DISABLE, 0);
	fd_list_control(&events->switch_events, PERF_EVENT_IOC_DISABLE, NULL);
	events->is_disabled = true;
}

struct event_totals events_totals(const struct events *events)
{
	struct tally samples = { .lost = events->lost_in_ended_threads };
	struct tally tasks = { 0 };
	struct tally clock = { 0 };
	array_for_each (ring, &events->sample_rings)
		add_tally(events, ring->fd, events->value_count, &samples);
	array_for_each (event, &events->group_events)
		if (event->leads)
			add_tally(events, event->fd, events->value_count, &samples);
	array_for_each (event, &events->attached_task_events)
		add_tally(events, event->fd, false, &tasks);
	array_for_each (ring, &events->task_rings)
		add_tally(events, ring->fd, false, &tasks);
	if (events->group)
		add_tally(events, events->clock_fd, false, &clock);
	return (struct event_totals){ events->group ? clock.value : samples.value, samples.lost,
				      tasks.lost };
}

uint64_t events_lost_in_ring(const struct events *events, uint32_t ring)
{
	struct tally samples = { 0 };
	add_tally(events, events->sample_rings.items[ring].fd, events->value_count, &samples);
	array_for_each (event, &events->group_events)
		if (event->leads && event->ring == ring)
			add_tally(events, event->fd, events->value_count, &samples);
	return samples.lost;
}

void events_free(struct events *events)
{
	if (!events)
		return;
	close_rings(events);
	free(events->sample_rings.items);
	free(events->task_rings.items);
	free(events->group_events.items);
	free(events->attached_task_events.items);
	free(events->switch_events.items);
	free(events->cpus.items);
	fd_close(&events->clock_fd);
	free(events);
}
