#include "import/perf_script_lines.h"

#include "base/clock.h"

// A command has at most 15 characters, so the event comes within this many words.
enum { MAX_HEAD_WORDS = 14, SOURCE_INDENT = 2 };

static struct span trim(const char *at, const char *end)
{
	while (at < end && isblank((uint8_t)*at))
		at++;
	while (end > at && isblank((uint8_t)end[-1]))
		end--;
	return (struct span){ at, end - at };
}

static struct span take_word(struct span *rest)
{
	struct span word = { rest->at };
	while (word.size < rest->size && !isblank((uint8_t)word.at[word.size]))
		word.size++;
	*rest = trim(word.at + word.size, rest->at + rest->size);
	return word;
}

static bool is_number(struct span word, int base, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < word.size; i++) {
		uint8_t c = word.at[i];
		if (!(base == 16 ? isxdigit(c) : isdigit(c)) ||
		    __builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, isdigit(c) ? c - '0' : tolower(c) - 'a' + 10,
					   value))
			return false;
	}
	return word.size;
}

// Splits at the last `separator`. False if there is none.
static bool split(struct span whole, char separator, struct span *before, struct span *after)
{
	const char *found = whole.size ? memrchr(whole.at, separator, whole.size) : NULL;
	if (found) {
		*before = (struct span){ whole.at, found - whole.at };
		*after = (struct span){ found + 1, whole.size - before->size - 1 };
	}
	return found;
}

// "SECONDS.FRACTION:"
static bool is_time(struct span word, uint64_t *ns)
{
	struct span seconds, fraction;
	uint64_t whole;
	if (!span_ends_with(word, ":") ||
	    !split((struct span){ word.at, word.size - 1 }, '.', &seconds, &fraction) ||
	    !is_number(seconds, 10, &whole) || whole > INT64_MAX / NS_PER_SECOND - 1 ||
	    fraction.size > 9 || !is_number(fraction, 10, ns))
		return false;
	for (size_t digits = fraction.size; digits < 9; digits++)
		*ns *= 10;
	*ns += whole * NS_PER_SECOND;
	return true;
}

// perf prints -1 for a thread that it does not know.
static bool is_id(struct span word, uint32_t *id)
{
	uint64_t value = 0;
	if (!span_is(word, "-1") && (!is_number(word, 10, &value) || value > INT32_MAX))
		return false;
	*id = value;
	return true;
}

// "TID" or "PID/TID"
static bool is_task(struct span word, struct script_line *out)
{
	struct span pid = word, tid = word;
	split(word, '/', &pid, &tid);
	out->has_pid = pid.size != word.size;
	return is_id(pid, &out->pid) && is_id(tid, &out->tid);
}

// Takes " (OBJECT)" off the end. A symbol may end with its parameters, but no blank precedes those.
static struct span take_object(struct span *text)
{
	size_t depth = 0;
	for (size_t i = span_ends_with(*text, ")") ? text->size : 0; i--;) {
		depth += text->at[i] == ')';
		if (text->at[i] != '(' || --depth)
			continue;
		if (i && text->at[i - 1] != ' ')
			break;
		struct span object = { text->at + i + 1, text->size - i - 2 };
		*text = trim(text->at, text->at + i);
		return object;
	}
	return (struct span){ "" };
}

// "ADDRESS SYMBOL+0xOFFSET (OBJECT)"
static bool read_frame(struct span text, struct script_frame *out)
{
	*out = (struct script_frame){ .file.at = "" };
	if (!is_number(take_word(&text), 16, &out->address))
		return false;
	out->object = take_object(&text);
	out->is_inlined = span_is(out->object, "inlined");
	if (out->is_inlined || span_is(out->object, "[unknown]") || span_is(out->object, "unknown"))
		out->object.size = 0;
	struct span offset;
	if (!split(text, '+', &out->symbol, &offset) || !span_starts_with(offset, "0x"))
		out->symbol = text;
	if (span_is(out->symbol, "[unknown]"))
		out->symbol.size = 0;
	return true;
}

