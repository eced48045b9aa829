// File descriptors of the whole process.
#pragma once

// Closes every descriptor from `first` up, like closefrom() of glibc 2.34. It makes only system
// calls, and so is safe after fork().
void close_descriptors_from(int first);
