// One spelling for Rust functions, whichever way rustc mangled them. A name starts with the crate
// that defines the function, so that a pattern such as ^app:: finds its methods too:
//
//   <app::Grid>::new                  app::Grid::new
//   <app::Grid as core::Clone>::clone app::Grid::<as core::Clone>::clone
//   <u32 as app::Area>::area          app::Area::<for u32>::area
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// On failure `out` stays as it was.
bool rust_name(struct buffer *out, const char *symbol);

// A legacy symbol does not say whether the type's crate or the trait's holds an implementation, and
// rust_name() starts with the type. Only for such a symbol, this gives the name that starts with
// the trait.
bool rust_name_by_trait(struct buffer *out, const char *symbol);
