// Calls an indirect function of its own 7 times, the variant that is not chosen once, and wcslen 5
// times.
#include <wchar.h>

__attribute__((noinline)) static int twice_by_sum(int x)
{
	return x + x;
}

__attribute__((noinline)) static int twice_by_shift(int x)
{
	return x << 1;
}

static int (*choose_twice(void))(int)
{
	return twice_by_shift;
}

int twice(int x) __attribute__((ifunc("choose_twice")));

int main(void)
{
	static const wchar_t *volatile text = L"four";
	int sum = twice_by_sum(text[4]);
	for (int i = 0; i < 7; i++)
		sum += twice(1);
	for (int i = 0; i < 5; i++)
		sum += (int)wcslen(text);
	return sum != 14 + 20;
}
