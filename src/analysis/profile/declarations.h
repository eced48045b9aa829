// The declarations of a Lean file. The recording has each as the outermost frame of its stacks.
#pragma once

#include "analysis/profile/label_costs.h"

// What Lean does outside any declaration, in the order of their labels.
enum lean_phase {
	PHASE_OTHER,
	PHASE_START,
	PHASE_IMPORTS,
	PHASE_PARSING,
	PHASE_LEMMAS,
	PHASE_OUTPUT,
	PHASE_EXIT,
	PHASE_UNSAMPLED,
	PHASE_COUNT,
	PHASE_NONE = PHASE_COUNT // inside a declaration
};

extern const char *const lean_phase_names[PHASE_COUNT];

bool recording_has_declarations(const struct recording *rec);
// For each stack, its enum lean_phase, whatever is hidden. NULL if there are no declarations.
uint8_t *lean_phases_find(const struct recording *rec);
// Gives a loaded recording with declarations a frame for each phase that heads stacks in a tree.
// No stack has them. Only the first call has an effect.
void lean_phases_add_frames(struct recording *rec);
// For each stack, that frame or 0. NULL if there are no declarations.
uint32_t *lean_phase_frames_find(const struct recording *rec);
// Gives the labels of those frames their totals, for a view that shows them beside functions.
void lean_phases_add_totals(const struct profile *profile, const struct labels *labels,
			    struct label_cost *costs);
// Adds to the costs of labels by declaration, which have those of the phases last.
void declaration_costs_add(const struct profile *profile, const struct labels *labels,
			   struct label_cost *costs);
// In costs by line, gives the own cost of each stack with a declaration to its line of Lean.
void declaration_lines_take_self(const struct profile *profile, const struct labels *labels,
				 struct label_cost *costs);
