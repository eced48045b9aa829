#include "base/nearest.h"

#include "base/text.h"

void nearest_names_offer(struct nearest_names *nearest, const char *name, size_t distance)
{
	struct near_name entering = { string_copy(name), distance };
	for (struct near_name *near = nearest->best;
	     near < nearest->best + NEAREST_NAMES && entering.name; near++) {
		if (near->name && text_equal(near->name, entering.name))
			break;
		if (!near->name || entering.distance < near->distance) {
			struct near_name pushed_out = *near;
			*near = entering;
			entering = pushed_out;
		}
	}
	free(entering.name);
}

void nearest_names_release(struct nearest_names *nearest)
{
	for (size_t i = 0; i < NEAREST_NAMES; i++)
		free(nearest->best[i].name);
}
