// Runs each kernel of the roofs, checks what the streams move, and prints the flops that each peak
// kernel claims. Link it with src/roofs/kernels_*.c and src/base/{array,memory}.c.
#include "roofs/kernels.h"

enum { ROUNDS = 1000, SIZE = 3 * KERNEL_GRANULE };

static _Alignas(4096) char first[2 * SIZE], second[2 * SIZE], target[2 * SIZE];

int main(void)
{
	AUTO(kernels_release) struct kernels kernels = { 0 };
	kernels_find(&kernels);
	array_for_each (peak, &kernels.peaks) {
		peak->run(ROUNDS);
		printf("%s %s %u %u\n", peak->name, peak->kind == ROOF_DOUBLE ? "double" : "single",
		       peak->vector_bits, ROUNDS * peak_kernel_flops(peak));
	}
	for (size_t i = 0; i < sizeof(first); i++)
		first[i] = (char)(1 + i % 101);
	array_for_each (stream, &kernels.streams) {
		memset(target, 0, sizeof(target));
		stream->load((struct streams){ first, second, target, SIZE }, ROUNDS);
		if (target[0])
			return 1;
		stream->move((struct streams){ first, second, target, SIZE }, ROUNDS);
		if (memcmp(first, target, SIZE) != 0 || target[SIZE])
			return 1;
	}
	printf("streams %zu %d\n", kernels.streams.count, ROUNDS * SIZE);
	return 0;
}
