/* What the parts of a plan share. */
#include "plan/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/system.h"
#include "state/places.h"

void plan_warn(Plan *plan, const char *pattern, ...)
{
    Error message;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message.text, sizeof message.text, pattern, arguments);
    va_end(arguments);
    strings_add_once(&plan->warnings, message.text);
}

bool plan_is_first_time(Plan *plan, const char *topic)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *told = format("%s/told/%s", state, topic);
    if (exists(told))
        return false;
    strings_add(&plan->to_remember, told);
    return true;
}

void plan_add_stub(Plan *plan, const char *name, const char *helper)
{
    FOR_EACH (stub, &plan->stubs)
        if (equal(stub->name, name))
            return;
    PUSH(&plan->stubs, (Stub){xstrdup(name), helper});
}

Strings stub_names(const char *helper)
{
    AUTO_FREE char *relative = format("stubs/%s.names", helper);
    AUTO_FREE char *text = shipped_text(relative);
    return split(text, "\n");
}

Request request_here(const Strings *command)
{
    return (Request){.command = *command, .env = env_current(), .env_is_ours = true};
}

uint64_t plan_limit(const Plan *plan, KeyId key)
{
    return plan->request.is_scheduled ? 0 : policy_number(plan->policy, key);
}
