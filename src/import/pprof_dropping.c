#include "import/pprof_dropping.h"

#include "base/text.h"

bool dropping_init(struct dropping *dropping, const char *drop, const char *keep)
{
	return !*drop || ((!*keep || automaton_compile(keep, &dropping->keep)) &&
			  automaton_compile(drop, &dropping->drop));
}

static size_t length_before_parameters(const char *name)
{
	const char *at = name;
	while ((at = strchr(at, '(')) && text_starts_with(at, "(anonymous namespace)"))
		at++;
	return at ? (size_t)(at - name) : strlen(name);
}

bool dropping_drops(struct dropping *dropping, uint64_t name_id, const char *name)
{
	enum { UNKNOWN, STAYS, GOES };
	if (!dropping->drop.states.count || !*name)
		return false;
	uint32_t *verdict = map_slot(&dropping->verdict_by_name, name_id);
	if (*verdict == UNKNOWN) {
		size_t length = length_before_parameters(name);
		bool goes = automaton_matches_whole(&dropping->drop, name, length) &&
			    !automaton_matches_whole(&dropping->keep, name, length);
		*verdict = goes ? GOES : STAYS;
	}
	return *verdict == GOES;
}

void dropping_release(struct dropping *dropping)
{
	automaton_release(&dropping->drop);
	automaton_release(&dropping->keep);
	map_release(&dropping->verdict_by_name);
}
