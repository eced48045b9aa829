#include "flow.h"

static uint32_t successor_of(const struct flow *flow, uint32_t id, unsigned index)
{
	return map_get(&flow->block_ids,
		       (uintptr_t)LLVMGetSuccessor(terminator_of(flow, id), index));
}

static void list_blocks(LLVMValueRef function, struct flow *flow)
{
	array_extend(&flow->blocks, 1);
	for_each_block (block, function)
		*map_slot(&flow->block_ids, (uintptr_t)block) =
			array_push(&flow->blocks, (struct block){ block });
	for (uint32_t id = 1; id < flow->blocks.count; id++)
		for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator_of(flow, id)); i++) {
			struct block *next = &flow->blocks.items[successor_of(flow, id, i)];
			array_push(&next->predecessors, id);
		}
}

// Kosaraju's algorithm. A component is named after the block by which the search entered it, and
// blocks that cannot be reached have none.
static void find_components(struct flow *flow)
{
	AUTO_ARRAY ARRAY(uint32_t) finished = { 0 };
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	AUTO_FREE unsigned *edges_taken = must_zalloc(flow->blocks.count, sizeof(unsigned));
	AUTO_FREE bool *reached = must_zalloc(flow->blocks.count, sizeof(bool));
	array_push(&path, 1);
	while (path.count) {
		uint32_t id = path.items[path.count - 1];
		reached[id] = true;
		if (edges_taken[id] == LLVMGetNumSuccessors(terminator_of(flow, id))) {
			array_push(&finished, path.items[--path.count]);
			continue;
		}
		uint32_t next = successor_of(flow, id, edges_taken[id]++);
		if (!reached[next])
			array_push(&path, next);
	}
	while (finished.count) {
		uint32_t root = finished.items[--finished.count];
		array_push(&path, root);
		while (path.count) {
			uint32_t id = path.items[--path.count];
			struct block *block = &flow->blocks.items[id];
			if (block->component || !reached[id])
				continue;
			block->component = root;
			array_for_each (predecessor, &block->predecessors)
				array_push(&path, *predecessor);
		}
	}
}

static LLVMValueRef operand_of_node(LLVMValueRef node, unsigned index)
{
	return node && index < LLVMGetMDNodeNumOperands(node) ? LLVMGetOperand(node, index) : NULL;
}

static LLVMMetadataRef if_has_line(LLVMMetadataRef location)
{
	bool is_location = location && LLVMGetMetadataKind(location) == LLVMDILocationMetadataKind;
	return is_location && LLVMDILocationGetLine(location) ? location : NULL;
}

// Returns the source location of a loop: where the front end says that it begins, or else a line of
// its back edge, or else a line of its header block.
static LLVMMetadataRef find_start(const struct flow *flow, const struct block *header)
{
	LLVMMetadataRef found = NULL;
	array_for_each (id, &header->predecessors) {
		if (flow->blocks.items[*id].component != header->component)
			continue;
		LLVMValueRef branch = terminator_of(flow, *id);
		LLVMValueRef first = operand_of_node(
			LLVMGetMetadata(branch, metadata_kind(branch, "llvm.loop")), 1);
		if (first && if_has_line(LLVMValueAsMetadata(first)))
			return LLVMValueAsMetadata(first);
		found = found ?: if_has_line(LLVMInstructionGetDebugLoc(branch));
	}
	for_each_instruction (instruction, header->handle)
		found = found ?: if_has_line(LLVMInstructionGetDebugLoc(instruction));
	return found;
}

// The name of the inlined function that the loop was written in, or NULL if it was not inlined.
static char *name_inlined_function(LLVMValueRef function, LLVMMetadataRef start)
{
	enum { PARENT = 1, NAME = 2, LINKAGE_NAME = 3 };
	if (!start || !LLVMDILocationGetInlinedAt(start))
		return NULL;
	LLVMValueRef scope =
		LLVMMetadataAsValue(context_of(function), LLVMDILocationGetScope(start));
	while (scope &&
	       LLVMGetMetadataKind(LLVMValueAsMetadata(scope)) != LLVMDISubprogramMetadataKind)
		scope = operand_of_node(scope, PARENT);
	LLVMValueRef name = operand_of_node(scope, LINKAGE_NAME) ?: operand_of_node(scope, NAME);
	unsigned length = 0;
	const char *text = name ? LLVMGetMDString(name, &length) : NULL;
	return length ? string_copy_n(text, length) : NULL;
}

