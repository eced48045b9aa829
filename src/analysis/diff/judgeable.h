// When --fail-above refuses to give a verdict.
#pragma once

#include "analysis/diff/diff.h"

// The two must have passed diff_check_comparable().
struct error *check_judgeable(const struct profile *const profiles[SIDES], double limit_percent);
