#include "interpreters/lean_objects.h"

#include "process/proc.h"

enum { NAME_STRING = 1, NAME_NUMBER = 2, NAME_ANONYMOUS = 1, MAX_PARTS = 512, MAX_PART = 4096 };

bool lean_read(pid_t pid, uint64_t address, size_t words, struct lean_object *out)
{
	size_t size = sizeof(out->header) + words * sizeof(uint64_t);
	size_t got = lean_is_pointer(address) ? process_read(pid, address, out, size) : 0;
	memset((char *)out + got, 0, size - got);
	return got > sizeof(out->header);
}

bool lean_read_string(pid_t pid, uint64_t address, size_t limit, struct buffer *out)
{
	enum { SIZE, CAPACITY, CHARACTERS, HEAD_WORDS };
	struct lean_object string;
	if (!lean_read(pid, address, HEAD_WORDS, &string) ||
	    !lean_is(string.header, LEAN_TAG_STRING, 0))
		return false;
	// The size counts a final NUL.
	uint64_t size = string.fields[SIZE];
	if (size - 1 > limit || size > string.fields[CAPACITY])
		return false;
	array_reserve(out, out->count + size);
	char *text = out->items + out->count;
	uint64_t start = address + sizeof(string.header) + HEAD_WORDS * sizeof(uint64_t);
	if (process_read(pid, start, text, size) != size || text[size - 1])
		return false;
	uint64_t characters = 0;
	for (size_t i = 0; i + 1 < size; i++)
		characters += (text[i] & 0xc0) != 0x80;
	if (characters != string.fields[CHARACTERS])
		return false;
	out->count += size - 1;
	return true;
}

// A name is its parent, its last part, and its hash.
static bool read_name_node(pid_t pid, uint64_t address, struct lean_object *out)
{
	return lean_read(pid, address, 3, out) &&
	       (lean_is(out->header, NAME_STRING, 2) || lean_is(out->header, NAME_NUMBER, 2));
}

uint64_t lean_read_name_hash(pid_t pid, uint64_t address)
{
	struct lean_object node;
	return read_name_node(pid, address, &node) ? node.fields[2] : 0;
}

bool lean_read_name(pid_t pid, uint64_t address, struct lean_parts *out)
{
	out->list.count = out->storage.count = 0;
	for (struct lean_object node; address != NAME_ANONYMOUS; address = node.fields[0]) {
		if (out->list.count == MAX_PARTS || !read_name_node(pid, address, &node))
			return false;
		size_t start = out->storage.count;
		bool is_number = node.header.tag == NAME_NUMBER;
		if (is_number && lean_is_number(node.fields[1]))
			buffer_add_decimal(&out->storage, node.fields[1] >> 1);
		else if (is_number ||
			 !lean_read_string(pid, node.fields[1], MAX_PART, &out->storage))
			return false;
		array_push(&out->list,
			   (struct lean_part){ NULL, out->storage.count - start, is_number });
		buffer_add_char(&out->storage, '\0');
	}
	// The storage no longer moves, and the last part came first.
	const char *text = out->storage.items;
	array_for_each (part, &out->list) {
		part->text = text;
		text += part->size + 1;
	}
	for (size_t low = 0, high = out->list.count; low + 1 < high; low++) {
		struct lean_part part = out->list.items[--high];
		out->list.items[high] = out->list.items[low];
		out->list.items[low] = part;
	}
	return out->list.count;
}
