// Stands in for a toolchain of Lean that has symbols, and other offsets than any real one. It
// "elaborates" line 3 of its file, by interpreting Mock.outer, which calls Mock.inner. The argument
// names what is amiss, if anything; with "early" it first interprets them outside any context, and
// with "kernel" it then checks two lemmas. Link it with -rdynamic.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "work.h"

#define NUMBER(n) ((void *)(2 * (uintptr_t)(n) + 1)) // NOLINT(performance-no-int-to-ptr)

struct object {
	int32_t references;
	uint16_t size;
	uint8_t field_count, tag;
	void *fields[32];
};

enum { ARRAY = 246, STRING = 249, BODY = 3 };

static const char source[] = "theorem decoy : True := trivial\n"
			     "theorem busy : True := by\n"
			     "  work\n";
static const char *fault;
static struct object objects[128];
static struct object *decoy, *outer, *inner;
static volatile uintptr_t sink;

static bool has(const char *name)
{
	return strcmp(fault, name) == 0;
}

static struct object *make(uint8_t tag, uint8_t count, void *first, void *second)
{
	static size_t used;
	struct object *made = &objects[used++];
	*made = has("header") ? (struct object){ 1, 0, tag, count }
			      : (struct object){ 1, 0, count, tag };
	for (size_t i = 0; i < count; i++)
		made->fields[i] = NUMBER(0);
	made->fields[0] = first;
	made->fields[1] = second;
	return made;
}

static struct object *string(const char *text)
{
	size_t sizes[] = { strlen(text) + 1, strlen(text) + 1, strlen(text) };
	struct object *made = make(STRING, 0, NULL, NULL);
	memcpy(made->fields, sizes, sizeof(sizes));
	memcpy(made->fields + 3, text, sizes[0]);
	return made;
}

static struct object *name(const char *first, const char *last)
{
	struct object *made = make(1, 2, make(1, 2, NUMBER(0), string(first)), string(last));
	made->fields[2] = made; // its hash
	return made;
}

static struct object *declaration(const char *last)
{
	return make(0, has("fields") ? 6 : 5, name("Mock", last), make(ARRAY, 0, NULL, NULL));
}

static struct object *lemma(const char *last)
{
	return make(2, 1, make(0, 3, make(0, 3, name("busy", last), NUMBER(0)), NUMBER(0)), NULL);
}

static struct object *context(struct object *text, const char *token)
{
	struct object *parsed = has("other text") ? string(source) : text;
	struct object *info = make(0, 4, make(0, 3, parsed, NUMBER(0)),
				   NUMBER(has("position") ? 999 : strstr(source, token) - source));
	struct object *made =
		make(0, 21, string("/Mock.lean"), make(0, 2, text, make(ARRAY, 0, NULL, NULL)));
	made->fields[17] = make(2, 2, info, string(token));
	made->fields[4] = has("fields") ? made->fields[17] : NUMBER(0);
	return made;
}

static void call(struct object *function) __asm__("_ZN4lean2ir11interpreter4callEv");
static void eval_body(void **body) __asm__("_ZN4lean2ir11interpreter9eval_bodyEv");

// Lean exports the functions that it compiles.
void l_work(void);
void l_with_stale_words(void);
void lean_add_decl(struct object *checked, struct object *stale);
void l_elaborate(struct object *in, int depth);
void l_Lean_Elab_Command_elabCommandTopLevel(struct object *in);

KEEP void l_work(void)
{
	burn_ms(300);
	sink++;
}

KEEP static void eval_body(void **body) // NOLINT(misc-no-recursion)
{
	if (*body == NUMBER(1))
		call(inner);
	else
		l_work();
	sink += (uintptr_t)*body;
}

KEEP static void call(struct object *function) // NOLINT(misc-no-recursion)
{
	struct object *volatile held = function;
	eval_body(&held->fields[BODY]);
	sink += held->tag;
}

KEEP static void leave_words_behind(struct object *volatile *words)
{
	for (size_t i = 0; i < 8; i++)
		words[i] = decoy;
}

// Its frame points to a context that is alive, but that it does not work in.
KEEP void l_with_stale_words(void)
{
	struct object *volatile words[8];
	leave_words_behind(words);
	call(outer);
	sink++;
}

// A frame of C++, in which what earlier frames of Lean held still shows.
KEEP static void with_stale_frames(void)
{
	void *volatile words[120] = { (char *)l_work + 1 };
	for (size_t i = 0; i < 64; i++)
		words[1 + i] = i % 16 ? &objects[100 + i % 16] : decoy;
	call(outer);
	sink += words[0] != NULL;
}

KEEP void l_elaborate(struct object *in, int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		l_elaborate(in, depth - 1);
	else if (has("stale frames"))
		with_stale_frames();
	else
		l_with_stale_words();
	sink += in->tag;
}

KEEP void l_Lean_Elab_Command_elabCommandTopLevel(struct object *in)
{
	l_elaborate(in, 32);
	sink++;
}

KEEP static void check(void)
{
	burn_ms(100);
	sink++;
}

KEEP void lean_add_decl(struct object *checked, struct object *stale)
{
	struct object *volatile words[] = { checked, stale };
	check();
	sink += words[0]->tag;
}

KEEP static void check_in_doubt(void)
{
	lean_add_decl(lemma("eq_2"), lemma("stale"));
	sink++;
}

KEEP static void check_lemmas(void)
{
	struct object *volatile in_the_caller = lemma("stale");
	lean_add_decl(lemma("eq_1"), NULL);
	check_in_doubt();
	sink += in_the_caller->tag;
}

KEEP static struct object *prepare(void)
{
	struct object *text = string(source);
	outer = declaration("outer");
	outer->fields[BODY] = NUMBER(1);
	inner = declaration("inner");
	decoy = context(text, "trivial");
	return context(text, "work");
}

int main(int count, char **arguments)
{
	fault = count > 1 ? arguments[1] : "";
	struct object *first = prepare();
	if (has("early"))
		call(outer);
	l_Lean_Elab_Command_elabCommandTopLevel(first);
	if (has("kernel"))
		check_lemmas();
	return 0;
}
