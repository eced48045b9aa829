// Each stack as a list of labels, for formats that spell stacks out.
#pragma once

#include "analysis/profile/timeline.h"
#include "analysis/profile/tree.h"
#include "export/export.h"

struct path_step {
	uint32_t parent, label;
};

struct paths {
	struct tree tree;
	uint32_t *node_of_stack;
	struct path_step *steps; // by node: the part of it that a path needs, packed for the cache
	// Following parents is slow in a big tree, so paths are kept, each after its length, while
	// there is room.
	ARRAY(uint32_t) kept;
	uint32_t *kept_at;	// by node; plus one
	ARRAY(uint32_t) labels; // of the last path asked for, root first
};

void paths_make(const struct export_job *job, struct paths *out);
// Fills `labels` for a node of the tree. paths_find_and_keep() also caches the path, for nodes that
// are asked for often.
void paths_find(struct paths *paths, uint32_t node);
void paths_find_and_keep(struct paths *paths, uint32_t node);
// Has the CPU fetch what the samples after the first will need. Their `stack` is a node of the
// tree.
void paths_prefetch(const struct paths *paths, const struct timeline_sample *samples, size_t count);
void paths_release(struct paths *paths);

// "name (tid)", or in a build "name file (tid)"; owned by the caller.
char *thread_title(const struct recording *rec, uint32_t thread);
