// Helpers for reading JSON with Jansson.
#pragma once

#include <jansson.h>

// The string under `key`, or "" if there is none. It lasts as long as the object.
static inline const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static inline void json_drop(json_t **value)
{
	json_decref(*value);
}
