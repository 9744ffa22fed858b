/*
 * Records what a run with LEARN looks for and is not shown. Only the view is consulted, never the host's files, so
 * nothing that we do here, or the time that it takes, depends on what exists outside. `report` looks at that later.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "launch/steps.h"
#include "state/find.h"
#include "state/looked.h"
#include "state/places.h"

static struct {
    int file;
    size_t size;
} learnt = {.file = -1};

void learn_start(Launch *launch)
{
    if (!(launch->spec->confinement.filter.needs & NEED_LEARN))
        return;
    AUTO_FREE char *dir = run_state_dir(launch->spec->run_id);
    AUTO_FREE char *path = path_join(dir, LOOKED_NAME);
    if ((learnt.file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)) < 0)
        die_errno("--learn cannot record anything; make room, or set XDG_STATE_HOME. %s", path);
}

/* A grant that we made unasked shows a toolchain or settings, which programs try to write and can do without. */
static LookedKind kind_if_shown(const Verdict *verdict, bool writes)
{
    const Rule *rule = verdict->rule;
    const bool is_asked_for =
        rule->kind == RULE_DENY || (rule->kind == RULE_READ && (!rule->automatic || rule->is_wide));
    return writes && verdict->access == ACCESS_READ && is_asked_for ? LOOKED_WRITE : 0;
}

/* `is_stand_in`: the jail has a place of its own there. */
static LookedKind kind_if_not_shown(const LaunchSpec *spec, const char *path, bool is_stand_in, int flags)
{
    if (is_stand_in && flags & LOOKED_TO_WRITE) {
        AUTO_FREE char *parent = path_parent(path);
        return path_beneath(path, spec->home) || equal(parent, "/tmp") ? LOOKED_OWN : 0;
    }
    /* Without mounts, the jail finds what it may not open. */
    if (flags & LOOKED_AND_FOUND && (is_stand_in || spec->backend->can_mask))
        return 0;
    return flags & LOOKED_TO_WRITE ? LOOKED_WRITE : LOOKED_READ;
}

static bool is_ours_alone(const LaunchSpec *spec, const Rule *rule)
{
    const bool is_own = rule->kind == RULE_OWN && !rule->is_wide && (rule->binding || !spec->backend->can_remap);
    return is_own || rule->kind == RULE_PROC || rule->kind == RULE_DEV;
}

/* 0 if there is nothing to record. */
static LookedKind kind_of(const LaunchSpec *spec, const char *path, bool is_in_own_home, int flags)
{
    const Verdict verdict = view_verdict(&spec->view, path);
    const Rule *rule = verdict.rule;
    if (rule && is_ours_alone(spec, rule))
        return 0;
    if (verdict.access == ACCESS_MASKED && rule && rule_hides(rule) && !is_in_own_home)
        return LOOKED_HIDDEN;
    if (rule && verdict_is_shown(&verdict) && rule->kind != RULE_OWN && rule->kind != RULE_EMPTY && !is_in_own_home)
        return kind_if_shown(&verdict, flags & LOOKED_TO_WRITE);
    return kind_if_not_shown(spec, path, is_in_own_home || verdict.access == ACCESS_PRIVATE, flags);
}

static void record(LookedKind kind, const char *path)
{
    learnt.size += strlen(path) + 2;
    AUTO_FREE char *entry = learnt.size < LOOKED_SIZE_MAX ? format("%c%s", kind, path) : format("%c/", LOOKED_FULL);
    if (write_all(learnt.file, entry, strlen(entry) + 1))
        return;
    warn("--learn records no more paths: %s", strerror(errno));
    learnt.size = LOOKED_SIZE_MAX;
}

/* Where the back end cannot remap, HOME names the temporary home's own path. */
void learn_note(const Launch *launch, const JailReceived *news)
{
    const LaunchSpec *spec = launch->spec;
    if (learnt.file < 0 || learnt.size >= LOOKED_SIZE_MAX)
        return;
    const bool is_in_own_home = spec->home_dir && path_beneath(news->text, spec->home_dir);
    AUTO_FREE char *path =
        is_in_own_home ? path_join(spec->home, path_relative(news->text, spec->home_dir)) : xstrdup(news->text);
    const LookedKind kind = kind_of(spec, path, is_in_own_home, news->number);
    const Access wanted = kind == LOOKED_WRITE ? ACCESS_WRITE : ACCESS_READ;
    if (kind)
        record(kind != LOOKED_OWN && view_forbids(&spec->view, path, wanted) ? LOOKED_FORBIDDEN : kind, path);
}

void learn_finish(Launch *launch)
{
    if (learnt.file < 0)
        return;
    if (close(take_fd(&learnt.file)) < 0)
        warn("--learn may have lost paths: %s", strerror(errno));
    if (launch->has_started)
        say("to see what the command looked for and was not shown, run: agent-sandbox-ctl report %s",
            short_run_id(launch->spec->run_id));
}
