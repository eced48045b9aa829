// The plugin counts its loops in twins of their functions. If those ran under the translator, the
// machine code of the twins tells what the plugin cannot.
#pragma once

#include "collect/loops/counted.h"

// Gives each of the plugin's loops the traffic and the chains of the machine's outermost loops that
// stand for it. One for which none is found stays without.
void twins_add_model(const struct counted_loops *of_machine, struct counted_loops *of_plugin);
