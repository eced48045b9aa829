// Turns a thread's contexts into stacks and rows of the recording.
#pragma once

#include "collect/count/context_tree.h"
#include "collect/count/run.h"

// For contexts by function, whose costs are all in `self`.
void context_rows_write(struct run *run, const struct context_tree *tree, uint32_t thread_row);
// For contexts by instruction: writes their calls, and returns the stack that the instructions of
// each stand on. The caller owns that array.
uint32_t *context_rows_write_calls(struct run *run, const struct context_tree *tree,
				   const struct code_image *image, uint32_t thread_row);
