// Appends a growing recording to its file. The file can be opened after any flush, even if it is
// never finished.
#pragma once

#include "base/output.h"
#include "recording/packed_heap.h"
#include "recording/streams.h"

struct writer;

// Borrows both. The recording's `metric` facts must be set before the first event.
struct writer *writer_new(const struct recording *rec, struct output *out);
// The same for a trace of the heap, whose stacks and allocations it packs.
struct writer *writer_new_packed(const struct recording *rec, struct output *out);
// Makes it quicker, and the file a little larger. Call it before anything is written.
void writer_hurry(struct writer *writer);
void writer_free(struct writer *writer);
DEFINE_DROP(writer)

// The writer finds new rows by itself, but must be told of a change to an existing row.
void writer_row_changed(struct writer *writer, enum table_id table, uint32_t row);
// `values` has one number for each of stream_columns(). Errors surface in writer_flush().
void writer_add_event(struct writer *writer, enum stream_id stream, const uint64_t *values);
// Rows that the caller has encoded, for a stream that comes too fast to go one event at a time.
void writer_add_payload(struct writer *writer, enum stream_id stream, const struct buffer *payload);
// Takes the allocations of a packed recording, and is the writer's own. Call writer_spill_heap()
// after each row.
struct heap_packer *writer_heap_packer(struct writer *writer);
void writer_spill_heap(struct writer *writer);

struct error *writer_flush(struct writer *writer);
// Flushes and marks the recording as finished.
struct error *writer_finish(struct writer *writer);
