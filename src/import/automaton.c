// Thompson's construction: an automaton that follows all ways through the pattern at once.
#include "import/automaton.h"

#include <ctype.h>

// NOT_ASCII stands for all other characters.
enum { MAX_LENGTH = 4096, MAX_DEPTH = 100, NOT_ASCII = 128 };

// A state leads to `next` by one of its characters or, if it is free, to both by none. State 0
// leads nowhere.
struct automaton_state {
	bool is_free, takes[NOT_ASCII + 1];
	uint32_t next, other;
};

// Its last state leads nowhere yet.
struct piece {
	uint32_t first, last;
};

struct parser {
	struct automaton *automaton;
	const char *at;
	bool failed;
};

static uint32_t add_fork(struct parser *p, uint32_t next, uint32_t other)
{
	return array_push(
		&p->automaton->states,
		(struct automaton_state){ .is_free = true, .next = next, .other = other });
}

static void lead_to(struct parser *p, struct piece from, uint32_t to)
{
	p->automaton->states.items[from.last].next = to;
}

static bool skip(struct parser *p, const char *text)
{
	bool is_there = strncmp(p->at, text, strlen(text)) == 0;
	p->at += is_there ? strlen(text) : 0;
	return is_there;
}

static uint8_t read_character(struct parser *p, const char *reserved)
{
	bool is_escaped = skip(p, "\\");
	uint8_t c = *p->at;
	if (!c || c >= NOT_ASCII || (is_escaped ? !ispunct(c) : strchr(reserved, c) != NULL)) {
		p->failed = true;
		return 0;
	}
	p->at++;
	return c;
}

static void read_class(struct parser *p, struct automaton_state *state)
{
	bool is_negated = skip(p, "^");
	do {
		uint8_t low = read_character(p, "[");
		uint8_t high = low;
		if (p->at[0] == '-' && p->at[1] != ']' && skip(p, "-"))
			high = read_character(p, "[");
		p->failed |= high < low;
		for (unsigned c = low; c <= high; c++)
			state->takes[c] = true;
	} while (!p->failed && !skip(p, "]"));
	for (unsigned c = 0; is_negated && c <= NOT_ASCII; c++)
		state->takes[c] = !state->takes[c];
}

static struct piece read_choice(struct parser *p, unsigned depth);

static struct piece read_atom(struct parser *p, unsigned depth)
{
	if (depth < MAX_DEPTH && (skip(p, "(?:") || skip(p, "("))) {
		struct piece group = read_choice(p, depth + 1);
		p->failed |= !skip(p, ")");
		return group;
	}
	struct automaton_state state = { 0 };
	if (skip(p, "."))
		memset(state.takes, true, sizeof(state.takes));
	else if (skip(p, "["))
		read_class(p, &state);
	else
		state.takes[read_character(p, "({^$*+?")] = true;
	uint32_t id = array_push(&p->automaton->states, state);
	return (struct piece){ id, id };
}

static struct piece read_repetition(struct parser *p, unsigned depth)
{
	struct piece atom = read_atom(p, depth);
	char sign = *p->at;
	if (!skip(p, "*") && !skip(p, "+") && !skip(p, "?"))
		return atom;
	uint32_t last = add_fork(p, 0, 0);
	uint32_t fork = add_fork(p, atom.first, last);
	lead_to(p, atom, sign == '?' ? last : fork);
	return (struct piece){ sign == '+' ? atom.first : fork, last };
}

static struct piece read_choice(struct parser *p, unsigned depth)
{
	struct piece choice = { 0, add_fork(p, 0, 0) };
	do {
		choice.first = add_fork(p, 0, choice.first);
		struct piece end = { choice.first, choice.first };
		while (!p->failed && !strchr("|)", *p->at)) {
			struct piece next = read_repetition(p, depth);
			lead_to(p, end, next.first);
			end = next;
		}
		lead_to(p, end, choice.last);
	} while (!p->failed && skip(p, "|"));
	return choice;
}

bool automaton_compile(const char *source, struct automaton *out)
{
	*out = (struct automaton){ 0 };
	if (strlen(source) > MAX_LENGTH)
		return false;
	array_extend(&out->states, 1);
	struct parser p = { out, source };
	struct piece whole = read_choice(&p, 0);
	if (p.failed || *p.at) {
		automaton_release(out);
		return false;
	}
	out->first = whole.first;
	out->last = whole.last;
	return true;
}

// The states that the text so far leads to.
struct reached {
	uint32_t *states;
	size_t count;
	size_t step, *step_of; // by state: the last step that reached it
};

static void reach(struct reached *reached, uint32_t state)
{
	if (state && reached->step_of[state] != reached->step) {
		reached->step_of[state] = reached->step;
		reached->states[reached->count++] = state;
	}
}

static void follow_free_states(const struct automaton *automaton, struct reached *reached)
{
	for (size_t i = 0; i < reached->count; i++) {
		const struct automaton_state *state = &automaton->states.items[reached->states[i]];
		if (state->is_free) {
			reach(reached, state->next);
			reach(reached, state->other);
		}
	}
}

bool automaton_matches_whole(const struct automaton *automaton, const char *text, size_t size)
{
	size_t count = automaton->states.count;
	if (!count)
		return false;
	AUTO_FREE uint32_t *lists = must_zalloc(2 * count, sizeof(*lists));
	AUTO_FREE size_t *step_of = must_zalloc(count, sizeof(*step_of));
	struct reached now = { lists + count, 0, 1, step_of };
	reach(&now, automaton->first);
	follow_free_states(automaton, &now);
	for (size_t at = 0; at < size && now.count; at++) {
		uint8_t byte = text[at];
		// The later bytes of a character in UTF-8.
		if (byte >> 6 == 2)
			continue;
		struct reached before = now;
		now = (struct reached){ lists + (before.step + 1) % 2 * count, 0, before.step + 1,
					step_of };
		for (size_t i = 0; i < before.count; i++) {
			const struct automaton_state *state =
				&automaton->states.items[before.states[i]];
			if (state->takes[MIN(byte, NOT_ASCII)])
				reach(&now, state->next);
		}
		follow_free_states(automaton, &now);
	}
	return step_of[automaton->last] == now.step;
}

void automaton_release(struct automaton *automaton)
{
	free(automaton->states.items);
	*automaton = (struct automaton){ 0 };
}
