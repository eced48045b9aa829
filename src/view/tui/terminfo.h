// The terminal's description, for the ncurses that the package carries. That one looks only in
// folders with names in hexadecimal, such as 78/xterm, where Linux systems have x/xterm.
#pragma once

// In the package, finds the description of $TERM on the system, or else among the common ones that
// the package has, and hands it to ncurses in $TERMINFO. In other builds it does nothing.
void terminfo_prepare(void);
