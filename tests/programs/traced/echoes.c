#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
	for (int i = 1; i < count; i++)
		printf("%s ", arguments[i]);
	puts(getenv("WORD") ?: "");
	return 0;
}
