// Order needs no safety margin. Each round notes the time first and hands on only what is older.
// A record that caused a later one, such as the mapping that a sample runs in, was complete before
// that one was stamped, and so is in the same round or an earlier one.
#include "collect/sample/inbox.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"

// Stoppers wait sooner than the rings do: that holds up their threads, but loses no sample.
enum {
	MAX_HELD_BYTES = 48 << 20,
	MAX_HELD_FOR_POSTS = 8 << 20,
	BUSY_WAIT_MS = 1,
	IDLE_WAIT_MS = 8
};

struct inbox {
	struct events *events;
	pthread_t thread;
	int wake_fd, alarm_fd;
	struct message_list unsorted; // the thread's own

	pthread_mutex_t lock;
	pthread_cond_t has_ready, has_room;
	struct message_list posted, ready;
	size_t held_bytes;
	bool closing, closed, alarmed;
};

static size_t weight_of(const struct message *message)
{
	return sizeof(*message) + message->size;
}

static int by_time(const void *left, const void *right)
{
	return COMPARE((*(struct message *const *)left)->time_ns,
		       (*(struct message *const *)right)->time_ns);
}

// Returns the bytes that it added to `unsorted`.
static size_t read_rings(struct inbox *inbox, const struct ring_list *rings)
{
	struct events *events = inbox->events;
	struct record_layout layout = { events->arch, events->with_kernel,
					rings == &events->task_rings, events->value_count,
					events->counts_loss };
	size_t bytes = 0;
	array_for_each (ring, rings) {
		struct perf_event_header header;
		struct cursor body;
		layout.ring = ring - rings->items;
		ring_begin(ring);
		while (ring_next(ring, &header, &body)) {
			struct message *message = message_from_record(&layout, &header, body);
			ring_end(ring);
			if (message) {
				array_push(&inbox->unsorted, message);
				bytes += weight_of(message);
			}
		}
	}
	return bytes;
}

static void hand_on(struct inbox *inbox, uint64_t until_ns)
{
	array_for_each (message, &inbox->posted)
		array_push(&inbox->unsorted, *message);
	inbox->posted.count = 0;
	array_sort(&inbox->unsorted, by_time);
	size_t held_back = 0;
	array_for_each (message, &inbox->unsorted) {
		if ((*message)->time_ns <= until_ns)
			array_push(&inbox->ready, *message);
		else
			inbox->unsorted.items[held_back++] = *message;
	}
	inbox->unsorted.count = held_back;
}

// Returns whether anything came.
static bool run_round(struct inbox *inbox, bool alarmed)
{
	pthread_mutex_lock(&inbox->lock);
	// Meanwhile the rings fill up, and the kernel counts what is lost.
	while (inbox->held_bytes > MAX_HELD_BYTES && inbox->ready.count)
		pthread_cond_wait(&inbox->has_room, &inbox->lock);
	bool last = inbox->closing;
	pthread_mutex_unlock(&inbox->lock);

	uint64_t start_ns = clock_now_ns();
	size_t bytes = read_rings(inbox, &inbox->events->task_rings);
	bytes += read_rings(inbox, &inbox->events->sample_rings);

	pthread_mutex_lock(&inbox->lock);
	inbox->held_bytes += bytes;
	hand_on(inbox, last ? UINT64_MAX : start_ns);
	inbox->closed = last;
	inbox->alarmed |= alarmed;
	bool has_news = inbox->ready.count || last || alarmed;
	pthread_mutex_unlock(&inbox->lock);
	if (has_news)
		pthread_cond_signal(&inbox->has_ready);
	return bytes;
}

