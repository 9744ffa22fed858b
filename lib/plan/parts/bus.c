/* In blacklist mode systemctl's queries work, through a proxy that lets nothing else of the system bus through. */
#include "base/files.h"
#include "base/path.h"
#include "plan/backend.h"
#include "plan/parts.h"
#include "state/places.h"

void plan_bus(Plan *plan)
{
    if (policy_choice(plan->policy, KEY_FILESYSTEM_MODE) != FILESYSTEM_BLACKLIST || plan->backend->in_place ||
        !exists(SYSTEM_BUS))
        return;
    plan->bus_proxy = plan_find_program(plan, "xdg-dbus-proxy");
    if (!plan->bus_proxy) {
        plan_warn(plan, "systemctl cannot query the system from inside; install xdg-dbus-proxy if you need that");
        return;
    }
    view_add(&plan->view, (Rule){.kind = RULE_OWN,
                                 .path = "/run/dbus",
                                 .source = path_join(plan->run_dir, "bus"),
                                 .why = "systemctl's queries",
                                 .binding = true});
}
