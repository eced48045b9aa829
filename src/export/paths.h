// Each stack as a list of labels, for formats that spell stacks out.
#pragma once

#include "analysis/tree.h"
#include "export/export.h"

struct paths {
	struct tree tree;
	uint32_t *node_of_stack;
	ARRAY(uint32_t) labels; // of the last path asked for, root first
};

void paths_make(const struct export_job *job, struct paths *out);
// Fills `labels` for a node of the tree.
void paths_find(struct paths *paths, uint32_t node);
void paths_release(struct paths *paths);

// "name (tid)", owned by the caller.
char *thread_title(const struct recording *rec, uint32_t thread);
