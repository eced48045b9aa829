#include "interpreters/lean_outline.h"

#include "base/buffer.h"
#include "unit.h"

// `expected` has the name and line of the command at each ! that follows a space, in order.
static void check(const char *source, const char *expected)
{
	AUTO(lean_outline_release) struct lean_outline outline = { 0 };
	AUTO_BUFFER struct buffer found = { 0 };
	lean_outline_make(source, strlen(source), &outline);
	for (const char *at = source; (at = strstr(at, " !")); at++) {
		const struct lean_command *command = lean_outline_command_at(&outline, at - source);
		assert_non_null(command);
		buffer_format(&found, "%s%s:%u", found.count ? " " : "",
			      intern_get(&outline.names, command->name).bytes, command->line);
	}
	assert_string_equal(buffer_text(&found), expected);
}

TEST(names_have_their_namespace)
{
	check("namespace A.B\n"
	      "section\n"
	      "def f.{u} := !\n"
	      "end\n"
	      "mutual\n"
	      "  theorem σ₂' := !\n"
	      "  private def «a.b c».d := !\n"
	      "end\n"
	      "def _root_.g := !\n"
	      "end B\n"
	      "class inductive C !\n"
	      "end A\n"
	      "instance (priority := (1)) named : C := !\n"
	      "instance (x) : C := ! example := !\n"
	      "lemma l := !",
	      "A.B.f:3 A.B.σ₂':6 A.B.«a.b c».d:7 g:9 A.C:11 named:13 instance:14 example:14 l:15");
}

TEST(a_quoted_keyword_is_named_as_lean_prints_it)
{
	check("namespace «open».«a b»\ndef «repeat».«#x».«end» := !",
	      "open.«a b».repeat.«#x».end:2");
}

TEST(modifiers_and_prefixes_belong_to_their_command)
{
	check("def a := 1\n"
	      "/-- doc ! -/\n"
	      "@[simp, instance !] protected\n"
	      "def b := 1\n"
	      "open ! in\n"
	      "set_option x ! in theorem c := by\n"
	      "  open X in simp !\n"
	      "#guard_msgs ! in #eval !\n"
	      "/-- doc ! -/\n"
	      "custom_command !\n",
	      "b:4 b:4 c:6 c:6 c:6 #eval:8 #eval:8 custom_command:10 custom_command:10");
}

TEST(keywords_that_start_nothing)
{
	check("def a := [\"\\\"\ndef no\", r#\"\"\ndef no\"#, '\"', '(', s!\"{\"(\"}\", `def, .end, x.end] !\n"
	      "/- /- -/\ndef no -/ -- def no\n"
	      "termination_by !\n"
	      "inductive I | end | /-- doc -/ prefix !\n"
	      "deriving Repr !\n"
	      "deriving instance BEq for I !\n"
	      "macro \"m\" : command => `(\nnamespace N\n@[simp] theorem no := !)\n"
	      "attribute [instance] a !\n"
	      "theorem flat := by\nsimp !\n"
	      "def open_bracket := Set.Ioo [0, 1[\n"
	      "def last := !",
	      "a:1 a:1 I:7 I:7 deriving:9 macro:10 attribute:13 flat:14 last:17");
}

TEST(commands_may_be_indented)
{
	check("namespace N\n"
	      "  custom !\n"
	      "  theorem t := by\n"
	      "    simp !\n"
	      "  #check !\n"
	      "end N",
	      "custom:2 N.t:3 #check:5");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_have_their_namespace),
		cmocka_unit_test(a_quoted_keyword_is_named_as_lean_prints_it),
		cmocka_unit_test(modifiers_and_prefixes_belong_to_their_command),
		cmocka_unit_test(keywords_that_start_nothing),
		cmocka_unit_test(commands_may_be_indented),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
