// Counts the words of a file or of standard input, and how many of them differ. It is slow on
// purpose: docs/tutorial.md finds out why. It also leaks its lines, for docs/allocations.md.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// In so small a program, the compiler would otherwise inline every function into main.
#define NOINLINE __attribute__((noinline))

enum { BUCKETS = 65536 };

struct word {
	struct word *next;
	char *text;
};

static struct word *table[BUCKETS];
static long words, different;

NOINLINE static unsigned hash_word(const char *text)
{
	unsigned hash = 0;
	for (; *text; text++)
		hash = hash + *text;
	return hash % BUCKETS;
}

NOINLINE static struct word *find_word(struct word *list, const char *text)
{
	while (list && strcmp(list->text, text) != 0)
		list = list->next;
	return list;
}

NOINLINE static void add_word(const char *text)
{
	struct word **bucket = &table[hash_word(text)];
	char *copy = strdup(text);
	words++;
	if (find_word(*bucket, text)) {
		free(copy);
		return;
	}
	struct word *word = malloc(sizeof(*word));
	*word = (struct word){ *bucket, copy };
	*bucket = word;
	different++;
}

NOINLINE static void add_line(char *line)
{
	for (char *text = strtok(line, " \t\n"); text; text = strtok(NULL, " \t\n"))
		add_word(text);
}

NOINLINE static char *read_line(FILE *file)
{
	char *line = NULL;
	size_t size = 0;
	return getline(&line, &size, file) > 0 ? line : NULL;
}

int main(int argc, char **argv)
{
	FILE *file = argc > 1 ? fopen(argv[1], "r") : stdin;
	if (!file) {
		perror(argv[1]);
		return 1;
	}
	for (char *line; (line = read_line(file));)
		add_line(line);
	fclose(file);
	printf("%ld words, %ld different\n", words, different);
	return 0;
}
