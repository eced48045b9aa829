#include "recording/facts.h"

#include "base/text.h"

#define AS_DEFINITION(name, key, type, merge, shown) \
	[FACT_##name] = { key, TYPE_##type, MERGE_##merge, shown },

const struct fact_definition fact_definitions[FACT_KEY_COUNT] = {
	[FACT_UNKNOWN] = { "", TYPE_LIST, MERGE_IF_SHARED }, FACT_KEYS(AS_DEFINITION)
};

enum fact_key fact_key_of(const char *text)
{
	for (enum fact_key key = FACT_UNKNOWN + 1; key < FACT_KEY_COUNT; key++) {
		const struct fact_definition *known = &fact_definitions[key];
		if (known->type == TYPE_BY_NAME ? text_starts_with(text, known->key)
						: text_equal(text, known->key))
			return key;
	}
	return FACT_UNKNOWN;
}