static char *name_file(LLVMMetadataRef start)
{
	LLVMMetadataRef file = start ? LLVMDIScopeGetFile(LLVMDILocationGetScope(start)) : NULL;
	if (!file)
		return string_copy("");
	unsigned name_length = 0;
	unsigned folder_length = 0;
	const char *name = LLVMDIFileGetFilename(file, &name_length);
	const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
	if (!name_length || !folder_length || name[0] == '/')
		return string_format("%.*s", (int)name_length, name ?: "");
	return string_format("%.*s/%.*s", (int)folder_length, folder, (int)name_length, name);
}

// Mixes a word into a hash. The result is never 0.
static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
	return (hash ^ hash >> 32) ?: 1;
}

static uint64_t key_of(const struct loop *loop)
{
	AUTO_FREE char *text = string_format("%s\n%s\n%u", loop->symbol, loop->file, loop->line);
	uint64_t key = 1;
	for (const char *c = text; *c; c++)
		key = mix(key, (unsigned char)*c);
	return key;
}

static void loop_release(struct loop *loop)
{
	free(loop->symbol);
	free(loop->file);
}

static uint32_t add_loop(struct flow *flow, LLVMValueRef function, LLVMMetadataRef start)
{
	struct loop loop = { .symbol = name_inlined_function(function, start)
					       ?: string_copy(name_of(function)),
			     .file = name_file(start),
			     .line = start ? LLVMDILocationGetLine(start) : 0 };
	// A parallel region goes by the name of the function around it.
	char *suffix = strstr(loop.symbol, ".omp_outlined") ?: strstr(loop.symbol, ".sear_counted");
	if (suffix)
		*suffix = '\0';
	loop.key = key_of(&loop);
	for (uint32_t id = 1; id < flow->loops.count; id++)
		if (flow->loops.items[id].key == loop.key) {
			loop_release(&loop);
			return id;
		}
	return array_push(&flow->loops, loop);
}

// Returns a hash that is equal for all copies of one operation of the source, scalar or vector, or
// 0 if the instruction has no line.
static uint64_t origin_of(LLVMValueRef instruction)
{
	LLVMMetadataRef location = if_has_line(LLVMInstructionGetDebugLoc(instruction));
	if (!location)
		return 0;
	// Copies may have distinct location nodes with equal contents, so hash the contents.
	uint64_t parts[] = { LLVMDILocationGetLine(location), LLVMDILocationGetColumn(location),
			     (uintptr_t)LLVMDILocationGetScope(location),
			     (uintptr_t)LLVMDILocationGetInlinedAt(location),
			     LLVMGetInstructionOpcode(instruction) };
	uint64_t origin = 1;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		origin = mix(origin, parts[i]);
	return origin;
}

void flow_find(LLVMValueRef function, struct flow *flow)
{
	list_blocks(function, flow);
	find_components(flow);
	array_extend(&flow->loops, 1);
	for (uint32_t id = 1; id < flow->blocks.count; id++) {
		struct block *block = &flow->blocks.items[id];
		array_for_each (predecessor, &block->predecessors)
			block->is_header |= block->component == id &&
					    flow->blocks.items[*predecessor].component == id;
		if (block->is_header)
			block->loop = add_loop(flow, function, find_start(flow, block));
	}
	array_for_each (block, &flow->blocks) {
		block->loop = flow->blocks.items[block->component].loop;
		if (!block->loop)
			continue;
		for_each_instruction (instruction, block->handle)
			if (origin_of(instruction))
				*map_slot(&flow->loops_by_origin, origin_of(instruction)) =
					block->loop;
	}
}

uint32_t flow_loop_of(const struct flow *flow, const struct block *block, LLVMValueRef instruction)
{
	return block->loop ?: map_get(&flow->loops_by_origin, origin_of(instruction));
}

void flow_release(struct flow *flow)
{
	array_for_each (block, &flow->blocks)
		free(block->predecessors.items);
	array_for_each (loop, &flow->loops)
		loop_release(loop);
	free(flow->blocks.items);
	free(flow->loops.items);
	map_release(&flow->block_ids);
	map_release(&flow->loops_by_origin);
}
