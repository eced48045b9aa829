// Many kinds of inlined C++, whose addresses a test symbolizes. It is never run.
#include "corpus.h"

#include <bits/stl_algo.h>

namespace
{
class Histogram
{
      public:
	explicit Histogram(int limit) : limit_(limit)
	{
	}
	~Histogram()
	{
		sink = bins_[0];
	}
	void add(int value)
	{
		if (__builtin_expect(value > limit_, 0))
			throw value;
		bins_[mix(value) % 8]++;
	}
	void add(const int *first, const int *last)
	{
		std::for_each(first, last, [this](auto value) { add(value); });
	}

      private:
	int limit_;
	long bins_[8] = {};
};
} // namespace

template <class Order> static long sorted_sum(int *values, int count, Order order)
{
	std::sort(values, values + count, order);
	struct Local {
		static long weigh(long value, int place)
		{
			return mix(value) * place;
		}
	};
	long sum = 0;
	for (int i = 0; i < count; i++)
		sum += Local::weigh(values[i], i);
	return sum;
}

int main(int count, char **words)
{
	int values[64];
	for (int i = 0; i < 64; i++)
		values[i] = checksum(words[i % count]);
	try {
		Histogram histogram(count);
		histogram.add(values, values + count);
	} catch (int) {
		return 1;
	}
	sink = sorted_sum(values, count, [](int a, int b) { return mix(a) < mix(b); });
	sink = sorted_sum(values, count + 1,
			  [count](int a, int b) { return a % count > b % count; });
	return first_twin(count) + second_twin(count);
}
