/* What the relay remembers from one request to the next. Each store forgets its oldest entries when it is full. */
#pragma once

#include "base/text.h"

typedef enum { STORE_LOGINS, STORE_ACTIONS, STORE_COUNT } StoreId;

void store_put(StoreId id, const char *key, const Strings *values);
/* Appends a copy of the latest values for that key. */
bool store_get(StoreId id, const char *key, Strings *values);
