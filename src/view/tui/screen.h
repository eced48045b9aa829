// The whole terminal, through ncursesw. There is one screen, and however sear ends, it is restored.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/profile/categories.h"
#include "base/error.h"

// No style sets a background without its foreground, so they suit light and dark terminals.
enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_CHOSEN,
	STYLE_ACCENT,
	STYLE_HOT,
	STYLE_MATCH,
	STYLE_FIRST_CATEGORY,
	STYLE_COUNT = STYLE_FIRST_CATEGORY + CATEGORY_COUNT,
};

// A key is a Unicode character, or one of these.
enum key {
	PRESS_NONE,
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK,
	PRESS_BACK_TAB,
	PRESS_CLICK,
	PRESS_WHEEL_UP,
	PRESS_WHEEL_DOWN,
	PRESS_CLOSED, // the terminal is gone, or a signal asks for the end
};

struct press {
	uint32_t key;
	size_t row, column; // of a click
};

// Whether standard input and output are a terminal that can do this.
bool screen_is_possible(void);
struct error *screen_open(void);
// If a signal asked for the end, this does not return.
void screen_close(void);

size_t screen_rows(void);
size_t screen_columns(void);
void screen_clear(void);
// These take any text, and return the columns used. The first shortens it to `width`; the second
// puts it at the right end of that.
size_t screen_put(size_t row, size_t column, size_t width, enum style style, const char *text);
size_t screen_put_right(size_t row, size_t column, size_t width, enum style style,
			const char *text);
// A whole row. Unlike a name, which loses its middle, a sentence that is too long loses its end.
void screen_put_sentence(size_t row, enum style style, const char *text);
void screen_fill(size_t row, size_t column, size_t width, enum style style);
// Shows what was drawn, and waits. A change of size gives PRESS_NONE.
struct press screen_wait(void);
