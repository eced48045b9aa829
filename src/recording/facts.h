// The keys of a recording's metadata. docs/format.md says what each means.
//
// A file holds keys and values as text, so it may also hold keys that this table lacks.
#pragma once

#include <stdbool.h>

enum fact_type {
	TYPE_TEXT,
	TYPE_NUMBER,
	TYPE_FLAG,    // 0 or 1
	TYPE_LIST,    // texts. The other types take the last value that was set
	TYPE_BY_NAME, // a text for each metric or counter, whose name follows the key
};

// What `sear merge` makes of the values of two recordings.
enum merge_rule {
	MERGE_IF_SHARED, // the values that both have; also the rule for unknown keys
	MERGE_MUST_MATCH,
	// Only the first values must match, since a run may later have fallen back to another
	// value.
	MERGE_MUST_MATCH_ONCE,
	MERGE_FIRST,
	MERGE_UNION,
	MERGE_ANY,   // a flag that either has set
	MERGE_TALLY, // the sum, where a recording without the key has had none
	// These three give no value if either lacks one.
	MERGE_ADD,
	MERGE_LARGEST,
	MERGE_SMALLEST,
	MERGE_ADD_BY_NAME, // a list of `COUNT NAME`
	MERGE_DROP,
};

// Where a fact shows, besides the table `facts` of `sear query`.
enum {
	SHOWN_IN_JSON = 1,  // in a report's `run`, whose fields keep the order of this table
	SHOWN_IF_MIXED = 2, // in a note, if merged runs differ in it
};

