#pragma once

#include "roofs/machine.h"
#include "roofs/roofs.h"

// Appends every roof, in about three seconds.
struct error *roofs_measure(const struct machine *machine, struct roofs *roofs);
