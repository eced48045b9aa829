// Makes the C library and the unwinder allocate on behalf of main().
#include <clocale>
#include <cstdlib>
#include <ctime>

int main()
{
	time_t start = 0;
	localtime(&start);
	setenv("NAME", "value", 1);
	setlocale(LC_ALL, "C.UTF-8");
	try {
		throw 0;
	} catch (int status) {
		return status;
	}
}
