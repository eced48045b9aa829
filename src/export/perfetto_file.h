// What all of our Perfetto traces have: packets, and the tracks of processes and threads.
#pragma once

#include "export/export.h"
#include "export/protobuf.h"

enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_TRACK = 60,
	PACKET_SAMPLE = 66
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum { TRACK_UUID = 1, TRACK_PROCESS = 3, TRACK_THREAD = 4 };

struct perfetto_file {
	struct export_job *job;
	uint32_t *pids, *tids; // by row, as they are written
	struct buffer packet, message, inner;
};

static inline struct perfetto_file perfetto_file_init(struct export_job *job)
{
	return (struct perfetto_file){ job };
}

// Writes `packet` on the first sequence, or on that of a thread.
void perfetto_end_packet(struct perfetto_file *p, unsigned flags);
void perfetto_end_thread_packet(struct perfetto_file *p, uint32_t thread, unsigned flags);
void perfetto_add_text(struct buffer *message, unsigned field, const char *text);
// Writes the tracks of the threads that have a cost, and of their processes.
void perfetto_write_tracks(struct perfetto_file *p);
void perfetto_file_release(struct perfetto_file *p);

static inline uint64_t perfetto_thread_track(uint32_t thread)
{
	return 2 * (uint64_t)thread + 1;
}
