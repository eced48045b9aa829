// Order needs no safety margin. Each round notes the time first and hands on only what is older.
// A record that caused a later one, such as the mapping that a sample runs in, was complete before
// that one was stamped, and so is in the same round or an earlier one.
//
// The thread shares no lock with the sampler's, and even frees its own messages: among many busy
// threads, one that loses its CPU while it holds a lock gets it back only after the rings have
// overflowed.
#include "collect/sample/perf/inbox.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"

// Those who post wait sooner than the rings do, as that loses no sample.
enum {
	MAX_HELD_BYTES = 48 << 20,
	MAX_HELD_FOR_POSTS = 24 << 20,
	// How much is copied in one round before samples are thinned a little, and a lot.
	ROUND_BYTES = 320 << 10,
	MAX_ROUND_BYTES = 640 << 10,
	// A ring that holds this many turns of threads has waited long, on a crowded CPU. Fresh
	// pages for its samples would make the next wait longer still, so its bytes count this many
	// times.
	CROWDED_TURNS = 6,
	CROWDED_FACTOR = 16,
	MAX_SKIPPED = 15,
	ROOM_WAIT_US = 500,
	CONTINUED_SLOTS = 1021,
	BUSY_WAIT_MS = 1,
	// Each time that a CPU falls idle, it looks for a thread that waits on another, such as one
	// whose stack is being copied. So beside copiers we wake less often, if the rate allows.
	COPYING_WAIT_MS = 3,
	IDLE_WAIT_MS = 8
};

// Messages that any thread may add to, and one takes all of.
struct queue {
	_Atomic(struct message *) newest;
};

struct inbox {
	struct events *events;
	pthread_t thread;
	int wake_fd, ready_fd, alarm_fd;
	struct message_list unsorted; // the thread's own
	struct queue posted, ready, used;
	atomic_size_t held_bytes;
	// The times of recent samples that a copier has continued, by their hash.
	_Atomic uint64_t continued[CONTINUED_SLOTS];
	atomic_bool closing, closed;
};

static void queue_add(struct queue *queue, struct message *message)
{
	message->next = queue->newest;
	while (!atomic_compare_exchange_weak(&queue->newest, &message->next, message))
		continue;
}

// Appends them, oldest first.
static void queue_take_all(struct queue *queue, struct message_list *out)
{
	struct message *newest = atomic_exchange(&queue->newest, NULL);
	size_t end = out->count;
	for (struct message *message = newest; message; message = message->next)
		end++;
	array_extend(out, end);
	for (struct message *message = newest; message; message = message->next)
		out->items[--end] = message;
}

static void queue_free_all(struct queue *queue)
{
	for (struct message *next, *message = atomic_exchange(&queue->newest, NULL); message;
	     message = next) {
		next = message->next;
		free(message);
	}
}

static size_t weight_of(const struct message *message)
{
	return sizeof(*message) + message->size;
}

static int by_time(const void *left, const void *right)
{
	return COMPARE((*(struct message *const *)left)->time_ns,
		       (*(struct message *const *)right)->time_ns);
}

struct round {
	bool is_full; // the sampler is far behind
	size_t bytes; // added to `unsorted`
};

// Among many busy threads, ours get as small a share of the CPUs as each of those, and the longer
// one runs, the longer it then waits. So a round that finds much to do takes fewer samples, and
// each stands for those that it skips: first of its own thread, and then of any.
static bool may_skip(const struct inbox *inbox, const struct round *round, size_t ring_bytes,
		     const struct message *kept, const struct sample_record *next)
{
	if (kept->sample.skipped == MAX_SKIPPED || kept->sample.period != next->period ||
	    (next->period && next->period != inbox->events->period_ns) ||
	    inbox->continued[next->at.time_ns % CONTINUED_SLOTS] == next->at.time_ns)
		return false;
	if (kept->tid == next->at.tid)
		return round->is_full || ring_bytes > ROUND_BYTES;
	// Counters, and the time that threads wait, are kept by thread.
	return !inbox->events->value_count && !inbox->events->follows_waits &&
	       (round->is_full || ring_bytes > MAX_ROUND_BYTES);
}

