// What sets one CPU core apart from the kernel's generic events, as one row of data for each.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum isa { ISA_UNKNOWN, ISA_X86, ISA_ARM, ISA_RISCV };
enum x86_vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD };

// From CPUID, from MIDR (implementer, part, variant and revision), or mvendorid with marchid.
struct cpu_id {
	enum isa isa;
	uint64_t vendor, family, model, revision;
};

#define CONFIG_GENERIC UINT64_MAX

// A raw event. Under the name of a standard event it replaces that one, or with CONFIG_GENERIC
// only its description.
struct core_event {
	const char *name;
	uint64_t config;
	const char *description;
};

enum topdown_flavour {
	TOPDOWN_AS_LISTED, // whatever the events in sysfs allow
	TOPDOWN_ZEN,
	TOPDOWN_NEOVERSE_V1,	  // counts a mispredicted branch as stalls of the frontend
	TOPDOWN_NEOVERSE_2,	  // as stalls of both ends
	TOPDOWN_NEOVERSE_2_EARLY, // the same, and one stalled slot too many in each cycle
	TOPDOWN_NEOVERSE_3,	  // has an event for those stalls
};

struct core {
	const char *name;
	enum isa isa;
	uint32_t vendor;
	uint64_t first_family, last_family, first_model, last_model;
	uint64_t revisions_below;	 // or 0 for all
	const struct core_event *events; // ends with a zeroed one; may be NULL
	const char *user_mode_leader;	 // one of `events` that counts cycles and does interrupt
	enum topdown_flavour topdown;
	unsigned slots;		  // issue slots in each cycle
	bool cannot_interrupt;	  // its ordinary counters can count, but not sample
	bool cannot_count_guests; // refuses an event that would count inside virtual machines too
};

// An unknown core gets a row without a name or quirks.
const struct core *core_for(const struct cpu_id *id);
