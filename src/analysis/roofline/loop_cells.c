#include "analysis/roofline/loop_cells.h"

#include "analysis/profile/summary.h"

#define LARGE_ERROR 0.05

void loop_add_cell(const struct loop_row *loop, enum loop_cell cell, struct buffer *out)
{
	if (cell == CELL_TIME && loop->threads) {
		summary_add_time(out, loop->values[LOOP_ELAPSED_NS]);
		if (loop->error >= LARGE_ERROR)
			buffer_format(out, " ±%.0f%%", 100 * loop->error);
	} else if ((cell == CELL_GFLOPS || cell == CELL_GBYTES) && loop->has_rates) {
		add_figure(out, cell == CELL_GFLOPS ? loop->gflops : loop->gbytes);
	} else if (cell == CELL_INTENSITY && loop->bytes) {
		add_figure(out, loop_intensity(loop));
	} else if (cell == CELL_VECTOR && loop_computes(loop)) {
		buffer_format(out, "%.0f%%", 100 * loop->vector_share);
	} else if (cell == CELL_ROOF && loop->roof && loop->roof_share < 0.01) {
		buffer_format(out, "<1%% of %s", loop->roof->name);
	} else if (cell == CELL_ROOF && loop->roof) {
		buffer_format(out, "%.0f%% of %s", 100 * loop->roof_share, loop->roof->name);
	} else {
		buffer_add_char(out, '-');
	}
}
