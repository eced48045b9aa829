#include "view/tui/screen.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <dlfcn.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>

#include "base/environment.h"
#include "base/text.h"
#include "view/report/terminal.h"
#include "view/tui/terminfo.h"

enum { ESCAPE_DELAY_MS = 30, SIGNAL_CHECK_MS = 200, MANY_COLOURS = 256, DELETE = 127 };

// clang-format off
#define CURSES_FUNCTIONS(X) \
	X(newterm) X(endwin) X(cbreak) X(noecho) X(keypad) X(curs_set) X(set_escdelay) \
	X(wtimeout) X(mousemask) X(mouseinterval) X(getmouse) X(has_colors) X(start_color) \
	X(use_default_colors) X(init_pair) X(getmaxx) X(getmaxy) X(werase) X(wmove) \
	X(wattrset) X(waddstr) X(wrefresh) X(wget_wch)
// clang-format on

// Loaded on first use, so that other commands start sooner.
static struct {
#define DECLARE(name) __typeof__(name) *(name);
	CURSES_FUNCTIONS(DECLARE)
	WINDOW **window;
	const int *colour_count;
} curses;

static attr_t attributes[STYLE_COUNT];
static volatile sig_atomic_t ending_signal;

static struct error *load_curses(void)
{
	void *library = dlopen("libncursesw.so.6", RTLD_NOW | RTLD_GLOBAL);
	bool complete = library;
#define LOAD(name) complete = complete && (curses.name = dlsym(library, #name));
	CURSES_FUNCTIONS(LOAD)
	if (complete && (curses.window = dlsym(library, "stdscr")) &&
	    (curses.colour_count = dlsym(library, "COLORS")))
		return NULL;
	return error_advise(error_new("cannot load ncurses: %s", dlerror()),
			    "install it (libncursesw6 on Debian), or use: sear report");
}

bool screen_is_possible(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       !text_equal(environment_value("TERM") ?: "dumb", "dumb");
}

static void note_signal(int number)
{
	ending_signal = number;
}

// NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): the process is lost, but the terminal need not
// be
static void restore_and_crash(int number)
{
	curses.endwin();
	raise(number);
}
// NOLINTEND(bugprone-signal-handler,cert-sig30-c)

static void catch_signals(void)
{
	static const int endings[] = { SIGINT,	SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
				       SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU };
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		sigaction(endings[i], &(struct sigaction){ .sa_handler = note_signal }, NULL);
	for (size_t i = 0; i < COUNT_OF(crashes); i++)
		sigaction(crashes[i],
			  &(struct sigaction){ .sa_handler = restore_and_crash,
					       .sa_flags = SA_RESETHAND },
			  NULL);
}

static void choose_styles(void)
{
	// For 8 colours, and for 256.
	static const short fills[CATEGORY_COUNT][2] = {
		[CATEGORY_UNNAMED] = { COLOR_WHITE, 252 },
		[CATEGORY_OWN] = { COLOR_YELLOW, 222 },
		[CATEGORY_STANDARD_LIBRARY] = { COLOR_GREEN, 151 },
		[CATEGORY_MEMORY] = { COLOR_RED, 217 },
		[CATEGORY_LEAN_INTERPRETER] = { COLOR_MAGENTA, 218 },
		[CATEGORY_LEAN_KERNEL] = { COLOR_MAGENTA, 183 },
		[CATEGORY_LEAN_ELABORATOR] = { COLOR_CYAN, 153 },
		[CATEGORY_LEAN_RUNTIME] = { COLOR_CYAN, 159 },
		[CATEGORY_SYSTEM] = { COLOR_WHITE, 180 },
	};
	attributes[STYLE_BOLD] = attributes[STYLE_HOT] = A_BOLD;
	attributes[STYLE_DIM] = A_DIM;
	attributes[STYLE_CHOSEN] = A_REVERSE;
	attributes[STYLE_MATCH] = A_BOLD | A_UNDERLINE;
	if (environment_value("NO_COLOR") || !curses.has_colors() || curses.start_color() == ERR ||
	    curses.use_default_colors() == ERR)
		return;
	bool has_many = *curses.colour_count >= MANY_COLOURS;
	for (short style = STYLE_ACCENT; style < (short)STYLE_COUNT; style++) {
		if (style < STYLE_MATCH)
			curses.init_pair(style, has_many ? 166 : COLOR_RED, -1);
		else if (style == STYLE_MATCH)
			curses.init_pair(style, has_many ? 231 : COLOR_WHITE,
					 has_many ? 26 : COLOR_BLUE);
		else
			curses.init_pair(style, has_many ? 16 : COLOR_BLACK,
					 fills[style - STYLE_FIRST_CATEGORY][has_many]);
		attributes[style] = (attributes[style] & A_BOLD) | NCURSES_BITS(style, 0);
	}
}

