#include "interpreters/lean_contexts.h"

#include "elf/symtab.h"
#include "interpreters/lean_objects.h"
#include "process/proc.h"

// The thread waits for all of this, and each read of its heap costs about a microsecond.
enum {
	STRETCH = 64,
	// A context is handed from frame to frame. Reading words that come less often triples the
	// cost, and finds no more.
	SIGHTINGS = 4,
	BATCH = 8,
	MAX_CANDIDATES = 256,
	MAX_SCANNED_BYTES = 4 << 20,
	BYTES_AFTER_FIRST = 512, // of the stack, once there is a context that is not in doubt
	CXX_FRAME_SIZE = 1024,	 // few are larger
	MAX_FRAME_SIZE = 4096,
	SEEN_SLOTS = 1024,
	MAX_SYNTAX_READS = 96,
	LEAST_CONTEXT_FIELDS = 8,
};

// Lean exports the functions that it compiles, and hides nearly all of its C++.
void lean_code_read(const struct binary *binary, struct lean_code *out)
{
	struct section text;
	*out = (struct lean_code){ 0 };
	if (binary_find_section(binary, ".text", &text))
		*out = (struct lean_code){ text.header.sh_addr, text.header.sh_size };
	out->is_exported = must_zalloc(out->size / STRETCH / 8 + 1, 1);
	for (struct symbol_walk walk = symbol_walk_init(binary); symbol_walk_next(&walk);) {
		uint64_t offset = walk.symbol.st_value - out->start;
		if (walk.table.header.sh_type != SHT_DYNSYM || offset >= out->size ||
		    walk.symbol.st_size > out->size - offset)
			continue;
		for (uint64_t i = offset / STRETCH; i <= (offset + walk.symbol.st_size) / STRETCH;
		     i++)
			out->is_exported[i / 8] |= 1 << i % 8;
	}
}

// The constructors of `Syntax` and `SourceInfo`.
enum { NODE = 1, ATOM, IDENTIFIER };
enum { ORIGINAL, SYNTHETIC };

static bool is_syntax(struct lean_header header)
{
	return lean_is(header, NODE, 3) || lean_is(header, ATOM, 2) ||
	       lean_is(header, IDENTIFIER, 4);
}

struct syntax_reader {
	pid_t tid;
	uint64_t source;
	unsigned reads_left; // also 0 after anything unexpected
};

static bool read_part(struct syntax_reader *reader, uint64_t address, size_t words,
		      struct lean_object *out)
{
	bool was_read = reader->reads_left && lean_read(reader->tid, address, words, out);
	reader->reads_left = was_read ? reader->reads_left - 1 : 0;
	return was_read;
}

static bool give_up(struct syntax_reader *reader)
{
	reader->reads_left = 0;
	return false;
}

static bool read_source_info(struct syntax_reader *reader, uint64_t address, uint64_t *position)
{
	struct lean_object info;
	struct lean_object leading;
	if (!read_part(reader, address, 2, &info))
		return false;
	// Original syntax starts with the white space before it, as a part of the parsed text. That
	// is not the file if a program has parsed a string of its own.
	bool is_original = lean_is(info.header, ORIGINAL, 4) &&
			   read_part(reader, info.fields[0], 1, &leading) &&
			   leading.fields[0] == reader->source;
	*position = info.fields[is_original] >> 1;
	return ((is_original || lean_is(info.header, SYNTHETIC, 2)) &&
		lean_is_number(info.fields[is_original])) ||
	       give_up(reader);
}

// The position of the first token that has one.
static bool read_position(struct syntax_reader *reader, uint64_t address, uint64_t *position)
{
	enum { INFO, ARGUMENTS = 2 };
	enum { SIZE, FIRST_ITEM = 2, MAX_ITEMS = 12 };
	struct lean_object syntax;
	struct lean_object array;
	if (lean_is_number(address) || !read_part(reader, address, 3, &syntax))
		return false;
	if (!is_syntax(syntax.header))
		return give_up(reader);
	if (!lean_is_number(syntax.fields[INFO]))
		return read_source_info(reader, syntax.fields[INFO], position);
	if (syntax.header.tag != NODE ||
	    !read_part(reader, syntax.fields[ARGUMENTS], FIRST_ITEM + MAX_ITEMS, &array))
		return false;
	if (array.header.tag != LEAN_TAG_ARRAY)
		return give_up(reader);
	const uint64_t *items = array.fields + FIRST_ITEM;
	for (size_t i = 0; i < MIN(array.fields[SIZE], (uint64_t)MAX_ITEMS); i++) {
		// The parser uses one node for all the options that are left out.
		if ((!i || items[i] != items[i - 1]) && read_position(reader, items[i], position))
			return true;
	}
	return array.fields[SIZE] > MAX_ITEMS && give_up(reader);
}

