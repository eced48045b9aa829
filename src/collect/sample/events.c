#include "collect/sample/events.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "collect/sample/message.h"
#include "pmu/event.h"

enum {
	MAX_WINDOW = 65280, // with the other fields, a record must stay under 64 KiB
	MIN_WINDOW = 4096,
	MAX_RING_SIZE = 8 << 20,
	MIN_RING_SIZE = 32 << 10,
	ALL_RINGS_SIZE = 32 << 20,
	// A ring must hold this many samples, and those of this long, for the reader to keep up.
	RING_SAMPLES = 15,
	RING_MILLISECONDS = 12,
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
	attributes.exclude_kernel = !events->with_kernel;
	attributes.exclude_callchain_user = 1;
	attributes.sample_regs_user = arch_perf_register_mask(events->arch);
	attributes.sample_stack_user = events->window;
	attributes.wakeup_watermark = ring_size / 8;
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

static void close_rings(struct events *events)
{
	array_for_each (ring, &events->sample_rings)
		ring_close(ring);
	array_for_each (ring, &events->task_rings)
		ring_close(ring);
	events->sample_rings.count = events->task_rings.count = 0;
}

// Returns 0 or an errno, and says whether it was the mapping that failed.
static int open_rings(struct ring_list *rings, struct perf_event_attr attributes, pid_t pid,
		      const struct cpu_list *cpus, size_t size, bool *mapping_failed)
{
	array_for_each (cpu, cpus) {
		struct ring ring = { .fd = perf_event_open(&attributes, pid, *cpu) };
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
static uint32_t window_for(size_t ring_size, uint64_t rate)
{
	uint64_t samples = MAX(rate * RING_MILLISECONDS / 1000, (uint64_t)RING_SAMPLES);
	uint64_t window = ring_size / samples / sizeof(uint64_t) * sizeof(uint64_t);
	return window > MAX_WINDOW ? MAX_WINDOW : MAX(window, (uint64_t)MIN_WINDOW);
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

struct error *events_open(const struct arch *arch, pid_t pid, uint64_t rate, struct events **out)
{
	long limit = perf_event_setting("max_sample_rate", 100000);
	if (rate > (uint64_t)limit)
		return error_advise(
			error_new("a rate of %" PRIu64 " Hz is above the kernel's limit of %ld Hz",
				  rate, limit),
			"choose a lower --rate, or raise kernel.perf_event_max_sample_rate");
	AUTO_ARRAY struct cpu_list cpus = { 0 };
	online_cpus(&cpus);
	AUTO(events_drop) struct events *events = NEW(struct events);
	// A little off the round number, so as not to keep step with the program's own timers.
	*events = (struct events){ .arch = arch,
				   .period_ns = (NS_PER_SECOND + 1300 * NS_PER_US) / rate,
				   .with_kernel = true,
				   .counts_loss = true };
	size_t ring_size = MAX_RING_SIZE;
	while (ring_size > 1 << 20 && ring_size * cpus.count > ALL_RINGS_SIZE)
		ring_size /= 2;

	// What is allowed depends on more than the sysctls, so ask for the best and step down.
	for (;; close_rings(events)) {
		events->window = window_for(ring_size, rate);
		size_t task_ring_size = MAX(ring_size / 16, (size_t)MIN_RING_SIZE);
		bool mapping_failed = false;
		int os_code =
			open_rings(&events->sample_rings, sample_attributes(events, ring_size), pid,
				   &cpus, ring_size, &mapping_failed);
		if (!os_code)
			os_code = open_rings(&events->task_rings, task_attributes(events), pid,
					     &cpus, task_ring_size, &mapping_failed);
		if (!os_code)
			break;
		if (mapping_failed && ring_size > MIN_RING_SIZE)
			ring_size /= 2;
		else if (!mapping_failed && os_code == EINVAL && events->counts_loss)
			events->counts_loss = false;
		else if (!mapping_failed && events->with_kernel)
			events->with_kernel = false;
		else
			return explain_refusal(os_code, mapping_failed);
	}
	*out = take(&events);
	return NULL;
}

void events_disable(const struct events *events)
{
	array_for_each (ring, &events->sample_rings)
		ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct reading {
	uint64_t value, lost;
};

static struct reading read_all(const struct ring_list *rings)
{
	struct reading sum = { 0 };
	array_for_each (ring, rings) {
		struct reading one = { 0 };
		if (read(ring->fd, &one, sizeof(one)) > 0) {
			sum.value += one.value;
			sum.lost += one.lost;
		}
	}
	return sum;
}

struct event_totals events_totals(const struct events *events)
{
	struct reading samples = read_all(&events->sample_rings);
	return (struct event_totals){ samples.value, samples.lost,
				      read_all(&events->task_rings).lost };
}

void events_free(struct events *events)
{
	if (!events)
		return;
	close_rings(events);
	free(events->sample_rings.items);
	free(events->task_rings.items);
	free(events);
}
