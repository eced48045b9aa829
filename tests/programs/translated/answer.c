#ifndef ANSWER
#define ANSWER 0
#endif

int answer(void);

int answer(void)
{
	return ANSWER;
}
