// How control passed between the instructions that ran, inside each function.
//
// Only instructions are counted, but what enters one also leaves it, and that fixes the runs of
// nearly every link.
#pragma once

#include "collect/loops/components.h"
#include "collect/loops/executed_code.h"

struct control_flow {
	// An indirect jump without a known table leads to the hub of its function, a node after the
	// instructions. That leads to all there that ran more often than their other links explain.
	uint32_t node_count;
	struct links links;
	size_t exact_links; // these come first; the runs of the others are upper bounds
};

void control_flow_find(const struct executed_code *code, struct control_flow *flow);
