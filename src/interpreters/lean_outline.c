#include "interpreters/lean_outline.h"

#include "base/buffer.h"
#include "base/text.h"
#include "demangle/lean_parts.h"
#include "interpreters/lean_tokens.h"

// These are followed by the name that they declare.
#define NAMED " theorem def abbrev opaque axiom instance structure class inductive "
// These are too, where a library has made them commands.
#define NAMED_IN_LIBRARIES " lemma coinductive irreducible_def alias "
// Outside brackets, these can only start a command.
#define RESERVED                                                                                \
	NAMED "example namespace section mutual end variable universe attribute macro "         \
	      "macro_rules syntax elab elab_rules notation infix infixl infixr prefix postfix " \
	      "initialize builtin_initialize declare_syntax_cat import export #eval #eval! "
#define MODIFIERS " private protected public meta noncomputable unsafe partial nonrec local scoped "
// These never start one, however they are indented.
#define CONTINUING                                                                              \
	" where with by do then else fun termination_by termination_by? decreasing_by extends " \
	"partial_fixpoint inductive_fixpoint coinductive_fixpoint finally in let have if match for unless return "
// These end with their line.
#define ONE_LINE " namespace section mutual end module prelude import universe "
// These can also be tactics or terms.
#define AMBIGUOUS " open set_option "

struct outliner {
	const char *text;
	struct lean_tokens tokens;
	struct lean_outline *out;
	struct lean_token previous;
	struct lean_token keyword; // of the current command
	uint32_t column;	   // of the first token of that
	bool has_flat_body;	   // it goes on in lines that are not indented
	struct lean_token lead;	   // the first of the modifiers just read, or TOKEN_END
	size_t depth;		   // of brackets
	size_t quotation_depth;	   // that inside the outermost quotation, or 0
	bool is_in_attributes;
	struct buffer space;  // the namespace, with a dot after each part
	ARRAY(size_t) scopes; // the length that it had before each open one
};

static struct lean_token peek(const struct outliner *o)
{
	struct lean_tokens copy = o->tokens;
	return lean_next_token(&copy);
}

static bool is_among_symbols(struct lean_token token, const char *symbols)
{
	return token.kind == TOKEN_OTHER &&
	       memmem(symbols, strlen(symbols), token.text, token.size);
}

// Appends a name as Lean prints it. That has no «» around a part that is only a keyword.
static void add_name(struct buffer *out, const char *text, size_t size)
{
	const char *end = text + size;
	for (const char *open; (open = memmem(text, end - text, "«", strlen("«")));) {
		const char *inner = open + strlen("«");
		const char *close = memmem(inner, end - inner, "»", strlen("»"));
		if (!close)
			break;
		struct lean_part part = { inner, close - inner };
		bool is_plain = lean_part_is_identifier(&part);
		buffer_add(out, text, open - text);
		buffer_format(out, is_plain ? "%.*s" : "«%.*s»", (int)part.size, part.text);
		text = close + strlen("»");
	}
	buffer_add(out, text, end - text);
}

static void open_namespace(struct outliner *o, const char *part, size_t size)
{
	add_name(&o->space, part, size);
	*map_slot(&o->out->is_namespace,
		  intern_bytes(&o->out->names, o->space.items, o->space.count)) = true;
	buffer_add_char(&o->space, '.');
}

// Each part of a name opens or closes one scope, and no name counts as one part.
static void follow_scopes(struct outliner *o, struct lean_token keyword)
{
	if (!lean_token_is(keyword, " namespace section mutual end "))
		return;
	struct lean_token name = peek(o);
	if (name.kind != TOKEN_WORD || lean_token_is(name, RESERVED MODIFIERS) ||
	    lean_token_is(keyword, " mutual ") ||
	    (name.starts_line && !lean_token_is(keyword, " namespace ")))
		name.size = 0;
	size_t start = 0;
	bool is_quoted = false;
	for (size_t i = 0; i <= name.size; i++) {
		if (text_starts_with(name.text + i, is_quoted ? "»" : "«"))
			is_quoted = !is_quoted;
		if (i < name.size && (name.text[i] != '.' || is_quoted))
			continue;
		if (!lean_token_is(keyword, " end "))
			array_push(&o->scopes, o->space.count);
		else if (o->scopes.count)
			o->space.count = o->scopes.items[--o->scopes.count];
		if (lean_token_is(keyword, " namespace "))
			open_namespace(o, name.text + start, i - start);
		start = i + 1;
	}
}

// The token that names what the command declares, or TOKEN_END.
static struct lean_token declared_name(const struct outliner *o, struct lean_token keyword)
{
	if (!lean_token_is(keyword, NAMED NAMED_IN_LIBRARIES))
		return (struct lean_token){ TOKEN_END };
	struct lean_tokens ahead = o->tokens;
	struct lean_token name = lean_next_token(&ahead);
	if (lean_token_is(name, " inductive abbrev "))
		name = lean_next_token(&ahead);
	if (name.kind == TOKEN_OPEN && lean_token_is(lean_next_token(&ahead), " priority ")) {
		for (size_t depth = 1; depth && name.kind != TOKEN_END;) {
			name = lean_next_token(&ahead);
			depth += name.kind == TOKEN_OPEN;
			depth -= name.kind == TOKEN_CLOSE;
		}
		name = lean_next_token(&ahead);
	}
	return name.kind == TOKEN_WORD ? name : (struct lean_token){ TOKEN_END };
}

static uint32_t full_name(struct outliner *o, struct lean_token name)
{
	size_t root = text_starts_with(name.text, "_root_.") ? strlen("_root_.") : 0;
	AUTO_BUFFER struct buffer whole = { 0 };
	buffer_add(&whole, o->space.items, root ? 0 : o->space.count);
	add_name(&whole, name.text + root, name.size - root);
	return intern_bytes(&o->out->names, whole.items, whole.count);
}

