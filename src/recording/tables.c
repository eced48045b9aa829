#include "recording/tables.h"

#define ROWS(member, reserved) \
	offsetof(struct recording, member), sizeof(*((struct recording *)0)->member.items), reserved
#define FIELD(type, member, encoding, target)                                          \
	{ #member, ENCODING_##encoding, TABLE_##target, offsetof(struct type, member), \
	  sizeof(((struct type *)0)->member) }
#define TEXT(type, member) FIELD(type, member, DELTA, STRINGS)
#define NUMBER(type, member) FIELD(type, member, PLAIN, NONE)
#define RISING(type, member) FIELD(type, member, DELTA, NONE)

const struct table tables[TABLE_COUNT] = {
	[TABLE_FACTS] = { "FACT", ROWS(facts, 1), { TEXT(fact, key), TEXT(fact, value) } },
	[TABLE_ORIGINS] = { "ORIG",
			    ROWS(origins, 1),
			    { TEXT(origin, host), TEXT(origin, labels),
			      RISING(origin, start_unix_ns) } },
	[TABLE_PROCESSES] = { "PROC",
			      ROWS(processes, 1),
			      { RISING(process, pid), FIELD(process, parent, BACK, PROCESSES),
				TEXT(process, name), RISING(process, start_ns),
				RISING(process, end_ns), FIELD(process, origin, DELTA, ORIGINS),
				TEXT(process, files) } },
	[TABLE_THREADS] = { "THRD",
			    ROWS(threads, 1),
			    { RISING(thread, tid), FIELD(thread, process, DELTA, PROCESSES),
			      TEXT(thread, name), RISING(thread, start_ns),
			      RISING(thread, end_ns) } },
	[TABLE_MODULES] = { "MODS",
			    ROWS(modules, 1),
			    { NUMBER(module, kind), TEXT(module, path), TEXT(module, build_id),
			      TEXT(module, image), NUMBER(module, size),
			      NUMBER(module, mtime_ns) } },
	[TABLE_LOCATIONS] = { "LOCS",
			      ROWS(locations, 1),
			      { FIELD(location, module, PLAIN, MODULES),
				RISING(location, address) } },
	[TABLE_STACKS] = { "STAK",
			   ROWS(stacks, STACK_END_COUNT),
			   { FIELD(stack_node, parent, BACK, STACKS),
			     FIELD(stack_node, location, DELTA, LOCATIONS) } },
	[TABLE_FUNCTIONS] = { "FUNC",
			      ROWS(functions, 1),
			      { FIELD(function, module, PLAIN, MODULES), TEXT(function, symbol),
				TEXT(function, name), TEXT(function, file), NUMBER(function, line),
				RISING(function, address), NUMBER(function, size) } },
	[TABLE_FRAMES] = { "FRAM",
			   ROWS(frames, 1),
			   { FIELD(frame, function, DELTA, FUNCTIONS), TEXT(frame, file),
			     NUMBER(frame, line), FIELD(frame, inlined_into, BACK, FRAMES) } },
	[TABLE_LOCATION_FRAMES] = { "NAME",
				    ROWS(location_frames, 1),
				    { { "frame", ENCODING_DELTA, TABLE_FRAMES, 0,
					sizeof(uint32_t) } } },
	[TABLE_SOURCE_FILES] = { "SRCS",
				 ROWS(source_files, 1),
				 { TEXT(source_file, path), NUMBER(source_file, digest) } },
};

// Every ARRAY has the layout of struct table_rows; copying it avoids an aliasing cast.
struct table_rows table_rows(const struct recording *rec, const struct table *table)
{
	struct table_rows rows;
	memcpy(&rows, (const char *)rec + table->array_offset, sizeof(rows));
	return rows;
}

void table_extend(struct recording *rec, const struct table *table, size_t count)
{
	struct table_rows rows = table_rows(rec, table);
	if (count <= rows.count)
		return;
	if (count > rows.capacity)
		rows.items = array_grow(rows.items, &rows.capacity, count, table->row_size);
	memset(rows.items + rows.count * table->row_size, 0,
	       (count - rows.count) * table->row_size);
	rows.count = count;
	memcpy((char *)rec + table->array_offset, &rows, sizeof(rows));
}

uint64_t table_reference_limit(const struct recording *rec, enum table_id target)
{
	if (target == TABLE_STRINGS)
		return intern_count(&rec->strings);
	return table_rows(rec, &tables[target]).count;
}
