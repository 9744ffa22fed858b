#include "plan/libraries.h"

#include "base/path.h"
#include "paths/map.h"
#include "plan/backend.h"
#include "survey/libraries.h"

#define WHY "agent-sandbox's libraries"

/*
 * A back end that cannot make links shows one only with its directory. That is done for a package manager's
 * directories, such as Homebrew's lib and opt, as any other might hold data.
 */
static void show_links(Plan *plan, const char *library)
{
    AUTO_RESOLVED Resolved found = resolve(library);
    FOR_EACH (link, &found.links) {
        AUTO_FREE char *dir = path_parent(*link);
        if (equal(path_name(dir), "lib") || (equal(path_name(dir), "opt") && !equal(dir, "/opt")))
            view_rule(&plan->view, RULE_READ, dir, WHY);
    }
}

void plan_our_libraries(Plan *plan)
{
    AUTO_STRINGS Strings libraries = own_libraries();
    FOR_EACH (library, &libraries) {
        view_rule(&plan->view, RULE_READ, *library, WHY);
        if (plan->backend->in_place)
            show_links(plan, *library);
    }
}
