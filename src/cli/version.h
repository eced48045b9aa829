// The answer to `sear --version`.
#pragma once

#include "base/error.h"

struct error *print_version(void);
