// What a perf.data file says about itself. The file form has it in sections, and the pipe form in
// records; both hold the same bytes.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "recording/recording.h"

struct perf_source {
	struct perf_event_attr attr;
	text_id name; // or 0
};

struct perf_header {
	struct recording *rec;
	ARRAY(struct perf_source) sources; // the events that were recorded
	struct map source_by_id;	   // an index, plus one
	struct map build_id_by_path;	   // both are text ids
	bool is_folder_part;		   // the samples are in other files
};

// `rec` gets the facts about the machine and the command.
static inline struct perf_header perf_header_init(struct recording *rec)
{
	return (struct perf_header){ rec };
}

// `ids` holds the numbers by which records name this event.
void perf_header_add_source(struct perf_header *header, struct cursor attr, struct cursor ids);
void perf_header_add_feature(struct perf_header *header, uint64_t feature, struct cursor bytes);
// The body of one record of that kind.
void perf_header_add_build_id(struct perf_header *header, uint16_t misc, struct cursor body);
void perf_header_update_source(struct perf_header *header, struct cursor body);
void perf_header_release(struct perf_header *header);

text_id perf_intern_build_id(struct recording *rec, const uint8_t *bytes, size_t size);
