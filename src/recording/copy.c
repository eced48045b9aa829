#include "recording/copy.h"

#include "recording/writer.h"

struct copier {
	struct writer *writer;
	enum stream_id stream;
	size_t column_count;
	event_filter *keeps;
	const void *context;
};

static void copy_events(void *context, const struct event_batch *batch)
{
	const struct copier *copier = context;
	uint64_t values[CHUNK_MAX_COLUMNS];
	for (size_t row = 0; row < batch->count; row++) {
		for (size_t column = 0; column < copier->column_count; column++)
			values[column] = batch->columns[column][row];
		if (!copier->keeps || copier->keeps(copier->context, copier->stream, values))
			writer_add_event(copier->writer, copier->stream, values);
	}
}

struct error *recording_copy(const struct recording_file *file, struct output *out)
{
	return recording_copy_some(file, NULL, NULL, out);
}

struct error *recording_copy_some(const struct recording_file *file, event_filter *keeps,
				  const void *context, struct output *out)
{
	AUTO(writer_drop) struct writer *writer = writer_new(file->rec, out);
	for (enum stream_id stream = 0; stream < STREAM_COUNT; stream++) {
		struct stream_column columns[CHUNK_MAX_COLUMNS];
		struct copier copier = { writer, stream, stream_columns(file->rec, stream, columns),
					 keeps, context };
		struct error *err = recording_file_scan(file, stream, copy_events, &copier);
		if (err)
			return err;
	}
	return file->damage ? writer_flush(writer) : writer_finish(writer);
}
