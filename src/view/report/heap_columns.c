#include "view/report/heap_columns.h"

#include "base/text.h"

static uint32_t label_index(const struct report *report, const struct report_row *row)
{
	return row->label - report->labels.list.items;
}

// Gives each row a number for its label and those of the rows above it in a tree. Both reports
// share `paths`, so equal rows get equal numbers.
static uint32_t *number_rows(const struct report *report, struct map *paths)
{
	uint32_t *numbers = must_zalloc(report->rows.count, sizeof(*numbers));
	AUTO_ARRAY ARRAY(uint32_t) above = { 0 };
	for (size_t i = 0; i < report->rows.count; i++) {
		const struct report_row *row = &report->rows.items[i];
		array_extend(&above, (size_t)row->depth + 2);
		uint32_t *path = map_slot(
			paths, map_pair(above.items[row->depth], label_index(report, row)));
		*path = *path ?: paths->count;
		numbers[i] = above.items[row->depth + 1] = *path;
	}
	return numbers;
}

static struct report_cell *add_column(struct report *report, struct report_column column)
{
	column.cells = must_zalloc(report->rows.count, sizeof(*column.cells));
	array_push(&report->columns, column);
	return column.cells;
}

// Returns the cells with the blocks that each row has allocated itself.
static const struct report_cell *add_amounts(const struct heap *heap, struct report *report,
					     const struct report *other)
{
	AUTO(map_release) struct map paths = { 0 };
	AUTO_FREE uint32_t *ours = number_rows(report, &paths);
	AUTO_FREE uint32_t *theirs = number_rows(other, &paths);
	AUTO_FREE struct label_cost *costs = must_zalloc(paths.count + 1, sizeof(*costs));
	for (size_t i = 0; i < other->rows.count; i++)
		costs[theirs[i]] = other->rows.items[i].cost;
	static const char *const keys[2][HEAP_UNITS] = { { "bytes", "blocks" },
							 { "total_bytes", "total_blocks" } };
	static const char *const titles[HEAP_UNITS] = { "Bytes", "Blocks" };
	const struct report_cell *own_blocks = NULL;
	for (int is_total = 0; is_total < 2; is_total++)
		for (enum heap_unit unit = 0; unit < HEAP_UNITS; unit++) {
			bool is_shown = unit != heap->unit && is_total == report->query.as_tree;
			struct report_cell *cells = add_column(
				report, (struct report_column){ keys[is_total][unit],
								is_shown ? titles[unit] : NULL,
								text_add_count });
			if (!is_total && unit == HEAP_BLOCKS)
				own_blocks = cells;
			for (size_t i = 0; i < report->rows.count; i++) {
				struct label_cost cost = unit == heap->unit
								 ? report->rows.items[i].cost
								 : costs[ours[i]];
				cells[i] = (struct report_cell){ is_total ? cost.total : cost.self,
								 true };
			}
		}
	return own_blocks;
}

static void add_typical(const struct heap *heap, struct report *report,
			const struct report_cell *own_blocks)
{
	const struct recording *rec = report->profile->rec;
	AUTO_FREE uint32_t *label_of = must_zalloc(heap->sites.count, sizeof(*label_of));
	for (size_t i = 0; i < heap->sites.count; i++)
		label_of[i] =
			label_of_location(rec, &report->labels,
					  rec->stacks.items[heap->sites.items[i].stack].location);
	AUTO_FREE struct heap_typical *typical =
		heap_typical_of(heap, label_of, report->labels.list.count);
	const char *caveat =
		heap_typical_is_of_shown(heap->shown)
			? "Size and Lifetime are the medians of these blocks."
			: "Size and Lifetime are the medians of all blocks that were allocated there, shown or not.";
	struct report_cell *sizes =
		add_column(report, (struct report_column){ "typical_size", "Size", text_add_bytes,
							   .caveat = caveat });
	struct report_cell *lifetimes =
		add_column(report, (struct report_column){ "typical_lifetime_ns", "Lifetime",
							   text_add_duration });
	struct report_cell *bounds =
		add_column(report, (struct report_column){ "lifetime_is_bound" });
	for (size_t i = 0; i < report->rows.count; i++) {
		if (!own_blocks[i].value) // a mere caller of the blocks that are shown
			continue;
		struct heap_typical row = typical[label_index(report, &report->rows.items[i])];
		sizes[i] = (struct report_cell){ row.size, row.has_size };
		lifetimes[i] =
			(struct report_cell){ row.lifetime_ns, row.has_lifetime, row.is_bound };
		bounds[i] = (struct report_cell){ row.is_bound, row.has_lifetime };
	}
}

struct error *heap_add_columns(struct heap *heap, struct report *report)
{
	struct report_query whole = report->query;
	whole.top = 0;
	whole.min_percent = 0;
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *other = NULL;
	enum heap_unit unit = heap->unit;
	heap->unit = unit == HEAP_BYTES ? HEAP_BLOCKS : HEAP_BYTES;
	struct error *err = profile_load(report->profile->file, &report->profile->filter, &profile)
				    ?: report_make(profile, &whole, &other);
	heap->unit = unit;
	if (err)
		return err;
	const struct report_cell *own_blocks = add_amounts(heap, report, other);
	if (!whole.as_tree && whole.grouping < BY_THREAD)
		add_typical(heap, report, own_blocks);
	return NULL;
}

void heap_add_lifetime(struct buffer *out, struct heap_typical typical)
{
	buffer_add_text(out, typical.is_bound ? "<" : "");
	text_add_duration(out, typical.lifetime_ns);
}
