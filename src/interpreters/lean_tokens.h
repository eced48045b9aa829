// Cuts Lean source into tokens, finely enough to find where its commands begin.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lean_token_kind {
	TOKEN_END,
	TOKEN_WORD, // a name with its dots, a keyword, or a word after #
	TOKEN_DOC_COMMENT,
	TOKEN_MODULE_DOC,
	TOKEN_ATTRIBUTES, // @[
	TOKEN_OPEN,	  // any other opening bracket
	TOKEN_CLOSE,
	TOKEN_OTHER,
};

struct lean_token {
	enum lean_token_kind kind;
	const char *text;
	size_t size;
	uint32_t column; // in bytes, from 0
	bool starts_line;
};

// The text must be followed by a NUL.
struct lean_tokens {
	const char *at, *end, *line_start;
	bool has_token_in_line;
};

struct lean_token lean_next_token(struct lean_tokens *tokens);
// Whether it is one of `words`, each of which has a space before and after it.
bool lean_token_is(struct lean_token token, const char *words);
