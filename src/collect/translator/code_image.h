// Reads the basic blocks and edges that a translator has described in the shared memory.
#pragma once

#include "collect/translator/segment.h"

// The blocks of one address space, which shares its first ones with the one it was forked from.
struct code_image;

// NULL if there is no room to map it.
struct code_image *code_image_new(struct wire_header *header, uint32_t slot,
				  struct code_image *parent);
struct code_image *code_image_share(struct code_image *image);
void code_image_drop(struct code_image *image);
uint32_t code_image_slot(const struct code_image *image);
uint32_t code_image_block_count(const struct code_image *image);
uint32_t code_image_edge_count(const struct code_image *image);

struct code_block {
	code_place start;
	uint32_t into_function;
	bool ends_in_branch;
	uint8_t length;
	const uint8_t *sizes;
	uint8_t inline_index; // see struct wire_block
	bool returns;
	uint32_t iterations_at;
};

// An id that stands for nothing gives a block of no length.
struct code_block code_image_block(const struct code_image *image, uint32_t id);
code_place code_block_last(const struct code_block *block);
// An id that stands for nothing gives zeros.
struct wire_edge code_image_edge(const struct code_image *image, uint32_t id);
