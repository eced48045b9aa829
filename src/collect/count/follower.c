#include "collect/count/follower.h"

#include "base/clock.h"
#include "base/futex.h"
#include "base/thread.h"
#include "collect/count/checkpoints.h"
#include "collect/count/idle_lanes.h"
#include "collect/count/results.h"
#include "collect/count/simulated.h"

// How soon a thread that was killed is noticed, if the run goes on.
static const uint64_t PATIENCE_NS = 200 * NS_PER_MS;

struct follower {
	struct run *run;
	pthread_t thread;
	_Atomic bool should_stop;
	struct translated_threads threads;
};

static void take_checkpoint(struct run *run, struct translated_thread *thread)
{
	checkpoint_take(run, thread->state, thread->image, thread->wire,
			&thread->process->partial_row, thread->has_ended);
}

static void finish(void *context, struct translated_thread *thread)
{
	struct run *run = context;
	run_open_modules(run);
	if (thread->row) {
		// The last thread's results are about to be in the recording itself.
		if (!run->header->is_ending && thread->wire->maker)
			take_checkpoint(run, thread);
		results_write(run, thread->image, thread->wire, thread->row);
		idle_lanes_write(run, thread->wire, thread->row);
	}
	simulated_write(run, thread);
	checkpoint_release(thread->state);
}

static void take_checkpoints(struct follower *follower)
{
	array_for_each (thread, &follower->threads.by_slot)
		if (*thread && (*thread)->wire->pid && !follower->should_stop)
			take_checkpoint(follower->run, *thread);
}

static void *follow(void *argument)
{
	struct follower *follower = argument;
	struct run *run = follower->run;
	uint64_t checked_ns = run->start_ns, saved_ns = run->start_ns;
	for (uint32_t doorbell; doorbell = run->header->doorbell, !follower->should_stop;) {
		uint64_t now_ns = clock_now_ns();
		bool is_check_due = now_ns - checked_ns >= PATIENCE_NS;
		checked_ns = is_check_due ? now_ns : checked_ns;
		run_open_modules(run);
		translated_threads_take_news(&follower->threads, is_check_due ? now_ns : 0);
		if (now_ns - saved_ns >= FLUSH_INTERVAL_NS) {
			saved_ns = now_ns;
			take_checkpoints(follower);
		}
		if (is_check_due)
			checkpoints_flush(run);
		futex_wait(&run->header->doorbell, doorbell, PATIENCE_NS);
	}
	translated_threads_finish(&follower->threads);
	run->survivors = follower->threads.survivors;
	return NULL;
}

struct error *follower_start(struct run *run, struct follower **out)
{
	struct follower *follower = NEW(struct follower);
	*follower = (struct follower){ run, .threads = { run->header, run->rec, run->writer,
							 run->start_ns, sizeof(struct checkpoint),
							 finish, run } };
	int os_code = thread_start(&follower->thread, follow, follower);
	if (os_code) {
		free(follower);
		return error_os(os_code, "cannot start a thread");
	}
	*out = follower;
	return NULL;
}

void follower_stop(struct follower *follower)
{
	struct wire_header *header = follower->run->header;
	header->is_ending = true;
	follower->should_stop = true;
	header->doorbell++;
	futex_wake_all(&header->doorbell);
	pthread_join(follower->thread, NULL);
	header->reader = 0;
	free(follower);
}
