#include "recording/parallel_scan.h"

#include <sched.h>

#include "base/thread.h"

enum { MAX_WORKERS = 3, LEAST_CHUNKS = 16 };

struct turns {
	enum stream_id stream;
	event_visitor *visit;
	void *context;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t worker_count, next_chunk;
	bool has_failed;
};

struct worker {
	struct turns *turns;
	struct recording_file share; // a copy that lists only every n-th chunk of the stream
	size_t chunk;
	pthread_t thread;
	struct error *err;
};

static void visit_in_turn(void *context, const struct event_batch *batch)
{
	struct worker *worker = context;
	struct turns *turns = worker->turns;
	pthread_mutex_lock(&turns->lock);
	while (turns->next_chunk != worker->chunk && !turns->has_failed)
		pthread_cond_wait(&turns->changed, &turns->lock);
	if (!turns->has_failed)
		turns->visit(turns->context, batch);
	turns->next_chunk++;
	worker->chunk += turns->worker_count;
	pthread_cond_broadcast(&turns->changed);
	pthread_mutex_unlock(&turns->lock);
}

static void *work(void *context)
{
	struct worker *worker = context;
	struct turns *turns = worker->turns;
	// Wait until all workers are started: the starting thread holds the lock until
	// `worker_count` is final.
	pthread_mutex_lock(&turns->lock);
	pthread_mutex_unlock(&turns->lock);
	__auto_type offsets = &worker->share.chunk_offsets[turns->stream];
	AUTO_FREE uint64_t *own = must_zalloc(offsets->count, sizeof(*own));
	size_t count = 0;
	for (size_t i = worker->chunk; i < offsets->count; i += turns->worker_count)
		own[count++] = offsets->items[i];
	offsets->items = own;
	offsets->count = count;
	worker->err = recording_file_scan(&worker->share, turns->stream, visit_in_turn, worker);
	pthread_mutex_lock(&turns->lock);
	turns->has_failed |= worker->err != NULL;
	pthread_cond_broadcast(&turns->changed);
	pthread_mutex_unlock(&turns->lock);
	return NULL;
}

struct error *recording_file_scan_in_parallel(const struct recording_file *file,
					      enum stream_id stream, event_visitor *visit,
					      void *context)
{
	cpu_set_t allowed;
	size_t wanted =
		sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
	wanted = file->chunk_offsets[stream].count < LEAST_CHUNKS ? 1 : MIN(wanted, MAX_WORKERS);
	struct turns turns = {
		stream, visit, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 1
	};
	struct worker workers[MAX_WORKERS];
	for (size_t i = 0; i < MAX_WORKERS; i++)
		workers[i] = (struct worker){ &turns, *file, i };
	pthread_mutex_lock(&turns.lock);
	while (turns.worker_count < wanted && thread_start(&workers[turns.worker_count].thread,
							   work, &workers[turns.worker_count]) == 0)
		turns.worker_count++;
	pthread_mutex_unlock(&turns.lock);
	work(&workers[0]);
	struct error *err = workers[0].err;
	for (size_t i = 1; i < turns.worker_count; i++) {
		pthread_join(workers[i].thread, NULL);
		if (err)
			error_free(workers[i].err);
		else
			err = workers[i].err;
	}
	return err;
}
