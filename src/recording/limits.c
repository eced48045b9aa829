#include "recording/limits.h"

#include "base/text.h"
#include "recording/tables.h"

static struct error *refusal(const char *before, uint64_t limit, const char *after)
{
	AUTO_BUFFER struct buffer count = { 0 };
	text_add_count(&count, limit);
	return error_advise(
		error_new("%s past the limit of %s %s", before, buffer_text(&count), after),
		"if it is not damaged, profile a smaller part of the run");
}

struct error *limits_check_table_size(uint64_t bytes)
{
	return bytes > (uint64_t)LIMIT_TABLES_GIB << 30
		       ? refusal("its names and stacks expand", LIMIT_TABLES_GIB, "GiB")
		       : NULL;
}

struct error *limits_check_rows(const struct recording *rec)
{
	if (rec->threads.count - 1 > LIMIT_THREADS)
		return refusal("it goes", LIMIT_THREADS, "threads");
	uint64_t bytes = 0;
	for (const struct table *table = tables; table < tables + TABLE_COUNT; table++)
		bytes += table_rows(rec, table).count * table->row_size;
	return limits_check_table_size(bytes);
}

// Whether following the links, at `offset` in each row and always to an earlier row, gives a chain
// of more than `limit` rows.
static bool has_chain_over(const struct recording *rec, enum table_id id, size_t offset,
			   uint32_t limit)
{
	const struct table *table = &tables[id];
	struct table_rows rows = table_rows(rec, table);
	if (rows.count <= limit)
		return false;
	AUTO_FREE uint32_t *lengths = must_zalloc(rows.count, sizeof(*lengths));
	for (size_t row = table->reserved_rows; row < rows.count; row++) {
		uint32_t earlier;
		memcpy(&earlier, rows.items + row * table->row_size + offset, sizeof(earlier));
		lengths[row] = lengths[earlier] + 1;
		if (lengths[row] > limit)
			return true;
	}
	return false;
}

struct error *limits_check_depths(const struct recording *rec)
{
	if (has_chain_over(rec, TABLE_STACKS, offsetof(struct stack_node, parent),
			   LIMIT_STACK_DEPTH))
		return refusal("a stack goes", LIMIT_STACK_DEPTH, "frames");
	if (has_chain_over(rec, TABLE_FRAMES, offsetof(struct frame, inlined_into),
			   LIMIT_INLINE_DEPTH))
		return refusal("calls are inlined", LIMIT_INLINE_DEPTH, "levels");
	return NULL;
}

struct error *limits_check_names(const struct recording *rec)
{
	array_for_each (text, &rec->strings.entries)
		if (text->size > LIMIT_NAME_MIB << 20)
			return refusal("a name goes", LIMIT_NAME_MIB, "MiB");
	return NULL;
}
