// What --fail-above demands, and what could let a run pass by accident. Every kind of diff has it.
#pragma once

#include "analysis/diff/matching.h"
#include "analysis/profile/profile.h"

// Noise counts against whoever claims a change. A rise fails only beyond it, and under a negative
// limit a fall passes only beyond it.
bool gate_fails(double old, double change, double noise, double limit_percent);
// Such as "failed: the total rose by more than 1%". The caller owns it.
char *gate_verdict(const char *subject, bool has_failed, double limit_percent);

void gate_warn_of_commands(const struct profile *const profiles[SIDES],
			   struct string_list *warnings);
