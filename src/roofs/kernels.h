// The loops that find the roofs. They are assembly, so that no compiler flag changes a result.
#pragma once

#include "roofs/roofs.h"

// A stream's size is a multiple of this. SVE's and RVV's longest usual steps fit.
enum { KERNEL_GRANULE = 1024 };

// Keeps the units that multiply and add busy.
struct peak_kernel {
	const char *name;
	enum roof_kind kind;
	uint32_t vector_bits;
	uint32_t operations; // on each lane in one round; a fused multiply-add is two
	void (*run)(uint64_t rounds);
};

static inline uint32_t peak_kernel_flops(const struct peak_kernel *peak)
{
	return peak->operations * (peak->vector_bits / (peak->kind == ROOF_DOUBLE ? 64 : 32) ?: 1);
}

struct streams {
	const char *first, *second;
	char *target; // may be `second`
	size_t size;  // of each
};

// Each passes `rounds` times over both sources. `move` also copies the first to the target.
struct stream_kernel {
	void (*load)(struct streams streams, uint64_t rounds);
	void (*move)(struct streams streams, uint64_t rounds);
};

struct kernels {
	ARRAY(struct peak_kernel) peaks; // from narrow to wide
	ARRAY(struct stream_kernel) streams;
};

// Adds those that this CPU can run.
void kernels_find(struct kernels *kernels);

static inline void kernels_add_peaks(struct kernels *kernels, const char *name, uint32_t bits,
				     uint32_t operations, void (*in_double)(uint64_t),
				     void (*in_single)(uint64_t))
{
	array_push(&kernels->peaks,
		   (struct peak_kernel){ name, ROOF_DOUBLE, bits, operations, in_double });
	array_push(&kernels->peaks,
		   (struct peak_kernel){ name, ROOF_SINGLE, bits, operations, in_single });
}

static inline void kernels_release(struct kernels *kernels)
{
	free(kernels->peaks.items);
	free(kernels->streams.items);
}

// Assembly that repeats `text` with \i as each number of a list.
#define FOR_EACH(list, text) ".irp i," list "\n" text "\n.endr\n"