static void read_ring(struct inbox *inbox, const struct ring_list *rings, uint32_t index,
		      struct round *round)
{
	struct record_layout layout = events_layout(inbox->events, rings);
	layout.ring = index;
	struct ring *ring = &rings->items[index];
	struct message *kept = NULL; // the latest sample
	size_t bytes = 0;
	size_t turns = 0;
	struct perf_event_header header;
	struct cursor body;
	for (ring_begin(ring); ring_next(ring, &header, &body); ring_end(ring)) {
		struct message *message = NULL;
		struct sample_record record;
		if (header.type != PERF_RECORD_SAMPLE) {
			message = message_from_record(&layout, &header, body);
		} else if (!sample_record_parse(&layout, body, &record)) {
			continue;
		} else if (kept && may_skip(inbox, round,
					    bytes * (turns < CROWDED_TURNS ? 1 : CROWDED_FACTOR),
					    kept, &record)) {
			kept->sample.skipped++;
			kept->sample.totals = record.totals;
		} else {
			turns += kept && kept->tid != record.at.tid;
			message = kept = message_of_sample(&record, header.misc, index);
		}
		if (message) {
			array_push(&inbox->unsorted, message);
			bytes += weight_of(message);
		}
	}
	round->bytes += bytes;
}

static void read_rings(struct inbox *inbox, const struct ring_list *rings, struct round *round)
{
	for (uint32_t index = 0; index < rings->count; index++)
		read_ring(inbox, rings, index, round);
}

// Returns whether there was any.
static bool hand_on(struct inbox *inbox, uint64_t until_ns)
{
	queue_take_all(&inbox->posted, &inbox->unsorted);
	array_sort(&inbox->unsorted, by_time);
	size_t count = inbox->unsorted.count;
	size_t held_back = 0;
	array_for_each (message, &inbox->unsorted) {
		if ((*message)->time_ns <= until_ns)
			queue_add(&inbox->ready, *message);
		else
			inbox->unsorted.items[held_back++] = *message;
	}
	inbox->unsorted.count = held_back;
	return held_back < count;
}

// Returns whether anything came.
static bool run_round(struct inbox *inbox)
{
	// Meanwhile the rings fill up, and the kernel counts what is lost.
	while (inbox->held_bytes > MAX_HELD_BYTES && inbox->ready.newest)
		usleep(ROOM_WAIT_US);
	queue_free_all(&inbox->used);
	bool last = inbox->closing;
	struct round round = { .is_full = inbox->held_bytes > MAX_HELD_BYTES / 4 };
	uint64_t start_ns = clock_now_ns();
	read_rings(inbox, &inbox->events->task_rings, &round);
	read_rings(inbox, &inbox->events->sample_rings, &round);
	inbox->held_bytes += round.bytes;
	bool has_news = hand_on(inbox, last ? UINT64_MAX : start_ns);
	inbox->closed = last;
	if (has_news || last)
		eventfd_write(inbox->ready_fd, 1);
	return round.bytes;
}

