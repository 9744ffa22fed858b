#include "sections.h"

#include <unistd.h>

#include "base/json.h"
#include "base/process.h"
#include "frontend/frontend.h"
#include "slurm/ask.h"

static const Policy *by_planning(const Policy *policy)
{
    Request request = request_here(&(Strings){0});
    request.only_looking = true;
    for (const Policy *stricter = policy; stricter;) {
        policy = stricter;
        stricter = policy_for_plan(policy, plan_make(policy, survey_take(policy, &request)));
    }
    return policy;
}

/* A failed Plan ends the process, and that is when a user needs to see the settings most. So a child tries first. */
const Policy *with_restrictions(const Policy *policy)
{
    if (!project_is_possible(policy, policy->project) ||
        !(has_pending(policy, SECTION_DATA) || has_pending(policy, SECTION_PARTITION)))
        return policy;
    const pid_t pid = fork();
    if (pid == 0)
        _exit(!by_planning(policy));
    if (pid > 0 && wait_for(pid) == 0)
        return by_planning(policy);
    warn("no jail can be planned here, so more [data] and [partition] sections may apply than are shown");
    return policy;
}

static Strings cluster_partitions(const Policy *policy)
{
    const Site site = survey_slurm_site(policy);
    AUTO_FREE char *answer = site_ask(&site, "sinfo", WORDS("--noheader", "--all", "--format=%R"));
    return split(answer, "\n");
}

void check_partitions(const Policy *policy, Strings *warnings)
{
    AUTO_STRINGS Strings names = has_pending(policy, SECTION_PARTITION) ? cluster_partitions(policy) : (Strings){0};
    AUTO_FREE char *all = strings_join(&names, ", ");
    FOR_EACH (restriction, &policy->restrictions) {
        bool is_known = restriction->kind != SECTION_PARTITION || !names.count;
        FOR_EACH (name, &names)
            is_known |= name_matches(restriction->name, *name);
        AUTO_FREE char *section = restriction_text(restriction);
        if (!is_known)
            strings_take(warnings, format("%s applies to no job here; the partitions are: %s", section, all));
    }
}

static void add_restrictions(const Policy *policy, bool binding, Entries *list)
{
    FOR_EACH (restriction, &policy->restrictions) {
        AUTO_FREE char *title = section_title(restriction->kind, restriction->name);
        if (binding && restriction->reason)
            PUSH(list, (Entry){format("%s, as %s", title, restriction->reason), restriction->origin});
        else if (!binding && !restriction->reason)
            PUSH(list, (Entry){take_pointer(&title), restriction->origin});
    }
}

Entries applied_sections(const Policy *policy)
{
    Entries list = {0};
    if (!has_site_sections(policy))
        return list;
    FOR_EACH (section, &policy->sections)
        PUSH(&list, (Entry){section_title(section->kind, section->name), section->origin});
    add_restrictions(policy, true, &list);
    return list;
}

Entries other_restrictions(const Policy *policy)
{
    Entries list = {0};
    add_restrictions(policy, false, &list);
    return list;
}

void sections_json(const Entries *sections, Buf *out)
{
    if (!sections->count)
        return;
    json_open(out, "sections", '[');
    FOR_EACH (section, sections) {
        AUTO_FREE char *origin = origin_text(section->origin);
        json_open(out, NULL, '{');
        json_text(out, "value", section->text);
        json_text(out, "origin", origin);
        json_close(out, '}');
    }
    json_close(out, ']');
}

bool has_site_sections(const Policy *policy)
{
    AUTO_STRINGS Strings binding = binding_titles(policy);
    FOR_EACH (section, &policy->sections)
        if (section->kind != SECTION_PROJECT && section->kind != SECTION_PROFILE)
            return true;
    return binding.count;
}

static bool has_line(const Entries *entries, Origin origin)
{
    FOR_EACH (entry, entries)
        if (entry->origin.line == origin.line && equal(entry->origin.file, origin.file))
            return true;
    return false;
}

char *section_at(const Policy *policy, KeyId key, Origin origin)
{
    FOR_EACH (section, &policy->sections)
        if (origin.line > section->origin.line && origin.line <= section->last_line &&
            equal(origin.file, section->origin.file))
            return section_title(section->kind, section->name);
    FOR_EACH (restriction, &policy->restrictions)
        if (has_line(&restriction->values[key], origin) || has_line(&restriction->lines, origin))
            return section_title(restriction->kind, restriction->name);
    return NULL;
}
