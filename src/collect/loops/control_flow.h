// How control passed between the instructions that ran, inside each function.
//
// The translator counts instructions, and not the links (edges) between them. But control enters an
// instruction as often as it leaves it, and that determines the runs of nearly every link.
#pragma once

#include "collect/loops/components.h"
#include "collect/loops/executed_code.h"

struct control_flow {
	// An indirect jump without a known table leads to the hub of its function, an extra node
	// that is numbered after the instructions. The hub leads to each instruction of the
	// function that ran more often than its other links explain.
	uint32_t node_count;
	struct links links;
	size_t exact_links; // these come first; the runs of the others are upper bounds
};

void control_flow_find(const struct executed_code *code, struct control_flow *flow);
