#include "collect/stat/migrations.h"

#include <poll.h>

#include "base/clock.h"
#include "pmu/event.h"

// Each fork copies one event for each CPU, which would slow a program on a larger machine.
enum { MAX_CPUS = 32, RING_SIZE = 256 << 10 };

struct sighting {
	uint64_t time_ns;
	uint32_t tid, ring;
};

void migrations_open(struct migrations *migrations, const struct child *child)
{
	AUTO_ARRAY struct cpu_list cpus = { 0 };
	online_cpus(&cpus);
	if (cpus.count > MAX_CPUS || child->exit_fd < 0)
		return;
	struct perf_event_attr attributes = cpu_clock_attributes(0);
	attributes.config = PERF_COUNT_SW_DUMMY;
	attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attributes.context_switch = attributes.sample_id_all = 1;
	attributes.inherit = attributes.enable_on_exec = attributes.watermark = 1;
	attributes.wakeup_watermark = RING_SIZE / 4;
	array_for_each (cpu, &cpus) {
		struct ring ring = { .fd = perf_event_open(&attributes, child->pid, *cpu) };
		bool works = ring.fd >= 0 && ring_map(&ring, RING_SIZE) == 0;
		array_push(&migrations->rings, ring);
		if (!works) {
			migrations_close(migrations);
			return;
		}
	}
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct sighting *)left)->time_ns,
		       ((const struct sighting *)right)->time_ns);
}

static void read_ring(struct migrations *migrations, struct ring *ring)
{
	struct perf_event_header header;
	struct cursor body;
	ring_begin(ring);
	// The kernel reports a loss only with the next record, which may never come.
	migrations->lost_any |= ring->head - ring->tail > RING_SIZE - 64;
	while (ring_next(ring, &header, &body)) {
		migrations->lost_any |= header.type == PERF_RECORD_LOST;
		if (header.type != PERF_RECORD_SWITCH)
			continue;
		cursor_u32(&body); // the process
		uint32_t tid = cursor_u32(&body);
		array_push(&migrations->sightings,
			   (struct sighting){ cursor_u64(&body), tid,
					      ring - migrations->rings.items });
	}
	ring_end(ring);
}

// Records newer than `until_ns` wait for the next round, since an earlier one may yet arrive in
// another ring.
static void count_round(struct migrations *migrations, uint64_t until_ns)
{
	array_for_each (ring, &migrations->rings)
		read_ring(migrations, ring);
	array_sort(&migrations->sightings, by_time);
	size_t held_back = 0;
	array_for_each (sighting, &migrations->sightings) {
		if (sighting->time_ns > until_ns) {
			migrations->sightings.items[held_back++] = *sighting;
			continue;
		}
		uint32_t *last = map_slot(&migrations->ring_by_thread, sighting->tid);
		migrations->count += *last && *last != sighting->ring + 1;
		*last = sighting->ring + 1;
	}
	migrations->sightings.count = held_back;
}

bool migrations_follow(struct migrations *migrations, struct child *child, uint64_t timeout_ns)
{
	if (!migrations->rings.count)
		return child_wait_for(child, timeout_ns);
	uint64_t end_ns = clock_now_ns() + timeout_ns;
	AUTO_ARRAY ARRAY(struct pollfd) watched = { 0 };
	array_push(&watched, (struct pollfd){ child->exit_fd, POLLIN });
	array_for_each (ring, &migrations->rings)
		array_push(&watched, (struct pollfd){ ring->fd, POLLIN });
	bool ended = false;
	for (uint64_t now_ns; !ended && (now_ns = clock_now_ns()) < end_ns;) {
		struct timespec left = timespec_from_ns(end_ns - now_ns);
		if (ppoll(watched.items, watched.count, &left, NULL) < 0)
			continue;
		ended = watched.items[0].revents;
		array_for_each (entry, &watched)
			if (entry->revents & (POLLHUP | POLLERR))
				entry->fd = -1;
		count_round(migrations, ended ? UINT64_MAX : clock_now_ns());
	}
	if (ended)
		child_wait(child);
	return ended;
}

void migrations_close(struct migrations *migrations)
{
	array_for_each (ring, &migrations->rings)
		ring_close(ring);
	free(migrations->rings.items);
	free(migrations->sightings.items);
	map_release(&migrations->ring_by_thread);
	*migrations = (struct migrations){ 0 };
}