// While samples flow, a timer of our own wakes us: a wake-up for each would cost the program time.
static void *drain(void *context)
{
	struct inbox *inbox = context;
	thread_prefer_low_latency();
	enum { WAKE, ALARM };
	AUTO_ARRAY ARRAY(struct pollfd) watched = { 0 };
	array_push(&watched, (struct pollfd){ inbox->wake_fd, POLLIN, 0 });
	array_push(&watched, (struct pollfd){ inbox->alarm_fd, POLLIN, 0 });
	array_for_each (ring, &inbox->events->task_rings)
		array_push(&watched, (struct pollfd){ ring->fd, POLLIN, 0 });
	array_for_each (ring, &inbox->events->sample_rings)
		array_push(&watched, (struct pollfd){ ring->fd, POLLIN, 0 });

	for (int wait_ms = BUSY_WAIT_MS; !inbox->closed;) {
		poll(watched.items, watched.count, inbox->unsorted.count ? 0 : wait_ms);
		eventfd_t ignored;
		if (watched.items[WAKE].revents)
			eventfd_read(inbox->wake_fd, &ignored);
		bool alarmed = watched.items[ALARM].revents;
		if (alarmed)
			watched.items[ALARM].fd = -1;
		array_for_each (entry, &watched)
			if (entry->revents & (POLLHUP | POLLERR))
				entry->fd = -1;
		// A wait is seen only if we come before it is over.
		wait_ms = run_round(inbox, alarmed) || inbox->events->with_switches
				  ? BUSY_WAIT_MS
				  : MIN(wait_ms + 1, IDLE_WAIT_MS);
	}
	return NULL;
}

static void release(struct inbox *inbox)
{
	fd_close(&inbox->wake_fd);
	free(inbox->unsorted.items);
	free(inbox->posted.items);
	free(inbox->ready.items);
	free(inbox);
}

struct error *inbox_start(struct events *events, int alarm_fd, struct inbox **out)
{
	struct inbox *inbox = NEW(struct inbox);
	*inbox = (struct inbox){ .events = events,
				 .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				 .alarm_fd = alarm_fd,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .has_ready = PTHREAD_COND_INITIALIZER,
				 .has_room = PTHREAD_COND_INITIALIZER };
	int os_code = inbox->wake_fd < 0 ? errno : thread_start(&inbox->thread, drain, inbox);
	if (os_code) {
		release(inbox);
		return error_os(os_code, "cannot start the thread that reads samples");
	}
	*out = inbox;
	return NULL;
}

bool inbox_take(struct inbox *inbox, uint64_t timeout_ns, struct message_list *batch)
{
	size_t freed = 0;
	array_for_each (message, batch) {
		freed += weight_of(*message);
		free(*message);
	}
	batch->count = 0;
	struct timespec deadline = timespec_from_ns(clock_now_ns() + timeout_ns);

	pthread_mutex_lock(&inbox->lock);
	inbox->held_bytes -= freed;
	pthread_cond_broadcast(&inbox->has_room);
	while (!inbox->ready.count && !inbox->closed && !inbox->alarmed &&
	       pthread_cond_clockwait(&inbox->has_ready, &inbox->lock, CLOCK_MONOTONIC,
				      &deadline) == 0)
		continue;
	struct message_list taken = inbox->ready;
	inbox->ready = *batch;
	*batch = taken;
	inbox->alarmed = false;
	bool open = taken.count || !inbox->closed;
	pthread_mutex_unlock(&inbox->lock);
	return open;
}

void inbox_post(struct inbox *inbox, struct message *message, bool urgent)
{
	pthread_mutex_lock(&inbox->lock);
	while (inbox->held_bytes > MAX_HELD_FOR_POSTS && !urgent)
		pthread_cond_wait(&inbox->has_room, &inbox->lock);
	inbox->held_bytes += weight_of(message);
	array_push(&inbox->posted, message);
	pthread_mutex_unlock(&inbox->lock);
	if (urgent)
		eventfd_write(inbox->wake_fd, 1);
}

void inbox_close(struct inbox *inbox)
{
	pthread_mutex_lock(&inbox->lock);
	inbox->closing = true;
	pthread_mutex_unlock(&inbox->lock);
	eventfd_write(inbox->wake_fd, 1);
}

void inbox_free(struct inbox *inbox)
{
	if (!inbox)
		return;
	pthread_join(inbox->thread, NULL);
	release(inbox);
}