struct head {
	struct lean_header header;
	uint64_t fields[2];
};

struct scan {
	pid_t tid;
	struct lean_contexts *out;
	uint64_t batch[BATCH];
	bool is_in_doubt[BATCH];
	size_t batch_count, candidates;
	bool has_likely_context;
	// What the latest context held, as the next one mostly holds the same.
	struct head head;
	uint64_t source, source_size, syntax;
	size_t syntax_field;
	// Words so far, each with how often it has come in its lowest three bits.
	uint64_t seen[SEEN_SLOTS];
	size_t seen_count;
};

enum { FILE_NAME, FILE_MAP, FIRST_OTHER_FIELD };

// A `FileMap` is the text, and an array of the positions of its lines.
static bool read_file(struct scan *scan, const struct head *context)
{
	if (!memcmp(context->fields, scan->head.fields, sizeof(context->fields)))
		return true;
	struct head file[2];
	struct head map[2];
	process_read_each(scan->tid, context->fields, 2, file, sizeof(*file));
	if (file[FILE_NAME].header.tag != LEAN_TAG_STRING || !lean_is(file[FILE_MAP].header, 0, 2))
		return false;
	process_read_each(scan->tid, file[FILE_MAP].fields, 2, map, sizeof(*map));
	if (map[0].header.tag != LEAN_TAG_STRING || map[1].header.tag != LEAN_TAG_ARRAY ||
	    map[0].fields[0] - 1 > UINT32_MAX)
		return false;
	memcpy(scan->head.fields, context->fields, sizeof(context->fields));
	scan->source = file[FILE_MAP].fields[0];
	scan->source_size = map[0].fields[0] - 1;
	return true;
}

// The index of the only field that is syntax, or 0.
static size_t find_syntax_field(struct scan *scan, const struct lean_object *context)
{
	if (scan->syntax_field && context->header.field_count == scan->head.header.field_count)
		return scan->syntax_field;
	uint64_t addresses[LEAN_MAX_FIELDS];
	size_t indices[LEAN_MAX_FIELDS];
	size_t count = 0;
	for (size_t i = FIRST_OTHER_FIELD; i < context->header.field_count; i++) {
		if (lean_is_pointer(context->fields[i])) {
			indices[count] = i;
			addresses[count++] = context->fields[i];
		}
	}
	struct lean_header headers[LEAN_MAX_FIELDS];
	process_read_each(scan->tid, addresses, count, headers, sizeof(*headers));
	size_t found = 0;
	for (size_t i = 0; i < count; i++) {
		if (is_syntax(headers[i]) && found)
			return 0;
		found = is_syntax(headers[i]) ? indices[i] : found;
	}
	scan->head.header = context->header;
	return scan->syntax_field = found;
}

static void examine(struct scan *scan, uint64_t address, const struct head *head)
{
	struct lean_contexts *out = scan->out;
	struct lean_object context;
	size_t count = head->header.field_count;
	if (head->header.tag || count < LEAST_CONTEXT_FIELDS || count > LEAN_MAX_FIELDS ||
	    !lean_is_pointer(head->fields[FILE_NAME]) || !lean_is_pointer(head->fields[FILE_MAP]) ||
	    !read_file(scan, head) || !lean_read(scan->tid, address, count, &context) ||
	    !lean_is(context.header, 0, count))
		return;
	size_t field = find_syntax_field(scan, &context);
	if (!field)
		return;
	struct syntax_reader reader = { scan->tid, scan->source, MAX_SYNTAX_READS };
	uint64_t position;
	if (out->count && context.fields[field] == scan->syntax &&
	    out->items[out->count - 1].source == scan->source)
		position = out->items[out->count - 1].position;
	else if (!read_position(&reader, context.fields[field], &position) ||
		 position > scan->source_size)
		return;
	scan->syntax = context.fields[field];
	out->items[out->count++] =
		(struct lean_context){ address, head->fields[FILE_NAME], scan->source,
				       scan->source_size, position };
}