// As in `open Nat in theorem …`, where both are one command.
static bool follows_prefix(const struct outliner *o)
{
	return lean_token_is(o->previous, " in ") &&
	       lean_token_is(o->keyword, AMBIGUOUS "variable include omit attribute unseal seal "
						   "universe #guard_msgs #count_heartbeats ");
}

// `first` is the token itself, or the first modifier before it.
static bool starts_command(const struct outliner *o, struct lean_token first,
			   struct lean_token token)
{
	bool is_outdented = first.starts_line && first.column <= o->column;
	if (token.kind == TOKEN_MODULE_DOC)
		return !o->depth;
	if (token.kind != TOKEN_WORD || lean_token_is(token, CONTINUING))
		return false;
	if (!o->out->commands.count || (!o->depth && follows_prefix(o)))
		return true;
	if (lean_token_is(token, " deriving "))
		return !o->depth && lean_token_is(peek(o), " instance ");
	// A constructor may be named like a keyword.
	if (lean_token_is(o->previous, " deriving class ") ||
	    (first.column && is_among_symbols(o->previous, "|")))
		return false;
	// Notation can leave a bracket open, as in ]0, 1[.
	if (lean_token_is(token, RESERVED))
		return !o->depth || (is_outdented && !first.column);
	if (o->depth || (o->has_flat_body && first.text == token.text && *token.text != '#' &&
			 !lean_token_is(token, NAMED_IN_LIBRARIES)))
		return false;
	return is_outdented || (first.starts_line && lean_token_is(o->keyword, ONE_LINE));
}

static void add_command(struct outliner *o, struct lean_token first, struct lean_token keyword)
{
	struct lean_outline *out = o->out;
	struct lean_command command = { first.text - o->text,
					lean_outline_line_at(out, keyword.text - o->text) };
	bool has_prefix = out->commands.count && lean_token_is(o->previous, " in ");
	if (has_prefix)
		command.start = out->commands.items[--out->commands.count].start;
	struct lean_token name = declared_name(o, keyword);
	command.is_named = name.kind == TOKEN_WORD;
	command.name = command.is_named ? full_name(o, name)
					: intern_bytes(&out->names, keyword.text,
						       keyword.kind == TOKEN_WORD ? keyword.size
										  : strlen("/-!"));
	array_push(&out->commands, command);
	follow_scopes(o, keyword);
	o->keyword = keyword;
	o->column = first.starts_line ? first.column : o->column;
	o->depth = 0;
	o->has_flat_body = false;
}

// Returns whether the token is a modifier, or lies inside one.
static bool take_modifier(struct outliner *o, struct lean_token token)
{
	if (o->is_in_attributes) {
		o->depth += token.kind == TOKEN_OPEN || token.kind == TOKEN_ATTRIBUTES;
		o->depth -= token.kind == TOKEN_CLOSE;
		o->is_in_attributes = o->depth;
		return true;
	}
	bool is_modifier = token.kind == TOKEN_DOC_COMMENT || token.kind == TOKEN_ATTRIBUTES ||
			   lean_token_is(token, MODIFIERS);
	if (!is_modifier || o->quotation_depth || (o->depth && token.column))
		return false;
	o->lead = o->lead.kind == TOKEN_END ? token : o->lead;
	o->depth = o->is_in_attributes = token.kind == TOKEN_ATTRIBUTES;
	return true;
}

// Whether no command can end with this token.
static bool needs_more(struct lean_token token)
{
	return lean_token_is(token, " by do fun then else from ") ||
	       is_among_symbols(token, "=:,→↔");
}

static void take_token(struct outliner *o, struct lean_token token)
{
	struct lean_token first = o->lead.kind == TOKEN_END ? token : o->lead;
	if (needs_more(o->previous) && first.starts_line && first.column <= o->column)
		o->has_flat_body = true;
	if (!o->quotation_depth && starts_command(o, first, token))
		add_command(o, first, token);
	o->depth += token.kind == TOKEN_OPEN || token.kind == TOKEN_ATTRIBUTES;
	o->depth -= o->depth && token.kind == TOKEN_CLOSE;
	if (o->depth < o->quotation_depth)
		o->quotation_depth = 0;
	else if (!o->quotation_depth && token.kind == TOKEN_OPEN &&
		 is_among_symbols(o->previous, "`"))
		o->quotation_depth = o->depth;
	o->lead.kind = TOKEN_END;
	o->previous = token;
}

void lean_outline_make(const char *text, size_t size, struct lean_outline *out)
{
	*out = (struct lean_outline){ 0 };
	array_push(&out->line_starts, 0);
	for (size_t i = 0; i < size; i++)
		if (text[i] == '\n')
			array_push(&out->line_starts, i + 1);
	struct outliner o = { text, { text, text + size, text }, out };
	for (struct lean_token token; (token = lean_next_token(&o.tokens)).kind != TOKEN_END;)
		if (!take_modifier(&o, token))
			take_token(&o, token);
	free(o.space.items);
	free(o.scopes.items);
}

const struct lean_command *lean_outline_command_at(const struct lean_outline *outline,
						   uint32_t position)
{
	size_t count = count_while(i, outline->commands.count,
				   outline->commands.items[i].start <= position);
	return count ? &outline->commands.items[count - 1] : NULL;
}

uint32_t lean_outline_line_at(const struct lean_outline *outline, uint32_t position)
{
	return count_while(i, outline->line_starts.count,
			   outline->line_starts.items[i] <= position);
}

void lean_outline_release(struct lean_outline *outline)
{
	free(outline->commands.items);
	free(outline->line_starts.items);
	intern_release(&outline->names);
	map_release(&outline->is_namespace);
}
