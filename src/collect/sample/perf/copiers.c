#include "collect/sample/perf/copiers.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "process/proc.h"

enum {
	HINT_SLOTS = 8192,
	IDLE_MS = 1000,
	// The thread runs at least this many times as long as its copies take.
	RUN_PER_COPY = 5,
	COMPARED_BYTES = 1024,
};

// Its fields are read without a lock. A torn hint only makes one copy too short or too long.
struct hint_slot {
	_Atomic pid_t tid;
	_Atomic uint64_t top, guess, elsewhere;
};

struct copier {
	struct copiers *all;
	uint32_t ring_index;
	pthread_t thread;
	bool was_started;
	atomic_bool is_running, cannot_pin;

	// The thread's own.
	struct ring ring; // a second position in the inbox's ring, which frees no room
	uint64_t copied_ns, rest_until_ns, last_cost_ns;
};

struct copiers {
	struct events *events;
	struct inbox *inbox;
	int dismissal_fd;
	atomic_int refusal;
	struct hint_slot hints[HINT_SLOTS];				// by thread id
	_Atomic(const struct interpreted_process *) probed[HINT_SLOTS]; // by process id
	struct copier by_ring[];
};

void copiers_set_hint(struct copiers *copiers, pid_t tid, struct copy_hint hint)
{
	struct hint_slot *slot = &copiers->hints[tid % HINT_SLOTS];
	slot->top = hint.top;
	slot->guess = hint.guess;
	slot->elsewhere = hint.elsewhere;
	slot->tid = tid;
}

static struct copy_hint hint_for(const struct copiers *copiers, pid_t tid)
{
	const struct hint_slot *slot = &copiers->hints[(uint32_t)tid % HINT_SLOTS];
	return slot->tid == tid ? (struct copy_hint){ slot->top, slot->guess, slot->elsewhere }
				: (struct copy_hint){ .guess = FIRST_COPY_GUESS };
}

void copiers_set_probe(struct copiers *copiers, const struct interpreted_process *process)
{
	copiers->probed[process->pid % HINT_SLOTS] = process;
}

static const struct interpreted_process *probe_for(const struct copiers *copiers, pid_t pid)
{
	const struct interpreted_process *process = copiers->probed[(uint32_t)pid % HINT_SLOTS];
	return process && process->pid == pid ? process : NULL;
}

// False if the ring has no new sample. Earlier ones are of threads that have run on since.
static bool find_latest_sample(struct copier *copier, struct sample_record *out)
{
	struct ring *ring = &copier->ring;
	ring_begin(ring);
	// What we have not seen for so long may have been overwritten.
	if (ring->head - ring->tail > ring->size / 2)
		ring->tail = ring->head;
	struct perf_event_header header;
	struct cursor body;
	struct cursor latest = { 0 };
	while (ring_next(ring, &header, &body))
		if (header.type == PERF_RECORD_SAMPLE)
			latest = body;
	const struct events *events = copier->all->events;
	struct record_layout layout = events_layout(events, &events->sample_rings);
	return sample_record_parse(&layout, latest, out) && out->has_registers;
}

static bool is_unchanged(struct copiers *copiers, const struct sample_record *sample, size_t offset,
			 size_t size)
{
	char now[COMPARED_BYTES];
	errno = 0;
	if (process_read(sample->at.tid, sample->window.address + offset, now, size) == size)
		return memcmp(now, sample->window.bytes + offset, size) == 0;
	if (errno == EPERM || errno == EACCES)
		copiers->refusal = errno;
	return false;
}

// Catches a thread that ran on for a moment between the sample and its loss of the CPU. The inner
// end is the first to change, and the outer end is where the copy must fit on.
static bool window_is_unchanged(struct copiers *copiers, const struct sample_record *sample)
{
	size_t size = MIN(sample->window.size, (size_t)COMPARED_BYTES);
	return is_unchanged(copiers, sample, 0, size) &&
	       is_unchanged(copiers, sample, sample->window.size - size, size);
}

// The message has room for the findings at its start.
static void add_findings(struct message *message, const struct interpreted_process *process,
			 const struct sample_record *sample, uint64_t top)
{
	struct stack_memory memory = { .pieces = { sample->window, message->outer.pieces[0] } };
	struct findings *findings = (struct findings *)message->bytes;
	interpreters_probe(
		process,
		&(struct probed_thread){ sample->at.tid, &sample->registers, &memory, top },
		findings);
	message->outer.findings = findings;
}

