#include "backend/backend.h"

const Backend *backend_named(const char *name)
{
    static const Backend *const all[] = {&bwrap_backend, &firejail_backend, &landlock_backend};
    for (size_t i = 0; i < COUNT(all); i++)
        if (equal(all[i]->name, name))
            return all[i];
    return NULL;
}
