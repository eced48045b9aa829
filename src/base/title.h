// The name under which `ps`, `pkill` and `pidof` see a process that sear has forked for itself.
#pragma once

// Keeps `pkill sear` and its kin from taking this process for sear. It overwrites sear's own
// arguments with `name` and as many of `words`, which may be NULL, as fit. It allocates nothing.
void title_set(const char *name, char *const *words);
