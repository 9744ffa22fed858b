#include "view/claims.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "paths/mounts.h"

bool rule_grants(const Rule *rule)
{
    return rule->kind == RULE_READ || rule->kind == RULE_WRITE;
}

bool rule_hides(const Rule *rule)
{
    return rule->kind == RULE_HIDE || rule->kind == RULE_SECRET;
}

char *rule_text(const Rule *rule)
{
    AUTO_FREE char *origin = origin_text(rule->origin);
    return format("%s (%s)", rule->why, origin);
}

/* Who wins at one path. Among a person's grants the later layer does, then the stricter. */
static int rank(const Rule *rule)
{
    static const int by_kind[] = {
        [RULE_PROC] = 99,   [RULE_DEV] = 99,     [RULE_HIDE] = 90,    [RULE_COVER] = 85, [RULE_FILE] = 80,
        [RULE_SECRET] = 50, [RULE_PROTECT] = 45, [RULE_SCRATCH] = 42, [RULE_EMPTY] = 41, [RULE_OWN] = 40,
        [RULE_DEVICE] = 35, [RULE_WRITE] = 31,   [RULE_READ] = 30,    [RULE_DENY] = 10};
    if (rule->binding)
        return 100 + (rule_hides(rule) ? 100 : by_kind[rule->kind]);
    if (rule->automatic)
        return rule->kind == RULE_FILE ? 20 : by_kind[rule->kind];
    return rule_grants(rule) ? 60 + 2 * (int)rule->origin.layer + (rule->kind == RULE_READ) : by_kind[rule->kind];
}

static int in_order(const void *left, const void *right)
{
    const Claim *a = left, *b = right;
    const int by_path = path_compare(a->place.path, b->place.path);
    const int by_rank = rank(b->rule) - rank(a->rule);
    return by_path ? by_path : by_rank ? by_rank : (a->rule < b->rule) - (a->rule > b->rule);
}

/* A jail can close a directory to the next launch and open it again from inside, so such a one is blocked whole. */
static Resolved resolve_block(const char *path)
{
    Resolved place = resolve(path);
    AUTO_FREE char *closed = place.problem == EACCES ? xstrndup(place.path, place.reached) : NULL;
    struct stat info;
    if (!closed || lstat(closed, &info) < 0 || info.st_uid != getuid())
        return place;
    resolved_free(&place);
    return resolve(closed);
}

static void claim_block_at(Claims *claims, const Rule *rule, Resolved place)
{
    PUSH(&claims->list, (Claim){rule, place, false});
    AUTO_STRINGS Strings aliases = mount_aliases(place.path);
    FOR_EACH (alias, &aliases)
        PUSH(&claims->list, (Claim){rule, resolve_block(*alias), false});
}

static void claim_block(View *view, Claims *claims, const Rule *rule)
{
    const Resolved place = resolve_block(rule->path);
    AUTO_FREE char *name = format("%s\n", rule->path);
    FOR_EACH (known, &view->hidden_links)
        if (starts_with(*known, name) && !equal(*known + strlen(name), place.path))
            claim_block_at(claims, rule, resolve_block(*known + strlen(name)));
    if (!place.problem && view_planted_link(view, &place)) {
        AUTO_FREE char *pair = format("%s%s", name, place.path);
        strings_add_once(&view->hidden_links, pair);
    }
    claim_block_at(claims, rule, place);
}

/* An option is a request for this run, so its failure is an error. Files are shared by hosts that differ. */
static void refuse_grant(const Rule *rule, const char *reason, Strings *warnings)
{
    AUTO_FREE char *by = rule_text(rule);
    if (rule->origin.layer == LAYER_OPTION && !rule->automatic)
        die("%s: cannot grant %s: %s", by, rule->path, reason);
    if (rule->origin.layer > LAYER_ADMIN && !rule->automatic)
        strings_take(warnings, format("%s: %s is not granted: %s", by, rule->path, reason));
}

static char *grant_fault(const View *view, const Claim *claim)
{
    const Resolved *place = &claim->place;
    const char *link = view_planted_link(view, place);
    if (link)
        return format("it leads through the link %s, which a jail could have made; if you mean %s, name that", link,
                      place->path);
    if (place->problem && !claim->to_be_made)
        return format("%s; check the name, or create it first", strerror(place->problem));
    if (path_within(place->path, "/proc") ||
        (path_within(place->path, "/dev") && !path_within(place->path, "/dev/shm") &&
         !path_within(place->path, "/dev/mqueue")))
        return xstrdup("the jail has its own /proc and /dev; pass a device with DEVICES");
    if (claim->rule->kind == RULE_WRITE && path_within(place->path, "/sys"))
        return xstrdup("/sys is always read-only");
    return NULL;
}

static bool on_the_way(const View *view, const char *path)
{
    FOR_EACH (dir, &view->new_dirs)
        if (path_within(*dir, path))
            return true;
    return false;
}

static void note_if_to_be_made(const View *view, Claim *claim)
{
    if (!claim->place.problem)
        return;
    claim->place.info.st_mode = on_the_way(view, claim->place.path) ? S_IFDIR : 0;
    FOR_EACH (file, &view->new_files)
        if (equal(file->path, claim->place.path))
            claim->place.info.st_mode = S_IFREG;
    claim->to_be_made = claim->place.info.st_mode != 0;
}

static void claim_grant(View *view, Claims *claims, const Rule *rule, const char *path, Strings *warnings)
{
    Claim claim = {rule, resolve(path), false};
    note_if_to_be_made(view, &claim);
    AUTO_FREE char *fault = grant_fault(view, &claim);
    AUTO_STRINGS Strings names = {0};
    if (fault) {
        if (path == rule->path)
            refuse_grant(rule, fault, warnings);
        resolved_free(&claim.place);
    } else if (equal(claim.place.path, "/") || equal(claim.place.path, "/run")) {
        /* These hold mount points of ours, so they are granted piece by piece. */
        if (!list_dir(AT_FDCWD, claim.place.path, &names))
            die_errno("cannot list %s", claim.place.path);
        Rule *piece = xmalloc(sizeof *piece);
        *piece = *rule;
        piece->automatic = true;
        FOR_EACH (name, &names) {
            AUTO_FREE char *child = path_join(claim.place.path, *name);
            if (!equal(child, "/run"))
                claim_grant(view, claims, piece, child, warnings);
        }
        resolved_free(&claim.place);
    } else {
        PUSH(&claims->list, claim);
    }
}

Claims claims_gather(View *view, Strings *warnings)
{
    Claims claims = {0};
    FOR_EACH (rule, &view->rules) {
        if (rule_grants(rule))
            claim_grant(view, &claims, rule, rule->path, warnings);
        else if (rule_hides(rule) || rule->kind == RULE_DENY)
            claim_block(view, &claims, rule);
        else
            PUSH(&claims.list, (Claim){rule, resolve(rule->path), false});
    }
    FOR_EACH (claim, &claims.list)
        note_if_to_be_made(view, claim);
    if (claims.list.count)
        qsort(claims.list.items, claims.list.count, sizeof(Claim), in_order);
    return claims;
}
