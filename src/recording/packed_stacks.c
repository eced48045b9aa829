#include "recording/packed_stacks.h"

#include "recording/columns.h"

enum { MAX_CLIMB = 63 };

// A new chain mostly branches off the one before it, or off a row near such a branch.
static void write_start(const struct stack_node *nodes, uint32_t row, struct buffer *payload)
{
	uint32_t parent = nodes[row].parent, reached = row - 1, climb = 0;
	for (; reached > parent && reached >= STACK_END_COUNT && climb < MAX_CLIMB; climb++)
		reached = nodes[reached].parent;
	buffer_add_varint(payload, 2 * climb + (reached != parent));
	if (reached != parent)
		buffer_add_varint(payload, zigzag((uint64_t)parent - reached));
}

void stacks_pack(const struct recording *rec, uint32_t first, uint32_t end, struct buffer *payload)
{
	const struct stack_node *nodes = rec->stacks.items;
	for (uint32_t row = first; row < end;) {
		write_start(nodes, row, payload);
		do
			buffer_add_varint(payload, (uint64_t)nodes[row++].location + 1);
		while (row < end && nodes[row].parent == row - 1);
		buffer_add_char(payload, 0);
	}
}

static bool read_chain(struct recording *rec, struct cursor *payload)
{
	uint64_t start = cursor_varint(payload), parent = rec->stacks.count - 1;
	if (start / 2 > MAX_CLIMB)
		return false;
	for (uint64_t climb = start / 2; climb && parent >= STACK_END_COUNT; climb--)
		parent = rec->stacks.items[parent].parent;
	if (start % 2)
		parent += unzigzag(cursor_varint(payload));
	if (parent >= rec->stacks.count)
		return false;
	for (uint64_t code; (code = cursor_varint(payload));) {
		if (code > rec->locations.count || rec->stacks.count == UINT32_MAX)
			return false;
		parent = array_push(&rec->stacks, (struct stack_node){ parent, code - 1 });
	}
	return !payload->overrun;
}

bool stacks_unpack(struct recording *rec, struct cursor payload)
{
	size_t old_count = rec->stacks.count;
	while (cursor_left(&payload))
		if (!read_chain(rec, &payload)) {
			rec->stacks.count = old_count;
			return false;
		}
	return true;
}
