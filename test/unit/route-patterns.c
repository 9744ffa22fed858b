/* METHODS and PATHS. */
#include "credential/patterns.h"

#include "tap.h"

static const struct {
    const char *methods, *paths, *method, *path;
    bool is_allowed;
} cases[] = {
    {"GET", "", "GET", "/a", true},
    {"GETS", "", "GET", "/a", false},
    {"GET POST:audit", "", "POST", "/a/b/audit", true},
    {"GET POST:audit", "", "POST", "/a/b-audit", false},
    {"GET POST:audit", "", "POST", "/audit/a", false},
    {"GET POST:audit", "", "PUT", "/audit", false},
    {"POST:/api/*/info/*", "", "POST", "/api/a/info/main", true},
    {"POST:/api/*/info/*", "", "POST", "/api/a/commit/info/main", false},
    {"POST:/api/*/info/*", "", "POST", "/commit/api/a/info/main", false},
    {"GET", "/a/*", "GET", "/a/b/c", true},
    {"GET", "/a/*", "GET", "/ab", false},
    {"GET", "!user/keys", "GET", "/user/keysmith", true},
    {"GET", "!user/keys", "GET", "/api/user/keys/1", false},
    {"GET", "!user/keys", "GET", "/User//./%6Beys/", false},
    {"GET", "!user/keys", "GET", "/user%2Fkeys", false},
    {"GET", "!repos/*/*/keys", "GET", "/repos/a/b/contents/keys", true},
    {"GET", "/api/* !user/keys", "GET", "/other", false},
    {"GET", "!user/keys /api/*", "GET", "/api/user/keys", false},
};

int main(void)
{
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_STRINGS Strings methods = split(cases[i].methods, " ");
        AUTO_STRINGS Strings paths = split(cases[i].paths, " ");
        const bool is_allowed =
            methods_allow(&methods, cases[i].method, cases[i].path) && paths_allow(&paths, cases[i].path);
        CHECK_ROW(cases[i].path, is_allowed == cases[i].is_allowed);
    }
    return tap_done();
}
