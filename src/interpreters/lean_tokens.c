#include "interpreters/lean_tokens.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "demangle/lean_parts.h"

enum { MAX_STRING_NESTING = 16, MAX_QUOTED_NAME = 1024 };

static const char *skip_block_comment(const char *at, const char *end)
{
	for (size_t depth = 0; at < end;) {
		bool opens = at[0] == '/' && at[1] == '-';
		bool closes = at[0] == '-' && at[1] == '/';
		at += opens || closes ? 2 : 1;
		depth += opens;
		if (closes && !--depth)
			break;
	}
	return at;
}

// Between the braces of an interpolated string is code, which may hold strings.
static const char *skip_string(const char *at, const char *end, bool is_interpolated,
			       unsigned nesting)
{
	size_t braces = 0;
	for (at++; at < end; at++) {
		if (*at == '\\' && at + 1 < end)
			at++;
		else if (*at == '"' && (!braces || nesting == MAX_STRING_NESTING))
			return at + 1;
		else if (braces && at[0] == '\'' && at[1] && at[2] == '\'')
			at += 2;
		else if (*at == '"')
			at = skip_string(at, end, at[-1] == '!', nesting + 1) - 1;
		else if (is_interpolated && *at == '{')
			braces++;
		else if (braces && *at == '}')
			braces--;
	}
	return end;
}

// r"…", r#"…"# and so on. NULL if none starts here.
static const char *skip_raw_string(const char *at, const char *end)
{
	size_t marks = *at == 'r' ? strspn(at + 1, "#") : 0;
	if (*at != 'r' || at[marks + 1] != '"')
		return NULL;
	for (at += marks + 2; at < end; at++)
		if (*at == '"' && strspn(at + 1, "#") >= marks)
			return at + 1 + marks;
	return end;
}

static const char *skip_character(const char *at, uint32_t *c)
{
	size_t length = utf8_decode(at, c);
	return at + (length ?: 1);
}

// NULL if the quote starts no character literal.
static const char *skip_character_literal(const char *at, const char *end)
{
	uint32_t c;
	const char *inner = at + 1 + (at[1] == '\\');
	const char *after = inner < end ? skip_character(inner, &c) : end;
	return *after == '\'' ? after + 1 : NULL;
}

// Returns `at` if no name starts there.
static const char *skip_name(const char *at, const char *end)
{
	for (const char *part = at;; part = at + 1) {
		uint32_t c = 0;
		const char *next = skip_character(part, &c);
		const char *closing =
			c == U'«' ? memmem(next, MIN(end - next, MAX_QUOTED_NAME), "»", strlen("»"))
				  : NULL;
		if (closing)
			at = closing + strlen("»");
		else if (!lean_starts_identifier(c))
			return at;
		else
			for (at = next; at < end; at = next)
				if (next = skip_character(at, &c), !lean_continues_identifier(c))
					break;
		if (*at != '.')
			return at;
	}
}

static bool is_among(const char *at, const char *after, const char *characters)
{
	return memmem(characters, strlen(characters), at, after - at);
}

// Returns where the token ends.
static const char *read_token(const struct lean_tokens *tokens, enum lean_token_kind *kind)
{
	const char *at = tokens->at;
	const char *end = tokens->end;
	*kind = TOKEN_OTHER;
	if (at[0] == '/' && at[1] == '-') {
		*kind = at[2] == '-' ? TOKEN_DOC_COMMENT : TOKEN_MODULE_DOC;
		return skip_block_comment(at, end);
	}
	if (at[0] == '@' && at[1] == '[') {
		*kind = TOKEN_ATTRIBUTES;
		return at + 2;
	}
	if (*at == '"')
		return skip_string(at, end, at > tokens->line_start && at[-1] == '!', 0);
	const char *after =
		*at == '\'' ? skip_character_literal(at, end) : skip_raw_string(at, end);
	if (after)
		return after;
	// After a dot or a backquote, even a keyword is only a name.
	const char *name = at + (*at == '#' || *at == '.' || *at == '`');
	after = skip_name(name, end);
	if (after > name) {
		*kind = name == at || *at == '#' ? TOKEN_WORD : TOKEN_OTHER;
		return after;
	}
	uint32_t c;
	after = skip_character(at, &c);
	if (is_among(at, after, "([{⟨⦃"))
		*kind = TOKEN_OPEN;
	else if (is_among(at, after, ")]}⟩⦄"))
		*kind = TOKEN_CLOSE;
	return after;
}

static void move_to(struct lean_tokens *tokens, const char *to)
{
	const char *line_feed = memrchr(tokens->at, '\n', to - tokens->at);
	if (line_feed) {
		tokens->line_start = line_feed + 1;
		tokens->has_token_in_line = false;
	}
	tokens->at = to;
}

struct lean_token lean_next_token(struct lean_tokens *tokens)
{
	for (const char *at; (at = tokens->at) < tokens->end;) {
		if (isspace((uint8_t)*at)) {
			move_to(tokens, at + 1);
		} else if (at[0] == '-' && at[1] == '-') {
			move_to(tokens, strchrnul(at, '\n'));
		} else if (at[0] == '/' && at[1] == '-' && at[2] != '-' && at[2] != '!') {
			move_to(tokens, skip_block_comment(at, tokens->end));
		} else {
			struct lean_token token = { .text = at,
						    .column = at - tokens->line_start,
						    .starts_line = !tokens->has_token_in_line };
			token.size = read_token(tokens, &token.kind) - at;
			move_to(tokens, at + token.size);
			tokens->has_token_in_line = true;
			return token;
		}
	}
	return (struct lean_token){ TOKEN_END, tokens->end };
}

bool lean_token_is(struct lean_token token, const char *words)
{
	char word[32] = " ";
	if (token.kind != TOKEN_WORD || token.size + 3 > sizeof(word))
		return false;
	memcpy(word + 1, token.text, token.size);
	word[token.size + 1] = ' ';
	return strstr(words, word);
}
