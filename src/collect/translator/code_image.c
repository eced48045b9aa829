#include "collect/translator/code_image.h"

struct code_image {
	struct wire_header *header;
	struct wire_image *wire;
	uint32_t slot;
	struct code_image *parent;
	_Atomic uint32_t users;
};

struct code_image *code_image_new(struct wire_header *header, uint32_t slot,
				  struct code_image *parent)
{
	struct wire_image *wire = segment_map_image(slot);
	if (!wire)
		return NULL;
	struct code_image *image = NEW(struct code_image);
	*image = (struct code_image){ header, wire, slot % WIRE_MAX_IMAGES,
				      parent ? code_image_share(parent) : NULL, 1 };
	return image;
}

struct code_image *code_image_share(struct code_image *image)
{
	image->users++;
	return image;
}

void code_image_drop(struct code_image *image)
{
	while (image && --image->users == 0) {
		struct code_image *parent = image->parent;
		// Once the run is over, processes that live on may still be using it.
		segment_unmap_image(image->header, image->slot, image->wire,
				    !image->header->is_ending);
		free(image);
		image = parent;
	}
}

uint32_t code_image_slot(const struct code_image *image)
{
	return image->slot;
}

uint32_t code_image_block_count(const struct code_image *image)
{
	uint32_t count = image->wire->block_count;
	return MIN(count, WIRE_MAX_BLOCKS);
}

static inline const struct wire_image *image_with(const struct code_image *image, uint32_t id)
{
	// An image without blocks belongs to a process that has not begun to run.
	while (image && (id < image->wire->first_block || !image->wire->block_count))
		image = image->parent;
	return image && id < code_image_block_count(image) ? image->wire : NULL;
}

struct code_block code_image_block(const struct code_image *image, uint32_t id)
{
	const struct wire_image *wire = image_with(image, id);
	if (!wire)
		return (struct code_block){ 0 };
	const struct wire_block *own = &wire->blocks[id], *whole = own;
	// The program can write here, so what is checked is read only once.
	uint32_t prefix_of = *(const volatile uint32_t *)&own->prefix_of;
	if (prefix_of) {
		wire = image_with(image, prefix_of);
		if (!wire)
			return (struct code_block){ 0 };
		whole = &wire->blocks[prefix_of];
	}
	uint32_t sizes = *(const volatile uint32_t *)&whole->sizes;
	uint8_t length = *(const volatile uint8_t *)&own->length;
	if (sizes > WIRE_IMAGE_BYTES - WIRE_MAX_BLOCK_LENGTH)
		return (struct code_block){ 0 };
	return (struct code_block){ whole->start,
				    whole->into_function,
				    !prefix_of && whole->ends_in_branch,
				    MIN(length, WIRE_MAX_BLOCK_LENGTH),
				    &wire->bytes[sizes],
				    prefix_of ? 0 : whole->inline_index,
				    whole->returns,
				    prefix_of ? 0 : whole->iterations_at % WIRE_MAX_BLOCKS };
}

code_place code_block_last(const struct code_block *block)
{
	code_place place = block->start;
	for (int i = 0; i + 1 < block->length; i++)
		place += block->sizes[i];
	return place;
}

uint32_t code_image_edge_count(const struct code_image *image)
{
	uint32_t count = image->wire->edge_count;
	return MIN(count, WIRE_MAX_EDGES);
}

struct wire_edge code_image_edge(const struct code_image *image, uint32_t id)
{
	while (image && (id < image->wire->first_edge || !image->wire->edge_count))
		image = image->parent;
	return image && id < code_image_edge_count(image) ? image->wire->edges[id]
							  : (struct wire_edge){ 0 };
}
