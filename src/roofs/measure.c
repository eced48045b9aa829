#include "roofs/measure.h"

#include "base/clock.h"
#include "roofs/trials.h"

enum {
	MIN_MEMORY = 256 << 20,
	// A working set this many times a cache's size gets next to nothing from that cache.
	OUTGROWN = 8,
	SURELY_IN_L1 = 8 << 10,
};

// If other processes or guests take more than this share of the CPU time, the roofs are marked as
// disturbed: clocks, caches and memory were not ours alone.
#define MAX_FOREIGN_SHARE 0.15

struct plan {
	const struct kernels *kernels;
	uint32_t threads;
	struct roofs *roofs;
	struct trials trials;
};

static size_t add_roof(struct plan *plan, struct roof roof, const char *name)
{
	snprintf(roof.name, sizeof(roof.name), "%s", name);
	roof.threads = plan->threads;
	return array_push(plan->roofs, roof);
}

static void plan_peaks(struct plan *plan, enum roof_kind kind)
{
	array_for_each (peak, &plan->kernels->peaks) {
		if (peak->kind != kind)
			continue;
		struct roof roof = { kind, .vector_bits = peak->vector_bits };
		array_push(&plan->trials, (struct trial){ add_roof(plan, roof, peak->name), peak });
	}
}

// The roof is the best of the traffic of a dot product, a triad and an axpy.
static void plan_level(struct plan *plan, const char *name, uint64_t capacity, size_t working_set)
{
	struct roof roof = { ROOF_BANDWIDTH, .capacity = capacity };
	struct trial trial = { add_roof(plan, roof, name), .working_set = working_set };
	array_for_each (kernel, &plan->kernels->streams)
		for (int pattern = 0; pattern < 3; pattern++) {
			trial.stores = pattern > 0;
			trial.in_place = pattern == 2;
			trial.stream = trial.stores ? kernel->move : kernel->load;
			array_push(&plan->trials, trial);
		}
}

// Returns the bytes of cache that each thread has in its last level.
static uint64_t plan_caches(struct plan *plan, const struct host *host)
{
	uint64_t nearer = 0;
	if (!host->caches[0].size)
		plan_level(plan, "L1", 0, SURELY_IN_L1);
	for (int level = 0; level < MAX_CACHE_LEVELS; level++) {
		if (!host->caches[level].size)
			continue;
		uint64_t share =
			host->caches[level].size / MIN(host->caches[level].sharers, plan->threads);
		uint64_t working_set = nearer ? MIN(share / 2, OUTGROWN * nearer) : share / 2;
		// A cache that is hardly larger than the one before holds what that one evicts.
		if (working_set < 2 * nearer)
			working_set += nearer;
		AUTO_FREE char *name = string_format("L%d", level + 1);
		plan_level(plan, name, share * plan->threads, working_set);
		nearer = share;
	}
	return nearer;
}

static struct error *measure_with(const struct host *host, struct plan plan)
{
	plan_peaks(&plan, ROOF_DOUBLE);
	plan_peaks(&plan, ROOF_SINGLE);
	uint64_t cached = plan_caches(&plan, host) * plan.threads;
	uint64_t memory = MIN(MAX(OUTGROWN * cached, MIN_MEMORY), host->spare_memory / 2);
	// With less memory than this, the trial would measure the last cache again.
	if (memory >= OUTGROWN / 2 * cached)
		plan_level(&plan, "memory", 0, 0);

	double foreign_seconds = host_foreign_seconds();
	uint64_t start_ns = clock_now_ns();
	struct error *err = trials_run(&plan.trials, host, plan.threads, memory / plan.threads);
	double cpu_seconds = (double)(clock_now_ns() - start_ns) / NS_PER_SECOND *
			     (double)sysconf(_SC_NPROCESSORS_ONLN);
	bool was_busy = host_foreign_seconds() - foreign_seconds > MAX_FOREIGN_SHARE * cpu_seconds;
	array_for_each (trial, &plan.trials) {
		struct roof *roof = &plan.roofs->items[trial->roof];
		if (trial->rate > roof->rate) {
			roof->rate = trial->rate;
			roof->disturbed = was_busy || trial->interrupted;
		}
	}
	free(plan.trials.items);
	return err;
}

struct error *roofs_measure(const struct host *host, struct roofs *roofs)
{
	AUTO(kernels_release) struct kernels kernels = { 0 };
	kernels_find(&kernels);
	struct error *err = measure_with(host, (struct plan){ &kernels, 1, roofs });
	if (!err && host->cpu_count > 1)
		err = measure_with(host, (struct plan){ &kernels, host->cpu_count, roofs });
	return err ? error_wrap(err, "measuring the roofs") : NULL;
}
