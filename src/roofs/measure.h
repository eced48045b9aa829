// Plans and runs the measurement of the roofs.
#pragma once

#include "roofs/host.h"
#include "roofs/roofs.h"

// Appends every roof, in about three seconds.
struct error *roofs_measure(const struct host *host, struct roofs *roofs);
