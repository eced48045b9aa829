#include "symbols/interpreted_symbols.h"

static struct interpreted_place place_at(const struct interpreted_symbols *symbols,
					 uint32_t address)
{
	struct interpreted_place place;
	memcpy(&place, intern_get(&symbols->places, address).bytes, sizeof(place));
	return place;
}

uint32_t interpreted_function(struct interpreted_symbols *symbols, const char *symbol,
			      const char *file, uint32_t line)
{
	struct interpreted_place place = { intern_text(&symbols->texts, symbol), 0, line, line };
	place.file = intern_text(&symbols->texts, file);
	return intern_bytes(&symbols->places, &place, sizeof(place));
}

uint32_t interpreted_function_of(struct interpreted_symbols *symbols, const char *symbol,
				 uint32_t owner)
{
	struct interpreted_place place = { intern_text(&symbols->texts, symbol), .owner = owner };
	return intern_bytes(&symbols->places, &place, sizeof(place));
}

const char *interpreted_symbol(const struct interpreted_symbols *symbols, uint32_t function)
{
	return intern_get(&symbols->texts, place_at(symbols, function).symbol).bytes;
}

uint32_t interpreted_line(struct interpreted_symbols *symbols, uint32_t function, uint32_t line)
{
	struct interpreted_place place = place_at(symbols, function);
	place.line = line;
	place.function = function;
	return intern_bytes(&symbols->places, &place, sizeof(place));
}

void interpreted_function_move(struct interpreted_symbols *symbols, uint32_t function,
			       const char *file, uint32_t line)
{
	const char *symbol = interpreted_symbol(symbols, function);
	*map_slot(&symbols->moved, function) = interpreted_function(symbols, symbol, file, line);
}

void interpreted_symbols_release(struct interpreted_symbols *symbols)
{
	map_release(&symbols->moved);
	intern_release(&symbols->places);
	intern_release(&symbols->texts);
}

void find_interpreted_symbols(const struct interpreted_symbols *symbols, struct lookups *lookups)
{
	array_for_each (lookup, lookups) {
		uint32_t address = map_get(&symbols->moved, lookup->address) ?: lookup->address;
		struct interpreted_place place = place_at(symbols, address);
		lookup->symbol = intern_get(&symbols->texts, place.symbol).bytes;
		lookup->start = place.function ?: address;
		lookup->size = 1;
		lookup->file = lookup->start_file = intern_get(&symbols->texts, place.file).bytes;
		lookup->start_line = place.function_line;
		lookup->line = place.line;
	}
}