// "FILE:LINE", or the object and an address where perf knows no line.
static void read_source(struct span text, struct script_frame *out)
{
	struct span before = text;
	out->is_inlined = span_is(take_object(&before), "inlined");
	struct span file, number;
	uint64_t line;
	out->file = (struct span){ "" };
	if (split(out->is_inlined ? before : text, ':', &file, &number) &&
	    is_number(number, 10, &line) && line && line <= UINT32_MAX) {
		out->file = file;
		out->line = line;
	}
}

// What follows the time: "PERIOD EVENT: DETAILS".
static void read_tail(struct span rest, struct script_line *out)
{
	struct span after = rest;
	struct span word = take_word(&after);
	uint64_t number;
	if (span_starts_with(word, "PERF_RECORD_")) {
		out->kind = SCRIPT_RECORD;
		if (span_is(word, "PERF_RECORD_LOST") && span_is(take_word(&after), "lost") &&
		    is_number(take_word(&after), 10, &number))
			out->lost = number;
		return;
	}
	// A number that an object follows, and no event, is an address.
	struct span following = after;
	if (is_number(word, 10, &number) &&
	    (!after.size || span_ends_with(take_word(&following), ":"))) {
		out->period = number;
		rest = after;
		word = take_word(&after);
	}
	if (span_ends_with(word, ":")) {
		out->event = (struct span){ word.at, word.size - 1 };
		rest = after;
	}
	out->has_frame = read_frame(rest, &out->frame);
}

// The command may hold blanks and digits, so the fields are sought from the time or the event back.
static bool read_head(struct span text, bool may_be_bare, struct script_line *out)
{
	struct span words[MAX_HEAD_WORDS];
	size_t count = 0;
	size_t first_colon = 0;
	struct span rest = text;
	*out = (struct script_line){ SCRIPT_SAMPLE, .event.at = "", .period = 1 };
	while (rest.size && count < MAX_HEAD_WORDS && !out->has_time) {
		struct span word = words[count] = take_word(&rest);
		out->has_time = is_time(word, &out->time_ns);
		if (!first_colon && span_ends_with(word, ":"))
			first_colon = count;
		count += !out->has_time;
	}
	uint64_t number;
	if (!out->has_time && first_colon) {
		count = first_colon;
		count -= count > 2 && is_number(words[count - 1], 10, &number) &&
			 (is_task(words[count - 2], out) || span_ends_with(words[count - 2], "]"));
		rest = trim(words[count].at, text.at + text.size);
	} else if (!out->has_time && (!may_be_bare || rest.size)) {
		return false;
	}
	// The CPU and the letters of -F +misc may lie between.
	size_t task = count;
	while (task && count - task < 2 &&
	       !isdigit((uint8_t)words[task - 1].at[words[task - 1].size - 1]))
		task--;
	bool has_task = task && is_task(words[task - 1], out);
	if (!has_task && !out->has_time)
		return false;
	if (!has_task)
		out->pid = out->tid = 0;
	size_t named = has_task ? task - 1 : count;
	out->command = trim(text.at, named ? words[named - 1].at + words[named - 1].size : text.at);
	read_tail(rest, out);
	return true;
}

struct script_line script_line_read(const struct lines *lines)
{
	struct span text = { lines->at, lines->end - lines->at };
	size_t indent = lines->at - lines->start;
	struct script_line line = { SCRIPT_STRAY };
	if (memchr(text.at, '\0', text.size))
		return line;
	if (*text.at == '#' && !indent)
		return (struct script_line){ SCRIPT_COMMENT };
	// perf puts a tab before each frame, but an editor may have made blanks of it.
	if (*lines->start != '\t' && read_head(text, !indent, &line))
		return line;
	line = (struct script_line){ SCRIPT_STRAY };
	if (indent == SOURCE_INDENT && *lines->start == ' ' && !span_ends_with(text, "])") &&
	    !memmem(text.at, text.size, " (/", 3)) {
		line.kind = SCRIPT_SOURCE;
		read_source(text, &line.frame);
	} else if (indent && read_frame(text, &line.frame)) {
		line.kind = SCRIPT_FRAME;
	}
	return line;
}
