#include "workflow/target.h"

void words_add(struct string_list *list, const char *const *words)
{
	for (; *words; words++)
		array_push(list, string_copy(*words));
}

static char *const *terminated(struct string_list *list)
{
	array_push(list, NULL);
	list->count--;
	return list->items;
}

struct launch target_launch(struct target *target)
{
	return (struct launch){ terminated(&target->command), terminated(&target->variables),
				target->folder };
}

void target_release(struct target *target)
{
	string_list_release(&target->command);
	string_list_release(&target->variables);
	free(target->folder);
	output_free(target->kept_file);
}
