// Numbers as people type them. Units are read in any letter case; false means "not of this form".
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_count(const char *text, uint64_t *count);   // 20, 1k, 2M, 10,000
bool parse_rate(const char *text, uint64_t *hertz);    // 999, 1k, 2.5kHz
bool parse_duration(const char *text, uint64_t *ns);   // 2, 1.5s, 500ms, 3 minutes, 1m30s
bool parse_percent(const char *text, double *percent); // 0.5, 0.5%, +150%