static void examine_batch(struct scan *scan)
{
	struct head heads[BATCH];
	process_read_each(scan->tid, scan->batch, scan->batch_count, heads, sizeof(*heads));
	for (size_t i = 0; i < scan->batch_count && scan->out->count < MAX_LEAN_CONTEXTS; i++) {
		size_t before = scan->out->count;
		examine(scan, scan->batch[i], &heads[i]);
		scan->has_likely_context |= scan->out->count > before && !scan->is_in_doubt[i];
	}
	scan->candidates += scan->batch_count;
	scan->batch_count = 0;
}

// Counts a sighting of the word, and returns whether that has made it worth a read.
static bool count_sighting(struct scan *scan, uint64_t word)
{
	if (scan->seen_count == SEEN_SLOTS * 3 / 4) {
		memset(scan->seen, 0, sizeof(scan->seen));
		scan->seen_count = 0;
	}
	size_t at = (word * 0x9e3779b97f4a7c15U >> 40) % SEEN_SLOTS;
	while (scan->seen[at] && scan->seen[at] / 8 != word / 8)
		at = (at + 1) % SEEN_SLOTS;
	uint64_t before = scan->seen[at] % 8;
	scan->seen[at] = word + MIN(before + 1, (uint64_t)SIGHTINGS);
	scan->seen_count += !before;
	return before + 1 == SIGHTINGS;
}

// A frame of C++ leaves much of its room unwritten. Return addresses and contexts of earlier proofs
// show through there, and look like frames of Lean. So a word that may lie in one is in doubt: it
// does not end the search, and such words get only half of the reads and of the results.
static void consider(struct scan *scan, uint64_t word, bool is_in_doubt)
{
	if (is_in_doubt &&
	    (scan->candidates >= MAX_CANDIDATES / 2 || scan->out->count >= MAX_LEAN_CONTEXTS / 2))
		return;
	if (!count_sighting(scan, word))
		return;
	scan->is_in_doubt[scan->batch_count] = is_in_doubt;
	scan->batch[scan->batch_count++] = word;
}

void lean_contexts_find(const struct lean_code *code, uint64_t bias,
			const struct probed_thread *thread, struct lean_contexts *out)
{
	const struct arch *arch = arch_host();
	struct scan scan = { thread->tid, out };
	out->count = 0;
	uint64_t sp = thread->registers->value[arch->dwarf_sp];
	uint64_t top = thread->top > sp ? thread->top : UINT64_MAX;
	uint64_t end = MIN(top, sp + MAX_SCANNED_BYTES);
	uint64_t mask = arch_code_address_mask(arch);
	// The frames of the kernel and the interpreter can fill megabytes, and hold no context. A
	// return address tells whose frame follows.
	bool is_in_lean = false;
	uint64_t doubt_end = 0;
	uint64_t word = thread->registers->value[arch->dwarf_pc];
	for (uint64_t at = sp; at < end; at += sizeof(word)) {
		uint64_t offset = (word & mask) - bias - code->start;
		bool is_on_stack = word - sp <= at - sp + MAX_FRAME_SIZE;
		if (offset < code->size) {
			is_in_lean =
				code->is_exported[offset / STRETCH / 8] >> offset / STRETCH % 8 & 1;
			doubt_end = is_in_lean ? doubt_end : at + CXX_FRAME_SIZE;
		} else if (is_in_lean && lean_is_pointer(word) && !is_on_stack) {
			consider(&scan, word, at < doubt_end);
		}
		if (scan.batch_count == BATCH) {
			examine_batch(&scan);
			if (out->count == MAX_LEAN_CONTEXTS || scan.candidates == MAX_CANDIDATES)
				return;
			end = scan.has_likely_context ? MIN(end, at + BYTES_AFTER_FIRST) : end;
		}
		if (!stack_memory_read(thread->stack, at, &word))
			break;
	}
	examine_batch(&scan);
}

size_t lean_context_depth(const struct lean_context *context, const struct walk *walk)
{
	const struct frame_registers *registers = walk->registers;
	for (size_t i = 0; i < registers->words.count; i++)
		if (registers->words.items[i] == context->address)
			return i / registers->stride;
	return SIZE_MAX;
}
