#include "store.h"

#include <pthread.h>
#include <stdlib.h>

/* git-lfs asks for the transfers of 100 objects at a time. */
enum { PLACES = 4096 };

typedef struct {
    char *key;
    Strings values;
} Stored;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Stored stores[STORE_COUNT][PLACES];
static size_t added[STORE_COUNT];

void store_put(StoreId id, const char *key, const Strings *values)
{
    pthread_mutex_lock(&lock);
    Stored *place = &stores[id][added[id]++ % PLACES];
    free(place->key);
    strings_free(&place->values);
    *place = (Stored){.key = xstrdup(key)};
    strings_add_all(&place->values, values->items);
    pthread_mutex_unlock(&lock);
}

bool store_get(StoreId id, const char *key, Strings *values)
{
    bool is_found = false;
    pthread_mutex_lock(&lock);
    for (size_t age = 1; !is_found && age <= PLACES && age <= added[id]; age++) {
        const Stored *place = &stores[id][(added[id] - age) % PLACES];
        is_found = equal(place->key, key);
        if (is_found)
            strings_add_all(values, place->values.items);
    }
    pthread_mutex_unlock(&lock);
    return is_found;
}
