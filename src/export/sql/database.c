#include "export/sql/database.h"

#include <strings.h>

#include "base/text.h"
#include "export/export.h"
#include "export/sql/database_tables.h"

void database_add_schema(struct buffer *out)
{
	for (size_t i = 0; sql_tables[i].name; i++)
		buffer_format(out, "CREATE TABLE %s ( -- %s\n  %s);\n", sql_tables[i].name,
			      sql_tables[i].comment, sql_tables[i].columns);
}

static struct error *sql_failure(const struct database *database)
{
	return error_new("cannot fill the tables: %s", database->sql.errmsg(database->handle));
}

static struct error *fill_table(struct database *database, struct filling *f,
				const struct sql_table *table)
{
	AUTO_BUFFER struct buffer statement = { 0 };
	buffer_format(&statement, "INSERT INTO %s VALUES (?", table->name);
	for (const char *comma = table->columns; (comma = strchr(comma + 1, ','));)
		buffer_add_text(&statement, ",?");
	buffer_add_char(&statement, ')');
	if (f->sql->prepare_v2(database->handle, buffer_text(&statement), -1, &f->insert, NULL))
		return sql_failure(database);
	struct error *err = table->fill(f);
	if (!err && f->status == SQLITE_FULL)
		err = table_too_large(table->name);
	else if (!err && f->status)
		err = error_new("cannot fill the table %s: SQLite gives the error %d", table->name,
				f->status);
	f->sql->finalize(f->insert);
	return err;
}

struct error *database_fill_wanted(struct database *database)
{
	struct filling *f = database->filling;
	uint32_t missing = f->wanted & ~f->filled;
	f->filled |= missing;
	if (missing && f->sql->exec(database->handle, "SAVEPOINT filling", NULL, NULL, NULL))
		return sql_failure(database);
	for (size_t i = 0; sql_tables[i].name; i++) {
		struct error *err =
			missing >> i & 1 ? fill_table(database, f, &sql_tables[i]) : NULL;
		if (err)
			return err;
	}
	return missing && f->sql->exec(database->handle, "RELEASE filling", NULL, NULL, NULL)
		       ? sql_failure(database)
		       : NULL;
}

// The authorizer callback. SQLite calls it for each table and column that a statement uses, while
// it prepares the statement.
static int note_use(void *context, int action, const char *first, const char *second,
		    const char *schema, const char *trigger)
{
	(void)second, (void)schema, (void)trigger;
	struct filling *f = context;
	bool uses_rows =
		action == SQLITE_READ || action == SQLITE_DELETE || action == SQLITE_UPDATE;
	for (size_t i = 0; uses_rows && first && sql_tables[i].name; i++)
		f->wanted |= (uint32_t)(strcasecmp(first, sql_tables[i].name) == 0) << i;
	return SQLITE_OK;
}

struct error *database_make(const struct profile *profile, enum name_style names,
			    struct database *out)
{
	struct error *err = sql_library_load(&out->sql);
	if (err)
		return err;
	AUTO_BUFFER struct buffer start = { 0 };
	buffer_format(
		&start,
		"PRAGMA journal_mode = OFF; PRAGMA page_size = %d; PRAGMA max_page_count = %d;",
		PAGE_BYTES, MAX_PAGES);
	database_add_schema(&start);
	if (out->sql.open(":memory:", &out->handle) ||
	    out->sql.exec(out->handle, buffer_text(&start), NULL, NULL, NULL))
		return sql_failure(out);
	struct filling *f = out->filling = NEW(struct filling);
	*f = (struct filling){ profile, profile->rec, &out->sql, names };
	labels_make(profile->rec, BY_FUNCTION, names, &f->labels);
	array_for_each (label, &f->labels.list) {
		struct buffer name = { 0 };
		text_add_printable(&name, label->name);
		array_push(&f->names, buffer_take_text(&name));
	}
	out->sql.set_authorizer(out->handle, note_use, f);
	return selection_make(f->rec, &profile->filter, &f->selection);
}

bool database_used_tree(const struct database *database)
{
	return database->filling->node_of_stack;
}

void database_release(struct database *database)
{
	if (database->handle)
		database->sql.close(database->handle);
	struct filling *f = database->filling;
	if (!f)
		return;
	labels_release(&f->labels);
	string_list_release(&f->names);
	selection_release(&f->selection);
	tree_release(&f->tree);
	free(f->costs);
	free(f->node_of_stack);
	free(f);
}

struct error *sqlite_write(struct export_job *job)
{
	enum { PIECE = 1 << 20 };
	AUTO(database_release) struct database database = { 0 };
	struct error *err = database_make(job->profile, job->options->names, &database);
	if (err)
		return err;
	database.filling->wanted = UINT32_MAX;
	err = database_fill_wanted(&database);
	if (err)
		return err;
	sqlite3_int64 size = 0;
	uint8_t *bytes = database.sql.serialize(database.handle, "main", &size, 0);
	if (!bytes)
		return error_advise(
			error_new("the tables are too large for one SQLite file of 2 GiB"),
			"export a part, with --from, --to or --thread");
	for (sqlite3_int64 at = 0; at < size; at += PIECE) {
		buffer_add(&job->out->pending, bytes + at, MIN(size - at, PIECE));
		output_spill(job->out);
	}
	database.sql.free(bytes);
	return NULL;
}