// While samples flow, a timer of our own wakes us: a wake-up for each would cost the program time.
static void *drain(void *context)
{
	struct inbox *inbox = context;
	thread_prefer_low_latency();
	AUTO_ARRAY ARRAY(struct pollfd) watched = { 0 };
	array_push(&watched, (struct pollfd){ inbox->wake_fd, POLLIN, 0 });
	array_for_each (ring, &inbox->events->task_rings)
		array_push(&watched, (struct pollfd){ ring->fd, POLLIN, 0 });
	size_t without_sample_rings = watched.count;
	array_for_each (ring, &inbox->events->sample_rings)
		array_push(&watched, (struct pollfd){ ring->fd, POLLIN, 0 });

	uint64_t few_periods_ms = COPYING_WAIT_MS * inbox->events->period_ns / NS_PER_MS;
	int copying_wait_ms =
		(int)MAX(MIN(few_periods_ms, (uint64_t)COPYING_WAIT_MS), (uint64_t)BUSY_WAIT_MS);
	for (int wait_ms = BUSY_WAIT_MS; !inbox->closed;) {
		// For copiers, each sample brings a wake-up, which only one who polls the ring
		// gets.
		bool by_timer = inbox->events->serves_copiers && wait_ms < IDLE_WAIT_MS / 2;
		poll(watched.items, by_timer ? without_sample_rings : watched.count,
		     inbox->unsorted.count ? 0 : wait_ms);
		eventfd_t ignored;
		if (watched.items[0].revents)
			eventfd_read(inbox->wake_fd, &ignored);
		array_for_each (entry, &watched)
			if (entry->revents & (POLLHUP | POLLERR))
				entry->fd = -1;
		// A wait is seen only if we come before it is over.
		bool is_busy = run_round(inbox) || inbox->events->follows_waits;
		if (inbox->events->running_copiers && !inbox->events->follows_waits)
			wait_ms = copying_wait_ms;
		else
			wait_ms = is_busy ? BUSY_WAIT_MS : MIN(wait_ms + 1, IDLE_WAIT_MS);
	}
	return NULL;
}

static void release(struct inbox *inbox)
{
	fd_close(&inbox->wake_fd);
	free(inbox->unsorted.items);
	fd_close(&inbox->ready_fd);
	queue_free_all(&inbox->used);
	free(inbox);
}

struct error *inbox_start(struct events *events, int alarm_fd, struct inbox **out)
{
	struct inbox *inbox = NEW(struct inbox);
	*inbox = (struct inbox){ .events = events,
				 .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				 .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				 .alarm_fd = alarm_fd };
	int os_code = inbox->wake_fd < 0 || inbox->ready_fd < 0
			      ? errno
			      : thread_start(&inbox->thread, drain, inbox);
	if (os_code) {
		release(inbox);
		return error_os(os_code, "cannot start the thread that reads samples");
	}
	*out = inbox;
	return NULL;
}

bool inbox_take(struct inbox *inbox, uint64_t timeout_ns, struct message_list *batch)
{
	array_for_each (message, batch) {
		inbox->held_bytes -= weight_of(*message);
		queue_add(&inbox->used, *message);
	}
	batch->count = 0;
	enum { READY, ALARM };
	struct pollfd watched[] = {
		[READY] = { inbox->ready_fd, POLLIN }, [ALARM] = { inbox->alarm_fd, POLLIN }
	};
	struct timespec timeout = timespec_from_ns(inbox->closed ? 0 : timeout_ns);
	ppoll(watched, COUNT_OF(watched), &timeout, NULL);
	eventfd_t ignored;
	if (watched[READY].revents)
		eventfd_read(inbox->ready_fd, &ignored);
	if (watched[ALARM].revents)
		inbox->alarm_fd = -1;
	bool was_closed = inbox->closed;
	queue_take_all(&inbox->ready, batch);
	return batch->count || !was_closed;
}

void inbox_post(struct inbox *inbox, struct message *message, bool urgent)
{
	if (message->kind == MESSAGE_OUTER_STACK)
		inbox->continued[message->outer.sample_ns % CONTINUED_SLOTS] =
			message->outer.sample_ns;
	inbox->held_bytes += weight_of(message);
	queue_add(&inbox->posted, message);
	if (urgent)
		eventfd_write(inbox->wake_fd, 1);
	while (!urgent && inbox->held_bytes > MAX_HELD_FOR_POSTS)
		usleep(ROOM_WAIT_US);
}

void inbox_close(struct inbox *inbox)
{
	inbox->closing = true;
	eventfd_write(inbox->wake_fd, 1);
}

void inbox_free(struct inbox *inbox)
{
	if (!inbox)
		return;
	pthread_join(inbox->thread, NULL);
	release(inbox);
}
