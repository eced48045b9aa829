// Opens a recording. Its tables are loaded; its streams are read chunk by chunk when asked for.
#pragma once

#include "base/error.h"
#include "recording/streams.h"

struct recording_file {
	struct recording *rec;
	char *path;
	// Why only the first part of the file is used, or NULL if it is whole.
	char *damage;
	int fd;
	// Set while the file is shown as its heap: see heap_become_recording(). Borrowed.
	const struct heap *heap;
	ARRAY(uint64_t) chunk_offsets[STREAM_COUNT];
};

struct error *recording_file_open(const char *path, struct recording_file **out);
// Reads from `fd`, which stays the caller's. `path` is only for messages.
struct error *recording_file_open_fd(int fd, const char *path, struct recording_file **out);
// The same for a file that was just finished. Unless `written` is NULL, it is the recording that
// the file holds, which saves loading its tables. This owns it from the call on, even if it fails.
struct error *recording_file_reopen(int fd, const char *path, struct recording *written,
				    struct recording_file **out);
void recording_file_free(struct recording_file *file);
DEFINE_DROP(recording_file)

// Some events, as one array for each of stream_columns(). References in them have been checked.
struct event_batch {
	size_t count;
	const uint64_t *columns[CHUNK_MAX_COLUMNS];
};

typedef void event_visitor(void *context, const struct event_batch *batch);

struct error *recording_file_scan(const struct recording_file *file, enum stream_id stream,
				  event_visitor *visit, void *context);