struct error *screen_open(void)
{
	// Like all of sear's text, the screen is in UTF-8.
	if (!setlocale(LC_CTYPE, "") || !text_equal(nl_langinfo(CODESET), "UTF-8"))
		setlocale(LC_CTYPE, "C.UTF-8");
	// With these set, ncurses would keep that size when the terminal is resized.
	unsetenv("COLUMNS");
	unsetenv("LINES");
	struct error *err = load_curses();
	if (err)
		return err;
	terminfo_prepare();
	catch_signals();
	if (!curses.newterm(NULL, stdout, stdin))
		return error_advise(
			error_new("the terminal type '%s' is unknown here", getenv("TERM")),
			"try: TERM=xterm-256color sear show");
	curses.cbreak();
	curses.noecho();
	curses.curs_set(0);
	curses.set_escdelay(ESCAPE_DELAY_MS);
	curses.keypad(*curses.window, true);
	curses.wtimeout(*curses.window, SIGNAL_CHECK_MS);
	curses.mouseinterval(0);
	curses.mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	choose_styles();
	return NULL;
}

void screen_close(void)
{
	curses.endwin();
	if (ending_signal) {
		signal(ending_signal, SIG_DFL);
		raise(ending_signal);
	}
}

size_t screen_rows(void)
{
	return curses.getmaxy(*curses.window);
}

size_t screen_columns(void)
{
	return curses.getmaxx(*curses.window);
}

void screen_clear(void)
{
	curses.werase(*curses.window);
}

static size_t visible_width(size_t column, size_t width)
{
	return MIN(width, screen_columns() - MIN(column, screen_columns()));
}

static void put_printable(size_t row, size_t column, enum style style, const char *text)
{
	curses.wattrset(*curses.window, (int)attributes[style]);
	if (curses.wmove(*curses.window, (int)row, (int)column) != ERR)
		curses.waddstr(*curses.window, text);
}

size_t screen_put(size_t row, size_t column, size_t width, enum style style, const char *text)
{
	AUTO_BUFFER struct buffer fitted = { 0 };
	size_t used = text_add_shortened(&fitted, text, visible_width(column, width));
	put_printable(row, column, style, buffer_text(&fitted));
	return used;
}

void screen_put_sentence(size_t row, enum style style, const char *text)
{
	AUTO_BUFFER struct buffer clipped = { 0 };
	text_add_clipped(&clipped, text, visible_width(0, SIZE_MAX));
	put_printable(row, 0, style, buffer_text(&clipped));
}

size_t screen_put_right(size_t row, size_t column, size_t width, enum style style, const char *text)
{
	AUTO_BUFFER struct buffer fitted = { 0 };
	width = visible_width(column, width);
	size_t used = text_add_fitted(&fitted, text, width);
	put_printable(row, column + width - used, style, buffer_text(&fitted));
	return used;
}

void screen_fill(size_t row, size_t column, size_t width, enum style style)
{
	AUTO_BUFFER struct buffer blanks = { 0 };
	buffer_repeat(&blanks, ' ', visible_width(column, width));
	put_printable(row, column, style, buffer_text(&blanks));
}

static struct press read_mouse(void)
{
	MEVENT event;
	if (curses.getmouse(&event) == ERR)
		return (struct press){ PRESS_NONE };
	uint32_t key = event.bstate & BUTTON1_PRESSED	? PRESS_CLICK
		       : event.bstate & BUTTON4_PRESSED ? PRESS_WHEEL_UP
		       : event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN
							: PRESS_NONE;
	return (struct press){ key, event.y, event.x };
}

static struct press translate_key(wint_t code)
{
	static const uint32_t keys[][2] = {
		{ KEY_UP, PRESS_UP },	       { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },      { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },  { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },      { KEY_END, PRESS_END },
		{ KEY_BACKSPACE, PRESS_BACK }, { KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_ENTER, PRESS_ENTER },
	};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] == code)
			return (struct press){ keys[i][1] };
	return code == KEY_MOUSE ? read_mouse() : (struct press){ PRESS_NONE };
}

static bool terminal_is_gone(void)
{
	struct pollfd input = { STDIN_FILENO };
	return poll(&input, 1, 0) > 0;
}

struct press screen_wait(void)
{
	curses.wrefresh(*curses.window);
	while (!ending_signal && !terminal_is_gone()) {
		wint_t code;
		int status = curses.wget_wch(*curses.window, &code);
		if (status == KEY_CODE_YES)
			return translate_key(code);
		if (status == OK)
			return (struct press){ code == DELETE || code == '\b' ? PRESS_BACK : code };
	}
	return (struct press){ PRESS_CLOSED };
}
