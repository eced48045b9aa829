// Answers what the runtime asks.
#pragma once

#include "collect/trace/session.h"

void requests_answer(struct session *session);
// Frees the mailboxes of threads that were killed while they held one.
void requests_tend(struct session *session);