// clang-format off
#define FACT_KEYS(X) \
	/* What it is, and where it was made */ \
	X(KIND,                   "kind",                   TEXT,    MUST_MATCH,      0) \
	X(METRIC,                 "metric",                 LIST,    MUST_MATCH,      0) \
	X(UNIT,                   "unit",                   TEXT,    MUST_MATCH,      0) \
	X(UNIT_OF,                "unit of ",               BY_NAME, IF_SHARED,       0) \
	X(DESCRIPTION,            "description.",           BY_NAME, IF_SHARED,       0) \
	X(NOTE,                   "note",                   LIST,    UNION,           0) \
	X(LABEL,                  "label",                  LIST,    IF_SHARED,       0) \
	X(ARGUMENT,               "argument",               LIST,    FIRST,           0) \
	X(FOLDER,                 "folder",                 TEXT,    IF_SHARED,       0) \
	X(HOST,                   "host",                   TEXT,    IF_SHARED,       SHOWN_IN_JSON) \
	X(STARTED,                "started",                TEXT,    IF_SHARED,       SHOWN_IN_JSON) \
	X(START_UNIX_NS,          "start_unix_ns",          NUMBER,  SMALLEST,        0) \
	X(SEAR_VERSION,           "sear_version",           TEXT,    IF_SHARED,       0) \
	X(KERNEL,                 "kernel",                 TEXT,    IF_SHARED,       0) \
	X(ARCHITECTURE,           "architecture",           TEXT,    IF_SHARED,       0) \
	X(CPU,                    "cpu",                    TEXT,    IF_SHARED,       0) \
	X(CPU_COUNT,              "cpu_count",              NUMBER,  IF_SHARED,       0) \
	X(ATTACHED,               "attached",               TEXT,    IF_SHARED,       0) \
	X(KEPT_FOR_EXPORT,        "kept_for_export",        TEXT,    DROP,            0) \
	/* How the run went */ \
	X(EXIT_STATUS,            "exit_status",            NUMBER,  DROP,            SHOWN_IN_JSON) \
	X(EXIT_SIGNAL,            "exit_signal",            NUMBER,  DROP,            0) \
	X(WALL_NS,                "wall_ns",                NUMBER,  LARGEST,         SHOWN_IN_JSON) \
	X(CPU_NS,                 "cpu_ns",                 NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(USER_NS,                "user_ns",                NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(KERNEL_NS,              "kernel_ns",              NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(LOST,                   "lost",                   NUMBER,  ADD,             0) \
	X(INCOMPLETE,             "incomplete",             FLAG,    ANY,             0) \
	/* Samples */ \
	X(EVENT,                  "event",                  TEXT,    MUST_MATCH,      SHOWN_IN_JSON) \
	X(RATE_HZ,                "rate_hz",                NUMBER,  MUST_MATCH,      SHOWN_IN_JSON) \
	X(PERIOD_NS,              "period_ns",              NUMBER,  FIRST,           SHOWN_IN_JSON) \
	X(PERIOD,                 "period",                 NUMBER,  IF_SHARED,       SHOWN_IN_JSON) \
	X(STACK_MODE,             "stack_mode",             TEXT,    IF_SHARED,       SHOWN_IN_JSON) \
	X(WINDOW_BYTES,           "window_bytes",           NUMBER,  IF_SHARED,       SHOWN_IN_JSON) \
	X(KERNEL_SAMPLED,         "kernel_sampled",         FLAG,    IF_SHARED,       SHOWN_IN_JSON) \
	X(KERNEL_SAMPLES,         "kernel_samples",         NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(STOPPED_THREADS,        "stopped_threads",        NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(STOPPED_SAMPLES,        "stopped_samples",        NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(THINNED_SAMPLES,        "thinned_samples",        NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(LARGEST_WEIGHT,         "largest_weight",         NUMBER,  LARGEST,         0) \
	X(TAKEN_SAMPLES,          "taken_samples",          NUMBER,  ADD,             0) \
	X(LOST_TASK_RECORDS,      "lost_task_records",      NUMBER,  ADD,             0) \
	X(THROTTLES,              "throttles",              NUMBER,  ADD,             0) \
	X(OFF_CPU,                "off_cpu",                FLAG,    MUST_MATCH,      0) \
	X(BLOCKED_SAMPLES,        "blocked_samples",        NUMBER,  ADD,             0) \
	X(RUNNABLE_SAMPLES,       "runnable_samples",       NUMBER,  ADD,             0) \
	/* Counts */ \
	X(ENGINE,                 "engine",                 TEXT,    MUST_MATCH,      SHOWN_IN_JSON) \
	X(CPU_PROFILE,            "cpu_profile",            TEXT,    IF_SHARED,       SHOWN_IN_JSON | SHOWN_IF_MIXED) \
	X(HERMETIC,               "hermetic",               FLAG,    IF_SHARED,       SHOWN_IN_JSON | SHOWN_IF_MIXED) \
	X(REGION,                 "region",                 TEXT,    IF_SHARED,       SHOWN_IN_JSON | SHOWN_IF_MIXED) \
	X(CONTEXTS,               "contexts",               TEXT,    MUST_MATCH_ONCE, SHOWN_IN_JSON) \
	X(MODELLED_CACHES,        "modelled_caches",        TEXT,    MUST_MATCH,      SHOWN_IN_JSON) \
	X(MODELLED_BRANCHES,      "modelled_branches",      FLAG,    MUST_MATCH,      SHOWN_IN_JSON) \
	X(TREE_ERROR,             "tree_error",             NUMBER,  TALLY,           SHOWN_IN_JSON) \
	X(MARKED_REGION,          "marked_region",          LIST,    ADD_BY_NAME,     0) \
	X(BRANCHES,               "branches",               NUMBER,  ADD,             0) \
	X(DREW_RANDOM,            "drew_random",            FLAG,    ANY,             0) \
	X(READ_CLOCKS,            "read_clocks",            FLAG,    ANY,             0) \
	X(DETACHED,               "detached",               FLAG,    ANY,             0) \
	/* Traces */ \
	X(HEAP_TRACED,            "heap_traced",            FLAG,    ANY,             SHOWN_IF_MIXED) \
	X(MAIN_THREAD_ONLY,       "main_thread_only",       FLAG,    IF_SHARED,       SHOWN_IF_MIXED) \
	X(MIN_DURATION_NS,        "min_duration_ns",        NUMBER,  LARGEST,         SHOWN_IF_MIXED) \
	X(FILTER_DIGEST,          "filter_digest",          NUMBER,  IF_SHARED,       SHOWN_IF_MIXED) \
	X(INSTRUMENTED_FUNCTIONS, "instrumented_functions", NUMBER,  LARGEST,         0) \
	X(TRACED_FUNCTIONS,       "traced_functions",       NUMBER,  LARGEST,         0) \
	X(CALL_COST_NS,           "call_cost_ns",           NUMBER,  LARGEST,         SHOWN_IN_JSON) \
	X(WAITED_NS,              "waited_ns",              NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(DROPPED_EVENTS,         "dropped_events",         NUMBER,  ADD,             0) \
	X(EVENTS_WITHOUT_RING,    "homeless_events",        NUMBER,  ADD,             0) \
	X(INFERRED_ENDS,          "inferred_ends",          NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(SKIPPED_HOOKS,          "skipped_hooks",          NUMBER,  TALLY,           0) \
	X(STRAY_EXITS,            "stray_exits",            NUMBER,  ADD,             0) \
	X(UNSURE_SWITCHES,        "unsure_switches",        NUMBER,  TALLY,           0) \
	X(ALLOCATIONS,            "allocations",            NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(HEAP_CLASSIFIED,        "heap_classified",        FLAG,    IF_SHARED,       0) \
	X(MAPPINGS_TRACED,        "mappings_traced",        FLAG,    ANY,             0) \
	X(HEAP_PEAK_BYTES,        "heap_peak_bytes",        NUMBER,  LARGEST,         0) \
	X(PEAK_RESIDENT_BYTES,    "peak_resident_bytes",    NUMBER,  LARGEST,         0) \
	X(HEAP_COARSE_FROM_NS,    "heap_coarse_from_ns",    NUMBER,  DROP,            0) \
	X(HEAP_TIME_STEP_NS,      "heap_time_step_ns",      NUMBER,  LARGEST,         0) \
	X(UNSEEN_HEAP,            "unseen_heap",            TEXT,    UNION,           0) \
	X(LAST_CALLS,             "last_calls",             NUMBER,  LARGEST,         SHOWN_IN_JSON | SHOWN_IF_MIXED) \
	X(TRIGGER,                "trigger",                TEXT,    IF_SHARED,       SHOWN_IN_JSON) \
	X(TRIGGER_CALL_NS,        "trigger_call_ns",        NUMBER,  LARGEST,         SHOWN_IN_JSON) \
	X(TRANSLATOR_NS,          "translator_ns",          NUMBER,  ADD,             SHOWN_IN_JSON) \
	X(LARGEST_LAG_NS,         "largest_lag_ns",         NUMBER,  LARGEST,         0) \
	X(SLOWDOWN_PERCENT,       "slowdown_percent",       NUMBER,  LARGEST,         SHOWN_IN_JSON) \
	/* Samples that stand in for others */ \
	X(UNSAMPLED,              "unsampled",              NUMBER,  TALLY,           SHOWN_IN_JSON) \
	X(OVERFLOWED,             "overflowed",             NUMBER,  TALLY,           SHOWN_IN_JSON) \
	/* Rooflines */ \
	X(ROOF,                   "roof",                   LIST,    IF_SHARED,       0) \
	X(COUNTING_STATUS,        "counting_status",        NUMBER,  LARGEST,         0) \
	X(COUNTING_CPU_NS,        "counting_cpu_ns",        NUMBER,  ADD,             0) \
	X(UNEQUAL_PASSES,         "unequal_passes",         FLAG,    ANY,             SHOWN_IN_JSON) \
	X(SIMULATION_NS,          "simulation_ns",          NUMBER,  ADD,             0) \
	X(PEAK_MEMORY,            "peak_memory",            NUMBER,  LARGEST,         0) \
	/* Totals of counters */ \
	X(RUNS,                   "runs",                   NUMBER,  ADD,             0) \
	X(USER_MODE_ONLY,         "user_mode_only",         FLAG,    ANY,             0) \
	X(EXACT_WOULD_HELP,       "exact_would_help",       FLAG,    ANY,             0) \
	X(OBSTACLE,               "obstacle.",              BY_NAME, UNION,           0) \
	/* Imports */ \
	X(IMPORTED,               "imported",               TEXT,    IF_SHARED,       SHOWN_IN_JSON) \
	X(LACKS_PIDS,             "lacks_pids",             FLAG,    ANY,             0) \
	X(TIMELESS,               "timeless",               FLAG,    ANY,             0)
// clang-format on

enum fact_key {
#define AS_ENUMERATOR(name, ...) FACT_##name,
	FACT_UNKNOWN,
	FACT_KEYS(AS_ENUMERATOR) FACT_KEY_COUNT
#undef AS_ENUMERATOR
};

struct fact_definition {
	const char *key;
	enum fact_type type;
	enum merge_rule merge;
	unsigned shown;
};

extern const struct fact_definition fact_definitions[FACT_KEY_COUNT];

// The row for a key as a file spells it.
enum fact_key fact_key_of(const char *text);
