// The figures of a loop as people read them, in the report and in the page.
#pragma once

#include "analysis/roofline/roofline.h"

enum loop_cell {
	CELL_TIME, // with its error, if that is large
	CELL_GFLOPS,
	CELL_GBYTES,
	CELL_INTENSITY,
	CELL_VECTOR,
	CELL_ROOF,
	LOOP_CELLS
};

#define LOOP_CELL_TITLES "Time", "GFLOP/s", "GB/s", "FLOP/B", "Vector", "Roof"

// Adds "-" for a figure that is not known.
void loop_add_cell(const struct loop_row *loop, enum loop_cell cell, struct buffer *out);
