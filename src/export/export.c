#include "export/export.h"

#include <strings.h>

const struct exporter exporters[] = {
	{ "folded",
	  "one stack for each line, as flame graph tools read it",
	  { ".folded", ".collapsed" },
	  folded_write },
	{ 0 },
};

const struct exporter *exporter_named(const char *name)
{
	for (const struct exporter *exporter = exporters; exporter->name; exporter++)
		if (strcasecmp(exporter->name, name) == 0)
			return exporter;
	return NULL;
}

const struct exporter *exporter_for_path(const char *path)
{
	size_t length = strlen(path);
	for (const struct exporter *exporter = exporters; exporter->name; exporter++) {
		for (size_t i = 0; i < COUNT_OF(exporter->endings) && exporter->endings[i]; i++) {
			size_t ending = strlen(exporter->endings[i]);
			if (length >= ending &&
			    strcasecmp(path + length - ending, exporter->endings[i]) == 0)
				return exporter;
		}
	}
	return NULL;
}