// NULL if there is nothing to add to the window.
static struct message *copy_outer_stack(struct copiers *copiers, const struct sample_record *sample)
{
	struct copy_hint hint = hint_for(copiers, sample->at.tid);
	uint64_t sp = sample->window.address;
	uint64_t start = sp + sample->window.size;
	bool knows_top = hint.top >= sp && hint.top - sp <= MAX_COPY;
	struct stack_piece wanted[] = {
		{ start, .size = knows_top ? hint.top - MIN(start, hint.top) : hint.guess },
		{ hint.elsewhere, .size = hint.elsewhere ? hint.guess : 0 },
	};
	const struct interpreted_process *probed = probe_for(copiers, sample->at.pid);
	size_t head = probed ? sizeof(struct findings) : 0;
	size_t room = head + wanted[0].size + wanted[1].size;
	if (!room || !window_is_unchanged(copiers, sample))
		return NULL;
	AUTO_FREE struct message *message = message_new(MESSAGE_OUTER_STACK, 0, room);
	message->size = head;
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		size_t size = wanted[i].size;
		if (size)
			wanted[i].size =
				process_read(sample->at.tid, wanted[i].address,
					     message->bytes + message->size, wanted[i].size);
		message->outer.goes_on[i] = size && wanted[i].size == size;
		message->outer.pieces[i] = wanted[i];
		message->size += wanted[i].size;
	}
	message->pid = sample->at.pid;
	message->tid = sample->at.tid;
	message->outer.sample_ns = sample->at.time_ns;
	if (!message->size)
		return NULL;
	// A guess is often far too large.
	message = must_realloc(message, 1, sizeof(*message) + message->size);
	message->outer.pieces[0].bytes = message->bytes + head;
	message->outer.pieces[1].bytes = message->bytes + head + wanted[0].size;
	if (probed)
		add_findings(message, probed, sample, knows_top ? hint.top : 0);
	message->time_ns = clock_now_ns();
	return take(&message);
}

static void serve_sample(struct copier *copier)
{
	struct sample_record sample;
	uint64_t start_ns = clock_now_ns();
	if (!find_latest_sample(copier, &sample) || start_ns < copier->rest_until_ns ||
	    start_ns > sample.at.time_ns + 2 * HANDOVER_NS)
		return;
	uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	struct message *message = copy_outer_stack(copier->all, &sample);
	if (!message)
		return;
	// One slow copy alone has met fresh pages.
	uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
	copier->rest_until_ns =
		message->time_ns + MIN(cost_ns, copier->last_cost_ns) * RUN_PER_COPY;
	copier->last_cost_ns = cost_ns;
	copier->copied_ns = message->time_ns;
	inbox_post(copier->all->inbox, message, false);
}

static void *run(void *context)
{
	struct copier *copier = context;
	struct events *events = copier->all->events;
	thread_prefer_low_latency();
	copier->cannot_pin = !thread_pin_to_cpu(events->cpus.items[copier->ring_index]);
	ring_begin(&copier->ring);
	copier->ring.tail = copier->ring.head;
	copier->copied_ns = clock_now_ns();
	enum { RING, DISMISSAL };
	struct pollfd watched[] = { [RING] = { copier->ring.fd, POLLIN },
				    [DISMISSAL] = { copier->all->dismissal_fd, POLLIN } };
	// With a time-out, each wait would set a timer, which is slow in a virtual machine.
	while (!copier->cannot_pin && clock_now_ns() - copier->copied_ns < IDLE_MS * NS_PER_MS) {
		poll(watched, COUNT_OF(watched), -1);
		if (watched[DISMISSAL].revents || watched[RING].revents & ~POLLIN)
			break;
		serve_sample(copier);
	}
	events->running_copiers--;
	copier->is_running = false;
	return NULL;
}

struct copiers *copiers_new(struct events *events, struct inbox *inbox)
{
	size_t count = events->sample_rings.count;
	struct copiers *copiers = must_zalloc(1, sizeof(*copiers) + count * sizeof(struct copier));
	copiers->events = events;
	copiers->inbox = inbox;
	copiers->dismissal_fd = eventfd(0, EFD_CLOEXEC);
	for (size_t i = 0; i < count; i++) {
		const struct ring *ring = &events->sample_rings.items[i];
		copiers->by_ring[i] = (struct copier){
			copiers, i, .ring = { ring->fd, ring->control, ring->data, ring->size }
		};
	}
	return copiers;
}

void copiers_start(struct copiers *copiers, uint32_t ring)
{
	struct copier *copier = &copiers->by_ring[ring];
	if (copier->is_running || copier->cannot_pin || copiers->dismissal_fd < 0)
		return;
	if (copier->was_started)
		pthread_join(copier->thread, NULL);
	events_start_switches(copiers->events);
	copiers->events->running_copiers++;
	copier->is_running = true;
	copier->was_started = thread_start(&copier->thread, run, copier) == 0;
	if (!copier->was_started) {
		copiers->events->running_copiers--;
		copier->is_running = false;
	}
}

int copiers_refusal(const struct copiers *copiers)
{
	return copiers->refusal;
}

bool copiers_dismiss(struct copiers *copiers)
{
	eventfd_write(copiers->dismissal_fd, 1);
	for (size_t i = 0; i < copiers->events->sample_rings.count; i++)
		if (copiers->by_ring[i].is_running)
			return false;
	return true;
}

void copiers_free(struct copiers *copiers)
{
	if (!copiers)
		return;
	for (size_t i = 0; i < copiers->events->sample_rings.count; i++) {
		if (copiers->by_ring[i].was_started)
			pthread_join(copiers->by_ring[i].thread, NULL);
		free(copiers->by_ring[i].ring.unwrapped.items);
	}
	fd_close(&copiers->dismissal_fd);
	free(copiers);
}
